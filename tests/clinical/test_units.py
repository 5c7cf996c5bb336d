import re

import pytest

from chartlake.tasks.clinical.medications.grammar import read_amount
from chartlake.tasks.clinical.plausibility import lab_unit
from chartlake.tasks.clinical.units import UNIT, read_unit
from chartlake.tasks.clinical.vocabulary import built_in

TESTS = built_in().tests


@pytest.mark.parametrize(
    ("printed", "ucum"),
    [
        ("mM", "mmol/L"),
        ("μM", "umol/L"),
        ("nM", "nmol/L"),
        ("mm", "mm"),
        ("MM/HR", "mm/h"),
        ("T/L", "10*12/L"),
        ("g/L", "g/L"),
        ("G/DL", "g/dL"),
        ("mIU/L", "m[IU]/L"),
        ("mU/L", "mU/L"),
        ("UIU/ML", "u[IU]/mL"),
        ("M/uL", "10*6/uL"),
        ("K/uL", "10*3/uL"),
        ("Gpt/l", "10*9/L"),
        ("/nl", "/nL"),
        ("mg/g Creat", "mg/g"),
        ("mmH2O", "mm[H2O]"),
        ("/100 WBC", "/{100_WBC}"),
        ("毫莫耳/升", "mmol/L"),
    ],
)
def test_a_unit_is_matched_whole_and_gets_its_code(printed, ucum):
    assert re.fullmatch(UNIT, printed)
    assert read_unit(printed).ucum == ucum


@pytest.mark.parametrize("printed", ["G/L", "MIU/ML", "MU/L", "MM", "mu", "miu", "M", "K"])
def test_a_unit_with_two_readings_gets_no_code(printed):
    assert read_unit(printed) is None


@pytest.mark.parametrize("printed", ["pm", "PM", "nm"])
def test_a_time_of_day_or_a_length_is_no_molarity(printed):
    assert not re.fullmatch(UNIT, printed)


@pytest.mark.parametrize(
    ("dose", "amount"),
    [
        ("3 MIU", (3, "M[IU]")),
        ("2.4 MU", (2.4, "MU")),
        ("1.2 million units", (1.2, "MU")),
        ("2.4 mu", (None, None)),
        ("500 MG", (500, "mg")),
        ("1 G", (1, "g")),
    ],
)
def test_a_dose_in_millions_of_units_is_not_one_in_thousandths(dose, amount):
    assert read_amount(dose) == amount


@pytest.mark.parametrize(
    ("test", "printed", "ucum"),
    [("WBC", "G/L", "10*9/L"), ("Albumin", "G/L", "g/L"), ("hCG", "MIU/ML", "m[IU]/mL"), ("Unheard of", "G/L", None)],
)
def test_the_test_decides_between_readings(test, printed, ucum):
    unit = lab_unit(printed, TESTS.get(test))
    assert (unit and unit.ucum) == ucum
