"""Words in any script, and sentence embeddings."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from io_support import features_of, load
from numpy.testing import assert_allclose

from graphgoblin import InputError, io
from graphgoblin.encoders import Embedder
from graphgoblin.encoders.tokens import words
from graphgoblin.runtime import extra
from graphgoblin.runtime.progress import listening

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A dog barks.", "The puppy howled", "Interest rates rose", None, "A dog barks."]
NODES = pl.DataFrame({"id": range(5), "text": TEXTS, "label": ["a", None, "b", None, None]})


def grams(text, *lengths):
    return [text[start : start + n] for n in lengths for start in range(len(text) - n + 1)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Café's ЦЕНА, 2 τιμές 👍", ["café", "s", "цена", "2", "τιμές", "👍"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("한국어 문장", ["한국어", "문장"]),
        ("图神经网络GNN很好。", [*grams("图神经网络", 1, 2), "gnn", *grams("很好", 1, 2)]),
        ("コーヒーを飲む", grams("コーヒーを飲む", 1, 2)),
        ("ภาษาไทยง่าย ดี", [*grams("ภาษาไทยง่าย", 2, 3), "ดี"]),
    ],
)
def test_words_or_n_grams_in_each_script(text, expected):
    found, gap = words(pl.Series([text, None])).to_list()
    assert sorted(found) == sorted(expected)
    assert gap is None


@pytest.fixture(scope="module")
def folder():
    """Tests download nothing."""
    pytest.importorskip("sentence_transformers")
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(MODEL, "model.safetensors")
    if not isinstance(weights, str):
        pytest.skip(f"{MODEL} is not on this machine: one run with it as text_model fetches it")
    return weights.removesuffix("model.safetensors")


@pytest.fixture(scope="module")
def embedded(folder):
    stages = []
    with listening(stages.append):
        return load(None, nodes=NODES, text_model=folder), stages


def later(encoding, **options):
    return io.load(None, options=io.ReadOptions(nodes=NODES[:2], **options), encoding=encoding)


def test_embeddings_stand_beside_the_words(embedded, folder):
    from sentence_transformers import SentenceTransformer

    dataset, stages = embedded
    assert [(one.kind, one.width) for one in dataset.task.table.blocks] == [
        ("counts", 3),
        ("embedding", 384),
    ]
    rows = features_of(dataset)[:, 3:]
    assert_allclose(rows[:3], SentenceTransformer(folder).encode(TEXTS[:3]), atol=1e-5)
    assert not rows[3].any()
    assert np.array_equal(rows[4], rows[0])
    assert "embedding text: 0 of 3" in stages


def test_a_model_of_the_e5_kind_gets_its_prompt(folder, tmp_path):
    from sentence_transformers import SentenceTransformer

    (tmp_path / "e5-small-v2").symlink_to(folder)
    dataset = load(None, nodes=NODES, text_model=tmp_path / "e5-small-v2")
    expected = SentenceTransformer(folder).encode(TEXTS[:2], prompt="query: ")
    for each in (dataset, later(dataset.encoding)):
        assert_allclose(features_of(each)[:2, 3:], expected, atol=1e-5)


def test_the_encoding_finds_its_text_model_and_tells_it_from_another(embedded, folder):
    dataset, _ = embedded
    assert dataset.encoding.text_model == folder.rstrip("/\\")
    assert_allclose(features_of(later(dataset.encoding)), features_of(dataset)[:2], atol=1e-5)
    (column,) = dataset.encoding.columns
    other = replace(column.encoders[1], probe=np.roll(column.encoders[1].probe, 1))
    encoding = dataset.encoding.with_columns((replace(column, encoders=(other,)),))
    with pytest.raises(InputError, match="gives other embeddings"):
        later(encoding)


def test_a_saved_model_downloads_only_when_its_text_model_is_asked_for(embedded, monkeypatch):
    asked = []

    def absent(name, **options):
        asked.append((name, options["local_files_only"], options["trust_remote_code"]))
        raise OSError("It is not there.")

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", absent)
    (column,) = embedded[0].encoding.columns
    named = replace(column.encoders[-1], model="some/model")
    encoding = embedded[0].encoding.with_columns((replace(column, encoders=(named,)),))
    with pytest.raises(InputError, match=r"'some/model' .* downloads nothing .* --text-model"):
        later(encoding)
    with pytest.raises(InputError, match=r"It is not there\. Give --text-model"):
        later(encoding, text_model="some/model")
    assert asked == [("some/model", True, False), ("some/model", False, False)]


def test_the_code_of_a_text_model_is_not_run(folder, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: ...")
    module = {"idx": 0, "name": "0", "path": "", "type": "own.Own"}
    (tmp_path / "modules.json").write_text(json.dumps([module]))
    with pytest.raises(InputError, match="no code of its own"):
        Embedder(str(tmp_path))(pl.Series(["text"]))
    assert not (tmp_path / "ran").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"needs sentence-transformers.*\[text\]"):
        load(None, nodes=NODES, text_model=MODEL)


def test_too_many_texts_are_refused_before_the_model_is_loaded(monkeypatch):
    monkeypatch.setattr("graphgoblin.encoders.embedding.MOST_TEXTS", 2)
    with pytest.raises(InputError, match="more than 2 different texts in 'text', the limit"):
        Embedder("absent")(NODES["text"])


def test_a_text_model_without_text_is_warned_of():
    dataset = load(None, nodes=NODES.with_columns(text="id"), text_model=MODEL)
    assert "No column of the nodes is free text" in dataset.warnings[0]
    assert dataset.encoding.text_model is None
