import numpy as np
import pytest

from chartlake.models.imaging.shapes import is_ticked_by_hand, read_shape, roman_numeral

ARROW = "...#... ..###.. .#####. ##.#.## ...#... ...#... ...#... ...#... ...#... ...#..."
ONE = "...#... ..##... .#.#... ...#... ...#... ...#... ...#... ...#... ...#... ...#..."
DAGGER = "...#... ...#... ####### ...#... ...#... ...#... ...#... ...#... ...#... ...#..."
BOX = " ".join(["#" * 10, *["#........#"] * 8, "#" * 10])
FIELD = " ".join(["#" * 10, *["#...#....#"] * 3, "#" * 10, *["#...#....#"] * 4, "#" * 10])
TICKED = """..........# #########.# #.......##. #.......#.. #......##.. ##....#.#.. #.#..#..#.. #..##...#..
    #.......#.. #########.."""
BOLD_ZERO = " ".join(["..####..", ".######.", *["###..###"] * 8, ".######.", "..####.."])
BOLD_EIGHT = " ".join(["..####..", *["##....##"] * 4, ".######.", *["##....##"] * 5, "..####.."])
TWO = " ".join(["#" * 9, *["..#...#.."] * 8, "#" * 9])
THREE = " ".join(["#" * 11, *[".#...#...#."] * 8, "#" * 11])


def mask_of(drawing):
    mask = np.array([[pixel == "#" for pixel in row] for row in drawing.split()], np.uint8)
    return np.kron(mask, np.ones((2, 2), np.uint8))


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
    assert read_shape(mask_of(drawing), text_size=20) == character


@pytest.mark.parametrize(
    ("drawing", "is_ticked", "numeral"),
    [(TICKED, True, None), (BOLD_ZERO, False, None), (BOLD_EIGHT, False, None), (TWO, False, "Ⅱ"), (THREE, False, "Ⅲ")],
)
def test_only_a_frame_with_a_stroke_in_it_is_a_ticked_box(drawing, is_ticked, numeral):
    assert (is_ticked_by_hand(mask_of(drawing)), roman_numeral(mask_of(drawing))) == (is_ticked, numeral)
