import pytest

from chartlake.records.clinical import RowStatus
from tests.coding.support import TABLE, code_one, code_rows, coder, diagnosis, write_table


def accepted(coder, text):
    return [row.code for row in code_rows(coder, diagnosis(text)) if row.status is RowStatus.ACCEPTED]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Asthma, well controlled", ["J45.9"]),
        ("Stable angina, improving", ["I20.8"]),
        ("CKD stage G3b A2, stable", ["N18.3"]),
        ("Hypothyroidism since 2011", ["E03.9"]),
        ("Urinary tract infection (UTI), resolving", ["N39.0"]),
        ("Coronary artery disease s/p PCI", ["I25.1"]),
        ("Rectal cancer, ypT3N1M0, status post resection", ["C20"]),
        ("宫颈鳞癌IIB期放化疗后", ["C53.9"]),
        ("乙状结肠癌根治术后（pT3N0M0）", ["C18.7"]),
        ("胰腺癌伴肝、肺转移", ["C25.9", "C78.7", "C78.0"]),
        ("攝護腺癌術後", ["C61"]),
        ("本態性高血壓", ["I10"]),
        ("痛風 Gout", ["M10.9"]),
    ],
)
def test_harmless_qualifiers_leave_the_code_accepted(built_in, text, codes):
    assert accepted(built_in, text) == codes


@pytest.mark.parametrize(
    "text",
    [
        "Asthma: no", "Asthma, disproved", "Asthma. Disproved", "Stroke (2004)", "Appendicitis s/p appendectomy",
        "肺结核，经会诊推翻", "性恶性肿瘤", "中分化腺癌", "肾结石术后", "懷疑肺炎", "痛風 Asthma",
    ],
)  # fmt: skip
def test_any_other_word_sends_it_to_review(built_in, text):
    assert accepted(built_in, text) == []


@pytest.mark.parametrize("text", ["Dental caries, class II", "Moderate cannabis use disorder"])
def test_a_grade_is_set_aside_only_where_it_is_known_to_be_harmless(built_in, text):
    assert accepted(built_in, text) == []


def test_a_lettered_stage_counts(built_in):
    assert accepted(built_in, "CKD stage IIIB") == ["N18.3"]


def test_a_side_leads_to_the_tables_code_for_it(tmp_path):
    site = coder(icd_table=write_table(tmp_path))
    texts = ["右肺鳞癌化疗后", "左肺癌", "肺癌"]
    assert [site.code_phrase(text)[0].code for text in texts] == ["C34.902", "C34.901", "C34.900"]


def test_a_linked_diagnosis_may_share_its_neighbours_site(tmp_path):
    rows = [*TABLE, ("L02.100", "颈部脓肿"), ("I88.900", "淋巴结炎"), ("I88.901", "颈部淋巴结炎")]
    coded = coder(icd_table=write_table(tmp_path, rows)).code_phrase("颈部脓肿伴淋巴结炎")
    assert coded and all(phrase.status is RowStatus.REVIEW for phrase in coded)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Asthma, partly controlled on budesonide", "J45.9"),
        ("Delivery by emergency cesarean section", "O82.1"),
        ("Hypertension, not at goal", "I10"),
        ("Chest pain, rule out angina", "R07.4"),
    ],
)
def test_words_on_care_leave_a_printed_code_accepted(built_in, text, code):
    assert code_one(built_in, text, code).status is RowStatus.ACCEPTED


def test_each_metastasis_gets_a_row(built_in):
    rows = code_rows(built_in, diagnosis("Prostate cancer metastatic to bone and liver"))
    assert [row.code for row in rows] == ["C61", "C79.5", "C78.7"]
