"""Parts a name that ends in a digit from the value that runs into it, as in `FT415.8pmol/L`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from chartlake.tasks.clinical.labs.cells import is_lab_unit
from chartlake.tasks.clinical.lazy_pattern import lazy
from chartlake.tasks.clinical.plausibility import suits
from chartlake.tasks.clinical.terms import Hit, Terms
from chartlake.tasks.clinical.text import HAN, Text
from chartlake.tasks.clinical.units import UNIT
from chartlake.tasks.clinical.vocabulary import Concept

_DIGITS_AFTER_WORD = re.compile(rf"(?<=[A-Za-z{HAN}])-?\d[\d-]{{1,9}}")
_VALUE = lazy(lambda: re.compile(rf"(?!0\d)\d{{1,7}}+(?P<decimals>\.\d{{1,4}}+)?+ ?[↑↓]?(?P<unit>{UNIT})?"))
_SHORT_FORM = re.compile(r"(?<![A-Za-z\d])[A-Z]{1,3}\d$")
_LONGEST_NAME = 40
_LONGEST_CODE = 2
"""A name as short as T3 also begins an ICD code, so its value needs a unit."""


def parted(text: Text, tests: Terms[Concept]) -> tuple[Text, set[int]]:
    """The text with a space before each such value, and where in it these values start. Each is a guess."""
    cuts = list(_cuts(text, tests))
    if not cuts:
        return text, set()
    pieces = (text[start:end] for start, end in pairwise([0, *cuts, len(text)]))
    return Text.join(pieces, " "), {cut + spaces for spaces, cut in enumerate(cuts, 1)}


def _cuts(text: Text, tests: Terms[Concept]) -> Iterator[int]:
    for run in _DIGITS_AFTER_WORD.finditer(text.text):
        start, end = run.span()
        for cut in range(end - 1, start, -1):
            is_possible = text.text[cut - 1 : cut + 1].isdigit() and tests.has_suffix(text.text[start - 1 : cut])
            name = _name_before(text.text, cut, tests) if is_possible else None
            value = _VALUE.match(text.text, cut) if name else None
            if not name or not value or not _is_result(name, value):
                continue
            # `IgG45.2g/L` is IgG or IgG4. A writer who meant the second would have left a space, but OCR may drop it.
            shorter = _name_before(text.text, start, tests)
            if not shorter or suits(shorter.entry, value["unit"], None, None) is False:
                yield cut
            elif not text[start:end].is_exact:
                yield start
            break


def _name_before(text: str, end: int, tests: Terms[Concept]) -> Hit[Concept] | None:
    """The test whose name ends here. Its place counts from the start of the words searched."""
    words = text[max(end - _LONGEST_NAME, 0) : end]
    last = max(tests.find(words), key=lambda hit: hit.end, default=None)
    if last and last.end == len(words):
        return last
    short = _SHORT_FORM.search(words)
    meanings = tests.meanings(short[0]) if short and not (last and last.end > short.start()) else []
    return Hit(meanings[0], *short.span()) if short and meanings else None


def _is_result(name: Hit[Concept], value: re.Match[str]) -> bool:
    if unit := value["unit"]:
        return is_lab_unit(unit) or bool(suits(name.entry, unit, None, None))
    return bool(value["decimals"]) and name.end - name.start > _LONGEST_CODE
