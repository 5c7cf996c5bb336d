import numpy as np
import pytest

from chartlake.models.imaging.shapes import read_shape

ARROW = "...#... ..###.. .#####. ##.#.## ...#... ...#... ...#... ...#... ...#... ...#..."
ONE = "...#... ..##... .#.#... ...#... ...#... ...#... ...#... ...#... ...#... ...#..."
DAGGER = "...#... ...#... ####### ...#... ...#... ...#... ...#... ...#... ...#... ...#..."
BOX = " ".join(["#" * 10, *["#........#"] * 8, "#" * 10])
FIELD = " ".join(["#" * 10, *["#...#....#"] * 3, "#" * 10, *["#...#....#"] * 4, "#" * 10])


@pytest.mark.parametrize(
    ("drawing", "character"),
    [
        (ARROW, "↑"),
        (ARROW[::-1], "↓"),
        (ONE, None),
        (DAGGER, None),
        (BOX, "☐"),
        (FIELD, None),
        ("#####", "-"),
        ("#", None),
    ],
)
def test_shapes(drawing, character):
    mask = np.array([[pixel == "#" for pixel in row] for row in drawing.split()], np.uint8)
    assert read_shape(np.kron(mask, np.ones((2, 2), np.uint8)), text_size=20) == character
