from datetime import date, timedelta

import pytest

from chartlake.apps.review.corrections import Corrector
from chartlake.apps.review.refusals import InvalidDecision, UnusualDecision
from chartlake.errors import SettingsError
from chartlake.records.clinical import Field, LabResult, Medication
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings
from chartlake.tables import to_arrow

_SHARED = {"page_number": 1, "confidence": 0.5, "status": "review"}


@pytest.fixture(scope="module")
def correct():
    corrector = Corrector(Settings())

    def run(name, /, **typed):
        table, record = {
            "drug": ("medications", Medication(name="Amlodipine", dose="50mg", **_SHARED)),
            "test": ("lab_results", LabResult(name="Glucose", value=None, unit="mmol/L", **_SHARED)),
        }.get(name, ("fields", Field(name=name, value=None, raw_text="", **_SHARED)))
        (row,) = to_arrow(table, [record], document_id="d", version="v").to_pylist()
        changes, doubts = corrector.judge(table, row, typed, {"sex": "female"})
        if doubts:
            raise UnusualDecision(*doubts)
        return changes

    return run


@pytest.mark.parametrize(
    ("name", "typed", "expected"),
    [
        ("drug", {"dose": " ２．５ｍｇ "}, {"dose": "2.5mg", "dose_amount": 2.5, "dose_unit": "mg"}),
        ("test", {"value": "４。５"}, {"value": "4.5", "value_number": 4.5}),
        (
            "test",
            {"value": "5", "unit": "10⁹／Ｌ", "name": "白细胞（ＷＢＣ）"},
            {"unit": "10⁹/L", "name": "白细胞（WBC）"},
        ),
        *(("test", {"value": "9", "flag": flag}, {"flag": "high"}) for flag in ("↑", "H", "ｈ", "偏高")),
        *(("test", {"value": "2", "flag": flag}, {"flag": "low"}) for flag in ("↓", "l", "偏低")),
        ("drug", {"dose": "2片"}, {"dose_amount": 2, "dose_unit": "{tablet}"}),
        ("drug", {"dose": "1 1/2 tablets"}, {"dose": "1 1/2 tablets"}),
        ("test", {"value": "≤2.5"}, {"value_number": 2.5, "comparator": "<="}),
        ("test", {"value": "阴性"}, {"value": "阴性"}),
        ("test", {"value": "5.5", "reference": "M 4-6 F 3-5", "flag": "High"}, {"reference_high": 5, "flag": "high"}),
        ("sex", {"value": "女"}, {"value": "female"}),
        ("age", {"value": "061"}, {"value": "61"}),
        ("visit_date", {"value": "2024年3月1日"}, {"value": "2024-03-01"}),
        ("patient_id", {"value": "００１２３"}, {"value": "00123"}),
    ],
)
def test_a_correction_brings_its_parsed_forms(correct, name, typed, expected):
    assert correct(name, **typed).items() >= expected.items()


@pytest.mark.parametrize(
    ("name", "typed", "error"),
    [
        *(
            ("drug", {"dose": dose}, InvalidDecision)
            for dose in ("5", "mg", "2 5mg", "2..5mg", "-5mg", "5mg\0", "5mg daily")
        ),
        *(("drug", {"dose": dose}, UnusualDecision) for dose in ("500mg", "0mg", "", "2,5mg", "05mg")),
        ("drug", {"name": " "}, InvalidDecision),
        *(("test", {"value": value}, InvalidDecision) for value in ("5..4", "5 4")),
        *(("test", {"value": value}, UnusualDecision) for value in ("5.O", "5400", "5.4 mmol/L", "5,4")),
        ("test", {"value": "5", "flag": "up"}, InvalidDecision),
        ("sex", {"value": "x"}, InvalidDecision),
        *(("age", {"value": value}, InvalidDecision) for value in ("200", "nan")),
        *(("visit_date", {"value": value}, InvalidDecision) for value in ("2023-02-29", "03/04/2024")),
        ("birth_date", {"value": f"{date.today() + timedelta(days=2)}"}, InvalidDecision),  # noqa: DTZ011
        ("visit_date", {"value": "2999-01-01"}, UnusualDecision),
        ("test", {"value": "5", "reference": "4-6", "flag": "H"}, UnusualDecision),
        ("patient_id", {"value": "=1+1"}, InvalidDecision),
        ("resident_id", {"value": "110101199001010010"}, UnusualDecision),
    ],
)
def test_a_bad_correction_is_stopped(correct, name, typed, error):
    with pytest.raises(InvalidDecision) as raised:
        correct(name, **typed)
    assert raised.type is error


def test_tokens_come_from_a_variable_and_are_never_echoed(monkeypatch):
    monkeypatch.setenv("CHARTLAKE_REVIEW_TOKENS", f"甲 = {'a' * 16}, night shift={'b' * 16}=")
    tokens = load_settings().review_tokens
    assert {name: token.get_secret_value() for name, token in tokens.items()} == {
        "甲": "a" * 16,
        "night shift": "b" * 16 + "=",
    }
    for wrong in ("one=short", f"one={'a' * 16},two={'a' * 16}", f"one={'a' * 16},one={'b' * 16}", "a" * 16):
        monkeypatch.setenv("CHARTLAKE_REVIEW_TOKENS", wrong)
        with pytest.raises(SettingsError, match="review_tokens") as raised:
            load_settings()
        assert "aaaa" not in str(raised.value) and "short" not in str(raised.value)


def test_times_a_day_that_were_left_open_stay_so_until_the_frequency_is_corrected():
    order = Medication(name="Valproate", dose="1200 mg", frequency="daily", **_SHARED)
    (row,) = to_arrow("medications", [order], document_id="d", version="v").to_pylist()
    judge = Corrector(Settings()).judge
    assert "times_per_day" not in judge("medications", row, {"dose": "400 mg"}, {})[0]
    assert judge("medications", row, {"dose": "400 mg", "frequency": "TID"}, {})[0]["times_per_day"] == 3
