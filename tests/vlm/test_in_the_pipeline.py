"""Large models among the pipeline's processes. The patients are fictional."""

import json
import os
import signal
import threading

import psutil
import pytest
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.errors import ChartlakeError, SettingsError
from chartlake.metrics import REGISTRY
from chartlake.models import registry
from chartlake.models.vlm.weights import MANIFEST
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint
from chartlake.tasks.workers import model_workers
from samples import write_lines
from tests.support.lakes import by_name, checkpoints, read
from tests.support.minio import wait_until
from tests.support.model_server import ModelServer

NOTE = "The patient slept well and has no fever."


def scans(source, count):
    source.mkdir(exist_ok=True)
    for number in range(count):
        write_lines(source / f"{number}.pdf", [NOTE, f"Bed {number}"], quality="clean")


def model_batches():
    return [
        REGISTRY.get_sample_value(f"chartlake_batch_size_{part}", {"stage": "model"}) or 0 for part in ("count", "sum")
    ]


def test_workers_share_one_model_across_documents_and_a_killed_one_is_replaced(source, lake, ingest, tiny_folder):
    def kill_the_model():
        def found():
            return [child for child in psutil.Process().children() if model_workers.PROGRAM in child.cmdline()]

        os.kill(wait_until(found)[0].pid, signal.SIGKILL)

    scans(source, 4)
    before = model_batches()
    killer = threading.Thread(target=kill_the_model)
    killer.start()
    model = {"engine": "lightonocr", "vlm_model": tiny_folder("lightonocr"), "max_new_tokens": 3, "vlm_retries": 0}

    ingest(source, lake, workers=2, max_batch_size=4, timeout_ms=3000, **model)

    killer.join()
    batches, requests = (now - then for now, then in zip(model_batches(), before, strict=True))
    assert batches < requests == 4
    pages = read(lake, "pages")
    # Random weights finish no reading.
    assert (set(pages.engine), pages.needs_review.all(), pages.text.str.contains(NOTE).all()) == ({"ppocr"}, True, True)


@pytest.mark.slow
def test_an_outage_of_the_server_leaves_pages_for_the_next_run(source, lake, ingest):
    scans(source, 1)
    with ModelServer(lambda body: 500) as server:
        served = {"engine": "olmocr", "vlm_server": server.url, "vlm_server_retries": 0}
        with pytest.raises(ChartlakeError, match="does not answer"):
            ingest(source, lake, **served)
        assert (by_name(lake), checkpoints(lake)) == ({}, {})
        server.answer = lambda body: f"{NOTE}\n\nBed 0"
        ingest(source, lake, **served)
    assert read(lake, "pages")[["engine", "needs_review"]].values.tolist() == [["olmocr", False]]


@pytest.mark.slow
def test_each_gpu_gets_one_model_process(monkeypatch, tmp_path):
    monkeypatch.setattr(model_workers, "visible_gpus", lambda: ["GPU-a", "GPU-b"])
    workers = model_workers.ModelWorkers(Settings(engine="olmocr"), tmp_path)
    workers.close()
    assert [worker._variables["CUDA_VISIBLE_DEVICES"] for worker in workers._workers] == ["GPU-a", "GPU-b"]


def test_the_fingerprint_follows_what_changes_a_reading():
    def fingerprint(**changes):
        return engine_fingerprint(Settings(**{"engine": "unlimited-ocr", "vlm_server": "http://a", **changes}))

    changes = [{}, {"cascade": "pages"}, {"vlm_revision": "2"}, {"window_size": 64}, {"engine": "olmocr"}]
    assert len({fingerprint(**each) for each in changes}) == len(changes)
    assert fingerprint(vlm_server="http://b", max_batch_size=2) == fingerprint()


def test_the_layout_model_can_be_pinned(tmp_path, monkeypatch):
    def identity(commit, **options):
        served = {"engine": "paddleocr-vl", "vlm_server": "http://a", "layout_model": f"makers/layout@{commit}"}
        return registry.engine_identity(Settings(**served, **options))

    old, new = "a" * 40, "b" * 40
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for commit in (old, new):
        (snapshot := tmp_path / "models--makers--layout" / "snapshots" / commit).mkdir(parents=True)
        (snapshot / "config.json").write_text("{}")
    (tmp_path / "makers--layout").mkdir()
    (tmp_path / "makers--layout" / MANIFEST).write_text(json.dumps({"commit": new}))

    assert identity(old) != identity(new) == identity(new, models_folder=tmp_path)
    with pytest.raises(SettingsError, match=f"pinned to {old}"):
        identity(old, models_folder=tmp_path)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"engine": "olmocr"}, r'pip install "\.\[vlm\]"'),
        ({"engine": "paddleocr-vl", "vlm_server": "http://a"}, "geometry"),
        ({"engine": "deepseek-ocr", "vlm_model": "deepseek-ai/DeepSeek-OCR"}, "only on a server"),
        ({"engine": "tesseract"}, "granite-docling"),
        ({"cascade": True}, "Name that model"),
    ],
)
def test_an_engine_that_cannot_run_says_what_to_do(monkeypatch, settings, advice):
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    with pytest.raises(SettingsError, match=advice):
        registry.check_engine(load_settings(**settings))


def test_hunyuan_states_its_licence_when_chosen(caplog):
    registry._warn_once.cache_clear()
    registry.check_engine(load_settings(engine="Hunyuan_OCR", vlm_server="http://a"))
    assert "EU, the UK or South Korea" in caplog.text and "medicine" in caplog.text


def plan(*flags):
    result = CliRunner().invoke(app, ["plan", "--json", *flags], catch_exceptions=False)
    return json.loads(result.stdout)


def test_plan_gives_the_cores_that_a_card_needs():
    work = ["--pages-per-day", "72000", "--hours-per-day", "2", "--pages-per-second", "20", "--cpu-seconds", "2"]
    large, small = plan(*work), plan("--engine", "ppocr", *work)
    assert (large["cores_needed"], large["cores_per_card"], small["cores_without_gpu"]) == (20, 40, 20)
    assert 1 < small["cores_needed"] < small["cores_per_card"] < 20


def test_plan_adds_up_memory_cards_and_cost():
    sums = plan("--weights-gb", "6.69", "--cache-gb", "1.77", "--card", "t4")
    assert (round(sums["needed_gb"], 1), sums["fits"], sums["largest_batch"]) == (12.7, True, 2)

    work = ["--pages-per-day", "72000", "--hours-per-day", "8", "--pages-per-second", "1"]
    sums = plan("--engine", "unlimited-ocr", "--card", "NVIDIA A100 80GB", "--rent-per-hour", "3", *work)
    assert sums["cache_gb"] == round((5500 + 128) * 61_440 / 1e9, 3)
    assert (sums["card_gb"], sums["cards_needed"], sums["rented_per_month"]) == (80, 3, 20 * 3 * 730 / 24)
    assert plan("--engine", "qwen3-vl", "--card", "4090")["largest_batch"] == 0
    with pytest.raises(SettingsError, match="--memory-gb"):
        plan("--card", "abacus")
