"""Each faster way gives what the plain one does."""

import cv2
import numpy as np
import onnx
import pytest

from chartlake.models.imaging import ink
from chartlake.models.imaging.ink import label_blobs, morph, resize, to_grey
from chartlake.models.ppocr.networks import FULL_HEIGHT
from chartlake.models.ppocr.rewriting import rewritten_detector, rewritten_recogniser
from chartlake.models.ppocr.runtime import Network
from chartlake.models.ppocr.scores import best_and_totals
from chartlake.models.ppocr.tracks import Track
from chartlake.models.ppocr.weights import find_weights
from chartlake.settings.reading import ReadingSettings
from tests.reading.pages import picture


def test_the_rewritten_recogniser_gives_the_chances_of_the_original():
    settings, model = ReadingSettings(device="cpu"), find_weights(None).recogniser
    # Coarse enough to leave the model in doubt.
    coarse = resize(to_grey(np.asarray(picture().crop((0, 50, 250, 100)))), 50, 10)
    line = resize(coarse, 240, FULL_HEIGHT)
    chances, logits = (
        Network(graph, settings, ((1, FULL_HEIGHT, 240),) * 3).run(line[None])[0]
        for graph in (model, rewritten_recogniser(model, FULL_HEIGHT).SerializeToString())
    )
    best, totals = best_and_totals(logits)
    assert chances.max(axis=1).min() < 0.99
    assert best == chances.argmax(axis=1).tolist()
    np.testing.assert_allclose(np.exp(logits.T - totals).T, chances, atol=1e-3)


def test_the_rewritten_detector_has_no_subnormal_weight_and_marks_the_same_pixels():
    def subnormals(model):
        weights = (abs(onnx.numpy_helper.to_array(each)) for each in onnx.load_from_string(model).graph.initializer)
        return sum(int(((each > 0) & (each < np.finfo(np.float32).tiny)).sum()) for each in weights)

    path, page = find_weights(None).detector, resize(to_grey(np.asarray(picture())), 320, 160)
    models = path.read_bytes(), rewritten_detector(path).SerializeToString()
    before, after = (
        Network(each, ReadingSettings(device="cpu"), ((1, 160, 320),) * 3).run(page[None]) for each in models
    )
    assert subnormals(models[0]) > subnormals(models[1]) == 0 and before.max() > 0.5
    np.testing.assert_allclose(after, before, atol=1e-6)


@pytest.mark.parametrize("operation", [cv2.MORPH_DILATE, cv2.MORPH_OPEN, cv2.MORPH_CLOSE, cv2.MORPH_TOPHAT])
@pytest.mark.parametrize("top", [0, 6, 11, 400])
def test_passing_over_empty_rows_changes_no_pixel(operation, top):
    plane, chance = np.zeros((1000, 600), np.uint8), np.random.default_rng(top)
    for start in (top, top + 40, top + 95, 975):
        plane[start : start + 20] = chance.integers(0, 256, (20, 600))
    np.testing.assert_array_equal(morph(plane, operation, 5, 11), cv2.morphologyEx(plane, operation, np.ones((11, 5))))


@pytest.mark.parametrize(("row", "first", "last"), [(20, 5, 50), (6, 0, 60), (2, 5, 50), (20, -3, 64), (20.5, 5, 50)])
def test_a_level_track_is_sampled_like_a_curve_without_slope(row, first, last):
    page = np.random.default_rng(0).integers(0, 256, (40, 60), dtype=np.uint8)
    level, curve = (Track(0, middle, 5, 50, 8).sample([page], first, last, 6)[0] for middle in ((row,), (0, row)))
    np.testing.assert_array_equal(level, curve)
    assert not np.shares_memory(level, page)


@pytest.mark.parametrize("share", [0, 0.001, 0.15, 0.6])
def test_blobs_have_the_statistics_that_opencv_gives(share):
    mask = (np.random.default_rng(0).random((200, 301)) < share).astype(np.uint8)
    _, expected_labels, expected, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
    labels, blobs = label_blobs(mask)
    np.testing.assert_array_equal(labels, expected_labels)
    np.testing.assert_array_equal(blobs, expected[1:])


def test_passing_over_repeated_rows_changes_no_darkness_and_no_blob(monkeypatch):
    page = np.full((1400, 900), 255, np.uint8)
    page[:3], page[300:340, 100:700], page[500:900, 50:53], page[600:760, 200:800], page[-9:, :400] = 0, 30, 0, 200, 90
    page[1000:1200, :600] = to_grey(np.asarray(picture()))[:200, :600]

    def found():
        darkness = ink.darkness_of(page, 33)
        return darkness.tobytes(), sorted(ink.blobs_in(ink.above(darkness, 60)))

    quickly = found()
    monkeypatch.setattr(ink, "_LARGE_PIXELS", page.size)
    assert len(quickly[1]) > 10 and quickly == found()
