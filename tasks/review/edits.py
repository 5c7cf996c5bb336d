"""Plans how a correction changes the running text. It replaces a misreading, and keeps all else that was read."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from rapidfuzz import fuzz

from chartlake.tables import Row, Rows
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.review.log import Decision
from chartlake.tasks.review.printed_text import Place, occurrences, places_of, text_of_row
from chartlake.tasks.review.values import EDITABLE, main_column, name_column

_LEAST_LIKENESS = 60
_MOST_MISREAD_CHARACTERS = 3
"""A reading that is longer than its correction by more than this holds other words too."""
_TIME = re.compile(r"[ T]\d\d?[:时]")
_FLAGS = "↑↓HL*"

Found = tuple[Place, str]
"""A place in the text, and what is to be written there."""


class Note(Enum):
    """The opening of a line that is added to a chunk. One that still holds a misreading keeps `needs_review`."""

    CORRECTED = "[Corrected by a reviewer:"
    ADDED = "[Added by a reviewer:"


class Edit(NamedTuple):
    """What the correction of one column does to the text."""

    column: str
    replacements: list[tuple[str, str]]
    """Each way in which the text may have the old value, with what takes its place."""
    note: Note
    """For the chunk, if no replacement can be made."""


def plan_edits(decision: Decision, row: Row, rows: Rows) -> list[Edit]:
    """`row` gives the place and the raw readings. The name comes last, as the others are found by it."""
    table, seen, outcome = decision.table, decision.seen, decision.outcome
    name, main = name_column(table), main_column(table)
    columns = sorted(set(EDITABLE[table]) - {"flag", "code"}, key=lambda column: (column == name, column))
    # An emptied box says that the words are not this row's, not that they are not printed.
    typed = {column: outcome[column] for column in columns if outcome[column] and outcome[column] != seen[column]}
    if "strength" in typed and (seen["strength"], typed["strength"]) == (seen["dose"], typed.get("dose")):
        del typed["strength"]
    line = text_of_row(rows["blocks"], row, names_around(table, seen[name], row, rows))
    unchanged = [seen[column] for column in columns if seen[column] and seen[column] == outcome[column]]
    # Values may be printed without a space between them.
    spaced = " ".join(_pieces(line, [outcome[column] for column in columns if outcome[column]]))
    edits, placed = [], set()
    for column, new in typed.items():
        old, is_key = seen[column], column == main and table != "fields"
        if not old:
            continue
        text = spaced if _find(old, new) else line
        if _is_printed(new, text, [*unchanged, old]):
            # The wrong words were picked, or a misreading happens to stand beside its correction.
            if is_key and _is_printed(old, text, [value for value in outcome.values() if value]):
                edits.append(Edit(column, [], Note.CORRECTED))
            continue
        others = [value for other, value in typed.items() if other != column and not _find(value, new)]
        readings = dict.fromkeys(filter(None, [old, _raw_reading(row, column, name)]))
        rewritten = {reading: _rewritten(reading, new, others, is_key=is_key) for reading in readings}
        placed |= {value for value in others if occurrences(value, rewritten[old] or "")}
        if rewritten[old] != old:
            edits.append(Edit(column, [(one, text) for one, text in rewritten.items() if text], Note.CORRECTED))
    for column, new in typed.items():
        if not seen[column] and new not in placed and not _is_printed(new, spaced, unchanged):
            # What is left over of another column may be a misreading of this one.
            is_left_over = column == main and any(len(seen[other] or "") > len(typed[other]) + 1 for other in typed)
            edits.insert(0, Edit(column, [], Note.CORRECTED if is_left_over else Note.ADDED))
    return edits


def replacements_made(decision: Decision, row: Row, rows: Rows) -> list[tuple[str, str]]:
    """The words that the correction will replace, as they stand in the text, each with its replacement."""
    found = filter(None, (locate(edit.replacements, decision, row, rows) for edit in plan_edits(decision, row, rows)))
    return [(place.holder["text"][place.start : place.end], new) for place, new in found]


def locate(replacements: Sequence[tuple[str, str]], decision: Decision, row: Row, rows: Rows) -> Found | None:
    """The first of the replacements whose old text has exactly one place beside the row."""
    seen, outcome, name = decision.seen, decision.outcome, name_column(decision.table)
    # Once a correction is made, the text has the new name.
    is_renamed = not any(occurrences(seen[name], block["text"]) for block in rows["blocks"] if seen[name].strip())
    names = names_around(decision.table, outcome[name] if is_renamed else seen[name], row, rows)
    for old, new in replacements:
        longer = [value for column, value in seen.items() if value == outcome[column] and len(value or "") > len(old)]
        places = [place for place in places_of(old, rows["blocks"], row, names) if not _is_inside(place, longer)]
        if len(places) == 1:
            return places[0], new
    return None


def _is_inside(place: Place, values: Sequence[str]) -> bool:
    spans = [span for value in values if value.strip() for span in occurrences(value, place.holder["text"])]
    return any(low <= place.start and place.end <= high for low, high in spans)


def names_around(table: str, name: str, row: Row, rows: Rows) -> list[str]:
    """The row's name, then those of its neighbours on the page. A field has none that is printed."""
    if table == "fields" or not name.strip():
        return []
    on_page = [each for each in rows[table] if each["page_number"] == row["page_number"] and each is not row]
    return [name, *filter(str.strip, (each[name_column(table)] for each in on_page))]


def _raw_reading(row: Row, column: str, name: str) -> str | None:
    """Without the time of day that follows a date, which its value does not hold."""
    raw = row.get("raw_text") or (row.get("raw_name") if column == name else None)
    return _TIME.split(raw, maxsplit=1)[0] if raw else None


def _is_printed(value: str, line: str, known: Sequence[str]) -> bool:
    """Whether the line has the value anywhere but inside one of the `known` values."""
    spans = [span for each in known if each.strip() for span in occurrences(each, line)]
    return any(not any(low <= start and end <= high for low, high in spans) for start, end in occurrences(value, line))


def _rewritten(old: str, new: str, others: Sequence[str], *, is_key: bool) -> str | None:
    """`old` with `new` in place of its reading, or None if that would drop words or leave a key value in doubt.

    `others` are the row's other new values, which `old` may have run into.
    """
    span = _find(new, old) or _misreading(new, old, others, is_key=is_key)
    if span is None:
        return None
    start, end = span
    if not any(_find(other, old[:start]) for other in others):
        start -= _stray_length(old[:start][::-1], new[0], is_key=is_key)
    if not any((found := _find(other, old[end:])) and found[0] == 0 for other in others):
        end += _stray_length(old[end:], new[-1], is_key=is_key)
    before, after = list(_pieces(old[:start], others)), list(_pieces(old[end:], others))
    if is_key and any(piece not in (*others, *_FLAGS) for piece in (*before, *after)):
        return None
    is_split = any(piece in others for piece in (*before, *after))
    return " ".join([*before, new, *after]) if is_split else old[:start] + new + old[end:]


def _misreading(new: str, old: str, others: Sequence[str], *, is_key: bool) -> tuple[int, int] | None:
    """The part of `old` that stands for `new`."""
    end = min((span[0] for other in others if (span := _find(other, old)) and span[0]), default=len(old))
    head, places = _comparable(old[:end])
    wanted = _comparable(new)[0]
    if len(head) <= len(wanted) + 1:
        return 0, end
    match = fuzz.partial_ratio_alignment(wanted, head, score_cutoff=_LEAST_LIKENESS)
    if match is None:
        return (0, end) if is_key or len(head) - len(wanted) <= _MOST_MISREAD_CHARACTERS else None
    first, last = match.dest_start, match.dest_end - 1
    # An end that differs was misread, together with the rest of its word.
    if head[last] != wanted[-1]:
        last = min(first + len(wanted), len(head)) - 1
        while (following := old[places[last] + 1 : end][:1]).isalpha() and following.isascii():
            last += 1
    return places[first], places[last] + 1


def _stray_length(rest: str, neighbour: str, *, is_key: bool) -> int:
    """How many characters at the start of `rest` belong to the misread number or word that ends in `neighbour`."""
    if neighbour.isdigit() and (number := len(rest) - len(rest.lstrip("0123456789.,"))):
        return number
    is_alone = len(rest) == 1 or rest[1:2].isspace()
    if not rest or not is_alone or rest[0].isspace() or rest[0] in _FLAGS:
        return 0
    return int(is_key or ((pair := rest[0] + neighbour).isascii() and pair.isalpha()))


def _pieces(text: str, values: Sequence[str]) -> Iterator[str]:
    """The text cut into those of `values` that it holds, and what lies between."""
    for value in sorted(values, key=len, reverse=True):
        if (span := _find(value, text)) and not _cuts_number(text, *span):
            rest = [other for other in values if other != value]
            yield from (*_pieces(text[: span[0]], rest), value, *_pieces(text[span[1] :], rest))
            return
    if text.strip():
        yield text.strip()


def _cuts_number(text: str, start: int, end: int) -> bool:
    pairs = (text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1])
    return any(len(pair) == 2 and not pair.strip("0123456789.") for pair in pairs)


def _find(value: str, text: str) -> tuple[int, int] | None:
    """Whatever the spacing and the letter case."""
    whole, places = _comparable(text)
    wanted = _comparable(value)[0]
    at = whole.find(wanted)
    return (places[at], places[at + len(wanted) - 1] + 1) if wanted and at >= 0 else None


def _comparable(text: str) -> tuple[str, list[int]]:
    """The text without spacing and letter case, and where each of its characters stood."""
    folded = fold(text)
    places = [index for index, character in enumerate(folded) if not character.isspace()]
    return "".join(folded[index].lower()[0] for index in places), places
