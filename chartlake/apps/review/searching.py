"""What the queue and the list of documents share: reading columns, and searching all that is shown."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.apps.review.wording import label_of, translations
from chartlake.lake import layout
from chartlake.records.reasons import Reason
from chartlake.storage.base import Store
from chartlake.tables import schema_of

Column: TypeAlias = pa.Array | pa.ChunkedArray


def read_columns(store: Store, table: str, number: int, columns: list[str]) -> pa.Table:
    file = layout.shard_file(table, number)
    stored = store.read(file)
    rows = layout.decode_shard(file, stored.data, columns).rows if stored else schema_of(table).empty_table()
    return rows.select(columns)


def last_page_from(offset: int, limit: int, total: int) -> int:
    """The offset, or that of the last page if it lies beyond."""
    return min(offset, max(total - 1, 0) // limit * limit)


def file_names(documents: pa.Table) -> pa.Array:
    return pa.array([uri.rpartition("/")[2] for uri in documents["source_uri"].to_pylist()], pa.string())


def labels(names: Column, known: Mapping[str, str] | None = None) -> Column:
    """Names such as `patient_id`, as the page shows them in English."""
    distinct = names.drop_null().unique()
    shown = [(known or {}).get(name) or label_of(name) for name in distinct.to_pylist()]
    return pa.array(shown, pa.string()).take(pc.index_in(names, distinct))


def wordings(reason_codes: Column) -> Column:
    """The English wording of each row's codes, which its `reasons` may put differently."""
    joined = pc.binary_join(reason_codes, "\n")
    distinct, english = joined.drop_null().unique(), {reason.value: reason.english for reason in Reason}
    worded = ["\n".join(english.get(code, "") for code in codes.split()) for codes in distinct.to_pylist()]
    return pa.array(worded, pa.string()).take(pc.index_in(joined, distinct))


def searchable(*columns: Column) -> Column:
    """The texts of a row in lower case and plain width, each on a line of its own."""
    return pc.utf8_lower(pc.utf8_normalize(as_lines(*columns), "NFKC"))


def as_lines(*columns: Column) -> Column:
    return pc.binary_join_element_wise("", *columns, "", "\n", null_handling="replace")


def has_text(text: str) -> pc.Expression:
    """For the column `words`, which is `searchable`. A Chinese label finds the rows that have its English."""
    wanted = _plain(" ".join(text.split()))
    lines = [_plain(english) for english, chinese in translations().items() if wanted in _plain(chinese)]
    found = pc.match_substring(pc.field("words"), wanted)
    if lines and not wanted.isascii():
        found |= pc.match_substring_regex(pc.field("words"), f"\n(?:{'|'.join(map(re.escape, lines))})\n")
    return found


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
