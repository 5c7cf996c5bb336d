"""Codes for a phrase that prints none, and whether each can be accepted."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tasks.coding.builtin import CM, encounters, split_encounter
from tasks.coding.edition import Entry
from tasks.coding.matcher import Candidate, Matcher
from tasks.coding.phrases import Clause, Piece, split_phrase

Reranker = Callable[[str, list[Candidate]], list[Candidate]]

_LEAST_SHARED = 0.12
_ALTERNATIVES = 4


@dataclass(slots=True)
class Match:
    text: str
    """The part of the phrase that it is for."""
    entry: Entry
    confidence: float
    alternatives: list[str]
    doubts: list[str] = field(default_factory=list)
    """What no confidence makes up for."""
    is_weak: bool = False
    """Its confidence is below the one that measured 98% precision."""

    @property
    def reasons(self) -> list[str]:
        """Why it is not accepted."""
        return self.doubts or ["The code is a suggestion: another is nearly as likely."] * self.is_weak


def match_phrase(text: str, matcher: Matcher, rerank: Reranker | None = None) -> list[Match]:
    """One match for each diagnosis that resembles any code, in the phrase's order."""
    matches: dict[str, Match] = {}
    for clause in split_phrase(text, matcher):
        found = [match for piece in clause.pieces if (match := _match_piece(piece, matcher, rerank))]
        doubts = [clause.doubt, _combination_doubt(clause, found, matcher)]
        for match in found:
            match.doubts += filter(None, (*doubts, _context_doubt(text, match, matcher)))
            if match.entry.code not in matches or match.confidence > matches[match.entry.code].confidence:
                matches[match.entry.code] = match
    return list(matches.values())


def _match_piece(piece: Piece, matcher: Matcher, rerank: Reranker | None) -> Match | None:
    text, encounter = piece.core, ""
    if matcher.edition.name == CM:
        text, encounter = split_encounter(text)
    ranked = matcher.rank(text)
    if not ranked or ranked[0].features.both_covered < _LEAST_SHARED:
        return None
    if rerank and not ranked[0].features.is_same:
        ranked = rerank(text, ranked)
    best = ranked[0]
    alternatives = [candidate.entry.code for candidate in ranked[1 : 1 + _ALTERNATIVES]]
    match = Match(piece.text, best.entry, matcher.confidence(ranked), alternatives)
    match.is_weak = match.confidence < matcher.weights.accept_from
    if best.features.contradicts:
        match.doubts.append("The closest title contradicts the text.")
    elif not best.features.is_same:
        match.doubts.append("The code is a suggestion: its title and the text do not say quite the same.")
    if matcher.edition.name == CM:
        _settle_cm_detail(match, text, encounter, matcher)
    return match


def _combination_doubt(clause: Clause, found: list[Match], matcher: Matcher) -> str | None:
    if not clause.is_linked:
        return None
    whole = matcher.rank(clause.text)
    if whole and whole[0].entry in (match.entry for match in found) and len(found) == len(clause.pieces):
        categories = {match.entry.key[:3] for match in found}
        covered = whole[0].features.text_covered
        if not any(other.entry.key[:3] in categories and other.features.text_covered > covered for other in whole):
            return None
    return "One code may cover this diagnosis together with the one it is linked to."


def _context_doubt(text: str, match: Match, matcher: Matcher) -> str | None:
    """Anaemia is coded otherwise when the phrase also speaks of pregnancy or a newborn."""
    wording = matcher.index.wording
    elsewhere = set(wording.read(text).tokens).difference(wording.read(match.text).tokens)
    for scope in wording.scopes:
        if scope.is_binding and scope.cues & elsewhere and match.entry.key not in scope.codes:
            return "Pregnancy or a newborn is mentioned, which may call for another chapter's code."
    return None


def _settle_cm_detail(match: Match, text: str, encounter: str, matcher: Matcher) -> None:
    read, sides = matcher.index.wording.read, matcher.index.wording.sides
    if sides.intersection(read(text).tokens).difference(read(match.entry.title).tokens):
        category = match.entry.key[:3]
        if any(code.startswith(category) for code in match.alternatives):
            match.doubts.append("The text gives a side, which another ICD-10-CM code may record.")
    if options := encounters(match.entry):
        named = [entry for entry in options if encounter and f", {encounter}" in entry.title.lower()]
        exact = [entry for entry in named if entry.title.lower().endswith(encounter)]
        match.entry = next(iter(exact or named), match.entry)
        if not exact and len(named) != 1:
            match.doubts.append("The text does not settle the code's seventh character.")
