"""Writes the reference pages from the code: python docs/generate.py"""

import ast
import inspect
from collections.abc import Iterable, Sequence
from enum import EnumType
from itertools import pairwise
from pathlib import Path
from typing import get_args, get_type_hints

from pydantic import ByteSize

from chartlake.errors import ErrorCode
from chartlake.records.reasons import Reason
from chartlake.settings import Settings
from chartlake.tables import CLINICAL_TABLES, DOCUMENT_TABLES, ROW_TYPES, schema_of

NOTICE = "<!-- Written by docs/generate.py from the code. -->"


def settings_page() -> str:
    parts = [
        "# Settings",
        "A flag wins over a variable, and a variable over the file. `CHARTLAKE_WORKERS` sets `workers`.\n"
        "The file is TOML without sections, named by `--config FILE` or `CHARTLAKE_CONFIG`; a path in it starts from\n"
        "the file's own folder.",
        '```toml\nworkers = 8\nicd_table = "national-2.0.xlsx"\nmax_file_bytes = "500MiB"\n```',
        "An unknown key is an error, and so is a variable that resembles a setting. Any other `CHARTLAKE_*` variable\n"
        "gets a warning. S3 access follows boto3: `AWS_ENDPOINT_URL`, keys and profiles. For an instance role, set\n"
        "`AWS_EC2_METADATA_DISABLED=false`.",
    ]
    for group in Settings.__bases__:
        own = {name: field for name, field in group.model_fields.items() if name in inspect.get_annotations(group)}
        rows = [(f"`{name}`", _default(field.default), field.description) for name, field in own.items()]
        parts += [f"## {group.__doc__}", _table(("Setting", "Default", "Meaning"), rows)]
    return _page(parts)


def _columns(table: str, record: type) -> list[tuple[str, str, str]]:
    meanings = {key: text for base in reversed(record.__mro__[:-1]) for key, text in _attribute_docs(base).items()}
    return [
        (f"`{column.name}`", _type_name(str(column.type)), meanings.get(column.name) or _choices(record, column.name))
        for column in schema_of(table)
        if table not in DOCUMENT_TABLES or column.name not in ("document_id", "version")
    ]


def tables_page() -> str:
    parts = [
        "# Tables",
        "Rows about a document carry `document_id`, a keyed hash of its source URI, and `version`, which changes\n"
        "whenever its rows do. Page numbers start at 1. A `bbox` is `[x0, y0, x1, y1]` as fractions of the\n"
        "upright page, from its top left. Times are UTC. See also [the lake's format](lake-format.md).",
    ]
    columns = {name: _columns(name, record) for name, record in ROW_TYPES.items()}
    shared = [row for row in columns[CLINICAL_TABLES[0]] if all(row in columns[name] for name in CLINICAL_TABLES)]
    heading = ("Column", "Type", "Meaning")
    for name, record in ROW_TYPES.items():
        if name == CLINICAL_TABLES[0]:
            names = ", ".join(f"`{each}`" for each in CLINICAL_TABLES)
            parts += ["## Clinical tables", f"{names} all have these columns.", _table(heading, shared)]
        own = [row for row in columns[name] if name not in CLINICAL_TABLES or row not in shared]
        parts += [f"## `{name}`", inspect.getdoc(record), _table(heading, own)]
    parts += [
        "## Reason codes",
        "The values of `reason_codes`. A code keeps its meaning in every release; its wording may change. A row\n"
        "that is accepted has none, and neither has a row that [format 1](lake-format.md#earlier-formats) stored.",
        _table(("Code", "English", "Chinese"), [(f"`{code}`", code.english, code.chinese) for code in Reason]),
    ]
    return _page(parts)


def errors_page() -> str:
    rows = [(f"`{code}`", "yes" if code.is_transient else "", code.remedy) for code in ErrorCode]
    return _page(
        [
            "# Error codes",
            "The values of `error_code` in `documents` and `pages`. The next run tries a transient fault again.\n"
            "A lasting one waits for a changed file or `chartlake backfill --failed`.",
            _table(("Code", "Transient", "Remedy"), rows),
        ]
    )


def _attribute_docs(record: type) -> dict[str, str]:
    (definition,) = ast.parse(inspect.getsource(record)).body
    return {
        field.target.id: text.value.value
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _choices(record: type, column: str) -> str:
    hint = get_type_hints(record).get(column)
    kinds = [kind for kind in (hint, *get_args(hint)) if isinstance(kind, EnumType)]
    if ErrorCode in kinds:
        return "See [error codes](errors.md)."
    return ", ".join(f"`{value}`" for kind in kinds for value in kind)


def _type_name(arrow: str) -> str:
    return "list of struct" if "struct" in arrow else arrow.replace("<element: ", " of ").rstrip(">").partition("[")[0]


def _default(value: object) -> str:
    if isinstance(value, ByteSize):
        return f"`{value.human_readable()}`"
    if value in (None, "", (), {}):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def _page(parts: Sequence[str]) -> str:
    return "\n\n".join([NOTICE, *parts]) + "\n"


PAGES = {"settings.md": settings_page, "tables.md": tables_page, "errors.md": errors_page}

if __name__ == "__main__":
    for file, make in PAGES.items():
        Path(__file__).with_name(file).write_text(make(), encoding="utf-8")
