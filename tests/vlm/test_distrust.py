"""Real ppocr beside a large model that says what the test tells it to. The patient is fictional."""

import tempfile
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.vlm import checking
from chartlake.models.vlm.engine import VlmEngine
from chartlake.models.vlm.generation import Completion, Finish
from chartlake.models.vlm.layout import or_bands
from chartlake.records.page import Region
from chartlake.settings import Settings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.structure import build_structure
from samples import write_lines

ROWS = [
    ("Test", "Result", "Unit", "Range", "Previous"),
    ("Glucose", "15.4", "mmol/L", "3.9-6.1", "7.2"),
    ("Sodium", "140", "mmol/L", "135-145", "138"),
    ("Potassium", "", "mmol/L", "3.5-5.3", "4.4"),
    ("Creatinine", "88", "umol/L", "60-110", "91"),
]
ORDER = "Medications: Digoxin 0.125 mg by mouth once daily"
PAGE = ("MRN: 40000123", "Laboratory Report", *map("\t".join, ROWS), ORDER)
NOTES = [
    ("The patient slept well and has no fever.",),
    ("Wound dressing changed this morning.",),
    ("Discharged home with her daughter.",),
]
_FOLDER = tempfile.TemporaryDirectory()


def markdown(rows=ROWS, order=ORDER):
    """Without the header, as some families write it."""
    table = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"# Laboratory Report\n\n<table>{table}</table>\n\n{order}"


@cache
def scan(*pages):
    return write_lines(Path(_FOLDER.name) / f"{hash(pages)}.pdf", *pages, quality="clean")


class RememberingPPOCR(PPOCREngine):
    """Spares the tests reading the same page again and again."""

    def __init__(self):
        super().__init__(Settings())
        self.known, self.alter = {}, None

    def read_pages(self, images, follows=()):
        for image in images:
            if image.tobytes() not in self.known:
                self.known[image.tobytes()] = super().read_pages([image])[0]
        readings = [deepcopy(self.known[image.tobytes()]) for image in images]
        for line in (line for reading in readings for line in reading.lines):
            self.alter(line)
        return readings


shared_ppocr = cache(RememberingPPOCR)


class Run:
    def __init__(self, answers, pages=(PAGE,), engine="hunyuan-ocr", alter=lambda line: None, **options):
        self.requests, self._answers = [], iter(answers)
        shared_ppocr().alter = alter
        settings = Settings(engine=engine, layout_model="geometry", **options)
        vlm = VlmEngine(settings, self, shared_ppocr())
        self._reader, self._path = PageReader(settings, lambda _: vlm), scan(*pages)
        self.readings = self._reader.read_pages([(self._path, number + 1) for number in range(len(pages))])
        self.page = self.readings[0]
        self.structure = build_structure(self.readings)
        self.texts = list(self.structure.page_texts.values())

    def generate(self, requests):
        self.requests += requests
        answers = [next(self._answers) for _ in requests]
        return [each if isinstance(each, Completion) else Completion(text=each, finish=Finish.STOP) for each in answers]

    def content(self):
        def read_again(crops):
            return self._reader.read_crops(self._path, self.page, crops)

        return extract_clinical(self.readings, self.structure, read_again, load_vocabulary(Settings()))

    def values(self):
        content = self.content()
        found = {row.name: (row.value, row.status) for row in (*content.lab_results, *content.fields)}
        return found | {row.name: (row.dose, row.status) for row in content.medications}


def with_row(index, *cells):
    return [cells if number == index else row for number, row in enumerate(ROWS)]


def test_ppocr_confirms_values_and_supplies_boxes_and_the_omitted_header():
    run = Run([markdown()])
    assert (run.page.engine, run.page.review_reasons) == ("hunyuan-ocr", [])
    assert run.texts[0].split() == " ".join(PAGE).split()
    assert all(block.bbox for block in run.structure.blocks)
    values = run.values()
    assert [values[name] for name in ("patient_id", "Glucose", "Sodium", "Digoxin")] == [
        (value, "accepted") for value in ("40000123", "15.4", "140", "0.125 mg")
    ]
    printed = next(line for line in run.page.lines_and_witnesses() if line.text == "15.4")
    assert run.content().lab_results[0].bbox == pytest.approx(printed.bbox, abs=0.02)


@pytest.mark.parametrize(
    ("answer", "name"),
    [
        (markdown(order=ORDER.replace("0.125", "0.25")), "Digoxin"),
        (markdown(with_row(1, "Glucose", "5.4", *ROWS[1][2:])), "Glucose"),
        (markdown(with_row(1, "Glucose", "15.1", *ROWS[1][2:])), "Glucose"),
        (markdown(with_row(2, "Sodium", "138", "mmol/L", "135-145", "140")), "Sodium"),
        (markdown(with_row(3, "Potassium", "4.4", "mmol/L", "3.5-5.3", "")), "Potassium"),
        (markdown(with_row(3, "Potassium", "4.4", "", "", "")), "Potassium"),
        (markdown([*ROWS, ("Urea", "5.0", "mmol/L", "2.5-7.8", "")]), "Urea"),
    ],
    ids=["dose", "lost digit", "other digit", "swapped", "moved", "shifted column", "invented row"],
)
def test_a_value_that_ppocr_does_not_read_in_that_place_is_not_accepted(answer, name):
    values = Run([answer]).values()
    assert (values[name][1], values["Creatinine"]) == ("review", ("88", "accepted"))


def test_one_unconfirmed_digit_marks_the_page():
    assert Run([markdown(order=ORDER.replace("0.125", "0.126"))]).page.review_reasons == [checking.UNCONFIRMED]


def test_text_on_bare_paper_is_left_out_and_the_page_says_so():
    invented = "<text><loc_60><loc_470><loc_400><loc_495>Diluted 0.125 mg once daily</text>"
    run = Run([f"<text>{ORDER}</text>{invented}"], pages=((ORDER,),), engine="granite-docling")
    assert (list(run.values()), run.page.review_reasons) == (["Digoxin"], [checking.INVENTED])


WELL, FEVER = "The wound is healing well.", "There is no fever today."


@pytest.mark.parametrize(
    "blocks",
    [(f"{WELL} {WELL}", FEVER), (WELL, WELL, FEVER), (WELL, f"{FEVER} {FEVER} {FEVER}"), (WELL, FEVER, WELL)],
    ids=["within a block", "as a block", "twice more", "later"],
)
def test_a_sentence_that_is_repeated_too_often_stands_as_printed(blocks):
    run = Run(
        ["".join(f"<text>{text}</text>" for text in (ORDER, *blocks))], ((ORDER, WELL, FEVER),), "granite-docling"
    )
    assert run.texts[0].split() == f"{ORDER} {WELL} {FEVER}".split()
    assert (run.page.engine, checking.REPEATED in run.page.review_reasons) == ("granite-docling", True)


def test_a_repeat_stays_if_it_is_printed_or_ppocr_is_unsure():
    def blur(line):
        line.char_confidences = [0.7] * len(line.text)

    answer = f"<text>{ORDER}</text><text>{WELL} {WELL}</text>"
    printed = Run([answer], ((ORDER, WELL, WELL),), "granite-docling")
    unsure = Run([answer], ((ORDER, WELL, FEVER),), "granite-docling", alter=blur)
    assert (printed.texts[0].count(WELL), printed.page.review_reasons, unsure.texts[0].count(WELL)) == (2, [], 2)


@pytest.mark.parametrize("text_boxes", [[(0.02, 0.02, 0.98, 0.9)], []], ids=["text within it", "nothing else"])
def test_the_text_of_a_page_that_is_taken_for_a_picture_is_read(monkeypatch, text_boxes):
    found = [Region(kind="figure", bbox=(0, 0, 1, 0.8)), *(Region(kind="paragraph", bbox=box) for box in text_boxes)]
    monkeypatch.setattr(
        "chartlake.models.vlm.engine.load_layout", lambda _: lambda page, reading: or_bands(found, reading)
    )
    run = Run([ORDER], ((ORDER,),), "paddleocr-vl")
    assert (run.page.engine, run.values()) == ("paddleocr-vl", {"Digoxin": ("0.125 mg", "accepted")})


def test_a_row_that_the_model_left_out_is_kept():
    run = Run([markdown(ROWS[:2] + ROWS[3:])])
    assert "Sodium" in run.texts[0] and "140" in run.texts[0]
    assert checking.LEFT_OUT in run.page.review_reasons
    assert run.values()["Glucose"] == ("15.4", "accepted")


@pytest.mark.parametrize(
    "failure",
    [
        Completion(text=markdown(), finish=Finish.LENGTH),
        Completion(text="", finish=Finish.ERROR),
        markdown() + "".join(f"\n{number}. Review in clinic." for number in range(200)),
    ],
    ids=["cut off", "error", "loop"],
)
def test_an_unfinished_reading_is_retried_and_then_replaced(failure):
    run = Run([failure, markdown()])
    assert (run.page.engine, [each.sampling.temperature for each in run.requests]) == ("hunyuan-ocr", [0, 0.3])
    run = Run([failure, failure])
    assert (run.page.engine, run.page.review_reasons) == ("ppocr", [checking.UNFINISHED])
    assert run.texts[0].split() == " ".join(PAGE).split()


@pytest.mark.parametrize(
    "answer",
    ["", "It was the best of evenings, and the harbour lay quiet under the moon.", "".join(" ".join(PAGE).split())],
)
def test_what_is_no_reading_of_the_page_is_replaced(answer):
    run = Run([answer])
    assert (run.page.engine, run.page.review_reasons) == ("ppocr", [checking.CONTRADICTED])


def test_a_blank_page_never_reaches_the_model():
    run = Run([], pages=((),))
    assert (run.page.status, run.requests) == ("blank", [])


def test_olmocr_gets_the_page_again_turned():
    front = "---\nis_rotation_valid: {}\nrotation_correction: 90\n---\n"
    run = Run([front.format(False), front.format(True) + markdown()], engine="olmocr")
    first, second = (each.images[0] for each in run.requests)
    assert (max(first.shape), second.shape, run.page.engine) == (1288, np.rot90(first).shape, "olmocr")


def test_paddleocr_vl_reads_region_by_region_and_a_failed_region_falls_back_alone():
    otsl = "".join("".join(f"<fcel>{cell}" if cell else "<ecel>" for cell in row) + "<nl>" for row in ROWS)
    failure = Completion(text="", finish=Finish.LENGTH)
    run = Run(["\n".join(PAGE[:2]), otsl, failure, failure], engine="paddleocr-vl")
    assert [each.prompt for each in run.requests] == ["OCR:", "Table Recognition:", "OCR:", "OCR:"]
    assert (run.page.engine, checking.UNFINISHED in run.page.review_reasons) == ("paddleocr-vl", True)
    assert run.texts[0].split() == " ".join(PAGE).split()
    assert run.values()["Digoxin"] == ("0.125 mg", "accepted")


def misread_glucose(line):
    if line.text == "15.4":
        line.text, line.char_confidences = "IS.A", [0.4] * 4


@pytest.mark.parametrize("cascade", ["pages", "regions"])
def test_a_cascade_sends_only_what_is_doubtful(cascade):
    sure = Run([], cascade=cascade)
    assert (sure.page.engine, sure.page.review_reasons) == ("ppocr", [])

    run = Run([markdown() if cascade == "pages" else "15.4"], cascade=cascade, alter=misread_glucose)
    [request] = run.requests
    assert (request.max_new_tokens == 256) is (cascade == "regions")
    assert (run.page.engine, run.page.review_reasons) == ("hunyuan-ocr", [checking.UNCONFIRMED])
    assert run.values()["Glucose"] == ("15.4", "accepted" if cascade == "regions" else "review")


@pytest.mark.parametrize(
    ("answer", "value"), [("16.4", "16.4"), ("15.4 and a long tale that no cell could hold", None)]
)
def test_a_wrong_patch_is_not_accepted(answer, value):
    run = Run([answer], cascade="regions", alter=misread_glucose)
    assert ("16.4" in run.texts[0], "tale" in run.texts[0]) == (bool(value), False)
    assert run.values()["Glucose"][1] == "review"


def window(*pages):
    return "".join(
        "<PAGE>" + "".join(f"<|det|>text [9, 9, 990, 990]<|/det|>{text}\n" for text in page) for page in pages
    )


@pytest.mark.parametrize(
    "answer",
    [window(*NOTES), window(NOTES[0], NOTES[0], *NOTES[1:]), window(NOTES[0], NOTES[0] + NOTES[1], NOTES[2])],
    ids=["whole", "a page twice", "a repeat at the seam"],
)
def test_neighbouring_pages_are_read_in_one_pass(answer):
    run = Run([answer], pages=NOTES, engine="unlimited-ocr")
    [request] = run.requests
    assert (request.prompt, request.is_fine) == ("<image><image><image>Multi page parsing.", False)
    assert [(text,) for text in run.texts] == NOTES
    assert {(page.engine, *page.review_reasons) for page in run.readings} == {("unlimited-ocr",)}


@pytest.mark.parametrize(
    "answer",
    [window(*NOTES[:2]), window(NOTES[1], NOTES[0], NOTES[2]), Completion(text=window(*NOTES), finish=Finish.LENGTH)],
    ids=["a page missing", "out of order", "cut off"],
)
def test_a_window_that_does_not_come_back_whole_is_read_page_by_page(answer):
    run = Run([answer, *map(window, NOTES)], pages=NOTES, engine="unlimited-ocr")
    assert [len(each.images) for each in run.requests] == [3, 1, 1, 1]
    assert [(text,) for text in run.texts] == NOTES


@pytest.mark.parametrize("limit", [{"max_prefix_len": 600}, {"max_output_len": 70}])
def test_windows_are_cut_by_prompt_and_by_output(limit):
    run = Run([window(*NOTES[:2]), window(NOTES[2])], pages=NOTES, engine="unlimited-ocr", **limit)
    assert [len(each.images) for each in run.requests] == [2, 1]


def test_pages_of_two_files_never_share_a_pass():
    run = Run(
        [window(NOTES[0]), window(NOTES[1]), window(NOTES[0]), window(NOTES[1])],
        pages=NOTES[:1],
        engine="unlimited-ocr",
    )
    run._reader.read_pages([(scan(*NOTES[:1]), 1), (scan(*NOTES), 2)])
    assert [len(each.images) for each in run.requests] == [1, 1, 1]
