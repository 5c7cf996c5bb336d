"""Runs the code that builds a pattern from its arguments, which no reading of the source can find."""

from importlib.resources import files

from chartlake.models.vlm.family import all_families, family_for
from chartlake.settings import Settings
from chartlake.tasks.coding import phrases
from chartlake.tasks.coding.data_files import read_sections
from chartlake.tasks.coding.rules import patient_conflict
from chartlake.tasks.coding.syntax import parse_code
from chartlake.tasks.discover.manifest import SiteKnowledge
from chartlake.tasks.pages.reading.formats import sniff_format
from chartlake.tasks.quality.site_file import Thresholds
from chartlake.tasks.review.printed_text import occurrences
from chartlake.tasks.structure import wording

AWKWARD_WORDS = ("000000", "1 1 1", "a-a-a", "(a+)+$", ".*.*x", "张 张")
"""Stand for a document's words in the patterns that are built from them."""


def build_late_patterns():
    for file in (files("chartlake.tasks.structure") / "words").iterdir():
        wording._words.__wrapped__(file.name.removesuffix(".txt"))
    for section in read_sections("phrasing.txt"):
        phrases._pattern.__wrapped__(section)
    for engine in all_families():
        family_for(engine, Settings(vlm_model="unheard/of"))
    for word in AWKWARD_WORDS:
        occurrences(word, "")
    patient_conflict(parse_code("C50.9"), None, None)
    sniff_format(b"")
    # A site's own pattern meets only its keys.
    SiteKnowledge(Settings(patient_pattern="^(?P<patient>a)"))
    Thresholds(**Thresholds().model_dump())
