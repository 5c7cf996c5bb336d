"""The models in 8-bit integers read what they read in float32."""

import numpy as np
import pytest

from chartlake.models.imaging.ink import resize, to_grey
from chartlake.models.ppocr import runtime
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.ppocr.quantising import multiplies_bytes_exactly
from chartlake.models.ppocr.runtime import OnnxNetworks
from chartlake.models.ppocr.weights import find_weights
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint
from tests.reading.pages import picture

INT8, FLOAT32 = Settings(device="cpu"), Settings(device="cpu", ppocr_int8=False)
needs_dot_products = pytest.mark.skipif(not multiplies_bytes_exactly(), reason="needs VNNI or its like")


@needs_dot_products
@pytest.mark.parametrize("dpi", [200, 75])
def test_a_page_has_the_same_lines(dpi):
    page = [np.asarray(picture(dpi=dpi))]
    found, expected = (PPOCREngine(settings).read_pages(page)[0].lines for settings in (INT8, FLOAT32))
    assert len(expected) > 2
    assert [line.text for line in found] == [line.text for line in expected]
    np.testing.assert_allclose([line.bbox for line in found], [line.bbox for line in expected], atol=0.01)
    assert [line.char_confidences for line in found] != [line.char_confidences for line in expected]


@needs_dot_products
@pytest.mark.parametrize("is_negative", [False, True])
def test_the_detector_marks_nearly_the_same_pixels(is_negative):
    tile = resize(to_grey(np.asarray(picture())), 320, 160)
    found, expected = (
        OnnxNetworks(find_weights(None), settings).detect(255 - tile if is_negative else tile) > 0.25
        for settings in (INT8, FLOAT32)
    )
    assert (found != expected).sum() < 0.05 * expected.sum()


def test_a_processor_whose_sums_saturate_reads_in_float32(monkeypatch):
    monkeypatch.setattr(runtime, "multiplies_bytes_exactly", lambda: False)
    crop = [np.asarray(picture().crop((0, 50, 250, 100)))]
    [found], [expected] = (PPOCREngine(settings).read_blocks(crop) for settings in (INT8, FLOAT32))
    assert found and found == expected


def test_machines_of_both_kinds_share_checkpoints():
    assert engine_fingerprint(INT8) == engine_fingerprint(FLOAT32)
