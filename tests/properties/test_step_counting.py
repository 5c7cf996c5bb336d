"""The step counter matches as `re` does, and tells slow patterns from linear ones."""

import re
from random import Random

import pytest

from tests.properties.patterns.finding import product_calls
from tests.properties.patterns.pumping import Writer, slow_text
from tests.properties.patterns.steps import StepCounter, is_unbounded, parse, walk

# A slow pattern, the method that it is slow in, and a linear pattern for the same job.
SLOW_AND_MENDED = [
    (r"(a+)+$", "match", r"a+$"),
    (r"(?:a|a)*b", "match", r"a*b"),
    (r"(?:ab|a|b)+", "fullmatch", r"[ab]+"),
    (r"(?:\s*[:._=]+|\s+-+)+$", "match", r"(?:\s*[:._=]|\s+-+)+$"),
    (r"(?:\d{1,5} ?){2,9}x", "match", r"(?:\d{1,5}+ ?){2,9}x"),
    (r"(?:\w{1,6}?村)+(?!医院)", "match", r"(?>\w{1,6}?村)+(?!医院)"),
    (r"\d+x", "finditer", r"(?<!\d)\d+x"),
    (r"\d++x", "finditer", r"\d{1,20}x"),
    (r"\d{1,5000}x", "finditer", r"\b\d+x"),
    (r"\s+$", "finditer", r"(?<!\s)\s+$"),
    (r"\d+\.?\d*", "fullmatch", r"\d+(?:\.\d*)?"),
    (r"name\s*:?\s*\d", "match", r"name\s*+:?\s*\d"),
    (r".*drug.*x", "match", r"(?>.*?drug).*x"),
    (r"\(.+?\)", "finditer", r"\([^()]+\)"),
    (r";(?![^()]*\))", "finditer", r";(?![^();]*\))"),
    (r"(?:goal|target)[^,]*$", "finditer", r"(?:goal|target)[^,]{0,40}$"),
    (r"(?<!\d)\d{1,3}(?:,\d{3})+ mg", "finditer", r"(?<![\d,])\d{1,3}(?:,\d{3})+ mg"),
    (r'"(?:[^"\\]|\\.)*"', "finditer", r'(?<!\\)"(?:[^"\\]|\\.)*"'),
    (rb"/\S+ Do", "finditer", rb"/[^\s/]+ Do"),
]


@pytest.mark.parametrize(("slow", "method", "mended"), SLOW_AND_MENDED)
def test_a_slow_pattern_is_caught_and_its_mended_form_is_not(slow, method, mended):
    assert slow_text(re.compile(slow), method)
    assert not slow_text(re.compile(mended), method)


def test_a_pattern_that_is_slow_to_search_is_linear_at_one_place():
    assert not slow_text(re.compile(r"\d+x"), "match")


@pytest.mark.slow
def test_the_counter_finds_what_re_finds():
    patterns = dict.fromkeys(pattern for call in product_calls() for pattern in call.patterns)
    chance, found = Random(0), 0
    for pattern in patterns:
        if isinstance(pattern.pattern, bytes) or not any(map(is_unbounded, walk(parse(pattern)[0]))):
            continue
        counter, writer = StepCounter(pattern), Writer(pattern, chance)
        for _ in range(5):
            text = writer.write() + chance.choice(["", " ", writer.write()])
            for method in ("match", "fullmatch", "finditer"):
                result = getattr(pattern, method)(text)
                spans = [match.span() for match in (result if method == "finditer" else filter(None, [result]))]
                assert counter.run(method, text, 100_000)[0] == spans, (pattern.pattern[:80], method, text)
                found += len(spans)
    assert found > len(patterns)
