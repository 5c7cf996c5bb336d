"""Whether a row of a table is a lab result, and whether its value surely belongs to its name."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from statistics import median

from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.labs.cells import ANTIBIOTIC, CAUTION, HAS_WORD, IS_VERDICT, cell_pattern, read_value
from chartlake.tasks.clinical.labs.entry import LabRow, clean_name
from chartlake.tasks.clinical.labs.grammar import HAS_BOUND, IS_UNIT
from chartlake.tasks.clinical.labs.header import IS_TIME_LABEL, RESULT_ROLES
from chartlake.tasks.clinical.labs.result import ResultParts
from chartlake.tasks.clinical.names import identify_test, is_stump
from chartlake.tasks.clinical.page_text import PageText
from chartlake.tasks.clinical.text import HAS_HAN
from chartlake.tasks.clinical.vocabulary import Vocabulary, pattern_of

_NO_TEST = re.compile(rf"{pattern_of('not_a_test')}|{cell_pattern('people')}\W*", re.IGNORECASE)
_VITAL_SIGN = re.compile(rf"{cell_pattern('vital_sign')}(?: ?\([^()]*\))?")
_SATURATION = re.compile(cell_pattern("saturation"))
_ONLY_QUALIFIES = re.compile(rf"(?:(?:{cell_pattern('qualifier')}|{cell_pattern('specimen')})\W{{0,3}}){{1,3}}")
_SLIGHT = re.compile(cell_pattern("slight"))
_DOSE_UNIT = re.compile(
    r"(?i)(?:[mμµuk]?g|mcg|ml|l|i?u|units?|meq|mmol|[cm]m|mmhg|min|h|d|[\u3400-\u9fff]+(?<!秒))(?:/(?:d|day|kg|hr?|m2|次|日))*"
)
_ONLY_A_RESULT = re.compile(
    r"(?i)(?:not )?detected|(?:non-? ?)?reactive|positive|negative|弱?[阴阳陰陽]性|\+{1,4}$|[1-4]\+$"
)
_ANY_FINDING = re.compile(r"(?i)normal|none|nil|clear|adequate|present|absent|-|正常|[无無清软]|未见异常")
_BRACKETED = re.compile(r"\([^()]*\)")
_MOST_WORDS_IN_A_NAME = 9
_FARTHEST_FROM_COLUMN = 3
_FARTHEST_FROM_NAME = 0.38
"""How far a value may lie above or below its name, as a share of the distance between two tests."""


def is_vital_sign(name: str, *, among_vital_signs: bool = False) -> bool:
    return bool(_VITAL_SIGN.fullmatch(name) or (among_vital_signs and _SATURATION.match(name)))


def is_no_test(name: str) -> bool:
    """Whether the words name something else that tables list, or are a sentence."""
    is_sentence = len(re.findall("[a-z]{2,}", name)) > _MOST_WORDS_IN_A_NAME or bool(re.search("[。=]", name))
    return is_sentence or bool(
        _NO_TEST.fullmatch(name) or IS_TIME_LABEL.fullmatch(name) or (name and not HAS_WORD.search(name))
    )


def is_known_test(parts: ResultParts, vocabulary: Vocabulary) -> bool:
    is_susceptibility = IS_VERDICT.fullmatch((parts.interpretation or parts.value).text)
    return bool(
        identify_test(parts.name.text, vocabulary) or (is_susceptibility and ANTIBIOTIC.search(parts.name.text))
    )


def weight_of(row: LabRow, parts: ResultParts, vocabulary: Vocabulary) -> int:
    """How many things speak for a result: a known name, a laboratory's unit, a range, a verdict and headings."""
    has_unit = bool(IS_UNIT.fullmatch(parts.unit.text)) and (row.is_headed or not _DOSE_UNIT.fullmatch(parts.unit.text))
    has_range = bool(HAS_BOUND.search(parts.reference.text) or read_value(parts.reference))
    is_known = is_known_test(parts, vocabulary)
    is_worded = bool(read_value(parts.value)) and not re.search(r"\d(?!\+)", parts.value.text)
    is_verdict = bool(IS_VERDICT.fullmatch((parts.interpretation or parts.value).text))
    if not is_known and not has_range and HAS_BOUND.fullmatch(parts.value.text) and not is_verdict:
        return int(
            row.is_headed and has_unit and len(parts.name) < 30
        )  # A line of a guide to the results: "Desirable < 200".
    if not row.is_headed and not has_range and not has_unit and parts.unit:
        return 0
    is_telling = (
        is_verdict
        or bool(_ONLY_A_RESULT.match(parts.value.text))
        or (is_worded and (row.is_headed or (is_known and not _ANY_FINDING.fullmatch(parts.value.text))))
    )
    # Under headings, a name such as "eGFR-EPI Cr" is known by its first word.
    is_known |= row.is_headed and any(hit.start == 0 and hit.end > 2 for hit in vocabulary.tests.find(parts.name.text))
    return is_known + has_unit + has_range + row.is_headed + is_telling


def name_doubts(row: LabRow, parts: ResultParts, page: PageText, vocabulary: Vocabulary) -> list[Reason]:
    name = parts.name.text
    is_cut = not name or _ONLY_QUALIFIES.fullmatch(name) or (not parts.name.is_exact and is_stump(name, vocabulary))
    cells = (piece.cell for piece in row.of_role("name"))
    has_ink = any(page.has_ink(page.box_beside(cell, cell.right, cell.right + 0.6 * cell.height)) for cell in cells)
    return [Reason.INCOMPLETE_NAME] if is_cut or has_ink else []


def has_stray_words(row: LabRow, parts: ResultParts, vocabulary: Vocabulary) -> bool:
    """Whether the name was put together from a known test and words of another line or cell that do not go with it."""
    name = parts.name.text
    texts = [text for piece in row.of_role("name") if (text := clean_name(piece.text).text) and text in name]
    if len(texts) < 2 or identify_test(name, vocabulary):
        return False
    known = [text for text in texts if identify_test(text, vocabulary)]
    bare = _BRACKETED.sub("", name)
    others = [text for text in texts if text not in known and text in bare and HAS_WORD.search(text)]
    # A translation, or a line that goes on in small letters or after a comma, is part of the name.
    return bool(known) and any(
        bool(HAS_HAN.search(text)) == bool(HAS_HAN.search(known[0]))
        and not (text[0].islower() or text[-1] in ",/-" or known[0][-1] in ",/-" or _ONLY_QUALIFIES.fullmatch(text))
        for text in others
    )


def has_warning_footnote(parts: ResultParts, page: PageText) -> bool:
    """Whether the footnote that the value's mark points to says that the result is not to be trusted."""
    marks = (parts.footnote, unicodedata.normalize("NFKC", parts.footnote))
    return bool(parts.footnote) and any(
        row.text.text.lstrip("(").startswith(marks) and CAUTION.search(_SLIGHT.sub("", row.text.text))
        for row in page.rows
    )


def misplaced(rows: Sequence[LabRow], page: PageText) -> set[LabRow]:
    """Those of one panel's results whose value may belong to another name."""
    ends = {(row.has("name"), row.has_value) for row in (*rows[:1], *rows[-1:])}
    # A first value without a name and a last name without a value, or the reverse, mean that all rows slipped.
    if ends == {(True, False), (False, True)}:
        return set(rows)
    # Where nothing can have gone unread and every name has its value, there is one way to pair them.
    if all(row.has("name") and row.has_value and row.pieces[0].text.is_exact for row in rows):
        return set()
    found = set(_out_of_column(rows))
    for index, row in enumerate(rows):
        values, names = row.of_role(*RESULT_ROLES), [piece.cell.y for piece in row.of_role("name")]
        if not values or not names or row.is_transposed or row.has("labelled"):
            continue
        y, around = values[0].cell.y, rows[max(index - 1, 0) : index + 2]
        offset = min(
            abs(y - each)
            for each in (*names, median(names), (row.top + row.bottom) / 2 if len(names) > 1 else names[0])
        )
        others = [
            other for other in around if other is not row and other.has("name") and not _is_ruled_off(row, other, page)
        ]
        pitch = min((abs(other.of_role("name")[0].cell.y - names[0]) for other in others), default=1.0)
        if offset > max(_FARTHEST_FROM_NAME * pitch, 0.3 * row.height):
            found.add(row)
    return found


def _out_of_column(rows: Sequence[LabRow]) -> Iterator[LabRow]:
    """The rows whose value a large model wrote into a column that it is not printed in."""
    for row in rows:
        for value in row.of_role(*RESULT_ROLES):
            if not any(run.source.aligned for run in value.text.runs()):
                continue
            column = value.column
            if value.cell.gap_to(column.left, column.right) > _FARTHEST_FROM_COLUMN * value.cell.height:
                yield row


def _is_ruled_off(row: LabRow, other: LabRow, page: PageText) -> bool:
    """Whether a rule runs between all of the one and all of the other."""
    upper, lower = sorted((row, other), key=lambda each: each.top)
    above, below = (
        max(upper.pieces, key=lambda p: p.cell.y).text.box,
        min(lower.pieces, key=lambda p: p.cell.y).text.box,
    )
    if not above or not below:
        return False
    top, bottom = (above[1] + above[3]) / 2, (below[1] + below[3]) / 2
    return any(
        top < rule[1] and rule[3] < bottom and rule[0] < below[2] and rule[2] > below[0]
        for rule in page.rules.near(top, bottom)
    )
