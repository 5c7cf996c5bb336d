"""The search for the product's patterns reaches each kind of place that holds one."""

import re

import pytest

from chartlake.tasks.clinical.diagnoses import phrases
from chartlake.tasks.clinical.labs import grammar
from chartlake.tasks.clinical.vocabulary import read_data
from chartlake.tasks.coding.data_files import read_sections
from chartlake.tasks.structure import wording
from tests.properties.patterns.finding import product_calls


def methods_of(pattern):
    return {method for call in product_calls() if pattern in call.patterns for method in call.methods}


def test_every_pattern_of_the_data_files_is_part_of_one_that_is_checked():
    checked = "\n".join(str(pattern.pattern) for call in product_calls() for pattern in call.patterns)
    listed = [
        *(row[-1] for name in ("patterns", "dosing", "diagnosis_wording") for row in read_data(name)),
        *(line for lines in read_sections("phrasing.txt").values() for line in lines),
        *(wording._words(name).pattern for name in ("titles", "sections")),
    ]
    assert [pattern for pattern in listed if pattern not in checked] == []


@pytest.mark.parametrize("package", ["apps", "models", "settings", "tasks"])
def test_each_package_is_searched(package):
    assert any(call.place.startswith(f"chartlake.{package}.") for call in product_calls())


def test_a_pattern_is_checked_in_the_ways_that_it_is_used():
    assert methods_of(re.compile(r"[0-9a-f]{8,32}")) == {"fullmatch"}
    # Only other modules use this one.
    assert methods_of(grammar.METHOD) == {"match"}


def test_a_pattern_that_is_handed_on_is_checked_in_every_way():
    assert methods_of(phrases.SENTENCE_END) == {"finditer", "fullmatch"}
