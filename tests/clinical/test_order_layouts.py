"""Orders as hospitals lay them out: tables, groups, lists with lead-ins, and letters."""

import pytest

from tests.clinical.pages import columns, extract

# The page; the doses that are accepted; those in review; the mentions' assertions.
LAYOUTS = {
    "brand and generic columns": (
        """
        Generic        Brand        Strength    Directions                 Qty
        sertraline     Zoloft       50 mg       Take 1 tab PO daily        30
        gabapentin     Neurontin    300 mg      Take 2 caps PO TID         180
        """,
        ["50 mg", "2 caps"],
        [],
        [],
    ),
    "a generic name under its brand": (
        """
        Medicine                  Dosage    Instructions
        Tab. Zorvex 40 mg         1-0-0     Before food - 30 days
        Pantoprazole 40 mg

        Tab. Quormet 500 mg       2-0-2     After food - 30 days
        Metformin 500 mg
        """,
        ["40 mg"],
        ["500 mg"],
        [],
    ),
    "columns for the times of day": (
        """
        Medicine                   Morning    Noon    Evening    Used for
        Ramipril 5 mg capsule      1                  1          Your heart
        Furosemide 40 mg tablet    2          1                  Ankles
        Atorvastatin               -          -       20 mg      Cholesterol
        """,
        ["5 mg", "20 mg"],
        ["2"],
        ["unexplained"],
    ),
    "a column that says whether to continue": (
        """
        Medication     Dose      Frequency    Continue
        Ramipril       5 mg      daily        Yes
        Naproxen       500 mg    BD           No
        """,
        ["5 mg"],
        [],
        ["stopped"],
    ),
    "a column for each decision": (
        """
        Medication     Dose      Frequency    Continue    Stop    Hold
        Ramipril       5 mg      daily        X
        Naproxen       500 mg    BD                       X
        Metformin      1 g       BD                               X
        """,
        ["5 mg"],
        [],
        ["stopped", "held"],
    ),
    "a column that is not known": (
        """
        Medication     Dose      Frequency    Parked on
        Ramipril       5 mg      daily
        Naproxen       500 mg    BD           2025-03-04
        """,
        ["5 mg"],
        ["500 mg"],
        [],
    ),
    "remarks and a duration": (
        """
        Medication     Dose      Frequency    Duration            Comments
        Ramipril       5 mg      daily        Ongoing             New
        Prednisolone   30 mg     daily        5 days then wean
        Naproxen       500 mg    BD           7 days              Only if the pain team agrees
        """,
        ["5 mg"],
        ["30 mg", "500 mg"],
        [],
    ),
    "a lead-in over a table": (
        """
        Pause these until your operation
        Medication     Dose      Frequency
        Apixaban       5 mg      BD
        """,
        [],
        [],
        ["held"],
    ),
    "a table under an allergy": (
        """
        Allergies: penicillin
        Medication     Dose      Frequency
        Apixaban       5 mg      BD
        """,
        ["5 mg"],
        [],
        ["allergy"],
    ),
    "a caption among the rows": (
        """
        Drug          Dose      Frequency
        Ramipril      5 mg      daily
        Stopped in hospital
        Naproxen      500 mg    BD
        """,
        [],
        ["5 mg", "500 mg"],
        [],
    ),
    "a sentence under the last row": (
        """
        Drug          Dose      Frequency
        Senna         15 mg     nocte
        Ramipril      5 mg      daily
        Do not take until your kidney test is back and the GP has agreed.
        """,
        ["15 mg"],
        ["5 mg"],
        [],
    ),
    "doses on admission and on discharge": (
        """
        Medication      Dose on admission    Dose on discharge
        Lisinopril      10 mg daily          20 mg daily
        Naproxen        500 mg BD
        """,
        ["20 mg"],
        [None],
        [],
    ),
    "an order sheet with two rows of headings": (
        """
        起始                                                  停止
        日期     时间     医嘱内容                   医师     日期     时间     医师
        03-01    09:00    呋塞米片 20mg 口服 qd      王测试   03-04    08:00    王测试
        03-01    09:00    螺内酯片 40mg 口服 qd      王测试
        """,
        ["40mg"],
        [],
        ["stopped"],
    ),
    "a table of susceptibilities": (
        """
        Drug             MIC       Comment
        Ciprofloxacin    0.25      Sensitive
        Ampicillin       32        Resistant
        """,
        [],
        [],
        [],
    ),
    "an order sheet": (
        """
        开始时间       医嘱内容                          医师      停止时间       医师
        03-01 09:00    一级护理                          王测试
        03-01 09:00    呋塞米片 20mg 口服 bid            王测试    03-04 08:00    王测试
        03-01 09:00    螺内酯片 20mg 口服 qd             王测试
        """,
        ["20mg"],
        [],
        ["stopped"],
    ),
    "an infusion that was stopped": (
        """
        开始时间       医嘱               剂量     途径    频次    停止时间
        03-01 09:00    氯化钠注射液       100ml    静滴    qd      03-04 08:00
                       注射用头孢曲松钠   2g
        03-01 09:00    螺内酯片           20mg     口服    qd
        """,
        ["20mg"],
        ["2g"],
        ["stopped"],
    ),
    "an infusion with one line of directions": (
        "Rp\n0.9%氯化钠注射液 250ml\n注射用头孢呋辛钠 1.5g\n用法：静脉滴注 每日2次",
        ["250ml", "1.5g"],
        [],
        [],
    ),
    "an infusion on one line": ("处理：5%葡萄糖注射液250ml+氨溴索30mg ivgtt qd", ["250ml", "30mg"], [], []),
    "run-on advice": (
        "出院医嘱：1、低盐饮食，注意休息；2、阿司匹林100mg qd，美托洛尔25mg bid，1月后复查心电图；3、暂停华法林。",
        ["100mg", "25mg"],
        [],
        ["held"],
    ),
    "lead-ins that take turns": (
        """
        Medications
        STOP taking:
        naproxen 500 mg tablet
        CONTINUE taking:
        ramipril 5 mg capsule
        Take 1 capsule by mouth daily.
        ASK your doctor about:
        digoxin 125 mcg tablet
        Take 1 tablet by mouth daily.
        """,
        ["5 mg"],
        ["125 mcg"],
        ["stopped"],
    ),
    "a plan by problem": (
        """
        Assessment and Plan
        1. Sarcoid uveitis
           - Continue prednisolone 5 mg daily
           - Eye clinic in June
        2. Raised lipids
           - Start atorvastatin 20 mg nightly
        """,
        ["5 mg", "20 mg"],
        [],
        [],
    ),
    "a letter": (
        "I have started bisoprolol 2.5 mg once daily.\n\nLast winter he had doxycycline 100 mg twice daily.",
        ["2.5 mg"],
        ["100 mg"],
        [],
    ),
    "a drug that is held further down": (
        "Medications:\nMetformin 500 mg BID\nRamipril 5 mg daily\nInstructions:\nHold metformin for now.",
        ["5 mg"],
        ["500 mg"],
        ["held"],
    ),
    "a taper as two items": (
        "Medications:\n1. Prednisolone 30 mg daily for 5 days\n2. Prednisolone 20 mg daily for 5 days",
        [],
        ["30 mg", "20 mg"],
        [],
    ),
    "a list from before the stay": (
        "Medications on Admission:\nRamipril 10 mg daily\nDischarge Medications:\nRamipril 5 mg daily",
        ["5 mg"],
        ["10 mg"],
        [],
    ),
    "a stopped drug and its successor": (
        "Plan: Stop ramipril 5 mg daily and amlodipine 10 mg daily, and start losartan 50 mg daily.",
        ["50 mg"],
        [],
        ["stopped", "stopped"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_order_ends_in_its_place(layout):
    text, accepted, reviewed, assertions = LAYOUTS[layout]
    content = extract(text)
    found = [[row.dose for row in content.medications if row.status == status] for status in ("accepted", "review")]
    assert (*found, [mention.assertion for mention in content.mentions]) == (accepted, reviewed, assertions)


def test_an_infusion_shares_its_route_and_frequency():
    content = extract(LAYOUTS["an infusion with one line of directions"][0])
    assert columns(content.medications, "route", "times_per_day") == [("静脉滴注", 2)] * 2


def test_closing_directions_go_to_none_of_several_drugs():
    content = extract("Rx\nAmoxicillin 500 mg\nIbuprofen 200 mg\nDirections: take 2 tablets three times daily")
    assert columns(content.medications, "dose", "frequency", status="review") == [("500 mg", None), ("200 mg", None)]


def test_a_mention_holds_all_of_its_words():
    [mention] = extract("Medications:\n1. Metformin 500 mg twice daily\n   Do not take until Friday.").mentions
    assert mention.text == "Metformin 500 mg twice daily Do not take until Friday."


@pytest.mark.parametrize(
    ("order", "accepted"),
    [
        ("Famotidine 20mg/tab 2# HS PO", [("2#", 40)]),
        ("Bisoprolol 5mg/tab 0.5# QD PO", [("0.5#", 2.5)]),
        ("Cephalexin 500mg/cap 1# Q6H PO 28#", [("500mg", 500)]),
        ("Cephalexin 500mg/cap 28#", []),
    ],
)
def test_a_hash_after_a_number_counts_pieces(order, accepted):
    assert columns(extract(f"出院用藥及指示：\n{order}").medications, "dose", "drug_amount") == accepted


@pytest.mark.parametrize(
    ("heading", "remark", "is_accepted"),
    [
        ("Cautions", "Discolours soft lenses", True),
        ("注意事项", "当心光敏反应", True),
        ("Remarks", "严格避孕", True),
        ("Remarks", "Discolours soft lenses", False),
        ("Cautions", "Patient refuses", False),
        ("Cautions", "Order revoked", False),
        ("Cautions", "Halve if drowsy", False),
        ("注意事项", "患者拒服", False),
        ("注意事项", "逢单吃", False),
    ],
)
def test_advice_beside_a_dose(heading, remark, is_accepted):
    content = extract(f"Medicine      Dose      Frequency    {heading}\nRifampicin    600 mg    daily        {remark}")
    assert columns(content.medications, "dose") == [("600 mg",)] * is_accepted


def test_a_line_with_the_page_number_is_no_order():
    content = extract(
        """
        起始时间        医嘱内容        剂量      用法      频次
        03-02 08:00     呋塞米片        20mg      口服      qd
        03-02 08:00     螺内酯片        20mg      口服      bid

        校对护士：虚构  制表日期：2024-03-05      第2页
        """
    )
    assert (columns(content.medications, "name", status=None), content.mentions) == ([("呋塞米片",), ("螺内酯片",)], [])


@pytest.mark.parametrize(("remark", "flags"), [("but not at target", 0), ("but doubled", 1)])
def test_only_words_that_may_hold_the_dose_flag_the_page(remark, flags):
    content = extract(f"Hospital Course: She is on ramipril 5 mg, {remark}.")
    assert columns(content.medications, "status", status=None) == [("review",)]
    assert len(content.mentions) == flags
