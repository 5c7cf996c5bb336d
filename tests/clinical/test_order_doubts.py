"""Orders whose plain reading is wrong, and what is derived from an order that is in doubt."""

import pytest

from tests.clinical.pages import columns, extract


def cases(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


def listed(order):
    return extract(f"Medications:\n{order}")


NOT_ONE_DOSE = """
Valproate 1200 mg daily, TID
Valproate 1000 mg daily, morning and evening
Gliclazide 160 mg daily with breakfast and supper
Acarbose 150 mg daily with each meal
Gabapentin 600 mg daily as 2 doses
Gliclazide 80 mg, 3 tablets daily in divided doses
Gliclazide 80 mg tablets, total 160 mg daily
Metformin 1000 mg BD (1000 mg/day)
Metformin 1000 mg twice daily, total 1000 mg daily
Methotrexate 2.5 mg 4 weekly
2   Tablets Paracetamol 500 mg qds
Oxycodone 20 mg SC in 24 hours
Dexamethasone 8/4/2 mg daily
Warfarin 4 mg/3 mg alternate days
Insulin lispro 6-8-6 units SC with meals
Citalopram 40 mg to 20 mg daily
Warfarin 3 mg tablets⏎Take as directed every evening
Glipizide 5 mg #2 PO daily
Codeine 30 mg ii qds
Prednisolone 5 mg daily x 3 days (6)
Betamethasone ointment, apply twice daily (15 g)
阿卡波糖片 50mg 一天3片 口服
阿卡波糖片 50mg 3片/日 口服
丙戊酸钠片 0.6g qd 分服
二甲双胍片 1.5g 每日 三餐后
格列齐特片 80mg×60片 早2片 晚1片 口服
赖脯胰岛素 6-4-6U 三餐前 皮下注射
"""

READ = """
Atenolol 25mgpoqd = 25mg = 25 = 1
Cefalexin 250mgqid = 250mg = 250 = 4
头孢克肟片0.1gpobid = 0.1g = 100 = 2
华法林钠片 3mg 四分之三片 qd = 四分之三片 = 2.25 = 1
Digoxin 0.125 mg 1½ tablets daily = 1½ tablets = 0.1875 = 1
Methotrexate 10 mg in the evening once weekly = 10 mg = 10 = 0.1429
Adalimumab 40 mg SC 2-weekly = 40 mg = 40 = None
Codeine 30 mg up to four times daily = 30 mg = 30 = None
Zopiclone 7.5 mg at night for sleep PRN = 7.5 mg = 7.5 = None
Pregabalin 150 mg/day (75 mg BD) = 75 mg = 75 = 2
Dalteparin 5000 units SC daily until walking normally = 5000 units = 5000 = 1
Omeprazole 20 mg daily while on naproxen = 20 mg = 20 = 1
Atenolol 50 mg daily (was 25 mg) = 50 mg = 50 = 1
Tramadol 50 mg PO q8h (9 caps supplied) = 50 mg = 50 = 3
Cefalexin 500 mg bd x 5/7   10   24.50 = 500 mg = 500 = 2
2   Tab. Atenolol 25 mg daily = 25 mg = 25 = 1
R/ Cetirizine 10 mg tab⏎   One tablet at bedtime = 10 mg = 10 = 1
塞来昔布胶囊 0.2g×6粒⏎S. 0.2g po qd = 0.2g = 200 = 1
螺内酯片40mg   口服，每日一次，每次20mg = 20mg = 20 = 1
清淡饮食，雷贝拉唑片 10mg 口服 qd = 10mg = 10 = 1
"""


@pytest.mark.parametrize("order", cases(NOT_ONE_DOSE))
def test_an_amount_that_may_not_be_one_dose_is_in_review_and_gives_no_amount_of_drug(order):
    assert columns(listed(order).medications, "status", "drug_amount", status=None) == [("review", None)]


@pytest.mark.parametrize("case", cases(READ))
def test_the_dose_its_amount_and_the_doses_a_day(case):
    order, dose, amount, times = case.split(" = ")
    expected = dose, float(amount), None if times == "None" else float(times)
    assert columns(listed(order).medications, "dose", "drug_amount", "times_per_day") == [expected]


@pytest.mark.parametrize("order", ["Gliclazide 2 tablets daily in divided doses", "Valproate 1200 mg daily, TID"])
def test_a_days_amount_is_not_taken_once_a_day(order):
    assert columns(listed(order).medications, "times_per_day", status=None) == [(None,)]


@pytest.mark.parametrize("end", ["until last month", "until admission", "until April", "until the bleed"])
def test_an_order_that_may_have_ended_is_in_review(end):
    assert columns(listed(f"Apixaban 5 mg BD {end}").medications, "status", status=None) == [("review",)]


@pytest.mark.parametrize("order", ["阿莫西林胶囊 0.5g tid 口服 5天后停药", "Cefalexin 500 mg QID, to stop Monday"])
def test_an_order_that_stops_later_is_no_stopped_drug(order):
    content = listed(order)
    assert (columns(content.medications, "status", status=None), content.mentions) == ([("review",)], [])


def test_directions_that_reach_the_margin_stay_with_the_drug_above():
    directions = "Dose: {} Frequency: Every 12 hours Route: Oral Days: 14"
    lines = ["Sotalol 40 mg", "80 mg", "Ranolazine 500 mg", "2 tablets", "Apixaban 5 mg", "2.5 mg"]
    content = listed("\n".join(directions.format(line) if line[0].isdigit() else line for line in lines))
    assert columns(content.medications, "name", "dose") == [
        ("Sotalol", "80 mg"),
        ("Ranolazine", "2 tablets"),
        ("Apixaban", "2.5 mg"),
    ]


def test_directions_that_run_into_the_next_name_are_not_given_to_it():
    content = listed("Sotalol tablets\nDose: 80 mg twice daily Apixaban 5 mg")
    assert columns(content.medications, "dose", "status", status=None) == [("80 mg", "review"), ("5 mg", "review")]


def test_a_name_that_looks_like_a_frequency_is_an_order_of_its_own():
    content = listed("Isoniazid 300 mg nocte\nTLD 1 tab po daily")
    assert columns(content.medications, "name", "times_per_day") == [("Isoniazid", 1), ("TLD", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "Medications:\nDexamethasone 4 mg daily for a week, then 2 mg daily",
        "Medications:\nGlipizide l0 rng PO daily",
        "Dear colleague,\nHe gets by on two puffs of zorvex twice a day.",
        "Course\nMagnesium 10 mmol IV went in overnight.",
    ],
)
def test_a_dose_that_no_row_shows_is_an_unexplained_mention(text):
    assert [(each.kind, each.assertion) for each in extract(text).mentions] == [("medication", "unexplained")]


def test_a_dose_in_the_past_history_may_still_be_taken():
    content = extract("既往史：甲减5年，服左甲状腺素钠片50μg qd。")
    assert columns(content.medications, "dose", "status", status=None) == [("50μg", "review")]


ALLERGIES = """
No known allergy to amoxicillin. = denied
Allergies: denies codeine allergy = denied
He is not allergic to aspirin but is allergic to codeine. = denied allergy
No allergy to aspirin, allergic to codeine. = denied allergy
No fever. Allergic to codeine. = allergy
No allergies apart from codeine. = allergy
Allergies: codeine (no anaphylaxis) = allergy
既往史：否认头孢曲松过敏史。 = denied
过敏史：阿司匹林过敏，无青霉素过敏史 = allergy denied
既往史：否认糖尿病史，阿司匹林过敏。 = allergy
否认食物过敏、有阿司匹林过敏史 = allergy
过敏史：除阿司匹林外无其他药物过敏 = allergy
"""


@pytest.mark.parametrize("case", cases(ALLERGIES))
def test_only_a_plain_denial_denies_an_allergy(case):
    text, assertions = case.split(" = ")
    mentions = [mention for mention in extract(text).mentions if mention.kind == "medication"]
    assert [mention.assertion for mention in mentions] == assertions.split()


def test_a_denied_allergy_does_not_doubt_the_order():
    content = extract("No known allergy to amoxicillin.\nMedications:\nAmoxicillin 500 mg TDS")
    assert columns(content.medications, "dose") == [("500 mg",)]


@pytest.mark.parametrize("term", ["until rash developed", "until his fall"])
def test_an_order_that_ended_with_a_past_event_is_not_accepted(term):
    assert columns(listed(f"Apixaban 5 mg BD {term}").medications, "dose") == []


@pytest.mark.parametrize("term", ["until stopped", "till discontinued by the clinic"])
def test_an_order_that_holds_until_it_is_stopped_is_no_stopped_drug(term):
    content = listed(f"Prednisolone 40 mg daily {term}")
    assert [row.dose for row in content.medications] == ["40 mg"]
    assert "stopped" not in [each.assertion for each in content.mentions]


def test_an_allergy_that_was_not_tested_is_not_denied():
    assert [each.assertion for each in extract("Allergies: no penicillin allergy testing done").mentions] == ["allergy"]


@pytest.mark.parametrize("line", ["Penicillin allergy - rash", "Codeine allergy: vomiting", "青霉素过敏：皮疹"])
def test_an_allergy_whose_drug_stands_in_the_label_is_mentioned(line):
    assert [(each.text, each.assertion) for each in extract(line).mentions] == [(line, "allergy")]


def test_a_label_with_a_drug_may_deny_the_allergy():
    assert [each.assertion for each in extract("Penicillin allergy: nil").mentions] == ["denied"]
