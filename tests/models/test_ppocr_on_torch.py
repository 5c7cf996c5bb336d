"""The torch path, on the CPU, against ONNX Runtime. The patients are fictional."""

import os
import re
import signal
import subprocess
import sys
import threading
from functools import cache
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch

from benchmarks.gpu_folder import write_folder
from chartlake.errors import SettingsError
from chartlake.metrics import REGISTRY
from chartlake.models import gpus, registry
from chartlake.models.imaging.ink import resize, to_grey
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.ppocr.networks import FULL_HEIGHT, LOW_HEIGHT
from chartlake.models.ppocr.on_torch.onnx_layers import read_layers
from chartlake.models.ppocr.on_torch.packing import BATCH_SHAPES, pack_lines
from chartlake.models.ppocr.on_torch.runtime import TorchNetworks
from chartlake.models.ppocr.runtime import OnnxNetworks
from chartlake.models.ppocr.weights import find_weights
from chartlake.settings import Settings
from chartlake.tasks.workers import model_workers, ppocr_workers
from samples import write_lines
from tests.reading.pages import picture
from tests.support.lakes import read
from tests.support.minio import wait_until

WEIGHTS = find_weights(None)
layers = cache(read_layers)


@pytest.fixture(scope="module")
def on_torch():
    return TorchNetworks(layers(WEIGHTS.detector), layers(WEIGHTS.recogniser), "cpu")


@pytest.fixture(scope="module")
def on_onnx():
    return OnnxNetworks(WEIGHTS, Settings(device="cpu", ppocr_int8=False))


def coarse_lines(height):
    """They leave the model in doubt, so that any leak between them shows in the chances."""
    coarse = resize(to_grey(np.asarray(picture().crop((0, 50, 250, 100)))), 50, 10)
    return [resize(coarse, 240, height), 255 - resize(coarse[:, :20], 96, height), resize(coarse[:, 8:12], 16, height)]


@pytest.mark.parametrize("height", [LOW_HEIGHT, FULL_HEIGHT])
def test_lines_side_by_side_get_the_chances_that_each_gets_alone(on_torch, on_onnx, height):
    lines = coarse_lines(height)
    assert len(pack_lines(lines)) == 1
    packed = dict(on_torch.recognise(lines))
    assert packed[0].chances[:, 0].min() < 0.9
    for index, alone in on_onnx.recognise(lines):
        expected = [[alone.chance(step, each) for each in top] for step, top in enumerate(packed[index].classes)]
        assert packed[index].best == alone.best
        np.testing.assert_allclose(packed[index].chances, expected, atol=1e-3)
        np.testing.assert_allclose(packed[index].blanks_and_spaces, alone.blanks_and_spaces, atol=1e-3)


def test_padding_changes_no_pixel_of_the_detector(on_torch, on_onnx):
    tile = resize(to_grey(np.asarray(picture())), 256, 96)
    assert on_onnx.detect(tile).max() > 0.5
    np.testing.assert_allclose(on_torch.detect(tile), on_onnx.detect(tile), atol=1e-3)


def test_any_lines_fit_the_fixed_shapes():
    widths = [16, 2048, 2064, 6400, *(16 * np.random.default_rng(0).integers(1, 128, 90))]
    lines = [np.full((2, width), index, np.uint8) for index, width in enumerate(widths)]
    batches = pack_lines(lines)
    assert {batch.owners.shape for batch in batches} <= set(BATCH_SHAPES)
    assert sorted(index for batch in batches for index in batch.steps) == list(range(len(lines)))
    for batch in batches:
        for index, (row, steps) in batch.steps.items():
            np.testing.assert_array_equal(batch.pixels[row, :, 8 * steps.start : 8 * steps.stop], lines[index])


def test_what_overflows_in_half_precision_is_computed_in_float32(on_torch):
    usual, line = layers(WEIGHTS.recogniser), coarse_lines(LOW_HEIGHT)[:1]
    # The same function, with features between two layers that half precision cannot hold.
    large = list(usual)
    large[1] = usual[1]._replace(weight=usual[1].weight * 1e6, bias=usual[1].bias * 1e6)
    large[2] = usual[2]._replace(weight=usual[2].weight / 1e6)
    ((_, expected),) = on_torch.recognise(line)
    for recogniser, overflows in ((usual, 0), (large, 1)):
        networks = TorchNetworks([], recogniser, "cpu", half=True)
        ((_, found),) = networks.recognise(line)
        assert networks.overflows == overflows
        np.testing.assert_allclose(found.chances[:, 0], expected.chances[:, 0], atol=0.05)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_page_reads_the_same(on_torch, on_onnx, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    settings, page = Settings(device=device, ppocr_runtime="torch"), [np.asarray(picture())]
    other = PPOCREngine(settings, on_torch) if device == "cpu" else registry.load_engine(settings)
    readings = (each.read_pages(page)[0].lines for each in (other, PPOCREngine(settings, on_onnx)))
    for line, expected in zip(*readings, strict=True):
        assert (line.text, line.bbox) == (expected.text, pytest.approx(expected.bbox, abs=0.005))
        np.testing.assert_allclose(line.char_confidences, expected.char_confidences, atol=0.02)


@pytest.mark.slow
def test_workers_share_one_process_across_documents_and_a_killed_one_is_replaced(source, lake, ingest):
    def model_processes():
        return [child for child in psutil.Process().children() if ppocr_workers.PROGRAM in child.cmdline()]

    def batches():
        names = (f"chartlake_batch_size_{part}" for part in ("count", "sum"))
        return np.array([REGISTRY.get_sample_value(name, {"stage": "model"}) or 0 for name in names])

    notes = [f"The patient in bed {number} slept well." for number in range(3)]
    for number, note in enumerate(notes):
        write_lines(source / f"{number}.pdf", [note, "No fever today."], quality="clean")
    before = batches()
    killer = threading.Thread(target=lambda: os.kill(wait_until(model_processes)[0].pid, signal.SIGKILL))
    killer.start()

    ingest(source, lake, workers=3, device="cpu", ppocr_runtime="torch")

    killer.join()
    passes, requests = batches() - before
    assert 0 < passes < requests and len(model_processes()) == 1
    assert sorted(read(lake, "pages").text.map(lambda text: " ".join(text.split()))) == [
        f"{note} No fever today." for note in notes
    ]


@pytest.mark.slow
def test_the_gpu_benchmark_needs_only_torch_numpy_and_its_folder(tmp_path):
    write_folder(folder := tmp_path / "folder", [write_lines(tmp_path / "page.png", ["Digoxin 0.125 mg", "每日一次"])])
    run = subprocess.run([sys.executable, "-I", "-X", "importtime", folder], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "torch" in imported and not imported & {"cv2", "onnx", "onnxruntime", "pyarrow", "pydantic", "PIL"}
    assert re.search(r"\n([1-9]) of \1 lines have ONNX Runtime's text", run.stdout)
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 45e6


def test_each_gpu_gets_one_process(monkeypatch, tmp_path):
    monkeypatch.setattr(model_workers, "visible_gpus", lambda: ["GPU-a", "GPU-b"])
    workers = ppocr_workers.PPOCRWorkers(Settings(), tmp_path)
    workers.close()
    assert [worker._variables["CUDA_VISIBLE_DEVICES"] for worker in workers._workers] == ["GPU-a", "GPU-b"]


@pytest.mark.parametrize(
    ("settings", "built_for", "driver", "is_on_torch"),
    [
        ({}, "13.0", 13000, True),
        ({"device": "cuda"}, "12.8", 13000, True),
        ({}, "13.0", 12080, False),
        ({"device": "cuda"}, None, 13000, False),
        ({"device": "cpu"}, "13.0", 13000, False),
        ({"device": "tensorrt"}, "13.0", 13000, False),
        ({"device": "cuda", "ppocr_runtime": "onnx"}, "13.0", 13000, False),
        ({"engine": "olmocr"}, "13.0", 13000, False),
    ],
)
def test_torch_is_chosen_where_it_can_use_the_gpu(monkeypatch, tmp_path, settings, built_for, driver, is_on_torch):
    (tmp_path / "version.py").write_text(f"cuda = {built_for!r}")
    monkeypatch.setattr(gpus, "find_spec", lambda _: SimpleNamespace(origin=str(tmp_path / "__init__.py")))
    monkeypatch.setattr(gpus, "visible_gpus", lambda: ["GPU-a"])
    monkeypatch.setattr(gpus.pynvml, "nvmlSystemGetCudaDriverVersion", lambda: driver)
    assert registry.ppocr_is_on_torch(Settings(**settings)) == is_on_torch


def test_torch_keeps_the_fingerprint_and_refuses_what_it_cannot_run(tmp_path):
    on_gpu = Settings(device="cuda", ppocr_runtime="torch")
    assert registry.engine_identity(on_gpu) == registry.engine_identity(Settings())
    (tmp_path / "det.onnx").symlink_to(WEIGHTS.detector)
    (tmp_path / "rec.onnx").symlink_to(WEIGHTS.recogniser)
    for change in ({"ppocr_models": str(tmp_path)}, {"device": "tensorrt"}):
        with pytest.raises(SettingsError, match="ppocr_runtime to onnx"):
            registry.check_engine(on_gpu.model_copy(update=change))
