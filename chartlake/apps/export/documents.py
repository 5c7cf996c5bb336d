"""Exports whole documents as JSON or Markdown."""

from pathlib import Path

from chartlake.apps.export.selection import ExportSelection
from chartlake.apps.overview.document import rows_as_markdown
from chartlake.tables import EXTRACTED_TABLES, rows_as_json

_TABLES = ("pages", "blocks", *EXTRACTED_TABLES)
_KEYS = ("document_id", "version")


def write_json(selection: ExportSelection, path: Path) -> list[str]:
    """Writes a JSON list of documents, each with its other rows under their table's name. Returns the ids written."""
    exported: list[str] = []
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        for rows in selection.documents(*_TABLES):
            document = rows["documents"][0]
            for table in _TABLES:
                document[table] = [{name: row[name] for name in row if name not in _KEYS} for row in rows[table]]
            text = rows_as_json(document)
            file.write(f"{',' if exported else ''}\n{text}")
            exported.append(document["document_id"])
        file.write("\n]\n")
    return exported


def write_markdown(selection: ExportSelection, path: Path) -> list[str]:
    exported: list[str] = []
    with path.open("w", encoding="utf-8") as file:
        for rows in selection.documents(*_TABLES):
            file.write(("\n---\n\n" if exported else "") + rows_as_markdown(rows, all_mentions=True))
            exported.append(rows["documents"][0]["document_id"])
    return exported
