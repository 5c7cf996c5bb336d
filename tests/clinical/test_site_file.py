import openpyxl
import pytest

from chartlake.errors import SettingsError
from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.plausibility import implausible_dose, implausible_lab
from tests.clinical.pages import columns, extract

SITE = """kind,term,name,unit,low,high
label,院内统一号,patient_id,,,
label,护理级别,nursing_level,,,
label,手术日,surgery_date,,,
section,离院用药,medications,,,
column,本次读数,value,,,
test,星状因子,Stellar factor,ng/mL,0.1,50
drug,星痛宁片,Stellapain,mg,5,20
drug,强心素,Digoxin,,,
"""
DOCUMENT = """
院内统一号：A1002003   护理级别：二级   手术日：2024年3月5日
项目        本次读数    单位
星状因子    320         ng/mL
离院用药：
星痛宁片 10mg 口服 qd
强心素 25mg 口服 qd
"""


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "vocabulary.csv"
    path.write_bytes(text.encode(encoding))
    return path


def as_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in SITE.splitlines():
        workbook.active.append([float(cell) if cell[:1].isdigit() else cell or None for cell in row.split(",")])
    workbook.save(tmp_path / "vocabulary.xlsx")
    return tmp_path / "vocabulary.xlsx"


@pytest.mark.parametrize(
    "save",
    [
        lambda folder: saved(folder, SITE),
        lambda folder: saved(folder, SITE.replace("\n", "\r\n"), "gbk"),
        lambda folder: saved(folder, SITE.replace(",", "\t"), "utf-16"),
        lambda folder: saved(folder, "Our terms\n\n" + SITE.replace(",", ";").replace("0.1", "0,1"), "utf-8-sig"),
        lambda folder: saved(folder, SITE.replace("kind,term", "Kind,TERM").replace("label,", "Label,") + ",,,,,\n"),
        as_workbook,
    ],
)
def test_a_site_adds_labels_fields_tests_and_drugs(save, tmp_path):
    content = extract(DOCUMENT, vocabulary=save(tmp_path))
    assert columns(content.fields, "name", "value") == [
        ("patient_id", "A1002003"),
        ("nursing_level", "二级"),
        ("surgery_date", "2024-03-05"),
    ]
    assert columns(content.lab_results, "standard_name", "value", status="review") == [("Stellar factor", "320")]
    assert columns(content.medications, "standard_name", "status", "heading", status=None) == [
        ("Stellapain", "accepted", "离院用药"),
        ("Digoxin", "review", "离院用药"),
    ]


def test_a_sites_terms_do_not_leak_into_the_built_in_vocabulary(tmp_path):
    site = load_vocabulary(ClinicalSettings(vocabulary=saved(tmp_path, SITE)))
    assert site.field_names - load_vocabulary(ClinicalSettings()).field_names == {"nursing_level", "surgery_date"}


def test_a_sites_limits_replace_the_built_in_ones_under_every_name(tmp_path):
    path = saved(tmp_path, "kind,term,unit,low,high\ndrug,Methotrexate,g,0.0025,12\ntest,Potassium,mmol/L,2,7")
    site, plain = (load_vocabulary(ClinicalSettings(vocabulary=choice)) for choice in (path, None))
    assert implausible_dose("注射用甲氨蝶呤", "3g", None, plain)
    assert not implausible_dose("注射用甲氨蝶呤", "3g", None, site)
    assert implausible_lab("血清钾", "8.0", "mmol/L", site)
    assert not implausible_lab("血清钾", "8.0", "mmol/L", plain)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("aspirin\nwarfarin", "no row of headings"),
        ("kind,term,max\ndrug,X,1", "column headed 'max'"),
        ("kind,term\nmedicine,X", "row 2: the kind is 'medicine'"),
        ("kind,term\ndrug,", "row 2: the term is empty"),
        ("kind,term,name\nlabel,X,护理级别", "cannot name a field"),
        ("kind,term,name\nsection,X,drugs", "Use one of diagnoses"),
        ("kind,term,unit,low,high\ndrug,X,mg,5mg,9", "'5mg' is not a number"),
        ("kind,term,unit,low,high\ndrug,X,mg,9,5", "Swap them"),
        ("kind,term,unit,low,high\ndrug,X,spoons,1,5", "'spoons' is not known"),
        ("kind,term,unit,low,high\ndrug,X,,1,5", "need a unit"),
        ("kind,term,unit,low,high\ndrug,X,mg,0,5,10", "more cells than headings"),
    ],
)
def test_a_mistake_names_its_row_and_the_remedy(text, message, tmp_path):
    with pytest.raises(SettingsError, match=message):
        load_vocabulary(ClinicalSettings(vocabulary=saved(tmp_path, text)))


def test_a_missing_file(tmp_path):
    with pytest.raises(SettingsError, match="Cannot read the vocabulary"):
        load_vocabulary(ClinicalSettings(vocabulary=tmp_path / "none.csv"))


CODES = """kind,term,name,unit,system,code
drug,Metformin,,,ATC,A10BA02
drug,阿司匹林肠溶片,,,医保,XB01AC0001
drug,星痛宁片,Stellapain,,RxNorm,999001
test,白细胞,,,院内,0012
test,尿白细胞,,,院内,0345
test,星状因子,Stellar factor,ng/mL,LOINC,99999-5
"""


def test_a_site_gives_codes_of_any_system(tmp_path):
    document = """
    项目        结果    单位
    WBC         6.1     10^9/L
    尿白细胞    12      /μL
    星状因子    320     pg/mL
    出院带药：
    盐酸二甲双胍片 0.5g 口服 bid
    阿司匹林肠溶片 100mg 口服 qd
    阿司匹林泡腾片 100mg 口服 qd
    星痛宁片 10mg 口服 qd
    """
    content = extract(document, vocabulary=saved(tmp_path, CODES))
    rows = (*content.lab_results, *content.medications)
    assert [(row.standard_name, *(f"{each.system} {each.code}" for each in row.site_codes)) for row in rows] == [
        ("White blood cell count", "院内 0012"),
        ("Urine white cells", "院内 0345"),
        ("Stellar factor", "LOINC 99999-5"),
        ("Metformin", "ATC A10BA02"),
        ("Aspirin", "医保 XB01AC0001"),
        ("Aspirin",),
        ("Stellapain", "RxNorm 999001"),
    ]
    own = content.lab_results[-1]
    assert (own.loinc, own.standard_value, own.standard_unit) == ("99999-5", 0.32, "ng/mL")
    assert [row.rxnorm for row in content.medications] == ["6809", "1191", "1191", "999001"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("drug,Aspirin,,,,B01AC06", "needs its system"),
        ("label,病区,ward,,ATC,1", "only a test, a drug or a diagnosis"),
        ("drug,Aspirin,,,NDC,8.69E+13", "has rounded the code"),
    ],
)
def test_a_mistake_in_a_code_names_its_row(tmp_path, row, message):
    with pytest.raises(SettingsError, match=f"row 8: .*{message}"):
        load_vocabulary(ClinicalSettings(vocabulary=saved(tmp_path, CODES + row)))
