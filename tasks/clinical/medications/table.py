"""Orders in a table. A column's heading says what its amounts are."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from chartlake.records.clinical import Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.grids import Record, find_grids
from chartlake.tasks.clinical.medications.drug_names import mask_of
from chartlake.tasks.clinical.medications.grammar import AMOUNT
from chartlake.tasks.clinical.medications.order import read_order
from chartlake.tasks.clinical.medications.prose import STOP_AFTER
from chartlake.tasks.clinical.page_text import PageText
from chartlake.tasks.clinical.sections import LIST_MARKER
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary

# Each cell is read as if the word for its heading were printed before it.
_WORD_FOR = {"strength": "strength: ", "dose": "dose: ", "directions": "sig: ", "unknown": "", "quantity": "qty: "}


def find_in_tables(page: PageText, marks: Marks, vocabulary: Vocabulary) -> Iterator[Finding[Medication]]:
    for grid in find_grids(page, marks, vocabulary.columns["medication"], _is_medication_table):
        roles = {column.role for column in grid.columns}
        core = next(role for role in ("dose", "strength", "quantity", "directions") if role in roles)
        for record in grid.records(partial(_is_core, role=core)):
            finding = _read(record, vocabulary)
            if finding:
                page.taken.update(record.rows, grid.head)
                finding.row.heading = grid.heading
                if grid.topic is not Topic.NOT_ORDERS and not _is_stopped(record):
                    yield finding


def _is_medication_table(roles: Sequence[str]) -> bool:
    return "name" in roles and sum(role in ("strength", "dose", "directions", "quantity") for role in roles) >= (
        1 if "dose" in roles else 2
    )


def _is_core(line: Record, role: str) -> bool:
    has_amount = re.search(r"\d", line.text(role).text) is not None and not line.text(role).text.startswith(
        ("(", "/", "×", "*")
    )
    return len(line.roles - {"unknown"}) > 3 or (has_amount and (len(line.roles) > 1 or role == "dose"))


def _is_stopped(record: Record) -> bool:
    remarks = [cell.text.text for _, cell in record.cells] + [record.remarks.text]
    return any(STOP_AFTER.search(text) or re.match(r"(?i)(?:stop|hold|停用?|停止)\b(?! if)", text) for text in remarks)


def _read(record: Record, vocabulary: Vocabulary) -> Finding[Medication] | None:
    first = record.text("name")
    marker = LIST_MARKER.match(first.text) or re.match(r"\d\d?[ \t]+|", first.text)
    first = first[marker.end() if marker else 0 :]
    rest = re.search(r"\(?[\x01\x02]", mask_of(first.text, vocabulary))
    cut = rest.start() if rest and rest.start() else len(first)
    name = first[:cut].strip(",")
    cells: list[Text] = [first[cut:]]
    for role, word in _WORD_FOR.items():
        text = record.text(role)
        if role == "dose" and text and not AMOUNT.search(text.text):
            # The unit has a column of its own.
            text = Text.join([text, record.text("unit")], " ")
        cells.append(Text.join([word, text]) if text else text)
    directions = Text.join([*cells, record.remarks], "\t")
    is_known = any(vocabulary.drugs.find(name.text))
    if not (AMOUNT.search(directions.text) or is_known or (name and record.text("dose"))):
        return None
    finding = read_order(name, directions, vocabulary) if name else _nameless(directions, vocabulary)
    if record.is_unclear:
        finding.doubts.append(Reason.UNCLEAR_PLACE)
    return finding


def _nameless(directions: Text, vocabulary: Vocabulary) -> Finding[Medication]:
    finding = read_order(directions, directions, vocabulary)
    finding.row.name = finding.row.raw_name = ""
    finding.doubts.append(Reason.INCOMPLETE_NAME)
    return finding
