"""`chartlake tune recogniser`, on the real weights, with short rows and few steps. The patients are fictional."""

import json
from random import Random

import cv2
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.apps.tuning import recogniser
from chartlake.apps.tuning.documents import find_documents
from chartlake.apps.tuning.examples import ExampleReader
from chartlake.errors import ChartlakeError, SettingsError
from chartlake.models.ppocr.alphabet import read_alphabet
from chartlake.models.ppocr.networks import LOW_HEIGHT
from chartlake.models.ppocr.on_torch.onnx_layers import read_layers, with_layers
from chartlake.models.ppocr.on_torch.runtime import TorchNetworks
from chartlake.models.ppocr.recogniser import fitted
from chartlake.models.ppocr.runtime import OnnxNetworks
from chartlake.models.ppocr.tuning import batches, training
from chartlake.models.ppocr.tuning.generated_lines import LineGenerator
from chartlake.models.ppocr.weights import TUNED_RECOGNISER, Weights, find_weights
from chartlake.models.registry import engine_identity, load_engine
from chartlake.settings import Settings
from chartlake.storage import open_store
from samples.drawing.fonts import Typeface
from samples.drawing.page import Page, Text
from samples.drawing.worn_printer import save_as_printed
from tests.review.site import reviewer, site  # noqa: F401

WEIGHTS = find_weights(None)
GENERATOR = LineGenerator(["digoxin", "血红蛋白"])
LINES = ["入院诊断", "ID 2020", "胃管 10.01"]


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(batches, "_SITE_WIDTH", 256)
    monkeypatch.setattr(batches, "_GENERATED_WIDTH", 96)
    for name, value in {"_LEAST_CHARACTERS": 20, "_LEAST_LINES_WITH_NUMBERS": 2, "_GENERATED_LINES": 6}.items():
        monkeypatch.setattr(recogniser, name, value)
    # Six lines have so few characters that one of them is over 1%.
    monkeypatch.setattr(recogniser, "_TOLERANCE_FOR_PRINT", 0.05)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    page = Page(130, 90, Typeface("noto-serif"), [Text(20, 15 + 22 * row, text, 11) for row, text in enumerate(LINES)])
    for number in range(5):
        save_as_printed([page], folder / f"{number}.tiff", str(number))
        (folder / f"{number}.txt").write_text("\n".join(LINES), encoding="utf-8")
    return folder


def tune(labels, out, steps):
    arguments = ["tune", "recogniser", "--labels", labels, "--out", out, "--steps", steps, "--json"]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_it_learns_a_type_without_reading_twice_and_the_engine_takes_the_folder(labels, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(recogniser, "_LEAST_CHARACTERS", 500)
        with pytest.raises(ChartlakeError, match="Too few labels"):
            tune(labels, tmp_path, 16)
    monkeypatch.delattr(ExampleReader, "pages")

    done = tune(labels, tmp_path, 16)

    errors = json.loads(done.stdout)["figures"][0]
    assert done.exit_code == 0 and errors["after"] < errors["before"] / 2
    kept = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert kept == dict.fromkeys([TUNED_RECOGNISER, WEIGHTS.detector.name, "NOTICE.md", "report.json"], 0o600)
    settings = Settings(device="cpu", ppocr_models=str(tmp_path))
    assert find_weights(str(tmp_path)).has_default_architecture
    assert engine_identity(settings) != engine_identity(Settings())
    (reading,) = load_engine(settings).read_pages([cv2.imread(str(labels / "0.tiff"))])
    assert LINES[0] in [line.text for line in reading.lines]


def test_a_worse_model_is_refused_and_not_kept(labels, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_LEARNING_RATE", 0.1)
    done = tune(labels, tmp_path, 1)
    assert done.exit_code == 3
    assert "Character errors on generated print: the tuned model is worse." in json.loads(done.stdout)["refusals"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["NOTICE.md", "report.json"]


def test_resumed_training_equals_uninterrupted_and_is_written_back_exactly(tmp_path, monkeypatch):
    def interrupt(done, _):
        if done == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "_STEPS_BETWEEN_SAVES", 1)
    text, image = GENERATOR.line(Random(1))
    lines = [batches.TrueLine(f"{text}7", image), batches.TrueLine("\ue000", image)]
    rows, layers = batches.Batches(lines, read_alphabet(WEIGHTS), GENERATOR), read_layers(WEIGHTS.recogniser)
    assert len(rows.lines) == 1
    whole, first, resumed = (training.Training(layers, "cpu") for _ in range(3))
    whole.run(rows, 2, tmp_path / "whole", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        first.run(rows, 2, tmp_path / "state", interrupt)
    progress = []
    resumed.run(rows, 2, tmp_path / "state", lambda *counts: progress.append(counts))

    assert progress == [(0, 1), (1, 1)]
    assert all(torch.equal(one.weight, other.weight) for one, other in zip(whole.layers, resumed.layers, strict=True))
    assert not torch.equal(whole.layers[-2].weight, layers[-2].weight)
    (tuned := tmp_path / TUNED_RECOGNISER).write_bytes(with_layers(WEIGHTS.recogniser, whole.layers))
    blurred = [fitted(fitted(image, 32, 8), 160, LOW_HEIGHT)]
    networks = OnnxNetworks(Weights(WEIGHTS.detector, tuned, None, True), Settings(ppocr_int8=False))
    ((_, written),) = networks.recognise(blurred)
    ((_, trained),) = TorchNetworks([], whole.layers, "cpu").recognise(blurred)
    np.testing.assert_allclose(written.blanks_and_spaces, trained.blanks_and_spaces, atol=1e-3)


def test_a_reviewed_value_becomes_a_line_with_the_corrected_text(site, reviewer):  # noqa: F811
    reviewer.decide("Potassium", "correct", value="5.4")
    store = open_store(site.lake)
    (document,) = find_documents(store, None)
    (page,) = ExampleReader(Settings(), store).pages(document, site.source / "labs.pdf")
    assert [(example.read, example.text) for example in page.examples] == [("54", "5.4")]


def test_other_models_cannot_be_tuned(labels, tmp_path, monkeypatch):
    (tmp_path / "det.onnx").symlink_to(WEIGHTS.detector)
    (tmp_path / "rec.onnx").symlink_to(WEIGHTS.recogniser)
    monkeypatch.setenv("CHARTLAKE_PPOCR_MODELS", str(tmp_path))
    with pytest.raises(SettingsError, match="Unset ppocr_models"):
        tune(labels, tmp_path / "out", 1)
