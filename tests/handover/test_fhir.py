import json
import re
import stat
from importlib import import_module

import pytest

from chartlake.errors import SettingsError
from chartlake.storage import open_store
from chartlake.tasks.landing.creation import create_lake
from tests.handover.chart import ORLA, command, last_audit_entry, revise

REFERENCE = re.compile(r'"reference": "([^"]*)"')


def export(lake, out, *flags):
    return command("export", lake, "--format", "fhir", "--out", out, *flags)


def valid(file):
    """Parsed strictly by SMART's client, whose models are generated from FHIR 4.0.1."""
    for line in file.read_text(encoding="utf-8").splitlines():
        resource = json.loads(line)
        model = getattr(import_module(f"fhirclient.models.{file.stem.lower()}"), file.stem)
        assert model(resource, strict=True).as_json() == resource
        yield resource


def resources_in(folder):
    found = [(f"{file.stem}/{each['id']}", each) for file in folder.glob("*.ndjson") for each in valid(file)]
    assert len(dict(found)) == len(found) and all(re.fullmatch(r"\w+/[A-Za-z0-9.-]{1,64}", key) for key, _ in found)
    return dict(found)


def assert_references_resolve(server):
    assert set(REFERENCE.findall(json.dumps(server))) <= set(server)


def one(server, kind, text):
    [found] = [each for each in server.values() if each["resourceType"] == kind and text in str(each)]
    return found


def test_accepted_rows_become_valid_resources(chart, tmp_path):
    revise(chart, ["january.pdf"], lab_results=lambda row: {"loinc": "1988-5"} if row["name"] == "CRP" else {})
    revise(chart, ["discharge.pdf"], medications=lambda row: {"drug_amount": 1000, "drug_amount_unit": "mg"})
    message = export(chart.path, out := tmp_path / "fhir")
    server = resources_in(out)
    assert_references_resolve(server)
    assert (
        "Patient 2, DocumentReference 6, Observation 7, MedicationStatement 3, Condition 2, AllergyIntolerance 1"
        in message
    )
    assert all(f"{words}." in message for words in ("not accepted: 3", "quarantined documents: 1", "of a file: 1"))
    assert not any(word in str(server) for word in ("Digoxin", "Potassium", "Ibuprofen", "Urea"))

    orla = one(server, "Patient", "Orla Fictional")
    assert (orla["id"], orla["gender"], orla["birthDate"]) == (chart.lake.pseudonym(ORLA), "female", "1961-04-23")
    crp = one(server, "Observation", "CRP")
    ucum = {"unit": "mg/L", "system": "http://unitsofmeasure.org", "code": "mg/L"}
    assert crp["valueQuantity"] == {"value": 0.5, "comparator": "<", **ucum}
    assert crp["referenceRange"][0]["high"] == {"value": 5, **ucum}
    assert (crp["effectiveDateTime"], crp["subject"]["reference"]) == ("2025-01-15", f"Patient/{orla['id']}")
    assert crp["code"]["coding"] == [{"system": "http://loinc.org", "code": "1988-5"}]
    assert server[crp["derivedFrom"][0]["reference"]]["content"][0]["attachment"]["title"] == "january.pdf"
    [dosage] = one(server, "MedicationStatement", "2 tablets")["dosage"]
    assert [dosage["doseAndRate"][0]["doseQuantity"][key] for key in ("value", "code")] == [1000, "mg"]
    assert dosage["timing"]["repeat"] == {"frequency": 2, "period": 1, "periodUnit": "d"}
    assert one(server, "Condition", "without complications")["code"]["coding"][0]["code"] == "E11.9"
    assert one(server, "AllergyIntolerance", "Penicillin")["patient"] == crp["subject"]
    assert one(server, "DocumentReference", "门诊")["content"][0]["attachment"]["url"].endswith("%20%231.pdf")

    assert {stat.S_IMODE(path.stat().st_mode) for path in out.iterdir()} == {0o600}
    assert b"Orla" not in (out / "index.sqlite").read_bytes()
    assert (last_audit_entry(chart)["detail"], len(last_audit_entry(chart)["document_ids"])) == ("fhir", 6)


def test_a_server_that_follows_the_increments_equals_a_whole_export(chart, tmp_path):
    export(chart.path, tmp_path / "0")
    server = resources_in(tmp_path / "0")
    steps = [
        (lambda: None, 0),
        (lambda: revise(chart, ["january.pdf"], lab_results=lambda row: None if row["name"] == "CRP" else {}), 1),
        (lambda: revise(chart, ["prescription.pdf"], medications=lambda row: {"status": "review"}), 1),
        # The second copy takes its place.
        (lambda: command("forget", chart.path, "june.pdf"), 3),
        (lambda: command("release", chart.path, "mixed.pdf"), 0),
        # Its patient loses the date of birth, and the next one's patient goes.
        (lambda: command("forget", chart.path, "discharge.pdf"), 4),
        (lambda: command("forget", chart.path, "门诊 #1.pdf"), 5),
        (lambda: revise(chart, ["undated.pdf"], documents=lambda row: {"status": "held"}), 2),
    ]
    for number, (change, deletions) in enumerate(steps, start=1):
        change()
        export(chart.path, out := tmp_path / str(number), "--since", tmp_path / str(number - 1))
        new = resources_in(out)
        assert len(new) <= (4 if number > 1 else 0)
        server |= new
        gone = [entry["request"]["url"] for each in valid(out / "deleted/Bundle.ndjson") for entry in each["entry"]]
        assert len(gone) == deletions
        for reference in gone:
            del server[reference]
            assert_references_resolve(server)
        export(chart.path, whole := tmp_path / f"whole-{number}")
        assert server == resources_in(whole)
    assert one(server, "Observation", "9.9")["subject"]["reference"].startswith("Patient/unlinked-")


def test_words_site_codes_and_denied_allergies(chart, tmp_path):
    codes = [{"system": "医保 2024", "code": "X1"}, {"system": "https://example.org/tests", "code": "7"}]
    words = {"value": "Negative\x07", "value_number": None, "unit": None, "site_codes": codes, "flag": "abnormal"}
    revise(chart, ["undated.pdf"], lab_results=lambda row: words)
    revise(chart, ["discharge.pdf"], mentions=lambda row: {"text": "NKDA"})
    export(chart.path, tmp_path / "some", "--document", "undated.pdf", "--document", "discharge.pdf")
    server = resources_in(tmp_path / "some")
    result = one(server, "Observation", "")
    assert result["valueString"] == "Negative" and "effectiveDateTime" not in result
    systems = [coding["system"] for coding in result["code"]["coding"]]
    assert systems[-2:] == ["urn:chartlake:system:%E5%8C%BB%E4%BF%9D%202024", "https://example.org/tests"]
    assert "NKDA" not in str(server)


@pytest.mark.parametrize("text", ["无水乙醇过敏", "No known allergies except penicillin", "否认青霉素过敏，头孢过敏"])
def test_an_allergy_that_opens_like_a_denial_is_exported(chart, tmp_path, text):
    revise(chart, ["discharge.pdf"], mentions=lambda row: {"text": text})
    export(chart.path, tmp_path / "fhir")
    assert one(resources_in(tmp_path / "fhir"), "AllergyIntolerance", "")["code"]["text"] == text


def test_since_takes_only_a_whole_export_of_the_same_lake(chart, tmp_path):
    create_lake(open_store(tmp_path / "other"))
    export(tmp_path / "other", tmp_path / "of-other")
    assert resources_in(tmp_path / "of-other") == {}
    export(chart.path, tmp_path / "some", "--document", "june.pdf")
    for earlier, message in (
        ("of-other/index.sqlite", "another lake"),
        ("some", "earlier FHIR export"),
        ("some/Patient.ndjson", "earlier FHIR export"),
    ):
        with pytest.raises(SettingsError, match=message):
            export(chart.path, tmp_path / "next", "--since", tmp_path / earlier)
    with pytest.raises(SettingsError, match="--format fhir"):
        command("export", chart.path, "--out", tmp_path / "all.json", "--since", tmp_path / "some")
    assert not (tmp_path / "next").exists()


def test_the_strength_of_one_tablet_is_not_exported_as_the_dose_of_two(chart, tmp_path):
    order = {"dose": "500 mg", "dose_amount": 500, "dose_unit": "mg", "frequency": "2-0-2", "drug_amount_unit": None}
    revise(chart, ["prescription.pdf"], medications=lambda row: order)
    export(chart.path, tmp_path / "fhir")
    [dosage] = one(resources_in(tmp_path / "fhir"), "MedicationStatement", "2-0-2")["dosage"]
    assert "doseAndRate" not in dosage
