"""`pipeline_version`: a hash of all that a document's rows depend on, besides the document."""

import ast
import gc
import hashlib
import json
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from chartlake.cache import cached
from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.settings.chunks import ChunkSettings
from chartlake.settings.clinical import ClinicalSettings
from chartlake.settings.coding import CodingSettings
from chartlake.settings.privacy import PrivacySettings
from chartlake.settings.quality import QualitySettings
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint

ROW_SETTINGS = frozenset(
    name
    for group in (ClinicalSettings, CodingSettings, ChunkSettings, PrivacySettings, QualitySettings)
    for name in group.model_fields
)
ROW_CODE = (
    *(f"tasks/{stage}" for stage in ("structure", "clinical", "coding", "privacy", "chunks", "quality", "review")),
    "tasks/context",
    "tasks/extraction/stages.py",
    "tasks/landing/pseudonyms.py",
    "tasks/landing/rows.py",
    "tasks/landing/versions.py",
    "models/alignment.py",
    "models/contract.py",
    "models/doubts.py",
    "models/embeddings.py",
    "models/height_index.py",
    "models/imaging/ink.py",
    "models/imaging/shapes.py",
    "models/rows.py",
    "chinese.py",
    "document_cache.py",
    "patient_ids.py",
    "records",
    "tables.py",
    "text_files.py",
)
"""Within the package."""
_NO_ROW_CODE = {"__pycache__", "templates", "data_docs.py", "measures.py", "replaying.py", "sampling.py", "task.py"}
_LIBRARIES_WITH_DATA = ("opencc", "pyspellchecker", "rjieba", "simple-icd-10", "simple-icd-10-cm")


def pipeline_version(settings: Settings) -> str:
    digest = hashlib.sha256(f"{engine_fingerprint(settings)} {_installed_code_digest()}".encode())
    for name in sorted(ROW_SETTINGS):
        digest.update(_identity(name, getattr(settings, name)))
    return f"{installed_version('chartlake')}+{digest.hexdigest()[:12]}"


def code_digest(package: Path) -> str:
    """Of the code and the data files that make rows, without their comments, docstrings and layout."""
    digest = hashlib.sha256()
    for file in row_files(package):
        digest.update(_meaning(file.read_text(encoding="utf-8", errors="replace"), file.suffix).encode())
    return digest.hexdigest()


def row_files(package: Path) -> Iterator[Path]:
    for name in ROW_CODE:
        for file in [package / name, *sorted((package / name).rglob("*"))]:
            if file.is_file() and _NO_ROW_CODE.isdisjoint(file.relative_to(package).parts):
                yield file


@cache
def _installed_code_digest() -> str:
    package = Path(__file__).parents[1]
    files = (Path(__file__), *row_files(package))
    digest = cached("row-code", (file.read_bytes() for file in files), lambda: code_digest(package))
    return " ".join([digest, *map(installed_version, _LIBRARIES_WITH_DATA)])


def _meaning(text: str, suffix: str) -> str:
    if suffix == ".py":
        return ast.dump(_without_docstrings(_parsed(text)), annotate_fields=False)
    if suffix == ".toml":
        return json.dumps(tomllib.loads(text))
    return "\n".join(line for line in text.splitlines() if line.strip() and not line.startswith("#"))


def _parsed(source: str) -> ast.AST:
    # In Python 3.11, a parse fails if a collection lets another thread parse meanwhile.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return ast.parse(source)
    finally:
        if was_enabled:
            gc.enable()


def _without_docstrings(node: ast.AST) -> ast.AST:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
        node.body = [each for each in node.body if not _is_docstring(each)]
        for each in node.body:
            _without_docstrings(each)
    return node


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _identity(name: str, value: Any) -> bytes:
    """A site's file counts by its content, wherever it lies."""
    try:
        return value.read_bytes() if isinstance(value, Path) and not value.is_dir() else repr((name, value)).encode()
    except OSError as error:
        raise SettingsError(f"Cannot read {value}: {error.strerror}. Check the setting {name}.") from None
