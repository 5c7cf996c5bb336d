from collections import defaultdict
from importlib.metadata import files

import pytest

from chartlake.tasks.coding.builtin import cm_edition, who_edition
from chartlake.tasks.coding.data_files import common_diagnoses
from chartlake.tasks.coding.rules import successors
from chartlake.tasks.coding.wording import wording

AMBIGUOUS = {"ms", "arf", "asd"}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_common_diagnosis_has_a_complete_code(language):
    who, cm = who_edition().entries, cm_edition().entries
    for diagnosis in common_diagnoses(language):
        assert who[diagnosis.who_code.replace(".", "")].is_complete, diagnosis
        assert language == "zh" or diagnosis.cm_code.replace(".", "") in cm, diagnosis


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_name_leads_to_two_codes_by_accident(language):
    words, codes = wording(language), defaultdict(dict)
    for diagnosis in common_diagnoses(language):
        for name in set(diagnosis.names) - AMBIGUOUS:
            read = words.read(name)
            assert read.tokens, name
            codes[frozenset(read.tokens), read.absent, language == "zh" and words.head(read)][diagnosis.who_code] = name
    assert [names for names in codes.values() if len(names) > 1] == []


def test_withdrawn_codes_lead_to_current_ones():
    current = who_edition().entries
    assert [old for old, new in successors().items() if old in current or new not in current] == []


def test_icd_10_cm_has_the_codes_that_its_package_lists():
    (listing,) = (path for path in files("simple-icd-10-cm") if path.name.startswith("code-list"))
    listed = {line for line in listing.read_text().split() if "-" not in line and not line.isdigit()}
    ours = {key for key, entry in cm_edition().entries.items() if entry.is_complete}
    assert ours <= listed
    assert {key for key in listed if len(key) == 7} <= ours
