"""The site's table of the ids that each patient has."""

from functools import lru_cache
from pathlib import Path

from chartlake.errors import SettingsError
from chartlake.patient_ids import ID_FIELDS, bare, comparable, site_identity
from chartlake.records.clinical import RowStatus
from chartlake.settings import Settings
from chartlake.tables import Tables, columns_of, with_column
from chartlake.tasks.context.site_tables import PATIENT, SiteTable

_KINDS = {
    "inpatient": "inpatient|inpatientno|inpatientid|住院号",
    "outpatient": "outpatient|outpatientno|outpatientid|门诊号",
    "record": "record|mrn|medicalrecord|病案号",
    "chart": "chart|病历号",
    "card": "card|就诊卡号|卡号",
    "national": "national|nhsnumber",
    "resident_id": "residentid|身份证号",
}
_KIND_OF = {spelling: kind for kind, spellings in _KINDS.items() for spelling in spellings.split("|")}
_COLUMNS = {"patient": PATIENT, "id": "id|number|identifier|编号|号码", "kind": "kind|idkind|类型|类别", **_KINDS}


class Links:
    """The patient that each id belongs to. An id that is given to two patients belongs to neither."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        table = SiteTable(path, "table of patients' ids", _COLUMNS, ["patient"], encoding)
        if table.columns.isdisjoint(["id", *_KINDS]):
            raise SettingsError(f"The table of patients' ids {path} needs a column id, or one of {', '.join(_KINDS)}.")
        self._patients: dict[str, dict[str | None, str | None]] = {}
        self._named: set[str] = set()
        for number, cells in table.rows():
            if "patient" not in cells:
                raise table.error(number, "names no patient. Fill it in, or remove the row")
            if "kind" in cells and bare(cells["kind"]) not in _KIND_OF:
                raise table.error(number, f"has an unknown kind. Leave it empty, or use one of {', '.join(_KINDS)}")
            patient = table.checked_id(number, cells["patient"])
            self._named.add(site_identity(patient))
            for column in cells.keys() & {"id", *_KINDS}:
                kind = _KIND_OF.get(bare(cells.get("kind", ""))) if column == "id" else column
                by_kind = self._patients.setdefault(comparable(table.checked_id(number, cells[column])), {})
                earlier = by_kind.setdefault(kind, patient)
                if earlier and site_identity(earlier) != site_identity(patient):
                    by_kind[kind] = None

    def patient_of(self, number: str, kind: str | None = None) -> str | None:
        """A kind that the table has no word for, such as a page's "ID", matches a number of any kind."""
        by_kind = self._patients.get(comparable(number), {})
        if kind in _KINDS:
            return by_kind.get(kind, by_kind.get(None))
        patients = set(by_kind.values())
        return patients.pop() if len(patients) == 1 else None

    def resolved(self, patient: str | None) -> str | None:
        """The patient that the site means, if it has named one by another of their ids."""
        return patient if not patient or site_identity(patient) in self._named else self.patient_of(patient) or patient

    def of_field(self, name: str, kind: str | None, value: str | None, status: str) -> str | None:
        is_sure = name in ID_FIELDS and status == RowStatus.ACCEPTED
        return self.patient_of(value, kind or name) if is_sure and value and "*" not in value else None


def load_links(settings: Settings) -> Links | None:
    if not (path := settings.patient_links):
        return None
    try:
        state = path.stat()
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Check the setting patient_links.") from None
    return _loaded(path, settings.text_encoding, state.st_mtime_ns, state.st_size)


@lru_cache(maxsize=1)
def _loaded(path: Path, encoding: str | None, modified: int, size: int) -> Links:
    return Links(path, encoding)


def with_links(tables: Tables, settings: Settings) -> Tables:
    """Fills `fields.linked_patient`. Without the table, an id keeps its link unless a reviewer has changed it."""
    fields = tables["fields"]
    if links := load_links(settings):
        patients = [links.of_field(*row) for row in columns_of(fields, "name", "id_kind", "value", "status")]
        told = list(map(links.resolved, tables["documents"]["site_patient"].to_pylist()))
        tables = {**tables, "documents": with_column(tables["documents"], "site_patient", told)}
    else:
        rows = columns_of(fields, "linked_patient", "decision")
        patients = [None if decision in ("correct", "reject") else patient for patient, decision in rows]
    return {**tables, "fields": with_column(fields, "linked_patient", patients)}
