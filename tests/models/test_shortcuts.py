"""Each faster way gives what the plain one does."""

import numpy as np
import pytest

from chartlake.settings.reading import ReadingSettings
from models.imaging.ink import resize, to_grey
from models.ppocr.recogniser import FULL_HEIGHT, _best_and_totals
from models.ppocr.rewriting import rewritten_recogniser
from models.ppocr.runtime import Network
from models.ppocr.tracks import Track
from models.ppocr.weights import find_weights
from tests.reading.pages import picture


def test_the_rewritten_recogniser_gives_the_chances_of_the_original():
    settings, model = ReadingSettings(device="cpu"), find_weights(None).recogniser
    # Coarse enough to leave the model in doubt.
    coarse = resize(to_grey(np.asarray(picture().crop((0, 50, 250, 100)))), 50, 10)
    line = resize(coarse, 240, FULL_HEIGHT)
    chances, logits = (
        Network(graph, settings, ((1, FULL_HEIGHT, 240),) * 3).run(line[None])[0]
        for graph in (model, rewritten_recogniser(model, FULL_HEIGHT))
    )
    best, totals = _best_and_totals(logits)
    assert chances.max(axis=1).min() < 0.99
    assert best == chances.argmax(axis=1).tolist()
    np.testing.assert_allclose(np.exp(logits.T - totals).T, chances, atol=1e-3)


@pytest.mark.parametrize(("row", "first", "last"), [(20, 5, 50), (6, 0, 60), (2, 5, 50), (20, -3, 64), (20.5, 5, 50)])
def test_a_level_track_is_sampled_like_a_curve_without_slope(row, first, last):
    page = np.random.default_rng(0).integers(0, 256, (40, 60), dtype=np.uint8)
    level, curve = (Track(0, middle, 5, 50, 8).sample([page], first, last, 6)[0] for middle in ((row,), (0, row)))
    np.testing.assert_array_equal(level, curve)
    assert not np.shares_memory(level, page)
