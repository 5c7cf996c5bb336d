import json

import pytest

from chartlake.apps.evaluation.labels import read_folder, read_values
from chartlake.errors import SettingsError
from chartlake.tasks.quality.measures import KeyField

CLEAN = """{"doc_type": "lab_report", "fields": {"patient_id": "4471902"},
"lab_results": [{"name": "血糖", "value": "5.40"}]}"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("gbk"),
        CLEAN.encode("utf-16"),
        CLEAN.replace('"5.40"', "5.40").replace('"4471902"', "4471902").encode(),
        CLEAN.replace("lab_results", "Lab Results").replace("patient_id", "patientId").encode(),
        CLEAN.replace("lab_report", "Ｌab Report.").replace('"4471902"', '["4471902"]').encode(),
        json.dumps({**json.loads(CLEAN), "medications": None, "labelled_by": "model"}).encode(),
    ],
)
def test_labels_mean_the_same_however_they_are_saved(tmp_path, saved):
    (tmp_path / "a").write_bytes(saved)
    values = read_values(tmp_path / "a")
    assert values.doc_type == "lab_report"
    assert values.key_fields == [KeyField("patient_id", "4471902"), KeyField("lab_value", "5.40", "血糖")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN[:-1], "not valid JSON.*line 2"),
        (CLEAN.replace("lab_results", "lab_result"), 'write "lab_results"'),
        (CLEAN.replace('"name": "血糖", ', ""), "lab_results, entry 1, name"),
        (CLEAN.replace('"name"', '"value": "1", "name"'), '"value" is given twice'),
        ('{"tests": []}', "has none of"),
        ("[]", "its top"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, words):
    (tmp_path / "a").write_text(text, "utf-8")
    with pytest.raises(SettingsError, match=words):
        read_values(tmp_path / "a")


def test_labels_find_their_documents_and_the_rest_is_named(tmp_path):
    with pytest.raises(SettingsError, match="no labelled document"):
        read_folder(tmp_path)
    (tmp_path / "ward").mkdir()
    documents = ["A.PDF", "b.v2.png", "bare.jpg", "ward/c.tif", "._A.PDF"]
    for name in [*documents, "a.Labels.JSON", "b.v2.png.txt", "ward/c.labels.json.txt", "ward/c.txt", "lost.txt"]:
        (tmp_path / name).write_text(CLEAN, "utf-8")
    folder = read_folder(tmp_path)
    assert [(each.name, bool(each.values), bool(each.text)) for each in folder.documents] == [
        ("A.PDF", True, False),
        ("b.v2.png", False, True),
        ("ward/c.tif", True, True),
    ]
    assert (folder.unlabelled, folder.stray) == (["bare.jpg"], ["lost.txt"])
