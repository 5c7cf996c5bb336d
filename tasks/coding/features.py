"""What speaks for and against a name as the meaning of a text. `data/weights.json` says how much each counts."""

import re
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz, utils

from chartlake.tasks.coding.edition import CodeEntry, NameSource
from chartlake.tasks.coding.index import NameIndex, Query
from chartlake.tasks.coding.rules import is_supplementary
from chartlake.tasks.coding.wording import plain

_FILLER = re.compile(r"未特指|其他|特指|的|不可归类在他处者|\[.{0,200}\]|,? unspecified|, not elsewhere classified")


class Features(NamedTuple):
    """The measures of how well one name matches a text."""

    name_covered: float
    """The share of the name's weight that the text holds."""
    text_covered: float
    name_implied: float
    """The further share that follows from the text, as `lower leg` does from `tibia`."""
    text_generalised: float
    both_covered: float
    name_pairs_covered: float
    """The share of the name's neighbouring tokens that are neighbours in the text too."""
    text_pairs_covered: float
    name_missing: float
    """The weight that the name claims and the text does not support."""
    word_missing: float
    """Whether some of the missing weight is neither a qualifier nor an alternative."""
    site_missing: float
    site_ignored: float
    head_covered: float
    head_missing: float
    same_characters: float
    name_characters_covered: float
    text_characters_covered: float
    is_same: float
    """The same diagnosis in other words, but for a side that the name leaves out."""
    is_verbatim: float
    is_title: float
    """The text is the code's own title, word for word."""
    contradicts: float
    lacks_cue: float
    ignores_cue: float
    is_common_name: float
    is_borrowed_name: float
    is_stand_in: float
    is_common_code: float
    is_unspecified: float
    is_other: float
    is_heading: float
    """The table has longer codes below it."""
    is_safe_heading: float
    """Whether it is a heading that claims nothing that the text does not say."""
    is_morphology: float
    is_supplementary: float
    name_length: float
    is_first_of_stem: float
    """Whether it is the first extension of its WHO code. Chinese tables list the commonest diagnosis first."""
    stem_covers_text: float
    """The share of the text that any name under the same WHO code holds."""
    category_covers_text: float
    category_affinity: float
    """How far the text's words are peculiar to the code's category."""
    block_affinity: float
    code_covers_text: float = 0
    """The share of the text that any of the code's close names holds."""
    stem_support: float = 0
    """How well other names under the same WHO code match."""
    category_support: float = 0


def _spelling(text: str) -> str:
    return utils.default_process(_FILLER.sub("", text))


def _characters(spelling: str) -> set[str]:
    """Chinese characters, or the runs of four letters that carry as much in English."""
    if spelling.isascii():
        return {spelling[start : start + 4] for start in range(len(spelling) - 3)}
    return set(spelling) - {" "}


class Comparison:
    """One text, ready to be held against many names."""

    def __init__(self, index: NameIndex, query: Query) -> None:
        wording = index.wording
        self._index, self._query = index, query
        self._plain = plain(query.text)
        self._spelling = _spelling(query.text)
        self._characters = _characters(self._spelling)
        self._head = wording.head(query.words)
        self._essence = wording.essence(query.weights) - wording.sides - query.redundant
        self._pairs = set(pairwise(query.words.tokens))
        self._supported = query.implied.union(query.weights)
        self._kinships: dict[str, tuple[float, float]] = {}
        self._cued = frozenset(scope for scope in wording.scopes if scope.cues & self._supported)

    def _kinship(self, prefix: str) -> tuple[float, float]:
        """How much of the text the names of the codes with that prefix hold, and how much of it is peculiar to them."""
        if prefix not in self._kinships:
            said = self._query.weights
            shares = [(weight, self._index.concentration(token, prefix)) for token, weight in said.items()]
            held = sum(weight for weight, share in shares if share)
            peculiar = sum(weight * share**0.5 for weight, share in shares)
            self._kinships[prefix] = held / sum(said.values()), peculiar / sum(said.values())
        return self._kinships[prefix]

    def _needs_side(self, entry: CodeEntry, offered: set[str]) -> bool:
        """Whether the name leaves out a side that its category records, as those of hernia and hearing loss do."""
        wording, usage = self._index.wording, self._index.usage
        dropped = wording.sides.intersection(self._query.weights) - offered
        if not dropped or not usage(entry.key[:3])[wording.both_sides] or usage(entry.key[:4])[wording.both_sides]:
            return False
        return wording.both_sides in dropped or not usage(entry.key[:4])[wording.one_side]

    def describe(self, number: int) -> Features:
        index, query, wording = self._index, self._query, self._index.wording
        (text, entry, source), words = index.names[number], index.words[number]
        required, said = index.required(words), query.weights
        offered = {*words.tokens, *words.asides}
        name_total, text_total = sum(required.values()), sum(said.values())
        replaced = {token for token, other in words.alternatives if other in self._supported} - said.keys()
        missing = required.keys() - self._supported - replaced
        unexplained = [token for token in said if token not in offered]
        generalised = [token for token in unexplained if not offered.isdisjoint(wording.broader.get(token, ()))]
        name_covered = sum(weight for token, weight in required.items() if token in said) / name_total
        name_implied = (
            sum(weight for token, weight in required.items() if token not in missing) / name_total - name_covered
        )
        text_covered = 1 - sum(said[token] for token in unexplained) / text_total
        text_generalised = sum(said[token] for token in generalised) / text_total
        shared_pairs = len(self._pairs.intersection(pairwise(words.tokens)))
        head, scopes = wording.head(words), wording.scopes_of(entry.key)
        contradicts = wording.contradicts(query.words, words)
        spelling = _spelling(text)
        characters = _characters(spelling)
        is_verbatim = self._plain == plain(text)
        is_same = is_verbatim or (
            self._essence <= offered
            and wording.essence(words.tokens) <= said.keys()
            and not (contradicts or query.is_respelled)
            and query.words.absent <= words.absent
            and query.words.is_other == words.is_other
            and wording.ends_alike(query.words, words)
            and not self._needs_side(entry, offered)
        )
        return Features(
            name_covered=name_covered,
            text_covered=text_covered,
            name_implied=name_implied,
            text_generalised=text_generalised,
            both_covered=(name_covered + 0.8 * name_implied) * (text_covered + 0.8 * text_generalised),
            name_pairs_covered=shared_pairs / (len(words.tokens) - 1) if len(words.tokens) > 1 else name_covered,
            text_pairs_covered=shared_pairs / len(self._pairs) if self._pairs else text_covered,
            name_missing=min(2.0, (1 - name_covered - name_implied) * name_total),
            word_missing=bool(missing - wording.qualifiers),
            site_missing=bool(missing & wording.anatomy),
            site_ignored=not wording.anatomy.intersection(unexplained).issubset(generalised),
            head_covered=head == self._head,
            head_missing=head in missing,
            same_characters=fuzz.token_sort_ratio(self._spelling, spelling) / 100,
            name_characters_covered=len(characters & self._characters) / max(1, len(characters)),
            text_characters_covered=len(characters & self._characters) / max(1, len(self._characters)),
            is_same=is_same,
            is_verbatim=is_verbatim,
            is_title=is_verbatim and text == entry.title,
            contradicts=contradicts and not is_verbatim,
            lacks_cue=not is_same and bool(scopes - self._cued),
            ignores_cue=not is_same and bool(self._cued - scopes),
            is_common_name=source is NameSource.COMMON,
            is_borrowed_name=source is NameSource.BORROWED,
            is_stand_in=source is NameSource.STAND_IN,
            is_common_code=entry.key in index.common,
            is_unspecified=words.is_unspecified or entry.key[3:4] == "9",
            is_other=words.is_other and not query.words.is_other,
            is_heading=entry.key in index.headings,
            is_safe_heading=entry.key in index.headings and not missing - wording.qualifiers,
            is_morphology="/" in entry.key,
            is_supplementary=is_supplementary(entry.key),
            name_length=min(name_total, 4) / 4,
            is_first_of_stem=entry.key[4:].strip("0X") == "1",
            stem_covers_text=self._kinship(entry.key[:4])[0],
            category_covers_text=self._kinship(entry.key[:3])[0],
            category_affinity=self._kinship(entry.key[:3])[1],
            block_affinity=self._kinship(entry.key[:2])[1],
        )
