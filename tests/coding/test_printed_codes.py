from concurrent.futures import ThreadPoolExecutor

import pytest

from chartlake.records.clinical import RowStatus
from tests.coding.support import code_one, code_rows, coder, diagnosis, write_table

ACCEPTED, REVIEW = RowStatus.ACCEPTED, RowStatus.REVIEW


@pytest.mark.parametrize(
    ("text", "printed", "edition"),
    [
        ("Essential hypertension", "I10", "who"),
        ("HTN", "I10", "who"),
        ("Community-acquired pneumonia, right lower lobe", "J18.9", "who"),
        ("Coronary artery disease", "I25.1", "who"),
        ("Type II diabetes", "E11.9", "who"),
        ("Suspected pulmonary embolism", "I26.9", "who"),
        ("Diabetic nephropathy, type 2", "E11.2+N08.3*", "who"),
        ("Closed fracture of neck of femur", "S72.00", "who"),
        ("Type 2 diabetes mellitus with hyperglycemia", "E11.65", "cm"),
        ("Asthma", "J45.909", "cm"),
        ("Right knee osteoarthritis", "M17.11", "cm"),
        ("Sprain of left ankle", "S93.402A", "cm"),
        ("Low back pain", "M54.50", "cm"),
        ("高血压病3级（极高危）", "I10", "who"),
        ("高血压 Hypertension", "I10", "who"),
    ],
)
def test_a_code_that_fits_is_accepted_with_its_edition(built_in, text, printed, edition):
    row = code_one(built_in, text, printed)
    assert (row.code, row.edition, row.method, row.status, row.reasons) == (printed, edition, "printed", ACCEPTED, [])


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("Type 2 diabetes mellitus", "E10.9"),
        ("Acute kidney failure", "N18.9"),
        ("Acute bronchitis", "J42"),
        ("Pulmonary hypertension", "I10"),
        ("Hypotension", "I10"),
        ("Hypothyroidism", "E05.9"),
        ("Benign neoplasm of breast", "C50.9"),
        ("Left knee osteoarthritis", "M17.11"),
        ("Chronic kidney disease stage 3", "N18.4"),
        ("Gastric ulcer", "K26.9"),
        ("Fracture of femur", "S42.3"),
        ("No evidence of pneumonia", "J18.9"),
        ("Family history of breast cancer", "C50.9"),
        ("Pneumonia", "K35.8"),
        ("2型糖尿病", "E10.900"),
        ("肺炎", "I10.x00"),
        ("慢性胃炎", "K29.100"),
        ("肺动脉高压", "I10.x00"),
        ("否认高血压", "I10.x00"),
    ],
)
def test_a_code_that_does_not_fit_its_text_goes_to_review(built_in, text, printed):
    row = code_one(built_in, text, printed)
    assert (row.status, row.printed_code, row.method) == (REVIEW, printed, "printed")
    assert row.confidence <= 0.5


@pytest.mark.parametrize(
    ("text", "printed"), [("Hypertension", "I10.9"), ("Asthma", "J45.999"), ("高血压", "I10.900"), ("肺炎", "J18.500")]
)
def test_a_code_that_does_not_exist_gets_a_suggestion(built_in, text, printed):
    row = code_one(built_in, text, printed)
    assert (row.status, row.printed_code, row.method, row.code[:3]) == (REVIEW, printed, "matched", printed[:3])
    assert "does not exist" in row.reasons[0]


@pytest.mark.parametrize(
    ("text", "printed"),
    [("", "I10"), ("Zorblax", "I10"), ("Pneumonia", "J15.9"), ("", "E1165"), ("罕见怪病", "E75.200"), ("", "R05")],
)
def test_a_valid_code_stands_when_no_words_name_something_else(built_in, text, printed):
    row = code_one(built_in, text, printed)
    assert (row.status, row.method, row.reason_codes) == (ACCEPTED, "printed", [])
    assert built_in.fits_text(row.code, row.edition, text)


def test_a_heading_that_an_earlier_release_let_stand():
    assert code_one(coder(icd_edition="cm"), "Low back pain", "M54.5").status is ACCEPTED


@pytest.mark.parametrize(
    ("text", "printed", "reason"),
    [
        ("Pneumonia", "K35.8", "code_disagrees"),
        ("Hypertension", "I10.9", "unknown_code"),
        ("Stroke improbable", "I63.9", "unexplained_words"),
        ("", "125.10", "look_alike"),
        ("Fall", "W19", "code_not_alone"),
        ("Ward round notes", None, "no_match"),
        ("Gout of the third kind", None, "weak_match"),
    ],
)
def test_each_doubt_has_its_code_and_halves_the_confidence(built_in, text, printed, reason):
    row = code_one(built_in, text, printed)
    assert (row.status, reason in row.reason_codes, row.confidence <= 0.5) == (REVIEW, True, True)
    assert (row.code is None) == (reason == "no_match")


def test_a_chosen_edition_is_the_only_one():
    assert code_one(coder(icd_edition="who"), "Asthma", "J45.909").status is REVIEW
    assert "heading" in code_one(coder(icd_edition="cm"), "Asthma", "J45.9").reasons[0]


def test_one_icd_10_cm_code_shows_the_edition_of_the_document(built_in):
    rows = code_rows(built_in, diagnosis("Asthma", "J45.909"), diagnosis("Hypertension", "I10"), diagnosis("CAD"))
    assert [(row.code, row.edition) for row in rows] == [("J45.909", "cm"), ("I10", "cm"), ("I25.10", "cm")]


@pytest.mark.parametrize(
    ("text", "printed", "stem"),
    [
        ("高血压", "I10.x00x002", "I10"),
        ("2型糖尿病肾病", "E11.201+N08.3*", "E11.2+N08.3*"),
        ("房颤", "I48.x01", "I48.9"),
    ],
)
def test_without_a_table_the_stem_is_checked_and_the_row_says_so(built_in, text, printed, stem):
    row = code_one(built_in, text, printed)
    assert (row.printed_code, row.code, row.edition, row.status) == (printed, stem, "who", ACCEPTED)
    assert "stem" in row.reasons[0]


@pytest.mark.parametrize(
    ("text", "printed", "status"),
    [
        ("冠心病", "I25.103", ACCEPTED),
        ("高血压病3级", "I10.x00x002", ACCEPTED),
        ("COPD", "J44.900", ACCEPTED),
        ("2型糖尿病肾病", "E11.201+N08.3*", ACCEPTED),
        ("2型糖尿病肾病", "E11.201+N08.4*", REVIEW),
        ("肺炎", "J18.903", REVIEW),
        ("肺炎", "J18.904", REVIEW),
        ("肺炎", "J18.9", REVIEW),
        ("左肺癌", "C34.902", REVIEW),
        ("高血压2级", "I10.x05", REVIEW),
    ],
)
def test_the_sites_table_decides(site, text, printed, status):
    assert code_one(site, text, printed).status is status


def test_the_sites_table_applies_to_its_own_language(site):
    rows = code_rows(site, diagnosis("肺炎"), diagnosis("Pneumonia"), language="mixed")
    assert [(row.code, row.edition) for row in rows] == [("J18.900", "site:table"), ("J18.9", "who")]


def test_an_english_table_replaces_the_built_in_edition(tmp_path):
    own = coder(icd_table=write_table(tmp_path, [("I10.1", "Hypertension"), ("J18.91", "Pneumonia")]))
    assert (code_one(own, "high blood pressure").code, code_one(own, "高血压").code) == ("I10.1", "I10")


@pytest.mark.parametrize(
    ("text", "read", "repaired"),
    [("Coronary artery disease", "125.1", "I25.1"), ("冠心病", "l25.103", "I25.103"), ("高血压", "110.x0O", "I10.x00")],
)
def test_a_look_alike_is_repaired_when_table_and_text_agree(built_in, text, read, repaired):
    (row,) = code_rows(
        built_in,
        diagnosis(text, read, status=REVIEW, reasons=["I or 1"], reason_codes=["look_alike"], ambiguous_code_only=True),
    )
    assert (row.printed_code, row.status, row.reason_codes) == (repaired, ACCEPTED, [])
    assert read in row.reasons[0]


def test_the_text_picks_among_repairs(built_in):
    assert code_one(built_in, "Contact dermatitis", "125.9").printed_code == "L25.9"


def test_no_repair_against_the_text(built_in):
    (row,) = code_rows(built_in, diagnosis("Pneumonia", "125.1", status=REVIEW, ambiguous_code_only=True))
    assert (row.printed_code, row.status) == ("125.1", REVIEW)


def test_other_doubts_are_never_lifted(built_in):
    rows = code_rows(
        built_in,
        diagnosis("Hypertension", "I10", status=REVIEW, reasons=["Blurred"]),
        diagnosis("Hypertension", status=REVIEW, reasons=["Blurred"]),
        diagnosis("Prostate cancer", "C61", status=REVIEW, ambiguous_code_only=True),
        sex="female",
    )
    assert [row.status for row in rows] == [REVIEW] * 3


@pytest.mark.parametrize(
    ("text", "printed", "unfit", "fit"),
    [
        ("Benign prostatic hyperplasia", "N40", {"sex": "female"}, {"sex": "male"}),
        ("子宫肌瘤", "D25.900", {"sex": "male"}, {"sex": "female"}),
        ("子宫肌瘤", None, {"sex": "male"}, {}),
        ("Breast cancer", "C50.919", {"sex": "male"}, {"sex": "female"}),
        ("Neonatal jaundice", "P59.9", {"age": "45"}, {"age": "0.01"}),
        ("Pre-eclampsia", "O14.9", {"age": "81", "sex": "female"}, {"age": "31", "sex": "female"}),
        ("Benign prostatic hyperplasia", "N40", {"age": "70"}, {"age": "70", "sex": "male"}),
        ("Senile cataract", "H25.9", {"age": "6"}, {"age": "76"}),
    ],
)
def test_sex_and_age(built_in, text, printed, unfit, fit):
    assert code_one(built_in, text, printed, **unfit).status is REVIEW
    assert not any("patient" in reason for reason in code_one(built_in, text, printed, **fit).reasons)


def test_each_part_of_a_bundle_has_its_own_patient(built_in):
    rows = code_rows(built_in, *(diagnosis("Prostate cancer", "C61", part=part) for part in (1, 2)), sex="female")
    assert [row.status for row in rows] == [REVIEW, ACCEPTED]


@pytest.mark.parametrize(("text", "printed"), [("肿瘤性贫血", "D63.0*"), ("腺癌", "M81400/3")])
def test_a_supplementary_code_needs_its_main_code(site, text, printed):
    def status(*others, role=None):
        return code_rows(site, diagnosis(text, printed, role=role), *others)[0].status

    tumour = diagnosis("肺癌", "C34.900")
    assert (status(), status(tumour), status(tumour, role="principal")) == (REVIEW, ACCEPTED, REVIEW)


def test_a_category_with_subdivisions_may_not_stand(built_in):
    assert "heading" in code_one(built_in, "Type 2 diabetes mellitus", "E11").reasons[0]


def test_the_checks_for_the_quality_gate(site):
    assert site.exists("J18.900", "site:table") and site.exists("E11.2+N08.3*", "who")
    assert not any([site.exists("J18.900", "who"), site.exists("E11", "who"), site.exists("I10", "site:other")])
    assert site.fits_text("I25.103", "site:table", "冠心病") and not site.fits_text("I25.103", "site:table", "肺炎")
    assert site.fits_patient("N40", "male", 70) and not site.fits_patient("N40", "male", 3)


def test_threads_share_a_coder(tmp_path):
    shared = coder(icd_table=write_table(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda text: code_one(shared, text).code, ["冠心病"] * 16)) == {"I25.103"}


@pytest.mark.parametrize(
    ("codes", "status"),
    [(["O14.1"], ACCEPTED), (["D25.9", "N80.9"], ACCEPTED), (["D25.9"], REVIEW), (["O14.1", "N40"], REVIEW)],
)
def test_a_sex_that_was_not_found_may_be_borne_out(built_in, codes, status):
    rows = code_rows(built_in, *(diagnosis("", code) for code in codes), age="30")
    assert {row.status for row in rows} == {status}


def test_a_lost_leading_letter_is_restored_where_the_text_fits(built_in):
    assert code_one(built_in, "Heart failure", "50.9").printed_code == "I50.9"
    assert code_one(built_in, "Gout", "50.9").status is REVIEW
