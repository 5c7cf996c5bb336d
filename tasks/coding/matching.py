"""Codes for a phrase that prints none, and whether each can be accepted."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from chartlake.records.reasons import Reason
from chartlake.tasks.coding.builtin import CM
from chartlake.tasks.coding.cm_details import encounters, for_side_in, split_encounter
from chartlake.tasks.coding.doubts import Doubt
from chartlake.tasks.coding.edition import CodeEntry
from chartlake.tasks.coding.matcher import Candidate, Matcher
from chartlake.tasks.coding.phrases import Clause, Cut, PhrasePart, split_phrase
from chartlake.tasks.coding.rules import listed
from chartlake.tasks.coding.wording import normalised

Reranker = Callable[[str, list[Candidate]], list[Candidate]]

_LEAST_SHARED = 0.06
_LEAST_TO_SUGGEST = 0.25
_LIKELY = 0.3
_ALTERNATIVES = 4
_NOT_UNDERSTOOD = Doubt(
    Reason.UNEXPLAINED_WORDS, "Part of the text beside it was not understood, and may change the code."
)
_BELOW_THRESHOLD = Doubt(Reason.WEAK_MATCH, "The code is a suggestion: its confidence is too low to accept it.")
_WORD_ENDING = re.compile(r"性(?![病交早功腺欲传发染激别])|[型期级症]\B(?![前状外])")
"""No diagnosis starts so: it is the wrapped rest of one."""


@dataclass(slots=True)
class Match:
    """The code that was chosen for one diagnosis of a phrase."""

    text: str
    """The part of the phrase that it is for."""
    entry: CodeEntry
    confidence: float
    alternatives: list[str]
    doubts: list[Doubt] = field(default_factory=list)
    """Reasons for review that hold whatever the confidence."""
    is_weak: bool = False
    """Its confidence is too low to accept it."""
    is_hopeless: bool = False
    """So little is shared that the suggestion would only mislead."""
    is_beside_unmatched: bool = False
    """Another part of its phrase resembles no code."""

    @property
    def reasons(self) -> list[Doubt]:
        """Why it is not accepted."""
        return self.doubts or [_BELOW_THRESHOLD] * self.is_weak


def _weak(wording: str) -> Doubt:
    return Doubt(Reason.WEAK_MATCH, wording)


def match_phrase(text: str, matcher: Matcher, rerank: Reranker | None = None) -> list[Match]:
    """One match for each diagnosis that resembles any code, in the phrase's order."""
    matches: dict[str, Match] = {}
    text, encounter = split_encounter(text) if matcher.edition.name == CM else (text, None)
    clauses = split_phrase(text, matcher)
    cores = [piece.core for clause in clauses for piece in clause.pieces]
    mentioned = frozenset(token for said in (text, *cores) for token in matcher.index.wording.read(said).tokens)
    is_whole, unmatched = len(cores) == 1, 0
    for clause in clauses:
        found = [match for piece in clause.pieces if (match := _match_piece(piece, is_whole, matcher, rerank))]
        unmatched += max(len(clause.pieces), 1) - len(found)
        doubts = [clause.doubt, _cut_doubt(clause, found, matcher)]
        for match in found:
            if encounter is not None:
                _settle_cm_details(match, encounter, matcher)
            match.doubts += filter(None, (*doubts, None if is_whole else _context_doubt(mentioned, match, matcher)))
            if match.entry.code not in matches or match.confidence > matches[match.entry.code].confidence:
                matches[match.entry.code] = match
    for match in matches.values():
        match.is_beside_unmatched = unmatched > 0
    return list(matches.values())


def _match_piece(piece: PhrasePart, is_whole: bool, matcher: Matcher, rerank: Reranker | None) -> Match | None:
    text = piece.core
    ranked = matcher.rank(text)
    if not ranked or ranked[0].features.both_covered < _LEAST_SHARED:
        return None
    if rerank and not ranked[0].features.is_same:
        ranked = rerank(text, ranked)
    best = ranked[0]
    alternatives = [candidate.entry.code for candidate in ranked[1 : 1 + _ALTERNATIVES]]
    match = Match(piece.text, best.entry, matcher.confidence(ranked, is_whole), alternatives)
    match.is_weak = match.confidence < matcher.weights.accept_from
    match.is_hopeless = best.features.both_covered < _LEAST_TO_SUGGEST and match.confidence < _LIKELY
    match.doubts += filter(None, [_meaning_doubt(ranked)])
    if _WORD_ENDING.match(normalised(piece.text)) and not best.features.is_verbatim:
        match.doubts.append(Doubt(Reason.INCOMPLETE_NAME, "The text begins in the middle of a word."))
    return match


def _meaning_doubt(ranked: list[Candidate]) -> Doubt | None:
    best, *others = ranked
    if best.features.contradicts:
        return _weak("The closest title contradicts the text.")
    if not best.features.is_same or best.features.is_stand_in:
        return _weak("The code is a suggestion: its title and the text do not say quite the same.")
    if best.features.is_heading:
        return _weak("The table has narrower codes below this one.")
    if not best.features.is_title and any(other.features.is_verbatim for other in others):
        return _weak("The text is also the name of another code.")
    return None


def _cut_doubt(clause: Clause, found: list[Match], matcher: Matcher) -> Doubt | None:
    """The doubt, if any, about where a clause was cut.

    A Chinese comma parts diagnoses. Any other cut is trusted only if no code could span it.
    """
    wording = matcher.index.wording
    if all(cut is Cut.LIST and wording.language == "zh" for cut in clause.cuts):
        sites = [
            token for piece in clause.pieces for token in wording.anatomy.intersection(wording.read(piece.core).tokens)
        ]
        is_entangled = len(set(sites)) < len(sites) and any(match.doubts for match in found)
        is_fragment = any(
            _is_vague(piece.core, matcher) or piece.core.endswith(("性", "型")) for piece in clause.pieces
        )
        return _NOT_UNDERSTOOD if len(clause.pieces) > 1 and (is_entangled or is_fragment) else None
    if Cut.ENDING in clause.cuts:
        return _weak("The diagnoses run together, so where each ends is a guess.")
    if len(found) < len(clause.pieces) or any(match.doubts for match in found):
        return _NOT_UNDERSTOOD
    if any(_may_take_site(match, clause.text, matcher) for match in found[1:]):
        return _weak("It may be of the site of the diagnosis that it is linked to, which has another code.")
    codes, categories = {match.entry.code for match in found}, {match.entry.key[:3] for match in found}
    is_of_a_tumour = found[0].entry.key in listed("tumour") and not any(category[0] == "D" for category in categories)
    if is_of_a_tumour and Cut.CAUSE not in clause.cuts:
        return None  # Its metastases and complications have codes of their own, but for those of the blood.
    whole = matcher.rank(clause.text)
    covered = max((other.features.text_covered for other in whole if other.entry.code in codes), default=0)
    is_spanned = any(other.entry.key[:3] in categories and other.features.text_covered > covered for other in whole)
    if is_spanned or Cut.CAUSE in clause.cuts:
        return _weak("One code may cover this diagnosis together with the one it is linked to.")
    return None


def _may_take_site(match: Match, clause: str, matcher: Matcher) -> bool:
    """Whether its neighbour names a site by which the table divides its code, as in 颈部脓肿伴淋巴结炎."""
    index = matcher.index
    if matcher.profile != "zh" or match.entry.key in listed("tumour"):
        return False
    whole, own = (query.implied.union(query.weights) for query in map(index.query, (clause, match.text)))
    return any(index.usage(match.entry.key[:4])[site] for site in index.wording.anatomy.intersection(whole - own))


def _is_vague(text: str, matcher: Matcher) -> bool:
    wording = matcher.index.wording
    return (wording.vague | wording.qualifiers).issuperset(wording.read(text).tokens)


def _context_doubt(mentioned: frozenset[str], match: Match, matcher: Matcher) -> Doubt | None:
    """The doubt, if any, that the rest of the phrase raises.

    Anaemia is coded otherwise when the phrase also speaks of pregnancy, and an infection when it names a site.
    """
    wording = matcher.index.wording
    own = frozenset(wording.read(match.text).tokens)
    if _is_vague(match.text, matcher):
        return _weak("It names no site or cause, and may belong to the diagnosis beside it.")
    for scope in wording.scopes:
        if scope.is_binding and scope.cues & (mentioned - own) and match.entry.key not in scope.codes:
            return _weak("Pregnancy or a newborn is mentioned, which may call for another chapter's code.")
    return None


def _settle_cm_details(match: Match, encounter: str, matcher: Matcher) -> None:
    match.entry = for_side_in(match.text, match.entry, matcher.edition)
    read, sides = matcher.index.wording.read, matcher.index.wording.sides
    if sides.intersection(read(match.text).tokens).difference(read(match.entry.title).tokens):
        category = match.entry.key[:3]
        if any(code.startswith(category) for code in match.alternatives):
            match.doubts.append(_weak("The text gives a side, which another ICD-10-CM code may record."))
    if options := encounters(match.entry, matcher.edition):
        named = [entry for entry in options if encounter and f", {encounter}" in entry.title.lower()]
        exact = [entry for entry in named if entry.title.lower().endswith(encounter)]
        match.entry = next(iter(exact or named), match.entry)
        if not exact and len(named) != 1:
            match.doubts.append(_weak("The text does not settle the code's seventh character."))
