"""No regular expression of the product takes more than linear time, in the way that it is used."""

import ast
import re

from chartlake.tasks.quality.content_rules import content_rules
from chartlake.tasks.quality.site_file import SiteRules
from tests.properties.patterns.finding import product_calls, sources
from tests.properties.patterns.pumping import slow_text


def test_every_pattern_is_linear():
    slow = [
        f"{call.place}: {method} of {pattern.pattern[:60]!r} on {pumped}"
        for call in product_calls()
        for pattern in call.patterns
        for method in sorted(call.methods)
        if (pumped := slow_text(pattern, method))
    ]
    assert slow == [], "Make a repeat possessive, keep a search from starting inside a run, or give the repeat a bound."


def test_the_id_pattern_that_the_gate_hands_to_pandas_is_linear():
    [rule] = [rule for rule in content_rules(SiteRules()) if rule.name == "patient_id_format"]
    assert not slow_text(re.compile(rule.arguments["regex"]), "finditer")


def test_the_patterns_of_every_call_are_known():
    unknown = [call.place for call in product_calls() if not call.patterns]
    assert unknown == [], "Make the pattern a constant, or reach the call from patterns/late_patterns.py."


def test_patterns_come_only_from_re_under_its_own_name():
    """Otherwise their calls would not be found."""
    hidden = [
        f"{module}:{node.lineno}"
        for module, tree in sources().items()
        for node in ast.walk(tree)
        if (isinstance(node, ast.ImportFrom) and node.module in ("re", "regex"))
        or (isinstance(node, ast.alias) and (node.name == "regex" or (node.name == "re" and node.asname)))
    ]
    assert hidden == []
