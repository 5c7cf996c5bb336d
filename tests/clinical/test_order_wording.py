"""An order is accepted only if all of its words are understood, and ordinary orders are."""

import pytest

from tests.clinical.pages import columns, extract

UNDERSTOOD = """
metoprolol succinate ER 50 mg tablet,extended release 24 hr⏎Take 1 tablet by mouth daily with evening meal = 50 mg
gabapentin 300 mg capsule (NEURONTIN)⏎Take 2 capsules (600 mg total) by mouth 3 (three) times a day. = 2 capsules
sertraline 50 mg tablet⏎Commonly known as: ZOLOFT⏎Take 1 tablet (50 mg total) by mouth every morning = 50 mg
warfarin 5 mg tablet⏎Take 0.5 tablet (2.5 mg total) by mouth at bedtime = 0.5 tablet
Ondansetron 4 mg ODT, 1 tablet every 8 (eight) hours as needed for nausea or vomiting = 4 mg
Lisinopril 10 mg oral tablet⏎Sig: 1 tab(s) orally once a day⏎Qty: 90 (ninety) Tablet   Refills: 3 = 10 mg
Oxycodone 5 mg tablet, take 1-2 tablets by mouth every 4-6 hours as needed for severe pain = 1-2 tablets
Ibuprofen 400 mg PO q6h PRN pain, not to exceed 1200 mg in 24 hours = 400 mg
Insulin glargine 100 unit/mL (3 mL) pen⏎Inject 22 units under the skin nightly = 22 units
Ramipril 5mg capsules⏎Take one each morning⏎Qty: 28 capsule   Last issued: 02/05/2025   Issue 2 of 6 = 5mg
Simvastatin 40mg tablets⏎One to be taken at night = 40mg
Omeprazole 20mg gastro-resistant capsules, one daily before food, 28 capsule (repeat) = 20mg
Bisoprolol 2,5 mg 1-0-0 = 2,5 mg
Senna 15 mg PO ON = 15 mg
NEW: Cefalexin 500 mg oral QID for 5 days then stop = 500 mg
Amlodipine 5 mg tabs, 1 po mane (30) = 5 mg
Doxycycline 100mg PO 12 hourly x 7/7 = 100mg
Methotrexate 15 mg by mouth once a week on Mondays = 15 mg
Metoprolol 50 mg tablet, take half a tablet twice daily = half a tablet
Warfarin 3 mg p.o. every evening, goal INR 2-3. = 3 mg
Furosemide 40 mg PO twice daily at 8 am and 2 pm = 40 mg
Amoxicillin 500 mg TDS - 5 days (to complete antibiotic course) = 500 mg
Salbutamol Inhaler 100mcg - 2 puffs PRN = 2 puffs
Latanoprost 0.005% eye drops, 1 drop in both eyes at bedtime = 1 drop
Losartan potassium 50 mg daily for high blood pressure (unchanged) = 50 mg
Continue atorvastatin 40 mg nightly = 40 mg
Apixaban 5 mg BID for atrial fibrillation. Do not stop suddenly. = 5 mg
1) TAB. ZORVEX SR 500 MG   1-0-1   After Food - Daily - 1 Month⏎   Metformin 500 mg = 500 MG
Tab. Quorpan 40 mg   1-0-0 before breakfast x 14 days⏎(Pantoprazole 40 mg) = 40 mg
Cap. Velmox 500 mg TDS x 5 days⏎Composition: Amoxicillin 500 mg = 500 mg
Syp. Zincorel 5 ml BD x 2 weeks = 5 ml
Inj. Ceftriaxone 1 gm IV BD = 1 gm
Colecalciferol 20 000 IU once weekly = 20 000 IU
Denosumab 60 mg SC every 6 months = 60 mg
Drug: Adalimumab    Strength: 40 mg/0.4 mL⏎Directions: 40 mg SC every 2 weeks    Quantity: 2 pens = 40 mg
Medication Name: Sertraline⏎Strength: 50 mg⏎Directions: Take one tablet daily⏎Refills: 2 = 50 mg
Aspirin 81 mg PO daily⏎Indication: coronary stent = 81 mg
Aspirin 81 mg PO daily⏎Follow up in clinic in 2 weeks. = 81 mg
苯磺酸氨氯地平片(络活喜) 5mg×7片   4盒⏎用法用量：口服，一天一次，一次5mg = 5mg
阿卡波糖片   3盒⏎规格：50mg*30片⏎用法用量：餐时嚼服，一天三次，一次50mg = 50mg
感冒止咳颗粒 10g×9袋 2盒⏎用法：每次1袋 每日3次 开水冲服 = 1袋
麝香保心丸 22.5mg×42丸⏎        ×4盒⏎用法：每次2丸 口服 每日三次 = 2丸
复方丹参滴丸 10丸 口服 3/日 = 10丸
瑞舒伐他汀钙片 10mg 口服 1次/晚（调脂、稳定斑块） = 10mg
头孢克肟分散片 0.1g po bid×3天 = 0.1g
奥美拉唑肠溶胶囊 20mg 每日1次 早餐前30分钟口服，连服2周，1个月后门诊复查。 = 20mg
布洛芬混悬液 100ml:2g 1瓶⏎Sig：4ml 口服 必要时 体温超过38.5℃时 = 4ml
注射用头孢曲松钠 1g×2支⏎用量 2g⏎Sig：静滴 qd 皮试(-) = 2g
替格瑞洛片 90mg 口服 每日2次（不可自行停药） = 90mg
门冬胰岛素注射液 6U 皮下注射 三餐前 = 6U
阿司匹林 Aspirin 100mg 口服 qd = 100mg
Metformin 500mg 膜衣錠⏎口服，每日二次，早晚飯後，每次1錠 = 1錠
28粒  AMLODIPINE TAB 5MG⏎口服，每日一次，每次半粒（降血壓） = 半粒
Cefixime 200 mg PO BIDPC × 7天 = 200 mg
"""

NOT_UNDERSTOOD = """
Colchicine 0.5 mg twice daily for 7 days, then once daily
Apixaban 10 mg twice daily for 7 days,⏎then 5 mg twice daily
Prednisone 40 mg daily for 5 days⏎Thereafter 20 mg daily
1. Prednisone 40 mg daily for 5 days⏎   Subsequent 20 mg daily
Prednisone 40 mg daily, Weaned 20 mg daily
Folic acid 5 mg daily except on dialysis days
Warfarin 5 mg daily on Mon, Wed, Fri
Furosemide 40 mg in the morning and 20 mg at noon
Furosemide 40 mg in the morning and at noon
Warfarin 5 mg 3 mg daily
Warfarin 3 mg + 2 mg daily
Warfarin 5 mg daily - parked for now
Warfarin 5 mg daily (in abeyance)
Warfarin (Queried) 5 mg daily
Shelve warfarin 5 mg daily
Warfarin 5 mg daily⏎Await word from cardiology.
Warfarin 5 mg daily⏎Note: not before the biopsy
Warfarin 5 mg daily. GP to review before restarting.
Warfarin 5 mg daily, resume on 12/05/2025
Warfarin 5 mg daily, start after finishing heparin
Warfarin 5 mg daily; stop if bleeding
Warfarin 5 mg daily⏎ON HOLD⏎Aspirin 81 mg daily
Set these aside:⏎Warfarin 5 mg daily⏎Aspirin 81 mg daily
Warfarin 5 mg daily, pending INR check
Ask your doctor about warfarin 5 mg daily
Increase lisinopril by 10 mg daily
Methotrexate 2.5 mg weekly, 6 tablets
Prednisolone 5 mg daily (8 tablets)
Prednisolone 5 mg mane x 6 tablets
Metformin 2000 mg total daily, twice daily
Warfarin 5 mg daily*
1. Warfarin 5 mg daily⏎2. Aspirin 81 mg daily⏎Both of the above are on hold until surgery.
1.华法林 3mg qd⏎2.阿司匹林 100mg qd⏎以上药物暂停服用。
Parked⏎Warfarin 5 mg daily
Warfarin 5 mg daily and aspirin 81 mg daily were both abandoned
Lisinopril 10 mg daily - cough
Lisinopril 10mg -> 20mg daily
Metformin 500 mg PO BID 2 tablets
Metformin 500 mg (3 tabs) daily
Metformin 500 mg tablet, take 2 tablets (500 mg total) daily
Metformin 1000 mg daily in 2 divided doses
Take 2 tablets of paracetamol 500 mg four times a day
Furosemide    20 mg    oral    daily    10-20
Furosemide    20 mg    oral    daily    10-20 n g
Hydrocortisone cream 30 g topically twice daily
Amoxicillin 500 mg⏎Ibuprofen 200 mg⏎Directions: take 2 tablets three times daily
☐ Warfarin 5 mg daily
华法林钠片 3mg 口服 qd 搁置
搁置华法林钠片 3mg 口服 qd
华法林钠片 3mg 口服 qd，待复查后再服
泼尼松片 30mg 口服 qd，1周后减至20mg
泼尼松片 30mg 口服 qd，渐至20mg qd
二甲双胍片 1.5g 分3次口服
阿莫西林胶囊 0.25g⏎用法：口服 每日三次
华法林钠片 2.5mg 每天2片
02-10 10:25  呋塞米片 20mg 口服 qd   02-13 09:00
"""

NOT_CURRENT = """
Metformin 500 mg twice daily - ON HOLD until the scan = held
Metformin 500 mg twice daily (withheld) = held
1. Metformin 500 mg twice daily⏎Do not take until seen in clinic. = held
PAUSE taking these medicines⏎Metformin 500 mg twice daily = held
STOP taking:⏎metformin 500 mg tablet (GLUCOPHAGE) = stopped
Ceased medications⏎Metformin 500 mg = stopped
STOP Tab Zorvex 15 mg = stopped
Metformin 500 mg twice daily⏎Status: discontinued = stopped
Amoxicillin 500 mg TDS - course completed = past
Previously on metformin 500 mg twice daily = past
If the fever returns, start amoxicillin 500 mg TDS = conditional
Allergies: amoxicillin (rash) = allergy
二甲双胍片 0.5g 口服 bid 暂缓 = held
暂停二甲双胍片。 = held
已停用，請勿再服：ASPIRIN TAB 80MG = stopped
对头孢曲松过敏。 = allergy
"""


def cases(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


@pytest.mark.parametrize("case", cases(UNDERSTOOD))
def test_an_ordinary_order_is_accepted(case):
    order, dose = case.split(" = ")
    content = extract(f"Medications:\n{order}")
    assert (columns(content.medications, "dose", "reason_codes", status=None), content.mentions) == ([(dose, [])], [])


@pytest.mark.parametrize("order", cases(NOT_UNDERSTOOD))
def test_an_order_with_anything_left_over_is_kept_for_review(order):
    content = extract(f"Medications:\n{order}")
    assert columns(content.medications, "name", "dose") == []
    assert content.medications or content.mentions


@pytest.mark.parametrize("case", cases(NOT_CURRENT))
def test_a_drug_that_is_not_taken_is_a_mention(case):
    order, assertion = case.split(" = ")
    content = extract(f"Medications:\n{order}")
    assert (content.medications, [mention.assertion for mention in content.mentions]) == ([], [assertion])
