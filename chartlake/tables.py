"""The lake's tables. Each schema is derived from the record that is its row."""

import dataclasses
import json
import types
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import cache
from typing import Any

import pyarrow as pa

from chartlake.records.clinical import Diagnosis, Field, LabResult, Medication, Mention
from chartlake.records.ledger import Change, Check, Document, Page, Run
from chartlake.records.structure import Block, Chunk

ROW_TYPES: dict[str, type] = {
    "documents": Document,
    "pages": Page,
    "blocks": Block,
    "fields": Field,
    "lab_results": LabResult,
    "medications": Medication,
    "diagnoses": Diagnosis,
    "mentions": Mention,
    "chunks": Chunk,
    "runs": Run,
    "checks": Check,
    "changes": Change,
}
CLINICAL_TABLES = ("fields", "lab_results", "medications", "diagnoses")
# The tables whose rows have a `row_id` and a place on a page, and which a reviewer may decide on.
EXTRACTED_TABLES = (*CLINICAL_TABLES, "mentions")
# In the order in which they land: `documents` vouches for the others, so it comes last.
DOCUMENT_TABLES = ("pages", "blocks", *EXTRACTED_TABLES, "chunks", "documents")
LEDGER_TABLES = ("runs", "checks", "changes")

Tables = Mapping[str, pa.Table]
Row = dict[str, Any]
Rows = dict[str, list[Row]]
"""One document's rows, by table."""

_SCALARS = (
    (bool, pa.bool_()),
    (int, pa.int64()),
    (float, pa.float64()),
    (str, pa.string()),
    (datetime, pa.timestamp("us", tz="UTC")),
    (date, pa.date32()),
)


@cache
def schema_of(table: str) -> pa.Schema:
    keys = [("document_id", pa.string()), ("version", pa.string())] if table in DOCUMENT_TABLES else []
    return pa.schema([*keys, *_columns(ROW_TYPES[table])])


def partial_schema(table: str, columns: Iterable[str]) -> pa.Schema:
    return pa.schema([schema_of(table).field(name) for name in columns])


def to_arrow(table: str, rows: Iterable[Any], **constants: Any) -> pa.Table:
    """Rows as an Arrow table. `constants` fill the columns that the records lack, such as `document_id`."""
    names = schema_of(table).names
    values = [tuple([constants[n] if n in constants else _plain(getattr(row, n)) for n in names]) for row in rows]
    # One conversion for all columns: on a document's few rows, Arrow's cost is mostly per call.
    return pa.Table.from_batches([pa.RecordBatch.from_struct_array(pa.array(values, _row_type(table)))])


@cache
def _row_type(table: str) -> pa.DataType:
    return pa.struct(schema_of(table))


def with_all_columns(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Rows of an earlier format in `schema`. A column that they lack is null, or empty if it is a list."""
    return pa.table([_filled(rows, column) for column in schema], schema=schema)


def _filled(rows: pa.Table, column: pa.Field) -> pa.Array | pa.ChunkedArray:
    if column.name not in rows.column_names:
        return pa.array([[] if pa.types.is_list(column.type) else None] * rows.num_rows, column.type)
    stored = rows[column.name]
    # Through Python, so that a struct gets the fields that it lacks too.
    return stored if stored.type == column.type else pa.array(stored.to_pylist(), column.type)


def _plain(value: Any) -> Any:
    if isinstance(value, list) and value and dataclasses.is_dataclass(value[0]):
        names = [field.name for field in dataclasses.fields(value[0]) if field.metadata.get("column", True)]
        return [{name: getattr(item, name) for name in names} for item in value]
    return value


def _columns(record: type) -> Iterator[tuple[str, pa.DataType]]:
    hints = typing.get_type_hints(record)
    for field in dataclasses.fields(record):
        if field.metadata.get("column", True):
            yield field.name, _arrow_type(hints[field.name])


def _arrow_type(hint: Any) -> pa.DataType:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return _arrow_type(arguments[0])
    if origin in (list, tuple):
        # Parquet calls a list's child "element"; the same name here keeps schemas equal after a round trip.
        return pa.list_(pa.field("element", _arrow_type(arguments[0])))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return pa.struct(list(_columns(hint)))
    return next(arrow for python, arrow in _SCALARS if issubclass(hint, python))


def with_column(rows: pa.Table, name: str, values: Sequence[Any]) -> pa.Table:
    column = rows.schema.field(name)
    return rows.set_column(rows.schema.get_field_index(name), column, pa.array(values, column.type))


def columns_of(rows: pa.Table, *names: str) -> list[Any]:
    """Each row's values in these columns."""
    return list(zip(*(rows[name].to_pylist() for name in names), strict=True))


def rows_as_json(rows: object) -> str:
    """Dates and times are written in ISO 8601."""
    return json.dumps(rows, ensure_ascii=False, default=lambda moment: moment.isoformat())
