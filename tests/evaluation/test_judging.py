import pytest

from chartlake.apps.evaluation.comparison import Comparison
from chartlake.apps.evaluation.scores import score_document
from chartlake.tasks.quality.measures import Share
from tests.evaluation.findings import TEXT, block, dose, findings


@pytest.mark.parametrize("truth", ["Ward 4\nabcd", "abcd"])
def test_headers_count_only_where_the_truth_has_them(truth):
    found = findings(["Ward 4\nabcd"], blocks=[block("Ward 4", "header"), block("abcd")])
    assert score_document(found, None, truth).text_distances == (0,)


def test_pages_are_scored_apart_unless_a_block_joins_them():
    found = findings(["ab", "cd", "exyz"], blocks=[block("abcd", end=2), block("exyz", page=3)])
    score = score_document(found, None, "ab\fcd\fefyz\f")
    assert (score.text_distances, score.character_errors) == ((0, 0, 0.25), Share(1, 8))
    assert score_document(found, None, "ab cd efyz").text_distances == (0.125,) * 3


def compared(live, shadow):
    comparison = Comparison(tolerance=0.05, documents_compared=1, only_in_live=0, only_in_shadow=0, source_changed=0)
    comparison.add(findings(**live), findings(**shadow))
    return [f"{each.subject} {each.change}" for _, each in comparison.differences], bool(comparison.regressions)


@pytest.mark.parametrize(
    ("live", "shadow", "change", "is_regression"),
    [
        ([dose()], [dose("0.725mg")], "changed", True),
        ([dose()], [], "lost", True),
        ([dose()], [dose(accepted=False)], "now_doubted", True),
        ([dose(accepted=False)], [dose()], "now_accepted", False),
        ([dose("0.725mg", accepted=False)], [dose()], "now_accepted", False),
        ([dose(accepted=False)], [], "lost", False),
        ([], [dose()], "new", False),
        ([dose(decided=True)], [dose("0.725mg", accepted=False)], "changed", False),
        ([dose(decided=True)], [dose("0.725mg")], "changed", True),
        ([dose(accepted=False, decided=True)], [dose()], "now_accepted", True),
        ([dose("0.25mg"), dose()], [dose(), dose("0.5mg")], "changed", True),
    ],
)
def test_key_fields(live, shadow, change, is_regression):
    assert compared({"key_rows": live}, {"key_rows": shadow}) == ([f"dose {change}"], is_regression)


@pytest.mark.parametrize(
    ("shadow", "change", "is_regression"),
    [
        ({"texts": [TEXT.replace("water", "wafer")]}, "text changed", False),
        ({"texts": [TEXT[40:] + TEXT[:40]]}, "text reordered", False),
        ({"texts": [TEXT[:60]]}, "text lost", True),
        ({"texts": [""]}, "text lost", True),
        ({"status": "quarantined"}, "status changed", True),
        ({"blocks": [block("Plan")]}, "heading lost", True),
        ({"blocks": [block("Plan", "heading", level=2)]}, "heading changed", False),
    ],
)
def test_text_headings_and_status(shadow, change, is_regression):
    live = {"blocks": [block("Plan", "heading", level=1)]}
    assert compared(live, live | shadow) == ([change], is_regression)


def test_a_reviewers_acceptance_is_not_expected_of_the_shadow_lake():
    assert compared({"key_rows": [dose(decided=True)]}, {"key_rows": [dose(accepted=False)]}) == ([], False)


def test_a_dose_that_became_a_mention_shows_as_both():
    held = {"page_number": 1, "kind": "medication", "assertion": "held", "text": "Digoxin 0.125mg"}
    assert compared({"key_rows": [dose()]}, {"mentions": [held]}) == (["dose lost", "mention new"], True)
    assert compared({"mentions": [held]}, {"mentions": [held | {"assertion": "past"}]}) == (["mention changed"], False)
    assert compared({"mentions": [held]}, {"mentions": [held | {"text": "Digoxin 0.125 mg"}]}) == ([], False)
