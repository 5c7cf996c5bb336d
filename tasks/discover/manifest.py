"""What a site says of its files, in a manifest or in their keys."""

import json
import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from functools import cache, cached_property
from pathlib import Path

from chartlake.patient_ids import bare
from chartlake.records.clinical import DocType
from chartlake.records.ledger import FactsOrigin, SiteFacts
from chartlake.settings import Settings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.dates import DATE, puts_day_first, read_date
from chartlake.tasks.clinical.parts import type_of_title
from chartlake.tasks.context.links import load_links
from chartlake.tasks.context.site_tables import PATIENT, SiteTable

_COLUMNS = {
    "key": "key|file|filename|path|sourceuri|文件|文件名|路径",
    "patient": PATIENT,
    "encounter": "encounter|encounterid|visit|visitid|就诊号|就诊流水号",
    "date": "date|clinicaldate|日期",
    "type": "type|doctype|documenttype|类型|文档类型",
}
_SLASHES = re.compile(r"[\\/]+")
_SPACES = re.compile(r"[\s-]+")


class SiteKnowledge:
    """The manifest, `patient_pattern` and the table of ids. Making it raises `SettingsError` if a file is wrong."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pattern = re.compile(settings.patient_pattern) if settings.patient_pattern else None
        self._type_named = cache(self._find_type)
        self.links = load_links(settings)
        self._manifest = self._read_manifest(settings.manifest) if settings.manifest else {}
        self._used: set[str] = set()

    @property
    def unused_rows(self) -> int:
        """Of the manifest, which named none of the keys asked about."""
        return len(self._manifest) - len(self._used)

    def facts_of(self, name: str, key: str, uri: str) -> SiteFacts | None:
        """`name` is the part of the key that lies within the source. The manifest's cells come before the pattern's."""
        listed, matched = self._listed(name, key, uri), self._matched(name, key)
        if listed and matched:
            cells = (one or other for one, other in zip(listed, matched, strict=True))
            listed = SiteFacts._make(cells)
        return listed or matched

    def _listed(self, *names: str) -> SiteFacts | None:
        """A row may name a folder or an archive, for all that is in it. The longest name counts."""
        paths = [_tidy(name).split("/") for name in names] if self._manifest else []
        for cut in range(len(paths[0]) if paths else 0):
            for path in paths:
                if (name := "/".join(path[: len(path) - cut])) in self._manifest:
                    self._used.add(name)
                    return self._manifest[name]
        return None

    def _matched(self, name: str, key: str) -> SiteFacts | None:
        if not self._pattern:
            return None
        match = self._pattern.search(name)
        if not match and (match := self._pattern.search(key)):
            # A loose pattern must not take the source's own folder, such as `scans`, for a patient.
            is_outside = match.start("patient") < len(key) - len(name)
            match = None if is_outside and not any(map(str.isdigit, match["patient"] or "")) else match
        cells = {group: text for group, text in match.groupdict().items() if text} if match else {}
        if not bare(cells.get("patient", "")).strip("0"):
            return None
        day, doc_type = _day(cells.get("date", ""), None), self._type_named(cells.get("type", ""))
        return SiteFacts(cells["patient"], cells.get("encounter"), day, doc_type, None, FactsOrigin.PATTERN)

    def _read_manifest(self, path: Path) -> dict[str, SiteFacts]:
        table = SiteTable(path, "manifest", _COLUMNS, ["key", "patient"], self._settings.text_encoding)
        day_first = puts_day_first(cells.get("date", "") for _, cells in table.rows())
        manifest: dict[str, SiteFacts] = {}
        for number, cells in table.rows():
            if "key" not in cells:
                raise table.error(number, "has no key. Fill it in, or remove the row")
            facts = self._row_facts(table, number, cells, day_first)
            if manifest.setdefault(_tidy(cells["key"]), facts) != facts:
                raise table.error(number, "says something else of a key than an earlier row. Remove one of them")
        return manifest

    def _row_facts(self, table: SiteTable, number: int, cells: Mapping[str, str], day_first: bool | None) -> SiteFacts:
        day, doc_type = _day(cells.get("date", ""), day_first), self._type_named(cells.get("type", ""))
        if "date" in cells and not day:
            raise table.error(number, "has a date that is wrong or can be read in two ways. Write it as 2026-03-31")
        if "type" in cells and not doc_type:
            raise table.error(
                number, f"has an unknown type. Use one of {', '.join(sorted(self._types))}, or add it to the vocabulary"
            )
        patient = table.checked_id(number, cells["patient"]) if "patient" in cells else None
        others = {name: cell for name, cell in sorted(cells.items()) if name not in _COLUMNS}
        columns = json.dumps(others, ensure_ascii=False) if others else None
        return SiteFacts(patient, cells.get("encounter"), day, doc_type, columns, FactsOrigin.MANIFEST)

    def _find_type(self, text: str) -> str | None:
        name = _SPACES.sub("_", text.strip().lower())
        if not name or name in set(DocType) or name in self._types:
            return name or None
        return type_of_title(text)

    @cached_property
    def _types(self) -> set[str]:
        return load_vocabulary(self._settings).doc_types


def _day(text: str, day_first: bool | None) -> date | None:
    if not (match := DATE.match(unicodedata.normalize("NFKC", text))):
        return None
    days = {read_date(match, day_first=order) for order in ((False, True) if day_first is None else (day_first,))}
    return days.pop() if len(days) == 1 else None


def _tidy(key: str) -> str:
    """As a spreadsheet's cell and another system's path may spell it."""
    path = _SLASHES.sub("/", " ".join(unicodedata.normalize("NFC", key).split()))
    return path.removeprefix("./").strip("/ '\"")
