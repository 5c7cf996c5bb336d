"""`chartlake.convert`: one file's rows and Markdown, with no lake and no Prefect."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from chartlake.apps.overview.document import rows_as_markdown
from chartlake.apps.single_document import DocumentReader, LocalDocument
from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, ExitCode, Stopped, without_a_lake
from chartlake.logs import apply_log_settings
from chartlake.models.registry import check_engine
from chartlake.scratch import scratch_folder
from chartlake.settings.loading import load_settings
from chartlake.storage.folder import file_errors
from chartlake.tables import DOCUMENT_TABLES, Tables
from chartlake.tasks.extraction.checking import check_row_settings
from chartlake.tasks.pages.reading.fingerprint import with_served_engine
from chartlake.tasks.workers.pool import WorkerPool

if TYPE_CHECKING:
    import pandas as pd

File = str | os.PathLike[str] | bytes | bytearray | memoryview


class ConversionError(ChartlakeError):
    """The file gives no rows at all. `code` says why, as `error_code` would in a lake."""

    exit_code = ExitCode.DOCUMENTS_NEED_ATTENTION

    def __init__(self, code: ErrorCode) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        return f"{self.code}: {without_a_lake(self.code.remedy, 'convert it again')}"


class Conversion:
    """One document's rows, in the tables and columns of a lake."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        [self._document] = tables["documents"].to_pylist()
        self.status: str = self._document["status"]
        """`landed` if all went well. `partial` has a failed page, and `quarantined` failed a critical check."""
        self.error_code: str | None = self._document["error_code"]
        remedy = self._document["remedy"]
        self.remedy: str | None = remedy and without_a_lake(remedy, "convert it again")

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """The rows of one table, optionally of some columns only."""
        if name not in self._tables:
            raise ChartlakeError(f"A conversion has no table {name!r}. Its tables are {', '.join(DOCUMENT_TABLES)}.")
        rows = self._tables[name]
        if unknown := [column for column in columns or () if column not in rows.column_names]:
            raise ChartlakeError(
                f"The table {name} has no column {unknown[0]!r}. It has {', '.join(rows.column_names)}."
            )
        frame: pd.DataFrame = (rows.select(columns) if columns else rows).to_pandas()
        return frame

    def tables(self, *names: str) -> dict[str, "pd.DataFrame"]:
        """Several tables, or all."""
        return {name: self.table(name) for name in names or DOCUMENT_TABLES}

    @cached_property
    def markdown(self) -> str:
        """The text, after a list of the doubtful pages and values if there are any."""
        rows = {name: table.to_pylist() for name, table in self._tables.items()}
        return rows_as_markdown(rows | {"documents": []}, [self.remedy] if self.remedy else [])

    def as_dict(self) -> dict[str, Any]:
        """The row of `documents`, with `markdown`, and the other tables' rows under their names."""
        others = {name: rows.to_pylist() for name, rows in self._tables.items() if name != "documents"}
        return {**self._document, "remedy": self.remedy, "markdown": self.markdown, **others}


class Converter:
    """Converts any number of files, and keeps its worker processes and their models until it is closed.

    It takes the settings of `ingest` by name, over `CHARTLAKE_*` variables and a `config` file. Thread-safe.
    """

    def __init__(self, config: str | Path | None = None, **settings: Any) -> None:
        self._settings = chosen = with_served_engine(load_settings(config, **settings))
        apply_log_settings(chosen)
        check_engine(chosen.model_copy(update={"dask_scheduler": None}))
        check_row_settings(chosen)
        with ExitStack() as held:
            self._scratch = held.enter_context(scratch_folder(chosen.scratch_folder))
            pool = held.enter_context(closing(WorkerPool(chosen, chosen.worker_count)))
            pool.load_gate_early()
            self._reader = DocumentReader(chosen, pool, extract_in_one_worker=True)
            self._held = held.pop_all()

    def convert(self, file: File) -> Conversion:
        """Takes a path or a file's bytes. Raises `ConversionError` if no page can be read or extracted."""
        if not self._scratch.exists():
            raise ChartlakeError("This converter is closed. Make a new one.")
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            copy = Path(folder) / "file"
            try:
                name = self._copy(file, copy)
                with copy.open("rb") as opened:
                    content = hashlib.file_digest(opened, "sha256").hexdigest()
                # With no lake, there is no key to make an id with.
                local = LocalDocument(copy, content[:32], content, self._reader.count_pages(copy))
                return Conversion(self._reader.rows(local, name))
            except DocumentError as error:
                raise ConversionError(error.code) from None
            except Stopped:
                raise ChartlakeError("The converter was closed before it finished.") from None

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _copy(self, file: File, copy: Path) -> str:
        """Workers read a copy, so that the file may change meanwhile. Returns its `source_uri`."""
        if isinstance(file, bytes | bytearray | memoryview):
            self._check_size(len(file))
            with file_errors():
                copy.write_bytes(file)
            return "bytes"
        path = Path(file).expanduser()
        if not os.path.isfile(path):  # noqa: PTH113  It is false for a name that is too long, too.
            raise ChartlakeError("There is no such file. Give one local file; `chartlake ingest` takes folders and S3.")
        with file_errors():
            self._check_size(path.stat().st_size)
            shutil.copyfile(path, copy)
        return os.fsencode(path.resolve()).decode(errors="backslashreplace")

    def _check_size(self, size: int) -> None:
        if size > self._settings.max_file_bytes:
            raise DocumentError(ErrorCode.FILE_TOO_LARGE)


def convert(file: File, config: str | Path | None = None, **settings: Any) -> Conversion:
    """Reads one document, given as a path or as bytes. For several files, a `Converter` is much faster."""
    with Converter(config, **settings) as converter:
        return converter.convert(file)
