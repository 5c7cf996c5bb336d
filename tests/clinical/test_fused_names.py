import pytest

from tests.clinical.pages import columns, extract, page


def results(sentence, *, scanned=True):
    content = extract(page(f"辅助检查：{sentence}", scanned=scanned))
    return columns(content.lab_results, "name", "value", "status", status=None)


@pytest.mark.parametrize(
    ("printed", "name", "value"),
    [
        ("FT34.62pmol/L", "FT3", "4.62"),
        ("游离T421.3pmol/L", "游离T4", "21.3"),
        ("补体C40.21g/L", "补体C4", "0.21"),
        ("C31.12g/L", "C3", "1.12"),
        ("维生素B12188pmol/L", "维生素B12", "188"),
        ("CA12541.7U/mL", "CA125", "41.7"),
        ("CA19-922.4U/mL", "CA19-9", "22.4"),
        ("IL-618.2pg/mL", "IL-6", "18.2"),
        ("PaCO252mmHg", "PaCO2", "52"),
        ("HCO319.5", "HCO3", "19.5"),
    ],
)
def test_a_value_that_runs_into_its_name_is_offered_for_review(printed, name, value):
    assert results(f"血钾4.1mmol/L，{printed}，血钠140mmol/L。") == [
        ("血钾", "4.1", "accepted"),
        (name, value, "review"),
        ("血钠", "140", "accepted"),
    ]


def test_a_name_that_is_whole_without_the_digit_is_doubted_only_in_a_scan():
    assert results("IgG41.5g/L。") == [("IgG", "41.5", "review")]
    assert results("IgG41.5g/L。", scanned=False) == [("IgG", "41.5", "accepted")]


@pytest.mark.parametrize(("printed", "name", "value"), [("ALT35U/L", "ALT", "35"), ("FT4 12.5pmol/L", "FT4", "12.5")])
def test_other_digits_stay_with_their_value(printed, name, value):
    assert results(f"{printed}。") == [(name, value, "accepted")]


@pytest.mark.parametrize("sentence", ["既往编码T39.1，C34.9。", "肌注维生素B12500μg。"])
def test_a_code_or_a_dose_is_not_parted(sentence):
    assert results(sentence) == []
