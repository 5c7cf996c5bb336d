import pytest

from tests.clinical.pages import columns, extract

ORDERS = [
    ("1. 地高辛片 0.125mg 口服 qd", "地高辛片", "0.125mg", None, "口服", "qd"),
    ("阿司匹林肠溶片100mg口服每日一次", "阿司匹林肠溶片", "100mg", None, "口服", "每日一次"),
    ("1.阿莫西林胶囊 0.25g×24粒\n   用法：每次0.5g 每日三次 口服", "阿莫西林胶囊", "0.5g", "0.25g", "口服", "每日三次"),
    ("硝苯地平控释片  30mg*7片/盒  2盒\n    Sig: 30mg  po  q.d.", "硝苯地平控释片", "30mg", "30mg", "po", "q.d."),
    ("盐酸二甲双胍片(0.5g) 一次2片 一日2次 口服", "盐酸二甲双胍片", "2片", "0.5g", "口服", "一日2次"),
    ("头孢呋辛酯片 0.25g/片 12片\n用法：口服 1片 bid", "头孢呋辛酯片", "1片", "0.25g", "口服", "bid"),
    ("阿托伐他汀钙片 20mg×7片×2盒\n20mg 口服 qn", "阿托伐他汀钙片", "20mg", "20mg", "口服", "qn"),
    ("左甲状腺素钠片（优甲乐） 50μg 口服 1次/日", "左甲状腺素钠片（优甲乐）", "50μg", None, "口服", "1次/日"),
    ("维生素B1片 10mg po tid", "维生素B1片", "10mg", None, "po", "tid"),
    ("碳酸钙D3片 600mg po qd", "碳酸钙D3片", "600mg", None, "po", "qd"),
    ("Aspirin 81 mg Tablet Sig: One (1) Tablet PO DAILY.", "Aspirin", "81 mg", "81 mg", "PO", "DAILY"),
    ("0.9%氯化钠注射液 250ml ivgtt qd", "0.9%氯化钠注射液", "250ml", None, "ivgtt", "qd"),
    ("注射用青霉素钠 80万U 肌注 q8h", "注射用青霉素钠", "80万U", None, "肌注", "q8h"),
    ("蓝芩口服液 10ml×6支\n用法：10ml/次 3次/天", "蓝芩口服液", "10ml", "10ml", None, "3次/天"),
    ("氨溴索注射液 2ml:15mg 每次30mg 静脉滴注 bid", "氨溴索注射液", "30mg", "2ml:15mg", "静脉滴注", "bid"),
    ("（1）替普瑞酮胶囊，每次50mg，每日3次，饭后口服。", "替普瑞酮胶囊", "50mg", None, "口服", "每日3次"),
    ("华法林钠片 2.5mg×60片 用法：半片 口服 每晚一次", "华法林钠片", "半片", "2.5mg", "口服", "每晚一次"),
    ("继续口服氯吡格雷75mg qd", "氯吡格雷", "75mg", None, "口服", "qd"),
    ("氯雷他定片 10mg 口服 qd 抗过敏", "氯雷他定片", "10mg", None, "口服", "qd"),
    (
        "甘精胰岛素注射液 3ml:300单位 12单位 皮下注射 睡前",
        "甘精胰岛素注射液",
        "12单位",
        "3ml:300单位",
        "皮下注射",
        "睡前",
    ),
    ("1. Lisinopril 10 mg PO daily", "Lisinopril", "10 mg", None, "PO", "daily"),
    (
        "Metformin 500 mg tablet, take 1 tablet by mouth twice daily",
        "Metformin",
        "500 mg",
        "500 mg",
        "by mouth",
        "twice daily",
    ),
    (
        "Furosemide 20 mg tab\nSig: Take 2 tablets p.o. b.i.d.\nDisp: 60 tablets  Refills: 2",
        "Furosemide",
        "2 tablets",
        "20 mg",
        "p.o.",
        "b.i.d.",
    ),
    (
        "Amoxicillin 500 mg capsules #21\nTake one capsule orally three times a day",
        "Amoxicillin",
        "500 mg",
        "500 mg",
        "orally",
        "three times a day",
    ),
    ("Amoxicillin 250 mg/5 mL suspension, give 5 mL PO q8h", "Amoxicillin", "5 mL", "250 mg/5 mL", "PO", "q8h"),
    (
        "- Acetaminophen 650 mg PO q6h p.r.n. pain, max 3,000 mg/day",
        "Acetaminophen",
        "650 mg",
        None,
        "PO",
        "q6h p.r.n.",
    ),
    (
        "Metoprolol succinate ER 25 mg by mouth once daily; hold if HR < 50",
        "Metoprolol succinate ER",
        "25 mg",
        None,
        "by mouth",
        "once daily",
    ),
    (
        "Insulin glargine 100 units/mL, inject 18 units subcutaneously at bedtime",
        "Insulin glargine",
        "18 units",
        "100 units/mL",
        "subcutaneously",
        "at bedtime",
    ),
    (
        "Albuterol HFA 90 mcg/actuation 2 puffs inhaled q4h prn",
        "Albuterol HFA",
        "2 puffs",
        "90 mcg",
        "inhaled",
        "q4h prn",
    ),
    ("Tab. Zerodex 100 mg 1-0-1 x 5 days", "Tab. Zerodex", "100 mg", None, None, "1-0-1"),
    ("Vitamin D3 1,000 IU PO daily", "Vitamin D3", "1,000 IU", None, "PO", "daily"),
    ("Quorvatide 0.5 mg SC weekly", "Quorvatide", "0.5 mg", None, "SC", "weekly"),
    ("Sacubitril/valsartan 49/51 mg PO BID", "Sacubitril/valsartan", "49/51 mg", None, "PO", "BID"),
    (
        "Atorvastatin (Lipitor) 40 mg oral tablet, 1 tab PO nightly",
        "Atorvastatin (Lipitor)",
        "40 mg",
        "40 mg",
        "PO",
        "nightly",
    ),
    ("Warfarin - Dose: 5 mg; Route: oral; Frequency: daily", "Warfarin", "5 mg", None, "oral", "daily"),
    (
        "Levothyroxine 50 mcg, oral, every morning before breakfast",
        "Levothyroxine",
        "50 mcg",
        None,
        "oral",
        "every morning",
    ),
]


@pytest.mark.parametrize("order", ORDERS, ids=lambda order: order[1])
def test_an_order_is_read_as_printed(order):
    content = extract(f"Medications:\n{order[0]}")
    assert columns(content.medications, "name", "dose", "strength", "route", "frequency", status=None) == [order[1:]]
    assert content.medications[0].reasons == []
    assert content.lab_results == []


@pytest.mark.parametrize(
    ("order", "reason"),
    [
        ("地高辛片 125mg 口服 qd", "implausible"),
        ("Levothyroxine 50 mg PO daily", "implausible"),
        ("Warfarin 25 mg PO daily", "implausible"),
        ("阿莫西林胶囊 0.25g×24粒", "no_dose"),
        ("阿莫西林胶囊 0.25g×24粒 2盒\n用法：口服 每日三次", "no_dose"),
        ("阿莫西林胶囊 0.25g 6粒", "not_one_administration"),
        ("Atorvastatin 20 mg", "not_one_administration"),
        ("Prednisone 40 mg PO daily for 3 days, then 20 mg daily", "unexplained_words"),
        ("Gentamicin 5 mg/kg IV daily", "not_one_administration"),
        ("Tab. Metformin 500 mg 2-0-2", "not_one_administration"),
        ("Metformin 500 mg, take 2 by mouth daily", "not_one_administration"),
        ("Tab Dolo 650 1-0-1", "unsuited_unit"),
        ("胰岛素 早12U 晚10U 皮下注射", "unexplained_words"),
        ("缬沙坦胶囊 80mg 7粒 口服 qd", "not_one_administration"),
        ("Metformin increased from 500 mg to 1000 mg BID", "unexplained_words"),
    ],
)
def test_a_doubtful_order_is_kept_for_review(order, reason):
    (row,) = extract(f"Rp:\n{order}").medications
    assert row.status == "review"
    assert reason in row.reason_codes


def test_a_name_alone_in_the_cell_after_its_number_opens_an_order():
    content = extract("Rx\n1.\tLoratadine\n10 mg orally daily\n2. Atorvastatin\n20 mg orally nocte")
    assert columns(content.medications, "name", "dose") == [("Loratadine", "10 mg"), ("Atorvastatin", "20 mg")]


@pytest.mark.parametrize(
    "text",
    [
        "Rx\n1) Ramipril 5 mg po daily\nStop the Zorvex.",
        "Discharge medications\nRamipril 5 mg po daily\nCeased\tNaproxen (renal function)",
        "处理：继续雷米普利5mg 每日一次。预约心电图。建议住院，患者拒绝。",
    ],
)
def test_a_later_sentence_about_something_else_stops_no_order(text):
    assert ("Ramipril",) in columns(extract(text).medications, "standard_name", status=None)


def test_a_creams_strength_is_no_result_and_an_age_is_no_id():
    content = extract("ID: 47yo with dry skin.\nUrea 20% cream twice a day")
    assert content.lab_results == [] and not any(row.value for row in content.fields if row.name == "patient_id")


def test_a_fraction_slash_is_a_slash():
    assert columns(extract("Rx\nDigoxin 0.25 mg, 1\u20442 tablet daily").medications, "dose_amount", status=None) == [
        (0.5,)
    ]


def test_orders_that_run_together_are_parted():
    content = extract(
        "出院带药：阿司匹林100mg qd，口服瑞舒伐他汀10mg qn、吲哚布芬片0.1g bid；\n低盐饮食，每日食盐少于6g。"
    )
    assert columns(content.medications, "name", "dose", "route", "frequency", status=None) == [
        ("阿司匹林", "100mg", None, "qd"),
        ("瑞舒伐他汀", "10mg", "口服", "qn"),
        ("吲哚布芬片", "0.1g", None, "bid"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "过敏史：阿莫西林 0.5g 口服后皮疹\n出院医嘱：\n1. 停用氯吡格雷75mg qd，改用替格瑞洛 90mg bid",
        "出院医嘱：替格瑞洛 90mg bid，停用氯吡格雷75mg qd、华法林3mg qd。对头孢曲松2g过敏。",
        "出院带药：\n1. 氯吡格雷 75mg qd（已停用）\n2. 替格瑞洛 90mg bid",
        "Allergies:\nPenicillin 500 mg PO (rash)\nDischarge Medications\nTicagrelor 90mg PO BID\n"
        "STOP taking these medications\nClopidogrel 75 mg PO daily",
        "Plan: Discontinue clopidogrel 75 mg daily and start ticagrelor 90mg twice daily.",
        "Medications:\nTicagrelor 90mg PO BID\nLisinopril 10 mg PO daily was stopped because of cough.",
    ],
)
def test_allergies_and_stopped_drugs_are_not_orders(text):
    assert columns(extract(text).medications, "standard_name", "dose", status=None) == [("Ticagrelor", "90mg")]


def test_a_drug_of_the_stay_is_not_accepted_beside_a_discharge_list_that_lacks_it():
    content = extract("诊疗经过：入院后予头孢曲松2g 静滴 qd抗感染，阿司匹林100mg qd。\n出院带药：阿司匹林 100mg qd")
    assert columns(content.medications, "name", "heading", "status", status=None) == [
        ("头孢曲松", "诊疗经过", "review"),
        ("阿司匹林", "出院带药", "accepted"),
    ]


@pytest.mark.parametrize("heading", ["IV. Medication Orders", "5.1 Medications", "（二）带药", "第三章 用药"])
def test_the_number_of_a_heading_is_no_unexplained_word(heading):
    assert columns(extract(f"{heading}\nAspirin 81 mg by mouth daily").medications, "dose") == [("81 mg",)]


def test_herbs_are_read_in_grams_with_the_directions_of_the_decoction():
    content = extract(
        """
        Rp
        生黄芪 30g    当归 10g    炒白术 12g
        绞股蓝 15g    制附子 6g（先煎）   炙甘草6克
        7剂，水煎服，每日2次，每次200ml
        """
    )
    doses = [
        ("生黄芪", "30g"),
        ("当归", "10g"),
        ("炒白术", "12g"),
        ("绞股蓝", "15g"),
        ("制附子", "6g"),
        ("炙甘草", "6克"),
    ]
    assert columns(content.medications, "name", "dose") == doses
    assert set(columns(content.medications, "route", "times_per_day", status=None)) == {("水煎服", 2)}


def test_a_table_says_which_amount_is_the_dose():
    content = extract(
        """
        序号  药品名称          数量   规格         单次剂量  单位  用法  频次
        1     阿莫西林胶囊      2盒    0.25g×24粒   0.5       g     口服  tid
        2     苯磺酸左旋氨氯    1盒    2.5mg×14片   1         片    口服  qd
              地平片
        3     奥美拉唑肠溶片    1盒    20mg×14片                    口服  qd
        医师：王测试
        """
    )
    assert columns(content.medications, "name", "dose", "strength", "status", status=None) == [
        ("阿莫西林胶囊", "0.5 g", "0.25g", "accepted"),
        ("苯磺酸左旋氨氯地平片", "1 片", "2.5mg", "accepted"),
        ("奥美拉唑肠溶片", None, "20mg", "review"),
    ]


def test_an_english_table_leaves_out_what_was_stopped():
    content = extract(
        """
        Medication              Dose       Route   Frequency      Status
        Apixaban                5 mg       PO      twice daily    New
        Naproxen                500 mg     PO      twice daily    Stopped
        Metformin 500 mg tab    1 tablet   PO      daily          Continue
        """
    )
    assert columns(content.medications, "name", "dose", status=None) == [("Apixaban", "5 mg"), ("Metformin", "500 mg")]


@pytest.mark.parametrize(
    ("order", "parsed"),
    [
        ("Digoxin 125 mcg PO q12h", (125, "ug", 2)),
        ("复方丹参片 3片 口服 每日三次", (3, "{tablet}", 3)),
        ("Ibuprofen 400 mg PO q6h prn", (400, "mg", None)),
        ("Tab. Pantoprazole 40 mg 1-0-0", (40, "mg", 1)),
    ],
)
def test_parsed_forms(order, parsed):
    assert columns(extract(f"Rx\n{order}").medications, "dose_amount", "dose_unit", "times_per_day") == [parsed]


def test_a_list_goes_on_after_a_page_break():
    content = extract(
        "Discharge Medications\n1. Aspirin 81 mg PO daily\nPage 1 of 2", "MRN: 5551234\n2. Zeltrapine 5 mg nightly"
    )
    assert columns(content.medications, "name", "page_number", "heading") == [
        ("Aspirin", 1, "Discharge Medications"),
        ("Zeltrapine", 2, "Discharge Medications"),
    ]


@pytest.mark.parametrize(
    "before",
    [
        "Allergies: penicillin",
        "Diagnosis: Otitis media",
        "Hospital Course:\nShe did well.\nMedicines to take at home",
        "Hospital Course:\nShe did well.\nWhat we send you home with",
        "Test      Result    Unit\nSodium    140       mmol/L\nMedications:",
    ],
)
def test_orders_are_found_without_a_known_heading(before):
    content = extract(f"{before}\n1. Amoxicillin 500 mg PO TID\n2. Zeltrapine 5 mg PO nightly")
    assert columns(content.medications, "name") == [("Amoxicillin",), ("Zeltrapine",)]
    assert len(content.diagnoses) == before.startswith("Diagnosis")


def test_an_unknown_heading_can_still_say_that_drugs_were_stopped():
    assert extract("Medications:\nMedicines you should no longer take\nNaproxen 500 mg PO BID").medications == []


def test_the_strength_times_the_count_must_be_plausible():
    (row,) = extract("Rp:\n地高辛片 0.25mg×30片 每次8片 口服 qd").medications
    assert row.reasons == ["the value is not plausible"]


def test_herbs_do_not_take_the_directions_of_another_order():
    herbs = "黄芪 30g  当归 10g  白术 12g"
    content = extract(f"Rp\n缬沙坦 80mg 口服 一日2次\n{herbs}\n华法林钠片 每晚1又1/4片 口服")
    assert columns(content.medications, "dose", "route", "frequency", status=None) == [
        ("80mg", "口服", "一日2次"),
        *((dose, None, None) for dose in ("30g", "10g", "12g")),
        ("1又1/4片", "口服", "每晚"),
    ]


def test_directions_on_a_line_of_their_own_belong_to_the_order_above():
    content = extract("""
        Rx.
        1. Warfarin 5 mg tablet, qty 7 tablets
        Directions: take 2.5 mg orally daily
        2. Azithromycin 250 mg tablet, qty 14 tablets
        Directions: take 2 tablets orally daily
    """)
    assert columns(content.medications, "name", "dose", "strength") == [
        ("Warfarin", "2.5 mg", "5 mg"),
        ("Azithromycin", "2 tablets", "250 mg"),
    ]


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        *((cell, "review") for cell in ("2", "0.5", "1/2", "1.5", "10 n g", "0.125 n g", "2 capsu e")),
        *((cell, "accepted") for cell in ("1", "1 tablet", "3 days", "14 days", "2024-03-05", "08:00")),
    ],
)
def test_a_number_in_a_cell_without_a_heading_may_make_the_amount_a_strength(cells, status):
    (row,) = extract(f"Rx\nFurosemide    20 mg    oral    daily    {cells}").medications
    assert row.status == status
    assert "20 mg" in (row.dose, row.strength)


def test_a_name_that_only_starts_a_known_one_is_doubted():
    (row,) = extract("Medications:\n1. Hydrochloroth 25 mg PO daily").medications
    assert row.reason_codes == ["incomplete_name"]
