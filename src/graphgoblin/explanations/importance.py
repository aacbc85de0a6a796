"""What mattered overall, in the user's names."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from graphgoblin.io.forecasts.outcome import Outcome
from graphgoblin.views.description import Kind
from graphgoblin.views.topics import Gain, Topic


class Importance(NamedTuple):
    """A column, a path or a use of the labels that helps on held-out labels."""

    text: str
    """Such as "the 'price' of its products"."""
    share: float
    """Of the held-out gain. The shares sum to 1."""
    kind: Kind
    column: str | None = None
    path: str | None = None
    """That along which it tells most, such as "customers → products"."""
    part: str | None = None
    """The place in an array."""


def importance(gains: Iterable[Gain] | None, outcome: str | None = None) -> tuple[Importance, ...]:
    """`outcome` is a forecast's."""
    found = []
    for gain in (each for each in gains or () if each.share):
        topic, text = gain.topic, in_terms_of(gain.text, gain.topic, outcome)
        found.append(Importance(text, gain.share, topic.kind, topic.column, gain.path, topic.part))
    return tuple(found)


def in_terms_of(text: str, topic: Topic, outcome: str | None) -> str:
    """A forecast's own columns are its outcome in past periods, which `text` may call just that."""
    if outcome is None or topic.kind != "own" or f"its {topic.column}" not in text:
        return text
    asked = Outcome.parse(outcome)
    amount = replace(asked, test=None).in_words.removeprefix("the ").replace("their ", "")
    if not asked.test:
        return re.sub(r"\b(aggregate|outcome)\b", lambda _: amount, text, count=1)
    return (
        text.replace("its aggregate", f"its {amount}")
        .replace("its outcome", f'"{asked.in_words}"')
        .replace("its mean outcome", f'the rate of "{asked.in_words}"')
    )
