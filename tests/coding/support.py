from chartlake.records.clinical import ClinicalContent, Diagnosis, DocType, Field, RowStatus
from chartlake.settings.coding import CodingSettings
from chartlake.tasks.coding import Coder

# Made up for these tests, in the shape of the national table.
TABLE = [
    ("I10.x00", "特发性(原发性)高血压"),
    ("I10.x00x002", "高血压"),
    ("I10.x05", "高血压3级"),
    ("I15.102", "肾性高血压"),
    ("I25.103", "冠状动脉粥样硬化性心脏病"),
    ("E10.900", "1型糖尿病"),
    ("E11.900", "2型糖尿病"),
    ("E11.201+N08.3*", "2型糖尿病性肾病"),
    ("E14.900", "糖尿病"),
    ("E14.700x001", "糖尿病性高血压"),
    ("J18.900", "肺炎"),
    ("J18.903", "重症肺炎"),
    ("J44.900", "慢性阻塞性肺病"),
    ("C34.900", "肺恶性肿瘤"),
    ("C34.901", "左肺恶性肿瘤"),
    ("C34.902", "右肺恶性肿瘤"),
    ("D25.900", "子宫平滑肌瘤"),
    ("N46.x01", "无精子症"),
    ("D63.0*", "肿瘤性贫血"),
    ("M81400/3", "腺癌"),
]


def coder(**settings):
    return Coder(CodingSettings(**settings))


def write_table(folder, rows=TABLE):
    path = folder / "table.csv"
    path.write_text("code,title\n" + "".join(f"{code},{title}\n" for code, title in rows), encoding="utf-8")
    return path


def diagnosis(text, printed_code=None, **more):
    sure = {"page_number": 1, "confidence": 0.999, "status": RowStatus.ACCEPTED}
    return Diagnosis(text=text, printed_code=printed_code, **sure | more)


def code_rows(coder, *rows, language=None, **patient):
    fields = [
        Field(name=name, value=value, raw_text=value, page_number=1, confidence=1, status=RowStatus.ACCEPTED)
        for name, value in patient.items()
    ]
    language = language or ("en" if all(row.text.isascii() for row in rows) else "zh")
    content = ClinicalContent(doc_type=DocType.OTHER, language=language, pages={}, fields=fields, diagnoses=list(rows))
    coder.code_diagnoses(content)
    return content.diagnoses


def code_one(coder, text, printed_code=None, **patient):
    (row,) = code_rows(coder, diagnosis(text, printed_code), **patient)
    return row
