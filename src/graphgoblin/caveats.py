"""Warnings that know their kind, so that they can be ranked and merged."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal, Self

Severity = Literal["serious", "check", "minor"]
"""The answers or the estimate may be wrong; the input may be misread; or nothing need be done."""


class Concern(Enum):
    """The kinds, worst first. Each has a sentence for a reader who did not make the run."""

    LEAK = "serious", "Some data may give the answer away, and make these figures look too good."
    STALE = "serious", "The data ends well before the date of the forecast, and may be out of date."
    MISSING_EVIDENCE = "serious", "Data that the model relies on is missing, so it may be far off."
    UNCHECKED = "serious", "There are too few known answers here to check the model on."
    UNMATCHED_IDS = "serious", "Many ids match nothing in the rest of the data."
    IDLE_INPUT = "serious", "Some of the input holds nothing that could be used."
    UNREACHABLE = "serious", "The known answers cannot give the certainty that was asked for."
    LONE_TABLE = "check", "Some tables could not be read or linked, and were left out."
    LOST_LABELS = "check", "Some known answers may have been misread or left out."
    LOOKALIKES = "check", "Some names differ only in spelling, and were taken as different."
    LAYOUT = "check", "A file could be read in more than one way, and may have been misread."
    LOST_ROWS = "check", "Some rows lack a date or an id, and were left out."
    BROKEN_KEY = "check", "Some rows refer to others that do not exist."
    REPEATED_IDS = "check", "Some ids are missing, or shared by several rows."
    UNUSED_KEY = "check", "Some columns look like links to other tables, but were not used as such."
    ODD_VALUES = "check", "Some values could not be read as the rest of their column was."
    UNUSED_INPUT = "check", "Some of the data was not used, as the model cannot read it."
    UNINFORMED = (
        "check",
        "Nothing is known about some rows, so they have only a guess, or no answer.",
    )
    OTHER = "check", "There is something else to check."
    COPY = "minor", "A column that repeats the answer was left out."
    NOT_PROBABILITIES = "minor", "Only true cases are known, so the scores are not probabilities."
    NEUTRALISED = "minor", "Text that a spreadsheet would run was made harmless."

    def __init__(self, severity: Severity, meaning: str) -> None:
        self.severity, self.meaning = severity, meaning

    def __call__(self, sentence: str, subject: str = "") -> "Caveat":
        """A warning of this kind. The `subject` is the column, table or file that it is about."""
        return Caveat(sentence, self, subject)


class Caveat(str):
    """A warning's sentences, with the cause and the remedy. It is text wherever text is wanted."""

    concern: Concern
    subject: str

    def __new__(cls, text: str, concern: Concern = Concern.OTHER, subject: str = "") -> Self:
        caveat = super().__new__(cls, text)
        caveat.concern, caveat.subject = concern, subject
        return caveat


def worst_first(warnings: Iterable[str]) -> list[Caveat]:
    """Each once. Plain text is a warning of no known kind."""
    caveats = (each if isinstance(each, Caveat) else Caveat(each) for each in warnings)
    return sorted(dict.fromkeys(caveats), key=lambda each: list(Concern).index(each.concern))
