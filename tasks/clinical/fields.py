"""Form fields: each label's value stands beside it or under it."""

import re
from collections.abc import Iterator, Mapping

from chartlake.records import Box
from chartlake.records.clinical import Field
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.field_values import Value, read_age, read_value
from chartlake.tasks.clinical.finding import Finding, unjudged
from chartlake.tasks.clinical.labels import PrintedLabel, value_end
from chartlake.tasks.clinical.page_text import PageText, TextCell, TextRow
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.vocabulary import pattern_of

Marks = Mapping[TextRow, list[PrintedLabel]]

_FILLER = ":#_.,;/()-=…"
_BLANK = re.compile(rf"{pattern_of('blank')}(?:\t|$)|[\W_年月日时分岁]*$", re.IGNORECASE)
_BEFORE_VALUE = re.compile(r"^\t(?:[1il!|]|ie)(?=\s+\S{3})")
"""A colon that stands alone and was misread as another character."""
_CHECK_DIGIT = re.compile(r"\d\([\dA]\)$")
_MUST_BE_READ = (
    "patient_id",
    "resident_id",
    "patient_name",
    "sex",
    "age",
    *(f"{event}_date" for event in ("birth", "admission", "discharge", "report", "collection")),
)
_ANYONES_NUMBERS = ("registration", "other")
_FARTHEST = 10
"""Text heights between a label and its value."""
_INTRODUCTIONS = (
    re.compile(
        r"(?P<age>\b\d{1,3}[- ]?(?:years?[- ]old|y/?o\b|y\.o\.))"
        r"(?: [A-Za-z]+)?? ?(?P<sex>(?:fe)?male|(?:wo)?man|[MF]\b)?"
    ),
    re.compile(r"(?:^|[\s,:]|患者|患儿)(?P<sex>[男女]性?)[\s,/]*(?P<age>\d{1,3} ?岁)"),
)
_RELATIVE = re.compile(pattern_of("relative"), re.IGNORECASE)


def field_finding(name: str, value: Value, id_kind: str | None = None) -> Finding[Field]:
    row = Field(name=name, value=value.value, raw_text=value.text.printed, id_kind=id_kind, **unjudged(value.text))
    doubts = [value.doubt] if value.doubt else []
    return Finding(row, value.text, doubts=doubts, is_key=name in ("patient_id", "resident_id"))


def find_fields(page: PageText, marks: Marks) -> Iterator[Finding[Field]]:
    for position, row in enumerate(page.rows):
        for index, mark in enumerate(marks[row]):
            # A form may stand beside a table, and so share its rows.
            is_beside_table = mark.has_colon and row.text.text[mark.end :][:1] not in ("", "\t")
            for name in mark.label.fields if row not in page.taken or is_beside_table else ():
                finding = _read_field(name, page, position, index, marks)
                if finding and (row not in page.taken or (name in _MUST_BE_READ and finding.value)):
                    yield finding


def find_introduction(rows: list[TextRow]) -> Iterator[Finding[Field]]:
    """Age and sex from a phrase such as "a 67-year-old female", for a document that has no label for them."""
    for row in rows:
        for pattern in _INTRODUCTIONS:
            match = pattern.search(row.text.text)
            if match and not _RELATIVE.search(row.text.text[: match.start()]):
                if age := read_age(row.text.group(match, "age")):
                    yield field_finding("age", age)
                if sex := read_value("sex", row.text.group(match, "sex")):
                    yield field_finding("sex", sex)
                return


def _read_field(name: str, page: PageText, position: int, index: int, marks: Marks) -> Finding[Field] | None:
    row = page.rows[position]
    mark = marks[row][index]
    label = row.cells[0].part(row.text[mark.start : mark.end].strip())
    end = value_end(row, marks[row], index)
    beside = row.text[mark.end : end]
    beside = (beside if mark.has_colon else beside.without(_BEFORE_VALUE)).strip()
    beside = beside.strip(_FILLER.replace(")", "") if _CHECK_DIGIT.search(beside.text) else _FILLER)
    is_blank = _BLANK.match(beside.text) is not None
    is_far = bool(beside) and beside.left - label.right > _FARTHEST * row.height
    if not is_blank and (value := read_value(name, beside)) and not _is_mere_word(name, mark, row, value):
        finding = field_finding(name, value, mark.label.id_kind)
        if row.text.text[mark.end - 1 : mark.end + 1].isalnum() and row.text.text[mark.end - 1].isascii():
            finding.doubts.append(Reason.UNCLEAR_EDGES)
        if mark.label.id_kind in _ANYONES_NUMBERS and not _is_among_patients_fields(page, position, marks):
            finding.doubts.append(Reason.UNCLEAR_PLACE)
        is_only_pair = len(row.cells) == 2 and mark.opens_row and mark.label.id_kind not in (None, *_ANYONES_NUMBERS)
        if not is_far or is_only_pair or _stands_in_column(page, position, beside, marks):
            return finding
        if name in _MUST_BE_READ and not _read_below(name, page, position, label, marks):
            finding.doubts.append(Reason.UNCLEAR_PLACE)
            return finding
    if (not beside or is_far or not mark.has_colon) and (value := _read_below(name, page, position, label, marks)):
        return field_finding(name, value, mark.label.id_kind)
    if name not in _MUST_BE_READ:
        return None
    if not is_blank and not is_far and (mark.has_colon or re.match(r"\w{0,2}\d", beside.text)):
        return _unread(name, mark, beside.split(re.compile("\t"))[0], None)
    following = row.text[end:].strip()
    right = min(following.left if following else page.aspect, label.right + _FARTHEST * row.height)
    blank = page.box_beside(label, label.right + row.height / 2, right)
    return _unread(name, mark, label.text, blank) if not beside and page.has_ink(blank) else None


def _unread(name: str, mark: PrintedLabel, text: Text, blank: Box | None) -> Finding[Field]:
    raw_text = "" if blank else text.printed
    row = Field(name=name, value=None, raw_text=raw_text, id_kind=mark.label.id_kind, **unjudged(text, blank))
    return Finding(row, Text(), doubts=[Reason.UNREAD])


def _is_mere_word(name: str, mark: PrintedLabel, row: TextRow, value: Value) -> bool:
    """Whether it only looks like a label and its value, as "Department of Radiology" and "Age over 60" do."""
    if mark.has_colon:
        return False
    following = row.text.text[mark.end :].lstrip(" \t" + _FILLER)
    is_apart = row.text.text[mark.end : mark.end + 1] == "\t"
    if name in ("age", "sex") or name.endswith(("_id", "_date")):
        return len(mark.label.fields) == 1 and not is_apart and not following.startswith(value.text.text)
    return not is_apart and (
        value.doubt is not None or following[:1].islower() or following.startswith(("OF ", "AND "))
    )


def _is_among_patients_fields(page: PageText, position: int, marks: Marks) -> bool:
    names = {
        name
        for row in page.rows[max(position - 3, 0) : position + 4]
        for mark in marks[row]
        for name in mark.label.fields
    }
    is_introduced = re.search(r"(?i)\b(?:mrs?|ms|miss|male|female)\b", page.rows[position].text.text)
    return bool(is_introduced or not names.isdisjoint(("patient_name", "sex", "age", "birth_date"))) and not re.search(
        r"\b(?:Dr|MBBS|MD)\b", page.rows[position].cells[0].text.text
    )


def _stands_in_column(page: PageText, position: int, value: Text, marks: Marks) -> bool:
    """Whether a neighbouring row has a value that starts at the same place, as in a table of labels and values."""
    for row in page.rows[max(position - 1, 0) : position + 2]:
        if row is not page.rows[position]:
            starts = [rest.left for mark in marks[row] if (rest := row.text[mark.end :].strip(_FILLER))]
            if any(abs(start - value.left) < row.height for start in starts):
                return True
    return False


def _read_below(name: str, page: PageText, position: int, label: TextCell, marks: Marks) -> Value | None:
    for row in page.rows[position + 1 : position + 3]:
        if row.y - page.rows[position].y > 3.2 * max(label.height, row.height) or row in page.taken:
            return None
        under = [cell for cell in row.cells if cell.gap_to(label.left, label.right) < 0]
        if not under:
            continue
        cell = under[0]
        is_aligned = min(abs(cell.left - label.left), abs(cell.middle - label.middle)) < 1.5 * label.height
        starts = [
            row.text[mark.start :].strip().left
            for mark in marks[row]
            if mark.has_colon or not row.text.text[mark.end : mark.end + 1].isdigit()
        ]
        is_owned = any(start < cell.right for start in starts) and cell.text.text[-1] not in "科室区"
        if not is_aligned or is_owned or re.search(r"\D:", cell.text.text):
            return None
        value = read_value(name, cell.text)
        is_most = value and (len(value.text) > 0.45 * len(cell.text) or name in ("age", "sex")) and len(cell.text) < 40
        return value if value and is_most and not value.doubt else None
    return None
