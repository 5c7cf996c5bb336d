import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartlake.records.clinical import RowStatus
from tests.coding.support import code_one, code_rows, coder, diagnosis

ACCEPTED, REVIEW = RowStatus.ACCEPTED, RowStatus.REVIEW


def answers(coder, text):
    return {answer.code: answer.status for answer in coder.code_phrase(text)}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Essential (primary) hypertension", "I10"),
        ("Hypertension", "I10"),
        ("COPD", "J44.9"),
        ("Type 2 diabetes mellitus", "E11.9"),
        ("高血压", "I10"),
        ("冠心病", "I25.1"),
        ("2型糖尿病", "E11.9"),
    ],
)
def test_standard_and_common_names_are_accepted(built_in, text, code):
    assert answers(built_in, text) == {code: ACCEPTED}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("T2DM", "E11.9"),
        ("type I diabetes", "E10.9"),
        ("renal calculi", "N20.0"),
        ("broken collar bone", "S42.0"),
        ("iron deficiency anaemia", "D50.9"),
        ("Renal failure, acute", "N17.9"),
        ("CKD stage IV", "N18.4"),
        ("pnemonia", "J18.9"),
        ("non-toxic multinodular goitre", "E04.2"),
        ("toxic multinodular goiter", "E05.2"),
        ("gastric ulcer with perforation", "K25.5"),
        ("open wound of shin", "S81.9"),
        ("Family history of diabetes mellitus", "Z83.3"),
        ("Ⅱ型糖尿病", "E11.9"),
        ("二型糖尿病", "E11.9"),
        ("右侧乳腺癌", "C50.9"),
        ("肝转移", "C78.7"),
        ("慢阻肺急性加重", "J44.1"),
        ("腦梗塞", "I63.9"),
        ("高血压病3级 很高危", "I10"),
        ("胃溃疡伴出血", "K25.4"),
        ("妊娠合并贫血", "O99.0"),
    ],
)
def test_other_wordings_find_their_code(built_in, text, code):
    assert list(answers(built_in, text)) == [code]


@pytest.mark.parametrize(
    "text",
    ["冠心病；高血压；2型糖尿病", "1.冠心病2.高血压3.2型糖尿病", "冠心病 高血压 2型糖尿病", "冠心病高血压2型糖尿病",
     "冠心病、高血压合并2型糖尿病"],
)  # fmt: skip
def test_a_compound_phrase_gives_one_entry_each_surest_first(site, text):
    coded = site.code_phrase(text)
    assert {answer.code for answer in coded} == {"I25.103", "I10.x00x002", "E11.900"}
    assert [answer.confidence for answer in coded] == sorted((answer.confidence for answer in coded), reverse=True)


def test_english_lists(built_in):
    assert answers(built_in, "HTN, asthma and gout; GERD").keys() == {"I10", "J45.9", "M10.9", "K21.9"}


def test_word_order_matters_in_chinese(site):
    assert answers(site, "高血压糖尿病").keys() == {"I10.x00x002", "E14.900"}
    assert answers(site, "高血压肾病").get("I15.102") is not ACCEPTED


def test_the_side_is_kept(site):
    assert [site.code_phrase(text)[0].code for text in ("左肺癌", "右侧肺癌", "肺癌")] == [
        "C34.901",
        "C34.902",
        "C34.900",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "suspected pneumonia", "pneumonia?", "r/o MI", "history of asthma", "mother had breast cancer",
        "non-diabetic ketoacidosis", "hypervolemia of pregnancy", "MS", "anemia due to CKD", "pregnant; anemia",
        "no fever, cough", "肺炎？", "肺癌待排", "疑似肺炎、高血压", "高血压家族史",
        "否认高血压、糖尿病", "非结核性胸膜炎", "孕31周，贫血", "停经31周，贫血", "双侧腹股沟斜疝", "肺肿瘤，恶性",
        "胆囊结石术后",
    ],
)  # fmt: skip
def test_what_is_doubtful_is_never_accepted(built_in, text):
    assert ACCEPTED not in answers(built_in, text).values()


@pytest.mark.parametrize(
    "text", ["no evidence of pneumonia", "pneumonia ruled out", "否认高血压", "未见骨折", "", " ; ", "qzx"]
)
def test_what_is_denied_or_no_diagnosis_has_no_code(built_in, text):
    assert built_in.code_phrase(text) == []


def test_a_title_that_sounds_like_a_denial(site):
    assert answers(site, "无精子症") == {"N46.x01": ACCEPTED}


def test_icd_10_cm_codes_are_complete():
    cm = coder(icd_edition="cm")
    assert [cm.code_phrase(text)[0].code for text in ("asthma", "OSA", "pain in left knee")] == [
        "J45.909", "G47.33", "M25.562",
    ]  # fmt: skip
    assert answers(cm, "ankle sprain") == {"S93.409A": REVIEW}
    assert list(answers(cm, "ankle sprain, subsequent encounter")) == ["S93.409D"]


def test_a_compound_row_becomes_several(site):
    rows = code_rows(site, diagnosis("冠心病 高血压3级", role="principal"))
    assert [(row.text, row.code, row.role, row.method) for row in rows] == [
        ("冠心病", "I25.103", "principal", "matched"),
        ("高血压3级", "I10.x05", "other", "matched"),
    ]


def test_a_row_that_matches_nothing_is_kept_for_review(built_in):
    row = code_one(built_in, "qzx")
    assert (row.text, row.code, row.status) == ("qzx", None, REVIEW)


FRAGMENTS = [
    "肺炎",
    "高血压",
    "伴",
    "无",
    "非",
    "？",
    "(",
    ")",
    "，",
    " ",
    "1.",
    "with",
    "non",
    "or",
    "gout",
    "[",
    "左",
    "\n",
    "I10",
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=8).map("".join),
    st.none() | st.text("I1l0.x9+*M/", max_size=9),
)
def test_any_text_is_coded_and_what_is_accepted_passes_the_gates_checks(site, text, printed):
    rows = code_rows(site, diagnosis(text, printed))
    assert rows
    for row in rows:
        assert 0 <= row.confidence <= 1
        if row.status is ACCEPTED:
            assert site.exists(row.code, row.edition) and site.fits_text(row.code, row.edition, row.text)
        else:
            assert row.reasons
