"""Names in Latin letters that no list holds. In a sentence, capitalised words that no dictionary knows are a name."""

import re
from collections.abc import Callable, Iterator, Sequence

from chartlake.tasks.privacy.dictionaries import everyday_english, medical_words
from chartlake.tasks.privacy.latin_words import GIVEN, RELATIVES, SURNAMES, WORDLIKE, Word
from chartlake.tasks.privacy.words import UNIT, any_of, english_words

_LISTED = GIVEN | SURNAMES
_ROLES = f"(?i:{any_of(english_words('roles'))})"
_REACH = 40

_PROSE_BEFORE = re.compile(r"(?:\b[a-z]+|\bI|\bPer),? [\"“(]?$|[a-z] \($")
_PROSE_AFTER = re.compile(r"(?:'s|[\"”)]?,?) [a-z]{2}")
_PERSON_BEFORE = re.compile(
    rf"\b(?:{_ROLES}|{RELATIVES}s?)(?: named|,)? \(?$|\b(?i:(?:explained|spoke|talked|said|according) to|dear|told"
    r"|asked|advised|reassured|(?:tele)?phoned|(?:met|discussed|spoke) with|thanks?,?) $"
)
_PERSON_AFTER = re.compile(
    r" (?:\w+ly |first |also |now |then |has |had )?(?:says|said|states|stated|reports|denies|denied|feels|felt|agrees"
    r"|agreed|noticed|complains|complained|lives|understands|phoned|telephoned|attended|tells|told|asks|wishes|wants"
    rf"|recalls|declined|refused|consented|family)\b| \((?:his |her )?(?:{RELATIVES}|{_ROLES})\)"
)
# What shows a whole name to be a person's, though it stands outside any sentence.
_SIGNED = re.compile(
    rf"(?:, ?| - |\n| \()(?:[A-Z][a-z]+ ){{0,2}}{_ROLES}\b(?! ?:)|,? \d\d? ?(?:[MF]\b|y/?o\b|years? old)"
    r"|, \d\d?, [a-z]"
)
_SIGNED_OFF = re.compile(r"(?i:\b(?:faithfully|sincerely|regards|truly|wishes|present|attendees)[,:]?\s+)$")
# Brands, devices, germs and places have such names too.
_THING_BEFORE = re.compile(
    r"(?i)\b(?:on|in|at|an?|the|(?:re)?start\w*|tak(?:es?|ing)|us(?:es?|ing|ed)|continu\w+|stop\w*|add(?:ed)?|hold|held"
    r"|prescribed|given|received|appl(?:y|ied)|(?:treated|managed|covered|infect\w+|diagnosed|consistent|closed) with"
    r"|(?:switch\w*|chang\w+|allerg\w+|sensitive|resistant|due|secondary) to|(?:dose|course|trial|growth|history) of"
    r"|gr[eo]w\w*|(?:positive|negative) for|show\w+|reveal\w+|tabs?|caps?|inj) $"
)
_THING_AFTER = re.compile(
    rf"(?: [A-Za-z]+){{0,2}},? \(?[\d./-]+{UNIT}| (?:\w+ )?(?:daily|nightly|weekly|once|twice|prn|tablets?|capsules?"
    r"|inhalers?|puffs?|pens?|creams?|drops|injections?|infusion|infection|solution|syrup|dressings?|implant|stent"
    r"|levels?|antibod\w+|antigen|assay|analy[sz]er)\b| (?:was|is|were|has been) (?:\w+ )?(?:started|stopped|continued"
    r"|discontinued|held|prescribed|administered|increased|reduced|isolated|grown|detected|positive|negative|used)\b"
)
_AND = re.compile(r",? (?:and|&) |, |/")


def unlisted_names(
    words: Sequence[Word], is_vocabulary: Callable[[Word], bool], ends_of_names: set[int]
) -> Iterator[list[Word]]:
    """The names among the words.

    `ends_of_names` says where those end that were found otherwise, since a list of people goes on.
    """
    previous: Word | None = None
    for name in _runs(words, is_vocabulary):
        first, last = name[0], name[-1]
        before = first.passage[max(0, first.start - _REACH) : first.start]
        if last.is_eponym or last.precedes(_THING_AFTER):
            continue
        is_listed_on = any(
            _AND.fullmatch(first.passage, end, first.start)
            for end in range(max(0, first.start - 6), first.start)
            if end in ends_of_names or (previous and end == previous.end)
        )
        is_subject = last.precedes(_PERSON_AFTER) and (
            last.lower not in WORDLIKE or last.lower in _LISTED or len(name) > 1
        )
        is_person = is_listed_on or is_subject or bool(_PERSON_BEFORE.search(before))
        if sum(not word.is_initial for word in name) > 1 and not all(word.lower in WORDLIKE for word in name):
            is_in_prose = _PROSE_BEFORE.search(before) or last.precedes(_PROSE_AFTER)
            is_person |= bool(is_in_prose and not _THING_BEFORE.search(before))
            is_person |= last.precedes(_SIGNED) or bool(_SIGNED_OFF.search(before))
        elif last.lower in _LISTED and last.lower not in WORDLIKE | medical_words():
            is_named_subject = last.is_subject and last.lower in GIVEN
            is_person |= bool((is_named_subject or _PROSE_BEFORE.search(before)) and not _THING_BEFORE.search(before))
        if is_person:
            previous = last
            yield name


def _runs(words: Sequence[Word], is_vocabulary: Callable[[Word], bool]) -> Iterator[list[Word]]:
    """Neighbouring words that may each be part of a name, unless a capitalised word such as "Clinic" carries on."""
    run: list[Word] = []
    for word in (*words, None):
        joins = bool(run and word and run[-1].joins(word))
        fits = bool(word and _may_be_name(word, is_vocabulary))
        if run and not (joins and fits):
            is_carried_on = joins and word and word.text.istitle() and not word.is_initial and not word.is_label
            while run and run[-1].is_initial:
                run.pop()
            if run and not is_carried_on:
                yield run
            run = []
        if word and fits:
            run.append(word)


def _may_be_name(word: Word, is_vocabulary: Callable[[Word], bool]) -> bool:
    if word.is_initial:
        return word.is_capitalised and word.text not in "AI"
    if not word.is_capitalised or word.text.isupper() or word.is_ordinary or word.is_label or word.is_dosed:
        return False
    if word.lower in WORDLIKE or word.lower in _LISTED:
        return True
    parts = word.lower.split("-")
    is_word = all(part in everyday_english() or part in medical_words() for part in parts)
    return not is_word and not is_vocabulary(word) and word.text.replace("'", "").replace("-", "").isalpha()
