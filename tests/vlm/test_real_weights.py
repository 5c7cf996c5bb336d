"""granite-docling's real weights on a short note, in a worker and behind `transformers serve`."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import PIL.Image
import pypdfium2
import pytest

from chartlake.errors import ChartlakeError
from chartlake.models.vlm.weights import checkpoints_of, folder_of
from chartlake.settings import Settings
from samples import write_lines
from tests.support import commands
from tests.support.lakes import read
from tests.support.minio import answers, free_port, wait_until

# Given a lone line, the model writes on until its limit, and ppocr's reading stands in.
NOTE = [
    "Clinic note",
    "The patient came back today and feels much better.",
    "The wound is healing well and there is no fever.",
    "We will meet again in four weeks.",
    "Medications: Digoxin 0.125 mg once daily",
]
GRANITE = checkpoints_of("granite-docling", Settings())["vlm_model"]


@pytest.fixture(scope="module")
def weights():
    try:
        return folder_of(GRANITE, None)
    except ChartlakeError as error:
        pytest.skip(str(error))


@pytest.fixture
def crop(tmp_path):
    with pypdfium2.PdfDocument(write_lines(tmp_path / "order.pdf", NOTE)) as document:
        image = document[0].render(scale=3).to_pil()
    image.thumbnail((700, 700), PIL.Image.Resampling.LANCZOS)
    image.save(tmp_path / "order.png")
    return tmp_path / "order.png"


def assert_read_by_granite(lake):
    [page] = read(lake, "pages").itertuples()
    assert (page.engine, page.text.split()) == ("granite-docling", " ".join(NOTE).split())
    assert read(lake, "medications")[["name", "dose", "status"]].values.tolist() == [
        ["Digoxin", "0.125 mg", "accepted"]
    ]


@pytest.mark.slow
def test_weights_are_fetched_verified_and_used_without_a_network(weights, crop, tmp_path, lake):
    folder, offline = tmp_path / "模型 files", {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path / "empty"}
    fetch = ("models", "--engine", "granite-docling", "--out", folder)
    assert commands.run(*fetch).returncode == 0
    assert commands.run(*fetch, "--verify", **offline).returncode == 0

    run = commands.run("ingest", crop, lake, "--engine", "granite-docling", CHARTLAKE_MODELS_FOLDER=folder, **offline)

    assert run.returncode == 0, run.stderr
    assert_read_by_granite(lake)
    (GRANITE.place_in(folder) / "tokenizer.json").write_text("{}")
    damaged = commands.run(*fetch, "--verify", **offline)
    assert (damaged.returncode, "tokenizer.json" in damaged.stderr) == (1, True)


@pytest.mark.slow
def test_a_real_server(weights, crop, tmp_path, lake, ingest):
    # The server would scale the note up to a page's size. This copy does as the worker does.
    folder = tmp_path / "granite"
    folder.mkdir()
    for file in weights.iterdir():
        (folder / file.name).symlink_to(file.resolve())
    (config := folder / "preprocessor_config.json").unlink()
    config.write_text((weights / config.name).read_text().replace("2048", "1024"))
    # The checkpoint switches the cache off, and the server obeys.
    (config := folder / "generation_config.json").unlink()
    config.write_text(json.dumps(json.loads((weights / config.name).read_text()) | {"use_cache": True}))
    port = free_port()
    program = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu", "--dtype", "float32"]
    variables = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(
        [*program, "--host", "127.0.0.1", "--port", str(port)], env=variables, start_new_session=True
    ) as server:
        try:
            wait_until(lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/health"), 300)
            served = {
                "vlm_server": f"http://127.0.0.1:{port}",
                "vlm_server_dialect": "openai",
                "vlm_model": str(folder),
            }
            ingest(crop, lake, engine="granite-docling", **served)
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    assert_read_by_granite(lake)
