"""The measures by which text, tables and key fields are scored against labels."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

from rapidfuzz.distance import Levenshtein

SIMILAR_ENOUGH = 0.8
Z_95 = 1.959964

Truth = TypeVar("Truth")
Found = TypeVar("Found")


@dataclass(frozen=True, slots=True)
class Share:
    """So many of so many. Shares add up, which pools them."""

    count: int = 0
    total: int = 0

    def __add__(self, other: Self) -> "Share":
        return Share(self.count + other.count, self.total + other.total)

    def __str__(self) -> str:
        return f"{self.rate:.2%} ({self.count}/{self.total})" if self.total else "n/a (0/0)"

    def as_json(self) -> dict[str, Any]:
        return {"count": self.count, "total": self.total, "rate": self.rate if self.total else None}

    @property
    def rate(self) -> float:
        """NaN when nothing was counted, so that an empty measurement meets no target."""
        return self.count / self.total if self.total else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        if not self.total:
            return 0.0, 1.0
        pull = Z_95**2 / self.total
        centre = self.rate + pull / 2
        margin = Z_95 * math.sqrt((self.rate * (1 - self.rate) + pull / 4) / self.total)
        return max(0.0, (centre - margin) / (1 + pull)), min(1.0, (centre + margin) / (1 + pull))


def normalise(text: str | None) -> str:
    """NFKC, without white space. A missing value is the empty text."""
    return "".join(unicodedata.normalize("NFKC", text or "").split())


def normalise_name(text: str | None) -> str:
    """For names and units, which also ignore case."""
    return normalise(text).casefold()


def text_distance(truth: str, found: str) -> float:
    """Edit distance over the longer length."""
    return Levenshtein.normalized_distance(normalise(truth), normalise(found))


def character_errors(truth: str, found: str) -> Share:
    """Edits over the true length. The sum over pages is the character error rate."""
    true_text = normalise(truth)
    return Share(Levenshtein.distance(true_text, normalise(found)), len(true_text))


def is_similar(truth: str, found: str) -> bool:
    return Levenshtein.normalized_similarity(normalise(truth), normalise(found)) >= SIMILAR_ENOUGH


def is_similar_name(truth: str, found: str) -> bool:
    return is_similar(normalise_name(truth), normalise_name(found))


def pair_up(truths: Sequence[Truth], found: Sequence[Found], fits: Callable[[Truth, Found], bool]) -> dict[int, int]:
    """As many one-to-one pairs as `fits` allows: index in `found` to index in `truths`.

    Taking the first fit is not enough, as similar names (direct and indirect bilirubin) fit each other. Earlier
    entries of `found` are paired in preference to later ones.
    """
    options = [[index for index, truth in enumerate(truths) if fits(truth, entry)] for entry in found]
    holders: dict[int, int] = {}

    def place(entry: int, tried: set[int]) -> bool:
        for option in sorted(options[entry], key=lambda option: option in holders):
            if option in tried:
                continue
            tried.add(option)
            if option not in holders or place(holders[option], tried):
                holders[option] = entry
                return True
        return False

    for entry in range(len(found)):
        place(entry, set())
    return {entry: truth for truth, entry in holders.items()}


def table_rows_right(truth: Iterable[Sequence[str]], found: Iterable[Sequence[str]]) -> Share:
    """A row is right when its non-empty cells, in order, are each similar to the true one."""

    def filled(rows: Iterable[Sequence[str]]) -> list[list[str]]:
        return [cells for row in rows if (cells := [cell for cell in row if normalise(cell)])]

    def fits(true_row: list[str], row: list[str]) -> bool:
        return len(true_row) == len(row) and all(map(is_similar, true_row, row))

    true_rows = filled(truth)
    return Share(len(pair_up(true_rows, filled(found), fits)), len(true_rows))


class ScoredLabRow(NamedTuple):
    name: str
    value: str | None
    unit: str | None = None
    reference: str | None = None


def is_lab_row_right(truth: ScoredLabRow, found: ScoredLabRow) -> bool:
    return normalise(truth.value) == normalise(found.value) and is_similar_name(truth.name, found.name)


def is_lab_row_whole(truth: ScoredLabRow, found: ScoredLabRow) -> bool:
    return (
        is_lab_row_right(truth, found)
        and normalise_name(truth.unit) == normalise_name(found.unit)
        and normalise(truth.reference) == normalise(found.reference)
    )


def lab_rows_right(truth: Sequence[ScoredLabRow], found: Sequence[ScoredLabRow]) -> Share:
    return Share(len(pair_up(truth, found, is_lab_row_right)), len(truth))


def lab_rows_whole(truth: Sequence[ScoredLabRow], found: Sequence[ScoredLabRow]) -> Share:
    return Share(len(pair_up(truth, found, is_lab_row_whole)), len(truth))


class KeyField(NamedTuple):
    kind: str
    """`patient_id`, `dose`, `lab_value` or `printed_code`."""
    value: str | None
    name: str = ""
    """The drug or the test. A right number beside the wrong name is wrong."""
    accepted: bool = False


def is_key_field_right(truth: KeyField, found: KeyField) -> bool:
    # A dose ends in a unit, and units ignore case.
    comparable = normalise_name if truth.kind == "dose" else normalise
    return (
        truth.kind == found.kind
        and comparable(truth.value) == comparable(found.value)
        and is_similar_name(truth.name, found.name)
    )


@dataclass(frozen=True, slots=True)
class KeyFieldScore:
    """Scores add up over documents."""

    accepted_precision: Share = Share()
    """Right among the accepted; an invented one counts as wrong."""
    coverage: Share = Share()
    """Accepted and right, among all that are printed."""
    wrong: tuple[KeyField, ...] = ()
    """Accepted, but not right."""
    uncovered: tuple[KeyField, ...] = ()
    """Printed, but not accepted and right."""

    def __add__(self, other: Self) -> "KeyFieldScore":
        return KeyFieldScore(
            self.accepted_precision + other.accepted_precision,
            self.coverage + other.coverage,
            self.wrong + other.wrong,
            self.uncovered + other.uncovered,
        )


def score_key_fields(truth: Sequence[KeyField], found: Sequence[KeyField]) -> KeyFieldScore:
    """Scores one document. An id that is repeated on every page counts once, on either side."""
    truth = _without_repeated_ids(truth)
    accepted = _without_repeated_ids([field for field in found if field.accepted])
    pairs = pair_up(truth, accepted, is_key_field_right)
    covered = set(pairs.values())
    return KeyFieldScore(
        accepted_precision=Share(len(pairs), len(accepted)),
        coverage=Share(len(pairs), len(truth)),
        wrong=tuple(field for index, field in enumerate(accepted) if index not in pairs),
        uncovered=tuple(field for index, field in enumerate(truth) if index not in covered),
    )


def _without_repeated_ids(fields: Sequence[KeyField]) -> list[KeyField]:
    ids = {normalise(field.value): field for field in fields if field.kind == "patient_id"}
    return [*ids.values(), *(field for field in fields if field.kind != "patient_id")]
