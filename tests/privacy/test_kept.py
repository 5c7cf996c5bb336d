"""Clinical text that looks like an identifier, and must stay."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartlake.records.clinical import LabResult, Medication
from tests.privacy.documents import SURE, cleaned, content_of

KEPT = [
    "患者高热3天，伴黄疸，患者于2025年3月2日入院，患者曾行胆囊切除术。",
    "患者安静，平卧位，患者全身皮肤无黄染，患者常有头晕，患者白天嗜睡。",
    "患者于家中跌倒，患者于一天前发热，患者曾一度昏迷，周三主任医师查房。",
    "患者：神志清楚，精神可。家属：表示理解。",
    "父亲患高血压，母亲健在，配偶体健，儿子高度近视。",
    "陈旧性心肌梗死，马凡综合征，霍奇金淋巴瘤，雷诺综合征，唐氏综合征。",
    "予罗红霉素、华法林、孟鲁司特钠、马来酸依那普利、金银花、王不留行、施慧达2.5mg治疗。",
    "主任医师查房记录：上级医师指示继续抗感染，请心内科医师会诊，值班医生予对症处理。",
    "医师签名：\t日期：2025-03-02",
    "病史陈述者：患者本人 可靠程度：可靠",
    "白细胞计数\t6.5\t10^9/L\t3.5-9.5\n血小板\t250\t10^9/L\t125-350",
    "序号\t项目名称\t结果\t单位\t参考区间\n1\t高密度脂蛋白\t1.20\tmmol/L\t>1.04",
    "疾病编码：I10.x00x002 E11.900 M81400/3 手术编码：36.0700",
    "建立静脉通路2组，肝区无叩痛，T2信号：120，3号电极。",
    "HBV-DNA 12500000 IU/mL，出生体重：3200g，出生后3天。",
    "检验：血常规正常。门诊随访，住院10天。",
    "Parkinson's disease, Crohn disease, Hodgkin lymphoma, Stevens-Johnson syndrome and Bell's palsy.",
    "Lou Gehrig's disease; Jackson-Pratt drain; Austin Flint murmur; Mallory Weiss tear; Charles Bonnet syndrome.",
    "MS Contin 15 mg bid. History of MS. Patient denies pain. MR Angiography normal. Depakote DR 500 mg.",
    "Mother: Diabetes. Father: Alzheimer Dementia. Sister: Breast Cancer.",
    "Test Name: Lipid Panel\nDrug name: Metoprolol Succinate",
    "Name\tResult\tUnit\tReference\nSerum Ferritin\t120\tng/mL\t30-400\nPlatelets\t250000\t/cumm\t150000-450000",
    "Name\tDose\tFrequency\nInsulin Glargine\t10 units\tnightly",
    "Patient Instructions: Take Lisinopril 10 mg daily. Patient Education Provided.",
    "PT: 12.5 seconds, INR 1.1. Vitamin B12 1MG daily. Heparin, SC 10000 units.",
    "12 Lead ECG: ST elevation. Take 2 Tablets Daily. BP 120/80, 100 150 2000 mL.",
    "Collected: 20250302 Reported: 2025-03-02 10:15. Contact dermatitis. No 1000 mg doses.",
    "We will address Hypertension next visit. Red cell 4.50 3.80-5.10. pH: 7.35-7.45",
    "ANA Titer 1:80. AMY Amylase 90. Urine Dark Brown. Worsening DOE. Murphy's negative. Nasal Swab (NP).",
    "He also reports cough. She uses Breo Ellipta and Lantus Solostar daily. Cultures grew Klebsiella Oxytoca.",
    "Trelegy Ellipta was stopped. Switched to Pantop Forte for now. We gave Zerodol Spas 100 mg and Normal Saline.",
    "Seen with Atrial Fibrillation and referred to Physical Therapy. Nurse Practitioner to review.",
    "Echo reports mild stenosis. Allergic to Keflex, Bactrim and Percocet. Drug\tZerodol Spas\t1 tab",
    "予黄连素、金水宝、马应龙、白芍和苏合香丸，与高血糖的关系不明，在高温下作业，对花生、海鲜过敏。",
    "2周新发皮疹，于今晨就诊，经常发生，余正常，由高处坠落，向左平移，在田间劳作，请常来复查。",
    "Physician: Unknown\tDiagnosis: E11.9",
    "肝内回声前段增强，左叶增生。开方医生嘱高蛋白高维生素饮食，冬季高发晨起头晕。",
    "医师：晨起头晕",
    "PATIENT AMBULATING INDEPENDENTLY. NURSE OBSERVED SEIZURE. ROSE SPOTS ABSENT. MODERATE MR. LVEF 55%.",
    "Patient Verbalized Understanding. Reviewed by Infectious Diseases. CC: Palpitations, Dizziness",
]


@pytest.mark.parametrize("text", KEPT)
def test_clinical_text_is_untouched(text):
    assert cleaned(text) == text


def test_extracted_values_are_not_taken_for_identifiers():
    content = content_of(
        lab_results=[LabResult(name="HBV DNA", value="125000000", **SURE)],
        medications=[Medication(name="郑玉康", dose=None, **SURE)],
    )
    text = "HBV DNA\t125000000\n停用郑玉康。"
    assert cleaned(text) == "HBV DNA\t[ID]\n停用[NAME]。"
    assert cleaned(text, content=content) == text


_PIECES = [
    "姓名",
    "Name",
    "DOB",
    "地址",
    "Dr. ",
    "患者",
    "王",
    "芳",
    "Ann",
    "A",
    "1958",
    "03",
    "-",
    "/",
    ":",
    " ",
    "\t",
    "\n",
    ".",
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=2), max_size=14).map("".join))
def test_any_text_keeps_its_lines_and_cells(text):
    assert [c for c in cleaned(text) if c in "\t\n"] == [c for c in text if c in "\t\n"]
