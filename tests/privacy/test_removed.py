"""Every person here is fictional. In each case, «» marks what must go; all else must stay."""

import re

import pytest

from chartlake.settings.privacy import PrivacySettings
from chartlake.tasks.privacy import deidentifier
from tests.privacy.documents import cleaned, content_of, structure_of

CHINESE = [
    "姓名：«张伟» 性别：男 年龄：56岁 住院号：«0482913» 床号：12",
    "姓名«高原»性别女年龄34岁",
    "姓名：«钱多多»性别：女",
    "姓  名：«王  芳»\t科室：内科",
    "患者姓名\t«欧阳明月»\t门诊号\t«MZ2025-00871»",
    "姓名：«阿依古丽·买买提» 民族：维吾尔族",
    "姓名(Name)：«林小雨»",
    "主治医师：«李建国» 住院医师：«周敏» 责任护士：«白雪»",
    "检验者：«孙丽»审核者：«黄一鸣»报告时间：2025-03-02 10:15",
    "送检医生 «郑海涛» 临床诊断 高血压",
    "医师签名：«刘洋»/«陈晓东»",
    "手术者：«赵刚»、«马文静»",
    "联系人姓名：«何秀兰» 关系：配偶 电话：«13812345678»",
    "患者«方志远»，男，67岁，因胸痛3天入院。",
    "患者«吴桂英»因反复咳嗽入院。",
    "由其女«刘思琪»陪同来院，其子«马超»代诉病史。",
    "今日«张明华»主任医师查房，请心内科«李»医生会诊。",
    "已向家属«田野»交代病情。",
    "病情已告知«陈玉兰»，表示理解。",
    "身份证号：«11010519491231002X»，医保卡号：«A12345678»",
    "身份证 «110105********002X»",
    "其号码为«11010519491231002X»。",
    "联系电话：«010-6552 1234»",
    "如有不适请拨打«(021)64370045»或«138 1234 5678»。",
    "住院号：«ＺＹ２０２５０４１７»",
    "病理号：«B25-01234» 标本编号：«250302017»",
    "出生日期：«1958年3月12日» 入院日期：2025年3月2日",
    "患者«1958年3月12日»出生，2025年3月2日入院。",
    "出生年月：«1958.03»",
    "现住址：«浙江省杭州市西湖区文三路138号3幢502室» 电话：«0571-88123456»",
    "家庭住址：«幸福里小区5-2-301»联系人：«王强»",
    "患者家住«河南省新乡市辉县孟庄镇李庄村»，务农。",
    "邮寄至：«上海市徐汇区漕溪北路88弄5号1201室»。",
    "邮箱：«zhang.wei58@example.com»",
    "姓名\t性别\t年龄\t病案号\n«解东来»\t男\t45岁\t«338291»",
    "姓名 性别 入院日期 出生日期 病案号\n«解东来» 男 2025-03-02 «1980-01-15» «338291»",
    "审 核 者：«白强» 姓各：«高峰» 性别：男",
    "男 67岁 «1958-01-15» 2025-03-02 入院，1998年5月6日曾行手术。",
    "患者«张三»，由«李四»医生接诊。",
    "姓       名： «高敏»\t性       别： 女\t医\t师\t«方磊»",
    "已与«方琼»沟通病情，危急值已电话报告«林蔚然»。",
    "参加人员：«刘洋»、«常德胜»、«黄岚»",
    "我叫«白露»，兹委托«于海波»作为我的代理人。",
    "医师\t审核\t调配\n«高洁»\t«石磊»\t«于娜»",
    "病歷號碼：«61024938» 出生日期：«民國37年3月8日» 診治醫師：«鄺偉業»",
    "现住址：«鹤坪县双河镇柏杨村四组»入院途径 1",
    "住院号\t电话\n«338291»\t«201 3344»\n入院时间\t出院日期\n2022-08-14 16:32\t2022-08-19 08:05",
]
ENGLISH = [
    "Patient Name: «Okonkwo, Chidi A». MRN: «4471902» DOB: «03/12/1958» Sex: M",
    "PATIENT: «VANDERMEER, LIESEL» ACCT #: «V00099812»",
    "Name\t«Thandiwe Mbeki»\tAge\t45",
    "Name : Mr. «Rohit Deshpande»\tLab No. : «439854467»",
    "First name: «Siddharth» Last name: «O'Neill-Baptiste»",
    "Attending Physician: «Wei Zhang», MD Date: 04/02/2025",
    "Referred by: Dr. «K. Subramaniam»",
    "Electronically signed by «Ingeborg van der Waals», M.D. on 4 May 2025",
    "«Tobiah Quennell», RN",
    "Mrs. «Pemberton» was seen with her daughter «Xiomara» and Dr «Young».",
    "«Ottoline Fairweather» is a 67-year-old woman with chest pain.",
    "The plan was discussed with «Jennifer Kowalczyk», who agreed.",
    "His wife, «Oluwaseun Adeyemi», will manage his insulin.",
    "Emergency contact: «Bo Lindqvist» (son) «(555) 201-3344»",
    "Call «555-201-3344 ext. 12» or «+44 20 7946 0958» if the fever returns.",
    "Tel: «020 7946 0958» Fax: «555.201.3345»",
    "NHS No: «943 476 5919» SSN «078-05-1120»",
    "Medical record number «88-41-207», visit «E20250417003».",
    "Date of Birth: «12 March 1958» Admitted: 2 March 2025",
    "She was born on «March 12th, 1958» and admitted on March 2, 2025.",
    "D.O.B. «12-Mar-58»",
    "Address: «Flat 2, Rosewood House, Little Snoring» Phone: «01632 960123»",
    "He lives at «1420 N. Maple Grove Ave, Apt 4B, Springfield, IL 62704» with his dog.",
    "Send to «17 Harrow Lane, Leeds LS6 2QT».",
    "Write to «o.fairweather+gp@mail.example.org».",
    "Patient: MRN: DOB:\n«Anselm Whitlock» «K-55120» «1958-03-12»",
    "Insured «Miller, Jane», plan «11-2234-10190». Printed by: Page 1 of 2",
    "We spoke to «Reginald Walls» and to «Monique Rogers».",
    "The results were phoned to «Chidi Okonkwo» and «Liesel Vandermeer» called back.",
    "Nurse «Quennell» gave the dose. «Thandiwe» says she feels better.",
    "Drs «Adams» and «Deshpande» agree. His daughters, «Anna» and «Ottoline», visit daily.",
    "Yours faithfully,\n«Anneliese Brandt»\n«Declan O'Rourke», Staff Nurse",
    "MRN: «55120» Unit 4B Tel: «201 3344» 2025-03-02",
    "Patient\tMRN\tDate of birth\tWard\n«Anselm Whitlock»\t«55120»\t«1958-03-12»\tCardiology",
    "MRS. «QUENNELL» DECLINED INSULIN. DR. «OYELARAN» RECOMMENDS SURGERY. «PETER MBEKI» WILL BRING THE INHALER.",
    "PLEASE INFORM «SUSAN TAYLOR». DR. «JOHN BARBER» AGREES. MR. «WHITLOCK» FELT DIZZY.",
    "Name: «Mark ☐'Connell». Acousin,«YvonneWhitfield»,confirmed it.",
    "PATIENT: «CHIDI BANKS» SEX: M",
    "Signed by: «Desmond 0'Connell» Fernhollow Medical Centre",
]
# The first block names the person once; the second must be cleaned with that knowledge.
RECALLED = [
    ("姓名：任重道", "嘱«任重道»低盐饮食。"),
    ("姓名：任重道", "嘱«任童道»低盐饮食。"),
    ("姓名：王建国", "嘱«玉建国»戒烟。"),
    ("姓名：李红", "嘱«李虹»戒烟。"),
    ("姓名：王晨", "患者伴晨起头晕，嘱«王晨»测血压。"),
    ("姓名：张力", "«张力»四肢肌张力正常。"),
    ("姓名：王志清", "«王志清»神志清，精神可。"),
    ("姓名：高建平", "血糖处于高水平。"),
    ("住院号：0482913", "凭«0482913»取报告，或«O482913»。"),
    ("出生日期：1958-03-12", "«1958年3月12日»；2025年3月12日复查。"),
    ("患者为求进一步诊治来我院，门诊完善初步检查。病史由其家属林", "«玉珍»补充。"),
    ("The history was given by the spouse, Claire", "«Okonkwo». No fever."),
    ("11010519491231002X", "«1949-12-31»"),
    ("Patient: Ottoline Fairweather", "«Ottoline» slept well. «FAIRWEATHER», «OTTOLINE»"),
    ("Patient: Ottoline Fairweather", "We advised «Falrweather» to rest; «0ttoline Fairweather» agreed."),
    ("Patient: Anselm Thornbury", "Advice was given to «Thombury»."),
    ("Patient: Anselm Thornbury", "StatementofthePatient«AnselmThornbury»agreestotheabove."),
    ("Patient: Gordon Wilson", "«Wilson» has Wilson's disease."),
    ("Patient: Edna White", "«White» reports fatigue. White blood cells 4.2"),
    ("Patient: Oliver Parkinson", "Liver normal. Parkinson disease is stable."),
    ("Patient: Edna White", "We asked «White» to rest. «White» should return."),
    ("Dr. Foley", "«Foley» placed a Foley catheter."),
    ("MRN: 250000", "Record «250000»: platelets 250000 /uL"),
    ("MRN: A44-71902", "See «A44-71902/2» and «A4471902»."),
    ("DOB: 03/12/1958", "«Anne Smith» («12 Mar 1958») was seen on 03/12/2025."),
]


def without_marks(case):
    return re.sub("[«»]", "", case)


def assert_cleaned(result, case):
    assert re.sub(r"\[[A-Z_]+\]", "«»", result) == re.sub(r"«[^»]*»", "«»", case)


@pytest.mark.parametrize("case", CHINESE + ENGLISH)
def test_identifiers_go_and_the_rest_stays(case):
    assert_cleaned(cleaned(without_marks(case)), case)


@pytest.mark.parametrize(("earlier", "case"), RECALLED)
def test_an_identifier_is_recognised_elsewhere_in_its_document(earlier, case):
    assert_cleaned(cleaned(earlier, without_marks(case)), case)


def test_a_placeholder_names_what_it_replaces():
    text = "Name: Ann Lee MRN: 4471902 DOB: 1958-03-12 Tel: 555-201-3344 a@example.org Address: 4 Elm Street"
    assert cleaned(text) == "Name: [NAME] MRN: [ID] DOB: [BIRTH_DATE] Tel: [PHONE] [EMAIL] Address: [ADDRESS]"


def test_extracted_fields_are_removed_where_no_label_marks_them():
    content = content_of({"patient_name": "乐无涯", "patient_id": "77 1204_B", "birth_date": "1958-03-12"})
    assert cleaned("乐无涯 77 1204_B 12/03/1958 72次/分", content=content) == "[NAME] [ID] [BIRTH_DATE] 72次/分"


def test_a_value_in_the_block_after_its_label_is_removed():
    assert cleaned("Patient name:", "Anselm Whitlock") == "[NAME]"
    assert cleaned("病案号", "338291") == "[ID]"


def test_a_table_keeps_its_rows_and_cells():
    assert cleaned("姓名：任重道", "嘱任重\n道\t复查") == "嘱[NAME]\n\t复查"


def test_text_that_is_no_block_is_cleaned_too():
    remove = deidentifier(content_of(), structure_of("姓名：任重道"), PrivacySettings())
    assert remove("任重道的出院记录 13812345678") == "[NAME]的出院记录 [PHONE]"


def test_the_setting_switches_it_off():
    remove = deidentifier(content_of(), structure_of("姓名：任重道"), PrivacySettings(deidentify=False))
    assert remove("姓名：任重道") == "姓名：任重道"
