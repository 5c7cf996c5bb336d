"""What Accept and Correct stop, the search for codes, and the search of the queue."""

import pytest

from tests.review.mentioning import RUN_TOGETHER, change_rows, run_order_together
from tests.review.site import named, reviewing


@pytest.fixture
def reviewer(ward):
    with reviewing(ward.lake) as signed_in:
        yield signed_in


def test_an_order_that_is_split_keeps_its_line(ward, reviewer):
    change_rows(ward, "出院小结.pdf", run_order_together)
    reviewer.decide(RUN_TOGETHER, "correct", name="苯磺酸氨氯地平片", dose="5mg", route="po", frequency="qd")
    for table in ("pages", "chunks"):
        text = "\n".join(row["text"] for row in ward.rows(table, "出院小结.pdf"))
        assert "1. 苯磺酸氨氯地平片 5mg po qd\n" in text and "reviewer" not in text


def test_accept_makes_the_checks_that_correct_makes(ward, reviewer):
    for text, english, chinese in (
        ("胰岛素", "not plausible", "不合理"),
        ("阿司匹林", "no dose", "没有剂量"),
        ("顺产", "sex or age", "性别"),
        ("Sodium", "contradicts", "偏高"),
    ):
        refusal = reviewer.answer(reviewer.open(text), "accept").json()
        assert refusal["can_confirm"] and english in refusal["detail"] and chinese in refusal["chinese"]
    assert reviewer.queue()["piles"]["decided"] == 0
    reviewer.decide("Sodium", "accept", confirmed=True)
    assert named(ward.rows("lab_results", "chemistry.pdf"), "Sodium")["flag"] == "high"


def test_a_corrected_value_keeps_no_flag_that_contradicts_it(ward, reviewer):
    item = reviewer.open("Potassium")
    assert "removes the flag" in reviewer.answer(item, "correct", value="４．５").json()["detail"]
    reviewer.answer(item, "correct", confirmed=True, value="４．５").raise_for_status()
    row = named(ward.rows("lab_results"), "Potassium")
    assert (row["value"], row["flag"]) == ("4.5", None)


def test_a_mistyped_code_is_shown_with_its_title(reviewer):
    refusal = reviewer.answer(reviewer.open("胆囊"), "correct", code="K08.2").json()
    assert refusal["can_confirm"] and "Atrophy of edentulous alveolar ridge" in refusal["detail"]


def test_codes_are_found_by_prefix_and_by_words(reviewer):
    def found(text):
        return reviewer.post("codes", text=text).json()

    assert [each["code"] for each in found("k80")["codes"]][:3] == ["K80.0", "K80.1", "K80.2"]
    assert found("k80")["exact"] is None and "gallbladder" in found("Ｋ８０．２")["exact"]["title"]
    assert "K80.2" in [each["code"] for each in found("gallbladder calculus")["codes"][:4]]
    assert found("胆囊结石")["codes"][0]["chinese"].startswith("如胆囊结石")
    assert found(" ")["codes"] == found("%$")["codes"] == []


def test_search_finds_what_is_shown_and_nothing_hidden(reviewer):
    def names(text):
        return {item["name"] for item in reviewer.queue(text=text)["items"]}

    assert names("Patient id") == names("患者编号") == names("form field") == names("mixed.pdf") == {"patient_id"}
    assert names("Lab result") == names("检验结果") == {"Potassium", "Sodium", "Chloride", "Albumin"}
    assert names("数值不合理") == names("implausible") == {"Potassium", "Albumin", "甘精胰岛素"}
    assert names("discharge summary") == names("出院小结") and names("１２１０") == {"甘精胰岛素"}
    document_id = reviewer.open("Potassium")["document_id"]
    assert not names(document_id[:12]) and "Potassium" in names(document_id)
