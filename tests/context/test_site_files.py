from datetime import date

import openpyxl
import pytest

from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings
from chartlake.tasks.context.contradictions import is_contradicted
from chartlake.tasks.context.links import Links
from chartlake.tasks.discover.manifest import SiteKnowledge


def facts(name, **settings):
    return SiteKnowledge(Settings(**settings)).facts_of(name, f"inbox/{name}", f"s3://scans/inbox/{name}")


@pytest.mark.parametrize(
    "text",
    [
        "key,patient,date\nward/a.pdf,P7,2025-03-14\n",
        "\ufeff Key ; PATIENT ; Date \r\n./ward/a.pdf ; P7 ; 14/03/2025\r\n\r\n",
        "文件名\t患者编号\t日期\nward\\a.pdf\tP7\t2025年3月14日",
        "Exported list\npatient,key,date\nP7,s3://scans/inbox/ward/a.pdf,20250314\n",
        "key,patient,date\nward/,P7,2025-03-14 08:30\nward/b.pdf,P8,\n",
    ],
)
def test_a_manifest_means_the_same_however_it_is_spelt(tmp_path, text):
    (path := tmp_path / "manifest.csv").write_text(text, newline="")
    assert facts("ward/a.pdf", manifest=path)[:3] == ("P7", None, date(2025, 3, 14))


def test_a_workbook_keeps_numbers_and_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["key", "patient", "date"])
    book.active.append(["a.pdf", 412345, date(2025, 3, 4)])
    book.save(tmp_path / "manifest.xlsx")
    assert facts("a.pdf", manifest=tmp_path / "manifest.xlsx")[:3] == ("412345", None, date(2025, 3, 4))


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("b.pdf,Secret,03/04/2025,", "read in two ways"),
        ("b.pdf,Secret,,quarterly", "unknown type"),
        ("a.pdf,Secret,,", "an earlier row"),
        ("b.pdf,1.10105E+17,,", "rounded"),
        ("b.pdf,000,,", "placeholder"),
        ("b.pdf,#N/A,,", "placeholder"),
        ("b.pdf,#DIV/0!,,", "placeholder"),
        ("b.pdf,NULL,,", "placeholder"),
        (",Secret,,", "no key"),
        ("b, c.pdf,Secret,,,x", "more cells"),
    ],
)
def test_a_wrong_row_is_named_but_not_quoted(tmp_path, row, problem):
    (path := tmp_path / "manifest.csv").write_text(f"key,patient,date,type\na.pdf,P7,,\n{row}\n")
    with pytest.raises(SettingsError, match=f"row 3, .*{problem}") as caught:
        facts("a.pdf", manifest=path)
    assert "Secret" not in str(caught.value)


def test_a_pattern_is_searched_within_the_source_and_then_in_the_whole_key():
    loose = r"(?P<patient>[^/]+)/"
    assert facts("P7/a.pdf", patient_pattern=loose).site_patient == "P7"
    assert facts("a.pdf", patient_pattern=loose) is None
    whole = r"inbox/(?P<patient>\w+)/(?P<date>\d{8})"
    assert facts("P7/20250314.pdf", patient_pattern=whole)[:3] == ("P7", None, date(2025, 3, 14))


@pytest.mark.parametrize("pattern", [r"(\d+)", "(?P<patient>", "(?P<patient>.)(?P<ward>.)"])
def test_a_wrong_pattern_is_refused(pattern):
    with pytest.raises(SettingsError, match="patient_pattern"):
        load_settings(patient_pattern=pattern)


def test_an_id_links_by_its_kind_and_never_to_two_patients(tmp_path):
    (path := tmp_path / "links.csv").write_text(
        "patient,id,kind,phone\nA,512345,inpatient,5550123\nB,512345,门诊号,\nA,77001,,\nB,77001,,\nC,4412,,\n"
    )
    links = Links(path)
    assert [links.patient_of("512345", kind) for kind in ("inpatient", "outpatient", "other")] == ["A", "B", None]
    assert [links.patient_of(number) for number in ("77001", "5550123", "004412")] == [None, None, "C"]


def printed(value, kind="record", status="accepted", linked=None):
    return {
        "name": "patient_id",
        "id_kind": kind,
        "value": value,
        "status": status,
        "linked_patient": linked,
        "part": 1,
    }


@pytest.mark.parametrize(
    ("told", "ids", "kind", "expected"),
    [
        ("40000123", [printed("40000124")], None, True),
        ("412345", [printed("00412399")], None, True),
        ("ZY250001", [printed("ZY250002", "inpatient")], None, True),
        ("40000123", [printed("51000001", "inpatient")], "inpatient", True),
        ("P7", [printed("51000001", "outpatient", linked="P8")], None, True),
        (None, [printed("51000001", "outpatient", linked="P8"), printed("40000123", linked="P7")], None, True),
        ("412345", [printed("00412345")], None, False),
        ("4471902", [printed("MR-4471902")], "record", False),
        ("40000123", [printed("40000124", status="review")], None, False),
        ("40000123", [printed("51000001", "outpatient"), printed("61000001", "inpatient")], None, False),
        ("40000123", [printed("40000123"), printed("90000001", "patient")], None, False),
        ("P7", [printed("40000123")], None, False),
        ("40000123", [printed("40000124")], "none", False),
        ("40000123", [printed("40000124", linked="40000123")], None, False),
    ],
)
def test_only_a_sure_id_of_the_sites_own_series_contradicts_it(told, ids, kind, expected):
    assert is_contradicted({"site_patient": told, "encounter": None}, ids, kind) is expected
