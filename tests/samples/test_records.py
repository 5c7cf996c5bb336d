import json
import os
import subprocess
import sys

import numpy as np
import pypdfium2
import pytest
import simple_icd_10
import simple_icd_10_cm
from PIL import Image

from samples import HARD_KINDS, PLANTS, POOR_KINDS, make_record, write_lines
from samples.__main__ import main
from samples.labels import DiagnosisLabel
from samples.writing.content import layout_options, load_entries
from samples.writing.diagnoses import INVALID_CODES


def test_the_same_seed_gives_the_same_bytes_in_another_process(tmp_path):
    options = ["--count", "2", "--type", "prescription", "--labels"]
    main([str(tmp_path / "here"), *options])
    command = [sys.executable, "-m", "samples", tmp_path / "there", *options]
    subprocess.run(command, check=True, env={**os.environ, "PYTHONHASHSEED": "7"})
    here, there = ({path.name: path.read_bytes() for path in (tmp_path / side).iterdir()} for side in ("here", "there"))
    assert len(here) == 6
    assert here == there


def test_the_demo_gets_five_scans_and_nothing_else(tmp_path):
    main([str(tmp_path)])
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".jpg", ".jpg", ".pdf", ".pdf", ".pdf"]
    for path in tmp_path.glob("*.pdf"):
        assert pypdfium2.PdfDocument(path)[0].get_textpage().count_chars() == 0


def test_an_unusable_folder_gets_one_line(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="1"):
        main([str(tmp_path / "file")])
    assert "Choose a folder" in capsys.readouterr().err


def test_labels_keep_the_form_of_a_labelled_page():
    record = make_record(1, "discharge_summary", "zh", traits={"print_codes": True})
    labels = json.loads(record.labels.to_json())
    assert labels["fields"]["sex"] in {"male", "female"}
    assert labels["fields"]["age"].endswith("岁")
    assert labels["diagnoses"][0]["code"] in record.labels.pages[0].text


def test_a_bundle_numbers_its_pages_through_and_keeps_one_patient():
    labels = make_record(2, ["discharge_summary", "lab_report", "prescription"], "en").labels
    assert [page.page_number for page in labels.pages] == list(range(1, len(labels.pages) + 1))
    assert {page.part: page.doc_type for page in labels.pages}[3] == "prescription"
    assert all(labels.pages[row.page_number - 1].part == row.part for row in labels.medications + labels.lab_results)
    assert [field.kind for field in labels.key_fields].count("patient_id") == 1


@pytest.mark.parametrize("repeat", [True, False])
def test_a_long_table_runs_over_a_page_break(repeat):
    labels = make_record(3, "lab_report", "en", long=True, traits={"table_repeat_header": repeat}).labels
    (table,) = labels.tables
    assert table.page_end > table.page_number
    assert ("\t".join(table.rows[0]) in labels.pages[1].text) == repeat


@pytest.mark.parametrize("planted", PLANTS)
def test_a_planted_code_is_printed_but_is_no_key_field(planted):
    labels = make_record(4, "front_sheet", "en", planted=planted).labels
    (faulty,) = [row for row in labels.diagnoses if row.planted == planted]
    assert faulty.printed_code in labels.pages[0].text
    assert not faulty.has_code(faulty.printed_code)
    assert [field.kind for field in labels.key_fields].count("printed_code") == len(labels.diagnoses) - 1


def test_a_national_code_is_right_when_its_stem_is():
    hypertension = DiagnosisLabel(text="高血压", printed_code=None, right_code="I10")
    assert [hypertension.has_code(code) for code in ("I10", "I10.x00x002", "I11.900", None)] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(("edition", "package"), [("who", simple_icd_10), ("cm", simple_icd_10_cm)])
def test_codes_are_complete_codes_of_their_edition(edition, package):
    assert [entry for entry in load_entries("diagnoses", "second") if not package.is_leaf(entry[edition])] == []
    assert [code for code in INVALID_CODES if package.is_valid_item(code)] == []


@pytest.mark.parametrize("language", ["zh", "en"])
def test_the_families_share_no_font_column_order_or_line_pattern(language):
    development, second = (layout_options(family, language) for family in ("development", "second"))
    assert not set().union(*development["typeface"]) & set().union(*second["typeface"])
    for trait in ("lab_columns", "medication_columns", "diagnosis_columns", "medication_line", "vitals", "headings"):
        assert [option for option in second[trait] if option in development[trait]] == []


@pytest.mark.parametrize("suffix", [".pdf", ".tiff", ".png", ".jpg"])
@pytest.mark.parametrize("quality", ["ordinary", *POOR_KINDS, *(kind for kind in HARD_KINDS if kind != "bands")])
def test_damage_can_be_saved_in_every_format_and_leaves_ink(tmp_path, quality, suffix):
    path = write_lines(tmp_path / f"page{suffix}", ["血红蛋白\t135 g/L"] * 6, quality=quality)
    image = pypdfium2.PdfDocument(path)[0].render(2).to_pil() if suffix == ".pdf" else Image.open(path)
    darkest, middle = np.percentile(np.asarray(image.convert("L")), [0.5, 50])
    assert middle - darkest > 25


def test_characters_outside_the_generators_content_are_really_drawn(tmp_path):
    one, other = (np.asarray(Image.open(write_lines(tmp_path / "page.png", [text]))) for text in "饕餮")
    assert (one != other).any()
    pages = pypdfium2.PdfDocument(write_lines(tmp_path / "page.pdf", ["饕餮 5μg"], []))
    assert [page.get_textpage().get_text_bounded() for page in pages] == ["饕餮 5μg", ""]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda folder: make_record(0, "invoice"), "no document type 'invoice'"),
        (lambda folder: make_record(0, traits={"colour": "red"}), "no trait 'colour'"),
        (lambda folder: make_record(0, "other", planted="invalid"), "needs a diagnosis"),
        (lambda folder: write_lines(folder / "a.png", ["a"], ["b"]), "holds one page"),
        (lambda folder: write_lines(folder / "a.png", ["a"], quality="digital"), "Only a PDF"),
        (lambda folder: write_lines(folder / "a.pdf", ["ก"]), "cannot draw"),
    ],
)
def test_what_cannot_be_made_is_refused(tmp_path, attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(tmp_path)
