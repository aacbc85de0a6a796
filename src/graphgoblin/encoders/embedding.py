"""Sentence embeddings of a column of text, by a model of sentence-transformers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Block, Matrix, Vector
from graphgoblin.runtime.extra import require
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.stored import stored
from graphgoblin.wording import option, shown

_PROBE = "A goblin walks along the edges of a graph."
_BATCH = 256
MOST_TEXTS = 5_000_000


@dataclass(eq=False)
class Embedder:
    """A model, loaded when first needed, and the texts that it has embedded."""

    name: str
    """A hub name or a folder."""
    download: bool = True
    """False where the name comes from a saved model, and not from the user."""
    _known: dict[str, Vector] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        folder = Path(self.name).expanduser()
        self.name = str(folder.absolute() if self.download and folder.is_dir() else self.name)

    def __call__(self, text: pl.Series) -> Matrix:
        """A row of unit length for each text, and of zeros for a gap."""
        distinct = text.drop_nulls().unique().sort()
        if len(distinct) > MOST_TEXTS:
            raise InputError(
                f"There are more than {MOST_TEXTS:,} different texts in {shown(text.name)}, the "
                f"limit. Leave out {option('text_model')}, or give embeddings as features."
            )
        # Texts of like length share a batch, which saves padding.
        new = sorted((one for one in distinct if one not in self._known), key=len)
        for start in range(0, len(new), _BATCH):
            report(f"embedding text: {start:,} of {len(new):,}")
            batch = new[start : start + _BATCH]
            self._known.update(zip(batch, self._embed(batch), strict=True))
        rows = np.stack([np.zeros_like(self.probe), *map(self._known.__getitem__, distinct)])
        return rows[text.rank("dense").fill_null(0).to_numpy()]

    @cached_property
    def probe(self) -> Vector:
        """The embedding of one fixed sentence, which tells this model from any other."""
        return self._embed([_PROBE])[0]

    @cached_property
    def prompt(self) -> str:
        """What the model was trained to find before a text whose embedding serves as features."""
        if self._model.default_prompt_name:  # The library puts that one in by itself.
            return ""
        prompts = self._model.prompts
        is_e5 = re.search(r"(?i)\be5[-_](small|base|large)(?!.*instruct)", Path(self.name).name)
        if is_e5 or prompts.get("query") == "query: ":
            return "query: "
        return str(prompts.get("classification") or prompts.get("Classification") or "")

    def _embed(self, texts: list[str]) -> Matrix:
        rows = self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(rows, np.float32)

    @cached_property
    def _model(self) -> Any:
        purpose = f"The text model {self.name!r}"
        require(purpose, "sentence-transformers", "text", "sentence_transformers")
        report("loading the text model")
        from sentence_transformers import SentenceTransformer

        try:
            with _quiet_transformers():
                return SentenceTransformer(
                    self.name,
                    device="cpu",
                    local_files_only=not self.download,
                    trust_remote_code=False,
                    model_kwargs={"use_safetensors": True, "dtype": "float32"},
                )
        except Exception as error:  # The hub, the tokenizers and torch each have their own kinds.
            if not self.download:
                raise InputError(
                    f"{purpose} is not on this machine. A saved model downloads nothing by itself: "
                    f"to fetch it, or to say where it is, give {option('text_model')}."
                ) from error
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"{purpose} cannot be loaded: {cause}. Give {option('text_model')} the hub name or "
                "folder of a sentence-transformers model that has safetensors weights and no code "
                "of its own."
            ) from error


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """No progress bars across ours, and no request to the hub to convert a model's weights."""
    from transformers.utils import logging

    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    with ExitStack() as restore:
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


@stored("encoder.embedding/2")
@dataclass(frozen=True, eq=False)
class Embedding:
    model: str
    probe: Vector
    prompt: str

    @classmethod
    def fit(cls, embedder: Embedder) -> Embedding:
        return cls(embedder.name, embedder.probe, embedder.prompt)

    def block(self, name: str) -> Block:
        return Block(name, "embedding", len(self.probe))

    def apply(self, text: pl.Series, embedder: Embedder | None) -> Matrix:
        embedder = embedder or Embedder(self.model, download=False)
        if embedder.probe.shape != self.probe.shape or embedder.probe @ self.probe < 0.999:
            raise InputError(
                f"The text model {embedder.name!r} gives other embeddings than {self.model!r} gave "
                f"in the fit. Give that one to {option('text_model')}, or fit again."
            )
        return embedder((self.prompt + text).alias(text.name))
