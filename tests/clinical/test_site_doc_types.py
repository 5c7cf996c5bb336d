from functools import partial

import pytest

import chartlake
from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.gate import Gate
from tests.clinical.pages import extract
from tests.reading.pages import pdf_bytes, write_orders

SITE = """kind,term,name
title,Dialysis Run Sheet,dialysis_record
title,心电图检查报告,ECG report
title,Going Home Letter,discharge_summary
title,Genetic Test Report,genetics_report
cue,Dry weight,dialysis_record
cue,Ultrafiltration,dialysis_record
label,Machine,machine_id
"""


@pytest.fixture
def site(tmp_path):
    path = tmp_path / "vocabulary.csv"
    path.write_text(SITE, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("text", "doc_type"),
    [
        ("DIALYSIS RUN SHEET\nMRN: 4471920", "dialysis_record"),
        ("某某醫院心電圖檢查報告單\n住院號：4471920", "ecg_report"),
        ("Going Home Letter\nMRN: 4471920", "discharge_summary"),
        ("Genetic Test Report\nMRN: 4471920", "genetics_report"),
        ("MRN: 4471920\nDry weight: 61 kg\nUltrafiltration: 2.1 L", "dialysis_record"),
        ("MRN: 4471920\nDry weight: 61 kg\nDry weight: 62 kg", "other"),
        ("Discharge Summary\nDry weight: 61 kg\nUltrafiltration: 2.1 L", "discharge_summary"),
    ],
)
def test_a_title_or_two_cues_give_the_sites_type(site, text, doc_type):
    assert extract(text, vocabulary=site).doc_type == doc_type


def test_a_sites_type_starts_a_part_and_goes_on_over_its_pages(site):
    sheet = "Dialysis Run Sheet\nMRN: 4471920"
    content = extract("Discharge Summary\nMRN: 4471920", sheet, sheet, vocabulary=site)
    assert [(role.part, role.doc_type) for role in content.pages.values()] == [
        (1, "discharge_summary"),
        (2, "dialysis_record"),
        (2, "dialysis_record"),
    ]


def test_a_type_needs_a_plain_name(site):
    site.write_text("kind,term,name\ntitle,透析记录,透析", encoding="utf-8")
    with pytest.raises(SettingsError, match=r"row 2.*cannot name a type"):
        extract("Anything", vocabulary=site)


def test_the_gate_refuses_rules_for_a_type_that_the_site_lacks(site, tmp_path):
    rules = tmp_path / "quality.toml"
    rules.write_text('[required_fields]\ndialysis_recrd = ["patient_id"]')
    settings = Settings(vocabulary=site, quality_rules=rules)
    with pytest.raises(SettingsError, match="the nearest is 'dialysis_record'"):
        Gate(settings, Coder(settings))


def test_a_sites_type_passes_the_gate_and_has_its_own_required_fields(site, tmp_path):
    rules = tmp_path / "quality.toml"
    rules.write_text('[required_fields]\ndialysis_record = ["machine_id"]\n[severities]\nrequired_fields = "warning"')
    lines = ["Dialysis Run Sheet", "MRN: 4471920   Patient Name: Marta Fictional"]
    with chartlake.Converter(vocabulary=site, quality_rules=rules, workers=1) as converter:
        whole, lacking = (
            converter.convert(pdf_bytes(partial(write_orders, lines=printed)))
            for printed in ([*lines, "Machine: HD-20417"], lines)
        )
    assert whole.table("documents")[["status", "doc_type"]].values.tolist() == [["landed", "dialysis_record"]]
    assert whole.table("pages")[["doc_type", "needs_review"]].values.tolist() == [["dialysis_record", False]]
    assert "machine_id" in lacking.table("pages").reasons[0][0]
