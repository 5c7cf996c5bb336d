"""An order's RxNorm code, amount of drug, duration and quantity."""

import pytest

from tests.clinical.pages import columns, extract


def order(text):
    heading = "Medications" if text.isascii() else "出院带药："
    (row,) = extract(f"{heading}\n{text}").medications
    return row


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("阿莫西林胶囊 0.25g×24粒\n用法：每次2粒 每日三次", (500, "mg")),
        ("二甲双胍片 0.25g×48片 每次2片 口服 tid", (500, "mg")),
        ("美托洛尔片 25mg×20片 每次半片 口服 bid", (12.5, "mg")),
        ("左甲状腺素钠片 50μg 口服 qd", (0.05, "mg")),
        ("氨溴索口服溶液 5ml:15mg 每次10ml 口服 tid", (30, "mg")),
        ("青霉素 80万单位 肌注 bid", (800_000, "U")),
        ("Furosemide 20 mg, take 2 tablets by mouth daily", (40, "mg")),
        ("Metformin 500 mg, take 1 tablet twice daily", (500, "mg")),
        ("Warfarin 5 mg tablet, take 1 1/2 tablets daily", (7.5, "mg")),
        ("Amoxicillin 250 mg/5 mL suspension, take 10 mL three times daily", (500, "mg")),
        ("Albuterol 90 mcg inhaler, 2 puffs every 4 hours", (0.18, "mg")),
        ("Insulin glargine 20 units subcutaneously at bedtime", (20, "U")),
        ("Colistin 3 MIU IV q8h", (3_000_000, "[IU]")),
        ("Potassium chloride 20 mEq by mouth daily", (20, "meq")),
    ],
)
def test_the_amount_of_drug(text, amount):
    row = order(text)
    assert (row.drug_amount, row.drug_amount_unit) == amount


@pytest.mark.parametrize(
    "text",
    [
        "二甲双胍片 每次2片 口服 tid",
        "阿莫西林胶囊 0.25g×24粒",
        "阿司匹林片 0.5g/瓶 每次2片 口服 qd",
        "阿司匹林片 100mg/2片 每次2片 口服 qd",
        "复方甘草片 100mg×100片 每次3片 口服 tid",
        "连花清瘟胶囊 0.35g×24粒 每次4粒 口服 tid",
        "红霉素软膏 每次0.5g 外用 bid",
        "0.9%氯化钠注射液 250ml 静滴 qd",
        "左氧氟沙星滴眼液 5ml:24.4mg 每次1滴 滴眼 tid",
        "Ibuprofen 200 mg, take 1-2 tablets every 6 hours",
        "Fluticasone 50 mcg nasal spray, 2 sprays in each nostril daily",
        "Tylenol #3 300 mg, take 1 tablet every 6 hours",
        "Gentamicin 5 mg/kg IV daily",
        "Amoxicillin/clavulanate 875 mg, take 1 tablet twice daily",
        "Carbidopa/levodopa 25/100 mg by mouth three times daily",
        "Buprenorphine 0.4 mg patch, apply 1 patch weekly",
        "Diclofenac 1% gel, apply 0.1 g four times daily",
        "Clotrimazole 1%, apply 1 g twice daily",
        "Morphine 10 mg/mL, 1 ampoule IM every 4 hours",
        "Metformin 1500 mg daily in 3 divided doses",
        "Prednisone 40 mg daily for 3 days, then 20 mg daily for 3 days",
        "Tab. Metformin 500 mg 2-0-1",
        "Digoxin 0.25 mg, take 10 tablets daily",
    ],
)
def test_no_amount_where_it_would_be_a_guess(text):
    assert order(text).drug_amount is None


@pytest.mark.parametrize(
    ("text", "rxnorm"),
    [
        ("Lipitor 20 mg by mouth daily", "83367"),
        ("盐酸二甲双胍缓释片 0.5g 口服 bid", "6809"),
        ("Bactrim DS 1 tablet by mouth twice daily", "10831"),
        ("Losartan/hydrochlorothiazide 50/12.5 mg by mouth daily", None),
        ("Tylenol PM 2 tablets by mouth at bedtime", None),
        ("复方对乙酰氨基酚片 1片 口服 tid", None),
    ],
)
def test_only_a_drug_whose_ingredients_are_all_known_has_a_code(text, rxnorm):
    assert order(text).rxnorm == rxnorm


@pytest.mark.parametrize(
    ("text", "supply"),
    [
        ("Amoxicillin 500 mg by mouth three times daily for 7 days, Qty: 21", ("7 days", 7, "21")),
        ("Amoxicillin 250 mg/5 mL, take 10 mL tid for 2 weeks, Qty 420 mL", ("2 weeks", 14, "420 mL")),
        ("Doxycycline 100 mg by mouth bd x 2/52", ("2/52", 14, None)),
        ("Cephalexin 500 mg by mouth qid for 7-10 days", ("7-10 days", None, None)),
        ("Tylenol #3 300 mg, take 1 tablet every 6 hours", (None, None, None)),
        ("Methotrexate 15 mg by mouth once a week", (None, None, None)),
        ("Alendronate 70 mg by mouth every 7 days", (None, None, None)),
        ("Lisinopril 10 mg by mouth daily, follow up in 2 weeks", (None, None, None)),
        ("Prednisone 40 mg daily for 3 days, then 20 mg daily for 4 days", (None, None, None)),
        ("阿莫西林胶囊 0.25g×24粒 2盒\n用法：每次2粒 每日三次 连服7天", ("7天", 7, "2盒")),
        ("阿司匹林肠溶片 100mg 口服 每日1次 共两周", ("两周", 14, None)),
        ("阿司匹林肠溶片 100mg 口服 每日1次 连服一个半月", (None, None, None)),
        ("阿司匹林肠溶片 100mg 口服 每日1次 连服两周半", (None, None, None)),
        ("Amoxicillin 500 mg tid for twenty one days", (None, None, None)),
        ("Amoxicillin 500 mg tid for a week and a half", (None, None, None)),
        ("阿司匹林肠溶片 100mg 口服 1日1次", (None, None, None)),
    ],
)
def test_duration_and_quantity(text, supply):
    row = order(text)
    assert (row.duration, row.duration_days, row.quantity) == supply


def test_duration_and_quantity_in_columns():
    content = extract(
        """
        Drug           Dose      Route    Frequency      Duration    Qty
        Amoxicillin    500 mg    oral     tid            5 days      15
        Omeprazole     20 mg     oral     daily          2 weeks     14
        """
    )
    assert columns(content.medications, "duration_days", "quantity", status=None) == [(5, "15"), (14, "14")]


def test_an_item_number_is_not_accepted_as_part_of_the_dose():
    row = order("1. 5 mg prednisone daily")
    assert row.status == "review"
