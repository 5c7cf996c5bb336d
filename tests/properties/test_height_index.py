"""A look-up by height misses nothing, and does not return the whole page."""

from random import Random

import pytest

from chartlake.models.height_index import HeightIndex


@pytest.mark.parametrize("count", [0, 1, 5, 200])
def test_everything_that_reaches_into_a_range_is_found_in_order(count):
    chance = Random(count)
    items = [(top := chance.randrange(100), top + chance.choice([0, 1, 3, 80]), number) for number in range(count)]
    index = HeightIndex(items, lambda item: item[:2])
    for top in range(-5, 190):
        bottom = top + chance.choice([0, 1, 10])
        wanted = [item for item in items if item[0] <= bottom and item[1] >= top]
        assert [item for item in index.near(top, bottom) if item in wanted] == wanted


def test_a_look_up_in_a_long_table_gives_a_few_rows():
    index = HeightIndex(range(3000), lambda row: (row, row + 0.8))
    assert 1500 in index.around(1500.4)
    assert len(index.around(1500.4)) < 10
