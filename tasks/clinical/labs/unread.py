"""The rows of lab tables that gave no result, so that none is lost in silence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from chartlake.tasks.clinical.labs.cells import cell_pattern, read_value
from chartlake.tasks.clinical.labs.entry import GROUP, LabRow
from chartlake.tasks.clinical.labs.evidence import is_no_test, is_vital_sign
from chartlake.tasks.clinical.labs.header import RESULT_ROLES
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.page_text import BlockRow, PageText
from chartlake.tasks.clinical.vocabulary import Vocabulary

_LABORATORY = re.compile(r"(?i)laborator|microbiolog|biochemi|ha?ematolog|serolog|[检檢化][验驗][报報单單科]")
_CONTENT = re.compile(r"[\w+±]")
_BANNER_OR_SIGNATURE = re.compile(cell_pattern("not_a_result"))
_ROWS_OF_A_LETTERHEAD = 8
_FEWEST_ROWS = 3


def unread_rows(
    rows: Sequence[LabRow], read: set[LabRow], page: PageText, vocabulary: Vocabulary
) -> Iterator[BlockRow]:
    """Those of one panel's rows that may be results and are not among `read`.

    A lab table has headings or results; or it is in a laboratory's report, and most of its rows are a name and a value.
    """
    rows = [row for row in rows if not is_no_test(row.name) and not is_vital_sign(row.name, among_vital_signs=True)]
    tables = {row.rows[0].table for row in read}
    if any(_LABORATORY.search(row.text.text) for row in page.rows[:_ROWS_OF_A_LETTERHEAD]):
        sizes = Counter(row.rows[0].table for row in rows)
        filled = Counter(row.rows[0].table for row in rows if _has_name_and_value(row))
        tables |= {table for table, count in filled.items() if count >= _FEWEST_ROWS and 2 * count > sizes[table]}
    tables.discard(None)
    for row in rows:
        filled_pieces = sum(bool(_CONTENT.search(piece.text.text)) for piece in row.pieces)
        if row in read or filled_pieces < 2 or _BANNER_OR_SIGNATURE.search(row.rows[0].text.text):
            continue
        has_cells = any(len(each.cells) > 1 for each in row.rows)
        if row.is_headed:
            is_lost = (
                (has_cells and not GROUP.search(row.name))
                or row.has_value
                or any(re.search(r"\d", piece.text.text) for piece in row.pieces)
            )
        else:
            is_lost = row.rows[0].table in tables and (
                _has_name_and_value(row) or (has_cells and bool(identify_test(row.pieces[0].text.text, vocabulary)))
            )
        yield from row.rows if is_lost else ()


def _has_name_and_value(row: LabRow) -> bool:
    return row.has("name") and any(read_value(piece.text) for piece in row.of_role(*RESULT_ROLES, "verdict"))
