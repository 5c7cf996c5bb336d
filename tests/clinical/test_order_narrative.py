"""Orders in letters and narratives, advice and records beside an order, and orders side by side."""

import pytest

from tests.clinical.pages import columns, extract, page

CLEAR = """
I have started him on amlodipine 5 mg once daily and will see him again in six weeks.
In view of her persistent symptoms I have commenced sertraline 50 mg daily.
Please continue ramipril 5 mg daily and atorvastatin 40 mg at night.
I would be grateful if you could start bisoprolol 2.5 mg once daily.
I have increased her gabapentin to 300 mg three times a day.
Her current medications are metformin 1 g twice daily, gliclazide 80 mg daily and aspirin 75 mg daily.
He remains on apixaban 5 mg twice daily for stroke prevention, which he tolerates well.
Hospital Course:⏎He was started on furosemide 40 mg IV twice daily with good diuresis.
We will start letrozole 2.5 mg daily. Risks and benefits were discussed.
I have given her a prescription for doxycycline 100 mg twice daily for two weeks.
I advised him to take omeprazole 20 mg each morning for eight weeks.
She should continue levothyroxine 100 micrograms daily.
诊疗经过：予头孢呋辛1.5g 静滴 q8h抗感染、氨溴索30mg 静推 bid化痰及补液等对症支持治疗。
现病史：患者高血压10年，长期口服氨氯地平5mg qd，血压控制可。
处理：予布洛芬缓释胶囊0.3g 口服 bid，嘱多休息，不适随诊。
出院医嘱：1.继续口服利伐沙班10mg 每日一次，至术后35天。
Medications:⏎Doxycycline 100 mg PO BID x 21 days for Lyme disease. Avoid sun exposure and dairy.
Medications:⏎Sertraline 50 mg PO daily for major depressive disorder
Medications:⏎Morphine 2 mg IV q4h PRN severe pain (7-10)
Medications:⏎Ondansetron 4 mg IV once   Given 14:05 JM
Medications:⏎Cyclobenzaprine 10 mg PO TID PRN muscle spasm. May cause drowsiness.
Medications:⏎Alendronate 70 mg once weekly on an empty stomach with a full glass of water; remain upright for 30 minutes
Medications:⏎Amoxicillin 500 mg | PO | TID | 7 days
Medications:⏎Tab Pantoprazole 40 mg OD before breakfast x 2 weeks
Medications:⏎Tab. Telmisartan 40 mg 1 tab once daily after breakfast to continue
Medications:⏎Cap Amoxicillin 500mg 8 hourly for 5/7
Medications:⏎Losartan 50 mg/tab, 1 tab OD  #30
Medications:⏎Paracetamol 500 mg/tab⏎Sig: 1 tab every 4 hours as needed for fever T>37.8
Medications:⏎Prednisolone 5mg tablets, take SIX tablets each morning for 5 days
Medications:⏎Salbutamol 100micrograms/dose inhaler CFC free⏎Inhale 2 puffs up to four times a day when required
Medications:⏎Co-codamol 30/500 tablets, two tablets four times a day when required for pain
Medications:⏎Fluticasone 50 mcg/spray nasal spray, 2 sprays in each nostril daily
Medications:⏎Insulin aspart 6 units SC TID with meals
Medications:⏎Methotrexate 10 mg every Friday
Medications:⏎Vitamin B12 1000 mcg IM every 3 months
Medications:⏎Metformin XR 1 g with evening meal daily (dose increased)
Medications:⏎Bisoprolol 2.5 mg OD - new, for rate control
Medications:⏎Furosemide 40 mg OM (increased from 20 mg)
Medications:⏎Enoxaparin 40 mg SC daily until 12/06/2025 for VTE prophylaxis
Medications:⏎Clopidogrel 75 mg daily for 12 months (until March 2026)
Medications:⏎Lactulose 15 mL PO BD PRN constipation
Medications:⏎Nitroglycerin 0.4 mg SL q5min PRN chest pain, max 3 doses
Medications:⏎Amlodipine (Norvasc) 5 mg PO daily - Dr. Smith
Medications:⏎Lisinopril 10 mg PO daily   Active   Started 03/2021
Medications:⏎Cephalexin 500 mg PO QID x7 days, #28, no refills
Medications:⏎Capecitabine 1500 mg PO BID days 1-14 of a 21-day cycle
Medications:⏎Epoetin alfa 4000 units IV three times a week
Medications:⏎Timolol 0.5% eye drops 1 drop BE BD
Medications:⏎Latanoprost 0.005% 1 gtt OU qhs
Medications:⏎Levetiracetam 500 mg BD (seizure prophylaxis)
Medications:⏎Aspirin 100 mg daily (secondary prevention)
Medications:⏎阿莫西林胶囊 0.5g 口服 tid 餐后服，服药期间禁止饮酒
Medications:⏎阿托伐他汀钙片 20mg 每晚1次 口服（注意肌肉酸痛，定期复查肝功能）
Medications:⏎左氧氟沙星片 0.5g qd po 共7天
Medications:⏎硝酸甘油片 0.5mg 胸痛时舌下含服
Medications:⏎二甲双胍片 0.5g 每日3次 随餐口服 控制血糖
Medications:⏎布地奈德福莫特罗吸入剂 160μg/4.5μg 每次1吸 每日2次 吸入后漱口
Medications:⏎0.9%氯化钠注射液100ml+头孢曲松2g 静滴 qd
Medications:⏎奥美拉唑 20mg 口服 每日1次（早餐前）×14天
Medications:⏎华法林钠片 3mg 口服 每日一次（监测INR，目标2.0-3.0）
Medications:⏎左甲状腺素钠片 50ug 每日晨起空腹口服
Medications:⏎甘精胰岛素 14U 每晚22:00 皮下注射
Medications:⏎美托洛尔缓释片 47.5mg 1/日 口服 (心率<55次/分停用)
Medications:⏎Amlodipine 5 mg tablet⏎1 tablet daily⏎Quantity: 30   Repeats: 5   PBS⏎Brand substitution permitted
Medications:⏎Metformin 500 mg⏎One tablet to be taken twice a day with or after food
Medications:⏎Sumatriptan 50 mg PO at onset of migraine, may repeat in 2 hours, max 200 mg/day
Medications:⏎Hydrocodone-acetaminophen 5-325 mg, 1 tablet PO q6h PRN moderate pain
Medications:⏎Potassium chloride 20 mEq PO daily with food
Medications:⏎Heparin 5,000 units subcutaneous every 8 hours
Medications:⏎Pantoprazole 40 mg IV OD
Medications:⏎T. Amlodipine 5 mg OD x 1/12
Medications:⏎Tab. Azithral 500 mg  1-0-0  x 3 days  (After food)
Medications:⏎Inj. Monocef 1 g IV BD ATD x 5 days
Medications:⏎Syr. Paracetamol 250mg/5ml 5 ml TDS SOS if fever
Medications:⏎Vancomycin 1 g IVPB q12h
Medications:⏎Ferrous sulfate 325 mg (65 mg iron) tablet, 1 tablet daily with breakfast
Medications:⏎Aspirin EC 81 mg PO daily. Continue indefinitely.
Medications:⏎Tacrolimus 2 mg BD (trough 5-8)
Medications:⏎Ibuprofen 400 mg TDS after food for 5 days, as needed for pain and swelling
Medications:⏎Ramipril 2.5 mg OD   NEW   GP to titrate
Medications:⏎Apixaban 5 mg BD   Lifelong   AF
Medications:⏎头孢克洛缓释片 0.375g*6片/盒 2盒⏎用法：口服 每次0.375g 每日两次 疗程：6天 自费
Medications:⏎阿奇霉素干混悬剂 0.1g×6袋 1盒⏎Sig: 0.15g po qd×3d
Medications:⏎蒙脱石散 3g 每日三次 温水冲服（与其他药物间隔2小时）
Medications:⏎复方甘草口服溶液 10ml tid po 咳嗽时服
Medications:⏎地塞米松磷酸钠注射液 5mg 入壶 st
Medications:⏎恩替卡韦 0.5mg qn 空腹，长期服用，切勿自行停药
Medications:⏎胰岛素注射液 8IU ih 早餐前
"""

NOT_CLEAR = """
Once the wound has healed, start warfarin 5 mg daily.
After the biopsy, start warfarin 5 mg daily.
In 2015 she was started on warfarin 5 mg daily.
Her mother takes warfarin 5 mg daily.
She denies taking warfarin 5 mg daily.
She was never given warfarin 5 mg daily.
I started warfarin 5 mg daily, but she abandoned it.
I started warfarin 5 mg daily. It was later shelved.
I started warfarin 5 mg daily. She did well at first. Warfarin was halved in June.
I have started warfarin 5 mg daily, parked for now.
I suspect she takes warfarin 5 mg daily.
We discussed starting warfarin 5 mg daily.
She had been taking warfarin 5 mg daily.
She was taking warfarin 5 mg daily.
She was on warfarin 5 mg daily until March.
She was given warfarin 5 mg daily in error.
She declined and was therefore not started on warfarin 5 mg daily.
Options include warfarin 5 mg daily.
Should the swelling return, she can be given furosemide 40 mg daily.
For a relapse she can be treated with prednisolone 40 mg daily.
She will be given warfarin 5 mg daily after surgery.
History:⏎She was given amoxicillin 500 mg TDS by her GP.
HPI:⏎She takes warfarin 5 mg daily.⏎Discharge Medications:⏎Apixaban 5 mg BID (parked)
现病史：3天前于外院就诊，予阿莫西林0.5g tid。
诊疗经过：予华法林3mg qd，后因出血停用。
诊疗经过：予华法林3mg qd，现已搁置。
诊疗经过：予泼尼松30mg qd，病情好转后逐渐减量。
诊疗经过：予甲泼尼龙40mg 静滴 qd。3天后改为口服。
处理：待血象恢复后予卡培他滨1500mg bid。
处理：血象恢复后予卡培他滨1500mg bid。
Medications:⏎Warfarin 5 mg daily, once wound healed
Medications:⏎Warfarin 5 mg daily for parked
Medications:⏎Warfarin 5 mg daily for stroke prevention parked
Medications:⏎Warfarin 5 mg daily and Dr Smith parked it
Medications:⏎Warfarin 5 mg daily   Given NOT
Medications:⏎Warfarin 5 mg daily   Not given 14:00 JM
Medications:⏎华法林 3mg qd，伤口愈合后服用
Medications:⏎Prednisolone 40 mg on days 1-3, 20 mg on days 4-6
Should the swelling return, give furosemide 40 mg daily.
处理：症状加重时，予泼尼松30mg qd。
Medications:⏎Methotrexate 10 mg every Friday and Monday
Medications:⏎Warfarin 5 mg daily. Hold.
Medications:⏎Warfarin 5 mg PO. Not yet.
She takes warfarin 5 mg daily. We agreed to stop this today.
She takes warfarin 5 mg daily.⏎⏎⏎Plan:⏎Increase warfarin to 6 mg daily, parked
She takes warfarin 5 mg daily.⏎⏎⏎Plan:⏎Switch to apixaban (parked)
Hospital Course:⏎She was given penicillin 500 mg QID and developed a rash.
Family History:⏎Takes warfarin 5 mg daily
Past Medical History:⏎DVT treated with warfarin 5 mg daily
既往史：肺结核，予异烟肼0.3g qd治疗6个月。
患者10年前确诊肺结核，予异烟肼0.3g qd治疗6个月。
If symptoms return, start prednisolone 40 mg daily.
处理：如未好转，加用泼尼松30mg qd。
Medications:⏎Prednisolone 40 mg daily, if symptoms return
"""

ONLY_RESULTS = """
诊疗经过：入院后血钾达6.0mmol/L，予对症处理。
出院医嘱：如血钾达6.0mmol/L请立即就诊。
出院医嘱：血钾达6.0mmol/L，已停用。
Plan: Call if potassium is above 6.0 mmol/L or glucose 300 mg/dL.
"""


def cases(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


@pytest.mark.parametrize("text", cases(CLEAR))
def test_a_clear_order_is_accepted(text):
    assert {row.status for row in extract(text).medications} == {"accepted"}


@pytest.mark.parametrize("text", cases(NOT_CLEAR))
def test_an_order_with_a_condition_a_change_or_an_unknown_word_is_not_accepted(text):
    assert columns(extract(text).medications, "name") == []


@pytest.mark.parametrize("text", cases(ONLY_RESULTS))
def test_a_result_is_no_drug(text):
    content = extract(text)
    assert (content.medications, [found for found in content.mentions if found.kind == "medication"]) == ([], [])


@pytest.mark.parametrize("change", ["I have asked her to come off warfarin.", "I have stopped the anticoagulant."])
def test_a_later_sentence_can_take_an_order_back(change):
    text = f"She takes warfarin 5 mg daily. She is otherwise well and walks the dog without any trouble.\n\n{change}"
    content = extract(text)
    assert columns(content.medications, "name") == []
    assert content.medications or content.mentions


def test_an_exception_stays_in_the_frequency():
    content = extract("Medications:\nFolic acid 5 mg daily except Sundays")
    assert columns(content.medications, "dose", "frequency", "times_per_day") == [
        ("5 mg", "daily except Sundays", None)
    ]


def test_orders_side_by_side_keep_their_own_directions():
    content = extract("""
        Rp
        1）奥美拉唑肠溶胶囊            2）甲硝唑片
        规格：20mg×14粒                规格：0.2g×21片
        口服，一次20mg，2次/日         口服，一次0.4g，3次/日
    """)
    assert columns(content.medications, "dose", "times_per_day") == [("20mg", 2), ("0.4g", 3)]


def test_a_clerical_heading_explains_its_cells():
    content = extract("""
        Medication    Dose     Frequency    Staff initials    Parked
        Ramipril      5 mg     daily        JM
        Warfarin      3 mg     daily        JM                02/05/2025
    """)
    assert columns(content.medications, "name", "status", status=None) == [
        ("Ramipril", "accepted"),
        ("Warfarin", "review"),
    ]


def test_a_scanned_name_one_letter_from_a_known_one_is_not_accepted():
    (row,) = extract(page("Medications:\n1. Tab. Lasax 40 mg PO daily", scanned=True)).medications
    assert row.status == "review"


def test_a_report_with_a_table_of_results_keeps_its_orders():
    content = extract("""
        Laboratory Report
        Test        Result    Unit      Reference
        Sodium      140       mmol/L    135-145
        Potassium   4.1       mmol/L    3.5-5.1

        He is currently on ramipril 5 mg daily.
        Biotin 5 mg daily disturbs this assay.
    """)
    assert columns(content.medications, "name") == [("ramipril",)]


def test_a_misread_frequency_doubts_only_its_own_order():
    content = extract("Medications: Ramipril 5 mg po daily, Senna 15 mg po qbs")
    assert columns(content.medications, "name", "status", status=None) == [
        ("Ramipril", "accepted"),
        ("Senna", "review"),
    ]


def test_the_last_line_of_a_history_does_not_head_the_medications():
    content = extract("HPI: Seen for review.\nDry cough lately\nMeds: Ramipril 5 mg po daily")
    assert columns(content.medications, "name") == [("Ramipril",)]
