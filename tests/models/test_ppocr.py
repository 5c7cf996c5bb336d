import numpy as np
import pytest
from PIL import Image

from chartlake.errors import SettingsError
from chartlake.models.ppocr.runtime import choose_providers
from chartlake.models.ppocr.weights import find_weights
from chartlake.models.registry import check_engine, engine_identity, load_engine
from chartlake.settings import Settings
from tests.reading.pages import ORDERS, engine, picture

CPU, CUDA, TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
SHAPES = (1, 32, 32), (1, 64, 64), (1, 96, 96)


def test_each_character_has_a_confidence_and_a_place():
    page = np.asarray(picture())
    line = min(engine().read_pages([page])[0].lines, key=lambda line: line.bbox[1])
    assert line.text == ORDERS[0]
    assert len(line.char_confidences) == len(line.char_starts) == len(line.char_ends) == len(line.text)
    assert min(line.char_confidences) > 0.9
    # In 11 pt Helvetica, "0.125" runs from 59.7 to 87.3 pt of this 260 pt page.
    assert line.span_box(8, 13)[::2] == pytest.approx((59.7 / 260, 87.3 / 260), abs=0.006)


def test_a_very_long_image_is_read_in_tiles_without_loss():
    strip = picture().crop((0, 50, 500, 100))
    page = Image.new("RGB", (500, 9000), "white")
    for row in range(30):
        page.paste(strip.crop((0, 0, 250, 50)), (0, 300 * row))
    # Dots down the side keep the gaps from being left out.
    pixels = np.array(page)
    pixels[::12, 480:486] = 90
    lines = engine().read_pages([pixels])[0].lines
    assert sum(line.text == "Digoxin 0.125" for line in lines) == 30


def test_models_from_a_folder(tmp_path):
    default = find_weights(None)
    (tmp_path / "det.onnx").symlink_to(default.detector)
    with pytest.raises(SettingsError, match=r"0 \.onnx files with 'rec'"):
        check_engine(Settings(ppocr_models=str(tmp_path)))
    (tmp_path / "rec.onnx").symlink_to(default.recogniser)
    settings = Settings(ppocr_models=str(tmp_path), device="cpu")
    lines = load_engine(settings).read_pages([np.asarray(picture())])[0].lines
    assert sorted(line.text for line in lines) == sorted(ORDERS)
    assert engine_identity(settings) != engine_identity(Settings())


def test_wrong_settings_are_named(tmp_path):
    with pytest.raises(SettingsError, match="Choose from: ppocr"):
        check_engine(Settings(engine="tesseract"))
    with pytest.raises(SettingsError, match="neither a folder nor a hub repository"):
        check_engine(Settings(ppocr_models=str(tmp_path / "missing")))
    for name in ("det.onnx", "rec.onnx"):
        (tmp_path / name).write_text("not a model")
    with pytest.raises(SettingsError, match="did not load"):
        load_engine(Settings(ppocr_models=str(tmp_path)))


@pytest.mark.parametrize(
    ("device", "available", "chosen"),
    [
        ("auto", [CPU], [CPU]),
        ("auto", [TENSORRT, CUDA, CPU], [CPU]),
        ("cuda", [TENSORRT, CUDA, CPU], [CUDA, CPU]),
        ("cpu", [CUDA, CPU], [CPU]),
        ("tensorrt", [TENSORRT, CUDA, CPU], [TENSORRT, CUDA, CPU]),
    ],
)
def test_providers(device, available, chosen, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert [name for name, _ in choose_providers(device, available, SHAPES)] == chosen
    assert (tmp_path / ".cache/chartlake").is_dir() == (device == "tensorrt")


def test_the_folder_for_tensorrt_engines_is_made_in_a_new_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    [(_, options), *_] = choose_providers("tensorrt", [TENSORRT, CUDA, CPU], SHAPES)
    assert [options["trt_engine_cache_path"]] == list(map(str, tmp_path.glob(".cache/*")))


def test_a_missing_gpu_is_an_error_and_no_silent_slowdown():
    with pytest.raises(SettingsError, match="onnxruntime-gpu"):
        choose_providers("cuda", [CPU], SHAPES)
