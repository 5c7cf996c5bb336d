import pytest

from chartlake.records.clinical import RowStatus
from tests.coding.support import code_rows, diagnosis


def accepted(coder, text):
    return [row.code for row in code_rows(coder, diagnosis(text)) if row.status is RowStatus.ACCEPTED]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Asthma, well controlled", ["J45.9"]),
        ("Stable angina, improving", ["I20.8"]),
        ("CKD stage G3b A2, stable", ["N18.3"]),
        ("Hypothyroidism since 2011", ["E03.9"]),
        ("Urinary tract infection (UTI), resolving", ["N39.0"]),
        ("Coronary artery disease s/p PCI", ["I25.1"]),
        ("Rectal cancer, ypT3N1M0, status post resection", ["C20"]),
        ("Prostate cancer metastatic to bone and liver", ["C61", "C79.5", "C78.7"]),
        ("宫颈鳞癌IIB期放化疗后", ["C53.9"]),
        ("乙状结肠癌根治术后（pT3N0M0）", ["C18.7"]),
        ("胰腺癌伴肝、肺转移", ["C25.9", "C78.7", "C78.0"]),
        ("攝護腺癌術後", ["C61"]),
        ("本態性高血壓", ["I10"]),
        ("痛風 Gout", ["M10.9"]),
    ],
)
def test_harmless_qualifiers_leave_the_code_accepted(built_in, text, codes):
    assert accepted(built_in, text) == codes


@pytest.mark.parametrize(
    "text",
    [
        "Asthma: no", "Asthma, disproved", "Asthma. Disproved", "Stroke (2004)", "Appendicitis s/p appendectomy",
        "肺结核，经会诊推翻", "性恶性肿瘤", "中分化腺癌", "肾结石术后", "懷疑肺炎", "痛風 Asthma",
    ],
)  # fmt: skip
def test_any_other_word_sends_it_to_review(built_in, text):
    assert accepted(built_in, text) == []
