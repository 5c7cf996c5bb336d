"""Gathers the pieces of one panel into results: wrapped names and ranges join their row, other lines are left out."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from statistics import median

from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.labs.columns import HAS_WORD, AssignedCell
from chartlake.tasks.clinical.labs.entry import LabRow, clean_name
from chartlake.tasks.clinical.labs.grammar import HAS_BOUND, IS_REFERENCE, IS_UNIT, IS_VALUE, METHOD
from chartlake.tasks.clinical.labs.result import ResultParts
from chartlake.tasks.clinical.names import identify_test, is_stump
from chartlake.tasks.clinical.page_text import PageText, TextRow
from chartlake.tasks.clinical.text import HAS_HAN
from chartlake.tasks.clinical.vocabulary import Vocabulary, pattern_of

_GROUP = re.compile(pattern_of("test_group"), re.IGNORECASE)
_NO_TEST = re.compile(pattern_of("not_a_test"), re.IGNORECASE)
_UNCLEAR_ROW = Reason.UNCLEAR_PLACE
_Y = attrgetter("y")


@dataclass(slots=True)
class Panel:
    """One lab table, or one of several side by side."""

    page: PageText
    columns: list[Column]
    pieces: Sequence[AssignedCell]
    interruptions: Sequence[float]
    """Sorted heights of the labels and notes that break the table. After one, a row must prove to be a result."""
    vocabulary: Vocabulary
    is_headed: bool
    _entries: list[LabRow] = field(default_factory=list)
    """The rows that hold a result, from the top down."""
    _least_pitch: float = 1.0
    _names_right_edge: float = 0.0

    def results(self) -> Iterator[tuple[ResultParts, list[TextRow]]]:
        by_row: dict[TextRow, list[AssignedCell]] = {}
        for piece in self.pieces:
            by_row.setdefault(piece.row, []).append(piece)
        lines = sorted((LabRow.of(pieces) for pieces in by_row.values()), key=lambda entry: entry.y)
        self._add_entries([line for line in lines if line.has("value") and not line.is_prose])
        if not self._entries:
            return
        loose = [line for line in lines if not line.has("value") and not line.is_prose]
        loose = [line for line in loose if not self._fills_gap(line)]
        unread = dict.fromkeys(filter(self._lacks_value, loose))
        self._add_entries(list(unread))
        for line in loose:
            if line not in unread:
                self._attach(line)
        self._join_wrapped_values()
        results = list(self._convincing())
        self._check_alignment(results)
        for entry, parts in results:
            if not parts.value and (anchor := entry.pieces[0].cell):
                column = next((column for column in self.columns if column.role == "value"), self.columns[0])
                parts.blank = self.page.box_beside(anchor, column.left, column.right)
            yield parts, [piece.row for piece in entry.pieces]

    def _add_entries(self, entries: list[LabRow]) -> None:
        self._entries = sorted(self._entries + entries, key=_Y)
        self._least_pitch = min((below.y - above.y for above, below in pairwise(self._entries)), default=1.0)
        self._note_names(piece for entry in entries for piece in entry.pieces)

    def _extend(self, entry: LabRow, pieces: list[AssignedCell]) -> None:
        entry.pieces += pieces
        self._note_names(pieces)

    def _note_names(self, pieces: Iterable[AssignedCell]) -> None:
        edges = (piece.cell.right for piece in pieces if piece.column.role == "name")
        self._names_right_edge = max([self._names_right_edge, *edges])

    def _above(self, line: LabRow) -> LabRow | None:
        index = bisect_left(self._entries, line.y, key=_Y)
        return self._entries[index - 1] if index else None

    def _below(self, line: LabRow) -> LabRow | None:
        index = bisect_right(self._entries, line.y, key=_Y)
        return self._entries[index] if index < len(self._entries) else None

    def _nearest(self, line: LabRow) -> LabRow:
        index = bisect_left(self._entries, line.y, key=_Y)
        y = min((entry.y for entry in self._entries[max(index - 1, 0) : index + 1]), key=lambda y: abs(y - line.y))
        return self._entries[bisect_left(self._entries, y, key=_Y)]

    def _is_interrupted(self, top: float, bottom: float) -> bool:
        return bisect_right(self.interruptions, top) < bisect_left(self.interruptions, bottom)

    def _fills_gap(self, line: LabRow) -> bool:
        """Joins a line to the value that lacks just what it has: paper bends, and cells are centred on their row."""
        entry = self._nearest(line)
        is_close = abs(entry.y - line.y) < (0.95 if entry.has("name") else 1.5) * line.height
        if not is_close or line.roles & entry.own_roles - {"flag"} or (line.has("name") and METHOD.match(line.name)):
            return False
        self._extend(entry, line.pieces)
        return True

    def _lacks_value(self, line: LabRow) -> bool:
        if not line.has("name") or METHOD.match(line.name):
            return False
        is_near = abs(self._nearest(line).y - line.y) < 5 * line.height
        if self._continued_entry(line):
            return False
        if any(IS_UNIT.fullmatch(text) or HAS_BOUND.search(text) for text in line.texts("unit", "reference")):
            return is_near
        following = self._below(line)
        test = self.vocabulary.tests.get(line.name)
        is_heading = following and (
            identify_test(following.name, self.vocabulary) is test or self._is_start_of(line, following)
        )
        is_inside = is_near and not self._is_interrupted(self._entries[0].y, line.y)
        is_result = line.has("reference") or line.has("number") or (test is not None and not is_heading)
        return is_inside and is_result and not line.pieces[0].cell.text.is_exact

    def _attach(self, line: LabRow) -> None:
        before, after = self._above(line), self._below(line)
        names = [piece for piece in line.pieces if piece.column.role == "name"]
        others = [piece for piece in line.pieces if piece.column.role in ("reference", "unit", "flag")]
        if names and (
            owner := self._continued_entry(line) or (after if after and self._is_start_of(line, after) else None)
        ):
            self._extend(owner, names)
        elif names and not METHOD.match(line.name) and not _GROUP.search(line.name) and not line.name.startswith("("):
            for entry in filter(None, (before, after)):
                step = min(abs(line.y - entry.top("name")), abs(line.y - entry.bottom("name")))
                entry.has_loose_name |= step < min(1.6 * line.height, 0.85 * self._least_pitch)
        if not others:
            return
        is_above_next = after and after.y - line.y < 1.7 * line.height and self._is_centred(after, line, before)
        owner = after if is_above_next else before
        if owner and (is_above_next or line.y - owner.bottom("reference") < 2.3 * line.height):
            owner.pieces += others

    @staticmethod
    def _is_centred(entry: LabRow, line: LabRow, before: LabRow | None) -> bool:
        """Whether a range's first line stands above its value, and so does not belong to the result before."""
        if before is None:
            return True
        return entry.y - line.y < 0.8 * (line.y - before.bottom("reference"))

    def _continued_entry(self, line: LabRow) -> LabRow | None:
        """The result whose name goes on in this line."""
        before = self._above(line)
        if not before or not before.has("name") or line.has("number"):
            return None
        step = line.y - before.bottom("name")
        if step > 2.1 * line.height:
            return None
        name, rest = before.name, line.name
        tests = self.vocabulary.tests
        if name.count("(") > name.count(")") or (rest and tests.has_prefix(name + rest)):
            return before
        if not rest or rest.count(")") > rest.count("(") or _starts_left_of(line, before):
            return None
        if METHOD.match(rest) or _GROUP.search(rest):
            return None
        if re.fullmatch(r"\([!-~À-ÿ ]+\)", rest):
            is_abbreviation = len(rest) < 12 and not re.search("[a-z]{4}", rest) and self._fills_column(before, rest)
            return before if is_abbreviation or tests.get(rest[1:-1]) else None
        after = self._below(line)
        is_tight = step < 0.88 * min(after.top("name") - line.y if after else 1.0, self._least_pitch * 1.05)
        is_own_test = (
            line.has("reference") and (line.has("unit") or tests.get(rest) is not None) and step > 1.45 * line.height
        )
        is_wrapped = self._fills_column(before, rest) and (
            is_tight or name[-1] in ",-/" or rest[0].islower() or len(rest) < 4
        )
        return before if is_wrapped and not is_own_test else None

    def _is_start_of(self, line: LabRow, entry: LabRow) -> bool:
        """Whether the line is the first of a name whose value stands beside a later one."""
        if entry.top("name") - line.y > 1.8 * line.height or not entry.has("name") or _GROUP.search(line.name):
            return False
        is_open = line.name.count("(") > line.name.count(")") or entry.name.startswith("(")
        return is_open or self.vocabulary.tests.get(line.name + entry.name) is not None

    def _fills_column(self, entry: LabRow, rest: str) -> bool:
        """Whether the next word would have made the name wider than any other."""
        last = entry.of_role("name")[-1].cell
        word = 1.0 if HAS_HAN.match(rest) else 0.6 * len(rest.split()[0])
        return last.right + (word + 0.5) * last.height > self._names_right_edge

    def _join_wrapped_values(self) -> None:
        """A line with nothing but words or a bracketed range in the value column belongs to the value above it."""
        kept: list[LabRow] = []
        for entry in self._entries:
            is_wordy = entry.roles == {"value"} and HAS_WORD.search(entry.texts("value")[0])
            is_range = entry.roles == {"value"} and re.fullmatch(r"\(\D*\d.*\)", entry.texts("value")[0])
            is_rest = bool(kept) and (is_range or (is_wordy and not re.search(r"\d", "".join(kept[-1].texts("value")))))
            if is_rest and entry.y - kept[-1].y < 2 * entry.height:
                kept[-1].pieces += entry.pieces
            else:
                kept.append(entry)
        self._entries = kept

    def _convincing(self) -> Iterator[tuple[LabRow, ResultParts]]:
        last_y = None
        for entry in self._entries:
            parts = entry.parts()
            name = clean_name(parts.name).text
            is_known = identify_test(name, self.vocabulary) is not None
            has_unit, has_range = bool(IS_UNIT.fullmatch(parts.unit.text)), bool(HAS_BOUND.search(parts.reference.text))
            is_value = bool(IS_VALUE.fullmatch(parts.value.text))
            since = last_y if last_y is not None else self.pieces[0].cell.y
            is_broken = self._is_interrupted(since, entry.y) or entry.y - since > 9 * entry.height
            is_next = last_y is not None and entry.y - last_y < 3.5 * entry.height and len(parts.value) < 30
            if (
                _NO_TEST.fullmatch(name)
                or (name and not HAS_WORD.search(name))
                or len(re.findall("[a-z]{2,}", name)) > 8
            ):
                continue
            if not name:
                is_result = (has_unit or has_range) and is_value and not is_broken
            elif is_broken:
                is_result = is_known + has_unit + has_range >= 2 or (
                    is_known and is_value and not HAS_BOUND.match(parts.value.text)
                )
            else:
                is_result = is_known or has_unit or has_range or (self.is_headed and (is_value or is_next))
            if is_result:
                is_bare = not (is_known or has_unit or parts.reference)
                if is_bare and (last_y is None or not self.is_headed or HAS_BOUND.fullmatch(parts.value.text)):
                    parts.doubts.append(Reason.UNKNOWN_NAME)
                is_cut = not parts.name.is_exact and is_stump(name, self.vocabulary)
                if is_cut or (entry.has_loose_name and not is_known) or self._has_ink_beside_name(entry):
                    parts.doubts.append(Reason.INCOMPLETE_NAME)
                last_y = entry.y
                yield entry, parts

    def _has_ink_beside_name(self, entry: LabRow) -> bool:
        cells = [piece.cell for piece in entry.of_role("name")]
        return any(
            self.page.has_ink(self.page.box_beside(cell, cell.right, cell.right + 0.6 * cell.height)) for cell in cells
        )

    def _check_alignment(self, results: list[tuple[LabRow, ResultParts]]) -> None:
        is_repeated = any(column.role == "unknown" for column in self.columns) and not self.is_headed
        # A first value without a name and a last name without a value, or the reverse, mean that all rows slipped.
        ends = [(bool(parts.name), bool(parts.value)) for _, parts in results[:1] + results[-1:]]
        has_slipped = len(results) > 1 and set(ends) == {(True, False), (False, True)}
        single = sum(column.role == "value" for column in self.columns) == 1
        for index, (entry, parts) in enumerate(results):
            if not parts.value:
                continue
            value = entry.of_role("value")[0].cell.part(parts.value)
            names = [piece.cell.y for piece in entry.of_role("name")] or [value.y]
            offset = min(abs(value.y - y) for y in (*names, median(names)))
            pitch = min(
                (abs(other.y - entry.y) for other, _ in results[max(index - 1, 0) : index + 2] if other is not entry),
                default=1.0,
            )
            if has_slipped or offset > 0.38 * pitch:
                parts.doubts.append(_UNCLEAR_ROW)
            # Two values that were found as one tall line are cut apart badly, and then misread with confidence.
            heights = [piece.cell.height for piece in entry.of_role("name")] or [value.height]
            if not parts.value.is_exact and value.height > max(pitch, 1.7 * max(heights)):
                parts.doubts.append(Reason.UNCLEAR_PLACE)
            neighbours = [
                value.part(own.value)
                for other, own in results[max(index - 3, 0) : index + 4]
                if own.value and other is not entry
            ]
            column = entry.of_role("value")[0].column
            stretches = [(column.left, column.right), *((cell.left, cell.right) for cell in neighbours if single)]
            in_line = sum(value.gap_to(left, right) < value.height for left, right in stretches)
            if in_line < len(stretches) / 2:
                parts.doubts.append(Reason.UNCLEAR_PLACE)
            if (
                not self.is_headed
                and IS_REFERENCE.fullmatch(parts.value.text)
                and not HAS_BOUND.search(parts.reference.text)
            ):
                parts.doubts.append(Reason.UNCLEAR_PLACE)
            if is_repeated and any(IS_VALUE.fullmatch(text) for text in entry.texts("unknown")):
                parts.doubts.append(Reason.SEVERAL_VALUES)


def _starts_left_of(line: LabRow, entry: LabRow) -> bool:
    """Whether the line starts left of the result's name. A heading may do so, but the rest of a name does not."""
    return line.of_role("name")[0].cell.left < entry.of_role("name")[0].cell.left - line.height
