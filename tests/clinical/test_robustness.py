"""Extraction meets text that no rule foresaw. It may find nothing, but it must not fail or make values up."""

import random

import pytest

from benchmarks.clinical_scores import key_fields
from benchmarks.readings import read_cached
from chartlake.records.page import Line
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.quality.measures import score_key_fields
from chartlake.tasks.structure import build_structure
from samples import DOC_TYPES, make_record
from tests.clinical.pages import extract, page
from tests.clinical.test_diagnoses import LISTS
from tests.clinical.test_labs import TABLES
from tests.clinical.test_medications import ORDERS

TEXTS = [
    *(text for text, _ in (*LISTS, *TABLES.values())),
    *(f"Rp:\n{order[0]}" for order in ORDERS),
    "姓名：王测试  性别 2 1.男 2.女  年龄：45岁\n住院号    入院日期\n001234    2024-03-01\n查体：T 36.8℃ BP 120/80mmHg",
    "药品名称      规格      用量    频次\n阿莫西林胶囊  0.25g×24  0.5g    tid\n用法：口服",
    "出院诊断        疾病编码\n主要诊断：肺炎  J18.900\n                01",
]


def damaged(text, chance):
    characters = list(text)
    for _ in range(chance.randint(1, 8)):
        at = chance.randrange(len(characters))
        characters[at : at + chance.choice((0, 1, 1, 6))] = chance.choice(["", "  ", "\n", *"():.-/*+<↑1Oℓ½İ，。"])
        characters.append(" ")
    return "".join(characters)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_pages_give_rows_that_are_printed(seed):
    chance = random.Random(seed)
    for _ in range(30):
        text = "\n".join(damaged(text, chance) for text in chance.sample(TEXTS, 3))
        content = extract(page(text, scanned=chance.random() < 0.5))
        printed = "".join(fold(text).split())
        for row in (*content.fields, *content.lab_results, *content.medications, *content.diagnoses):
            assert (row.status == "accepted") == (not row.reasons)
            assert 0 <= row.confidence <= 1
        for field in key_fields(content):
            assert (
                not field.accepted or "".join(fold(field.value).split()) in printed or field.kind == "printed_code"
            ), text


def test_lines_without_text_or_size():
    reading = page("MRN: 1002003")
    reading.lines += [Line(text=text, bbox=(0.5, 0.5, 0.5, 0.5)) for text in ("", " ", "结果", "\t|")]
    assert [row.value for row in extract(reading).fields] == ["1002003"]


@pytest.mark.parametrize("language", ["zh", "en"])
def test_a_generated_bundle_from_its_text_layer(language, tmp_path):
    record = make_record(11, list(DOC_TYPES), language)
    readings = read_cached(record.save(tmp_path / "bundle.pdf"))
    content = extract(*readings, structure=build_structure(readings))
    score = score_key_fields(record.labels.key_fields, key_fields(content))
    assert score.wrong == ()
    assert score.coverage.rate > 0.95
    assert [(role.part, role.doc_type) for role in content.pages.values()] == [
        (page.part, page.doc_type) for page in record.labels.pages
    ]
