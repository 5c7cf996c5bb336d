"""What speaks for and against a name as the meaning of a text. `data/weights.json` says how much each counts."""

from typing import NamedTuple

from rapidfuzz import fuzz, utils

from tasks.coding.edition import Source
from tasks.coding.index import NameIndex, Query
from tasks.coding.rules import is_supplementary


class Features(NamedTuple):
    name_covered: float
    """The share of the name's weight that the text holds."""
    text_covered: float
    name_implied: float
    """The further share that follows from the text, as `lower leg` does from `tibia`."""
    text_generalised: float
    both_covered: float
    name_missing: float
    """The weight that the name claims and the text does not support."""
    site_missing: float
    site_ignored: float
    head_covered: float
    """The name and the text end alike. In Chinese the last word is the disorder: 肾性高血压 is not 高血压肾病."""
    same_order: float
    same_characters: float
    is_same: float
    """The same diagnosis in other words, but for a side that the name leaves out."""
    is_verbatim: float
    contradicts: float
    lacks_cue: float
    ignores_cue: float
    is_common_name: float
    is_borrowed_name: float
    is_common_code: float
    is_unspecified: float
    is_other: float
    is_heading: float
    is_morphology: float
    is_supplementary: float
    code_covers_text: float = 0
    """The share of the text that any of the code's close names holds."""
    stem_support: float = 0
    """How well other names under the same WHO code match."""
    category_support: float = 0


def plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def describe(index: NameIndex, query: Query, number: int) -> Features:
    wording, name, words = index.wording, index.names[number], index.words[number]
    required, said = index.required(words), query.weights
    offered = {*words.tokens, *words.asides}
    name_total, text_total = sum(required.values()), sum(said.values())
    unsupported = [token for token in required if token not in said]
    unexplained = [token for token in said if token not in offered]
    implied = sum(required[token] for token in unsupported if token in query.implied)
    generalised = [token for token in unexplained if not offered.isdisjoint(wording.broader.get(token, ()))]
    name_covered = 1 - sum(required[token] for token in unsupported) / name_total
    text_covered = 1 - sum(said[token] for token in unexplained) / text_total
    name_implied = implied / name_total
    text_generalised = sum(said[token] for token in generalised) / text_total
    key = name.entry.key
    scopes = [(key in scope.codes, not scope.cues.isdisjoint((*said, *query.implied))) for scope in wording.scopes]
    contradicts = wording.contradicts(query.words, words)
    is_verbatim = plain(query.text) == plain(name.text)
    is_same_head = wording.head(query.words) == wording.head(words)
    is_same = is_verbatim or (
        not (contradicts or query.is_respelled)
        and query.words.absent <= words.absent
        and query.words.is_other == words.is_other
        and wording.essence(words.tokens) <= said.keys()
        and wording.essence(said) - wording.sides <= offered
        and (wording.language != "zh" or is_same_head)
    )
    return Features(
        name_covered=name_covered,
        text_covered=text_covered,
        name_implied=name_implied,
        text_generalised=text_generalised,
        both_covered=(name_covered + 0.8 * name_implied) * (text_covered + 0.8 * text_generalised),
        name_missing=min(2.0, (1 - name_covered - name_implied) * name_total),
        site_missing=any(
            token in wording.anatomy and token not in query.implied and token not in words.alternatives
            for token in unsupported
        ),
        site_ignored=any(token in wording.anatomy and token not in generalised for token in unexplained),
        head_covered=is_same_head,
        same_order=fuzz.ratio(query.words.tokens, words.tokens) / 100,
        same_characters=fuzz.token_sort_ratio(query.text, name.text, processor=utils.default_process) / 100,
        is_same=is_same,
        is_verbatim=is_verbatim,
        contradicts=contradicts and not is_verbatim,
        lacks_cue=not is_same and (True, False) in scopes,
        ignores_cue=not is_same and (False, True) in scopes,
        is_common_name=name.source is Source.COMMON,
        is_borrowed_name=name.source is Source.BORROWED,
        is_common_code=key in index.common,
        is_unspecified=words.is_unspecified or key[3:4] == "9",
        is_other=words.is_other and not query.words.is_other,
        is_heading=len(key) <= 4,
        is_morphology="/" in key,
        is_supplementary="/" not in key and is_supplementary(key),
    )
