"""Reduces a diagnosis to canonical tokens, so that `renal calculi` meets `Calculus of kidney`, and 肺癌 肺恶性肿瘤."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from chartlake.chinese import simplified
from chartlake.tasks.coding.data_files import CodeRanges, choices, read_sections

_HAN = re.compile(r"[\u3400-\u9fff]")
_ATOM = re.compile(r"[\u3400-\u9fff]|[a-z]+|\d+|[α-ω()\[\],;:]")
_ENGLISH = r"[A-Za-z][A-Za-z\d ,'-]{2,80}"
_CHINESE = r"\d?[\u3400-\u9fff][\u3400-\u9fff\d,]{1,40}"
_BILINGUAL = re.compile(
    rf"(?P<zh>{_CHINESE})[ /(]{{1,3}}(?P<en>{_ENGLISH})\)?"
    rf"|(?P<en_before>{_ENGLISH})[ /(]{{1,3}}(?P<zh_after>{_CHINESE})\)?"
)
_NOT_PLAIN = re.compile(r"[\W_]+")
_ACCENT_OR_POSSESSIVE = re.compile(r"[\u0300-\u036f]|(?<=[a-z])['’]s\b")
_CHINESE_RANK = re.compile(r"(?<!十)第?[一二三四五12345](?=[型级期度])")
_DIGITS = str.maketrans("一二三四五", "12345")
_BRITISH = re.compile(r"[ao]e(?=[a-z])|(?<=...)our(?=s?$|al)|(?<=[bt])re$|is(?=e[ds]?$|ation|ing)|leuc|sulph")
_AMERICAN = {"ae": "e", "oe": "e", "our": "or", "re": "er", "is": "iz", "leuc": "leuk", "sulph": "sulf"}
_ENDING = re.compile(r"(?<=....)(?:(?P<os>osis|oses|otic)|(?P<it>itis|itic)|ations?|ative|ated|ions?|ious|ive|"
                     r"ing|ed|ies|ical|ias?|ic|al|ous|ism|es|y|e|us|um|i|a)$|(?<=..[^s])s$")  # fmt: skip

# Tokens that steer the reading. The vocabularies map words to them.
_WITHOUT, _WITH, _NON, _OR, _OTHER, _UNSPECIFIED = "<without>", "<with>", "<non>", "<or>", "<other>", "<unspecified>"
_STEERING = frozenset((_WITHOUT, _WITH, _NON, _OR, _OTHER, _UNSPECIFIED, *"()[],;:"))
_DENIAL = "!"
"""The token for a `no` that nothing follows, as in `diabetes: no`."""
_NOTHING: frozenset[str] = frozenset()


class Words(NamedTuple):
    """A diagnosis or a title as canonical tokens."""

    tokens: tuple[str, ...]
    """What it says, in order. `non-toxic` is the one token `!toxic`."""
    asides: tuple[str, ...] = ()
    """The tokens in brackets, which a title does not require."""
    absent: frozenset[str] = _NOTHING
    """What follows `without` or 不伴."""
    alternatives: tuple[tuple[str, str], ...] = ()
    """Each token next to `and` or `or`, with the one that a title takes in its place."""
    is_other: bool = False
    is_unspecified: bool = False
    is_compound: bool = False
    """It joins two disorders by `with`, in either order."""


@dataclass(frozen=True, eq=False)
class Scope:
    """Codes that need a cue in the text, as chapter XV needs pregnancy."""

    codes: CodeRanges
    cues: frozenset[str]
    is_binding: bool
    """The cue in turn rules out other codes, even for the other diagnoses of a phrase."""


def has_chinese(text: str) -> bool:
    return bool(_HAN.search(text))


def halves_of(text: str) -> tuple[str, str] | None:
    """The Chinese and the English of a diagnosis that is printed in both, one after the other."""
    match = _BILINGUAL.fullmatch(normalised(text).strip()) if has_chinese(text) else None
    return (match["zh"] or match["zh_after"], match["en"] or match["en_before"]) if match else None


def normalised(text: str) -> str:
    """The text with plain punctuation and Simplified characters."""
    return text if text.isascii() else simplified(unicodedata.normalize("NFKC", text))


def plain(text: str) -> str:
    """Its letters and digits alone, for telling whether two texts are the same word for word."""
    return _NOT_PLAIN.sub("", normalised(text)).casefold()


@cache
def wording(language: str) -> "Wording":
    return Wording(language)


@lru_cache(maxsize=1 << 16)
def _stem(atom: str) -> str:
    if len(atom) < 4:
        return atom
    american = _BRITISH.sub(lambda match: _AMERICAN[match[0]], atom)
    return _ENDING.sub(lambda match: match.lastgroup or "", american, count=1)


class Wording:
    """The synonyms, anatomy and qualifiers of one language."""

    def __init__(self, language: str) -> None:
        sections = read_sections(f"wording-{language}.txt")
        self.language = language
        self._rewrites: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._longest: dict[str, int] = {}
        for word in _items(sections["words"] + sections["anatomy"]):
            self._learn(word, ("".join(self._atoms(word)),))
        for line in sections["synonyms"]:
            canonical, forms = line.split("=")
            tokens = tuple(token for word in canonical.split("+") for token in self._meaning(word.strip()))
            for form in choices(forms):
                self._learn(form, tokens)
        self.anatomy = self._tokens_of(_items(sections["anatomy"]))
        self.sides = self._tokens_of(_items(sections["sides"]))
        (self.both_sides,) = self._tokens_of(sections["both sides"])
        (self.one_side,) = self._tokens_of(sections["one side"])
        self.generic = self._tokens_of(_items(sections["generic"]))
        """Words such as `disease`, which add nothing unless all else is anatomy."""
        self.qualifiers = self._tokens_of(_items(sections["qualifiers"])) | self.sides | self.generic
        """Words that are no diagnosis by themselves."""
        self.vague = self._tokens_of(_items(sections["vague"]))
        """Disorders whose code depends on a site or cause, which a neighbouring diagnosis may supply."""
        self._opposites = [self._tokens_of(choices(line)) for line in sections["opposites"]]
        self.broader = self._read_broader(sections["broader"])
        self.scopes = [
            Scope(CodeRanges.parse(line.split("=")[0]), self._tokens_of(choices(line.split("=")[1])), is_binding)
            for section, is_binding in (("binding scopes", True), ("scopes", False))
            for line in sections[section]
        ]
        self.scopes_of = lru_cache(maxsize=1 << 16)(self._scopes_of)
        self.read = lru_cache(maxsize=1 << 16)(self._read)

    def _atoms(self, text: str) -> list[str]:
        plain = text.lower() if text.isascii() else unicodedata.normalize("NFKD", text).lower()
        if self.language == "zh":
            plain = _CHINESE_RANK.sub(lambda match: match[0][-1].translate(_DIGITS), simplified(plain))
        return list(map(_stem, _ATOM.findall(_ACCENT_OR_POSSESSIVE.sub("", plain))))

    def _learn(self, form: str, tokens: tuple[str, ...]) -> None:
        atoms = tuple(self._atoms(form))
        self._rewrites[atoms] = tokens
        self._longest[atoms[0]] = max(len(atoms), self._longest.get(atoms[0], 0))

    def _meaning(self, word: str) -> list[str]:
        return [word] if word in _STEERING else self._rewrite(word)

    def _rewrite(self, text: str) -> list[str]:
        atoms, position = tuple(self._atoms(text)), 0
        tokens: list[str] = []
        while position < len(atoms):
            for length in range(min(self._longest.get(atoms[position], 0), len(atoms) - position), 0, -1):
                if (rewritten := self._rewrites.get(atoms[position : position + length])) is not None:
                    tokens.extend(rewritten)
                    position += length
                    break
            else:
                tokens.append(atoms[position])
                position += 1
        return tokens

    def _tokens_of(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(token for word in words for token in self._read(word).tokens)

    def _read_broader(self, lines: list[str]) -> dict[str, frozenset[str]]:
        """Each token's more general tokens. A line's general side is defined above the lines that use it."""
        broader: dict[str, frozenset[str]] = {}
        for line in lines:
            general, narrower = (self._tokens_of(choices(side)) for side in line.split(">"))
            implied = general.union(*(broader.get(token, ()) for token in general))
            for token in narrower - general:
                broader[token] = (broader.get(token, _NOTHING) | implied) - {token}
        return broader

    def _read(self, text: str) -> Words:
        rewritten = self._rewrite(text)
        if _STEERING.isdisjoint(rewritten):
            return Words(tuple(dict.fromkeys(rewritten)))
        tokens: list[str] = []
        asides: list[str] = []
        absent: list[str] = []
        alternatives: list[tuple[str, str]] = []
        depth, is_absent, previous = 0, False, ""
        for token in (*rewritten, ";"):
            if previous in (_NON, _WITHOUT) and token in ")];":
                tokens.append(_DENIAL)
            if token in "([":
                depth += 1
            elif token in ")]":
                depth, is_absent = max(0, depth - 1), False
            elif token in (_WITHOUT, _WITH, ",", ";", ":"):
                is_absent = token == _WITHOUT
            elif token not in _STEERING:
                if previous == _OR and tokens and not (depth or is_absent):
                    alternatives += [(tokens[-1], token), (token, tokens[-1])]
                (absent if is_absent else asides if depth else tokens).append("!" * (previous == _NON) + token)
            previous = token
        return Words(
            tuple(dict.fromkeys(tokens)),
            tuple(token for token in dict.fromkeys(asides) if token not in tokens),
            frozenset(absent).difference(tokens),
            tuple(alternatives),
            _OTHER in rewritten,
            _UNSPECIFIED in rewritten,
            _WITH in rewritten,
        )

    def essence(self, tokens: Iterable[str]) -> frozenset[str]:
        """The tokens that two names must share to be the same diagnosis."""
        every = frozenset(tokens)
        specific = every - self.generic
        return every if specific <= self.anatomy | self.qualifiers else specific

    def _scopes_of(self, key: str) -> frozenset[Scope]:
        return frozenset(scope for scope in self.scopes if key in scope.codes)

    def ends_alike(self, text: Words, name: Words) -> bool:
        """Whether both end in the same word. In Chinese that is the disorder: 肾性高血压 is not 高血压肾病."""
        return self.language != "zh" or (text.is_compound and name.is_compound) or self.head(text) == self.head(name)

    def head(self, words: Words) -> str | None:
        return next((token for token in reversed(words.tokens) if token not in self.qualifiers), None)

    def contradicts(self, text: Words, name: Words) -> bool:
        """Whether they conflict: left and right, type 1 and type 2, acute and chronic, `with` and `without`."""
        said, named = {*text.tokens, *text.asides}, set(name.tokens)
        only_said, only_named = said.difference(named, name.asides), named - said
        if (name.absent & only_said) - self.qualifiers - self.anatomy or text.absent & only_named:
            return True
        if any(f"!{token}" in only_named or (token[0] == "!" and token[1:] in only_named) for token in only_said):
            return True
        if any(map(str.isdigit, only_said)) and any(map(str.isdigit, only_named)):
            return True
        return any(group & only_said and group & only_named and not group & said & named for group in self._opposites)


def _items(lines: list[str]) -> list[str]:
    return [item for line in lines for item in choices(line)]
