import pytest

from chartlake.tasks.coding.syntax import Code, find_codes, parse_code, respellings

REAL_FORMS = [
    "I10", "J18.9", "J18.900", "I10.x00", "I10.x00x002", "A00.000x001", "E11.201+N08.3*", "A01.002+G01*",
    "E11.200x011+N08.3*", "D63.0*", "A06.5+", "A33.x", "I10xx02", "C79.8201", "Z51.89201", "E16.8x011", "L57.402L1",
    "M8140/3", "M81400/3", "M814000/3", "M81.400", "C22.101M81600/3", "B37.600I39.8", "K74.300x011+I98.2",
    "S72.001A", "T36.0X1A", "W19.XXXA", "Z3A.38", "M1A.00X0", "A52.002+I79.1*", "E10.4110+G59.0*",
]  # fmt: skip


@pytest.mark.parametrize("code", REAL_FORMS)
@pytest.mark.parametrize("line", ["{}", "1.肺炎{}", "Pneumonia ({}), treated", "{} 高血压", "ICD-10:{}."])
def test_real_forms_are_found_whole(line, code):
    text = line.format(code)
    (found,) = find_codes(text)
    assert (found.text, text[found.start : found.end], found.is_doubtful) == (code, code, False)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("E11.201+\nN08.3*", "E11.201+N08.3*"),
        ("E11.2† N08.3*", "E11.2†N08.3*"),
        ("I10.x00\nx002", "I10.x00x002"),
        ("I10.x00x\n002", "I10.x00x002"),
        ("I10.x00x0\n02", "I10.x00x002"),
        ("J18.\n900", "J18.900"),
        ("J18. 900", "J18.900"),
        ("Ｊ１８．９", "J18.9"),
        ("I10.×00×002", "I10.x00x002"),
        ("C34.900 M81400/3", "C34.900M81400/3"),
        ("J18.9\n2. Asthma", "J18.9"),
        ("1.I10 Hypertension", "I10"),
        ("高血压 I10.x00 1", "I10.x00"),
        ("Vitamin B12 deficiency E53.8", "E53.8"),
    ],
)
def test_wrapped_and_respelled_codes(text, code):
    assert [found.text for found in find_codes(text)] == [code]


@pytest.mark.parametrize(
    ("read", "meant"),
    [("125.1", "I25.1"), ("l25.103", "I25.103"), ("110", "I10"), ("11O.x0O", "I10.x00"), ("080.0", "O80.0"),
     ("572.0", "S72.0"), ("J18,9", "J18.9"), ("E11.501+179.2*", "E11.501+I79.2*"), ("El1.9", "E11.9")],
)  # fmt: skip
def test_look_alikes_are_found_but_left_as_read(read, meant):
    (found,) = find_codes(f"冠心病 {read}")
    assert (found.text, found.is_doubtful) == (read, True)
    assert meant in respellings(read)


@pytest.mark.parametrize(
    "text",
    ["维生素B12缺乏", "T12椎体骨折", "Fracture of T12", "T11-T12", "BP 120/80 mmHg", "125.5 mg", "H1N1", "COVID-19",
     "pT3N2M0", "2024.01.15", "P16(+)", "CD20", "Type II", "ALL", "体重 101.5kg", "HLA-B27", "G3P1", "CA125", "Ill"],
)  # fmt: skip
def test_other_things_are_not_codes(text):
    assert find_codes(text) == []


def test_parts_of_a_code():
    assert parse_code("e11.200x011†N08.3*") == Code("E11", "200X011", "+", "N08.3")
    assert parse_code("C22.101M81600/3") == Code("C22", "101", morphology="M81600/3")
    assert [parse_code(code).stem for code in ("I10xx02", "I10.x00", "J18.900", "E119")] == [
        "I10", "I10", "J18.9", "E11.9",
    ]  # fmt: skip
    assert parse_code("M81.400").key != parse_code("M81400/3").key
    assert parse_code("N") is None
