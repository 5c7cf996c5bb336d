"""Whether a printed code fits the text beside it."""

import re
from enum import IntEnum

from chartlake.tasks.coding.builtin import CM, WHO
from chartlake.tasks.coding.cm_details import encounters, for_side_in, split_encounter
from chartlake.tasks.coding.conditions import is_medical_word, without_care_words
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.editions import Editions, find_who_stem
from chartlake.tasks.coding.features import Comparison, Features
from chartlake.tasks.coding.matcher import Candidate, Matcher
from chartlake.tasks.coding.phrases import split_phrase, without_doubts
from chartlake.tasks.coding.qualifiers import without_qualifiers
from chartlake.tasks.coding.rules import filed_elsewhere
from chartlake.tasks.coding.site_table import is_general
from chartlake.tasks.coding.syntax import Code
from chartlake.tasks.coding.wording import halves_of, has_chinese, plain

_NAME_SUPPORTED = 0.85
_TEXT_EXPLAINED = 0.3
_CLOSE = 0.55
_NAMES_A_CONDITION = {"en": 0.2, "zh": 0.3, "zh-built-in": 0.5}
"""How close the best name must be to tell what a text means. The smaller the vocabulary, the closer."""
_RELATED = 0.6
_CUT_OFF_FROM = 30
"""Characters of a title that tell it, where a form's box cuts off the rest."""
_LOWER_CASE_WORD = re.compile(r"(?<![A-Za-z'])[a-z]{3,}")
_CHINESE_RUN = re.compile(r"[^ -~]+|[()]")
_ENGLISH_WORD = re.compile(r"[a-z]{4}")


class Fit(IntEnum):
    """What the text beside a code says about it."""

    DISAGREES = 0
    """It denies the code or names something else."""
    UNKNOWN = 1
    """There is none, or the vocabulary does not know it."""
    FITS = 2


def judge_fit(editions: Editions, edition: Edition, entry: CodeEntry, text: str) -> Fit:
    if not plain(text):
        return Fit.UNKNOWN
    if fits_in_edition(editions, edition, entry, text):
        return Fit.FITS
    if edition is editions.site and editions.site_language == "zh":
        matcher = editions.matcher(edition, "zh")
    else:
        matcher = editions.matcher(edition, "zh" if has_chinese(text) else "en")
    core = split_encounter(without_doubts(text))[0]
    is_other_encounter = edition.name == CM and split_encounter(text)[1] not in entry.title.lower()
    if (
        is_other_encounter
        or _is_denied(text, matcher)
        or _names_another(entry, core, matcher, edition is editions.site)
    ):
        return Fit.DISAGREES
    halves = halves_of(text)
    return judge_fit(editions, edition, entry, halves[1]) if halves else Fit.UNKNOWN


def has_stray_words(editions: Editions, edition: Edition, entry: CodeEntry, text: str) -> bool:
    """Whether a known English name is followed by words that are neither medical nor qualifiers, like `improbable`."""
    if has_chinese(text) or plain(entry.title).startswith(plain(text)):
        return False
    index = editions.matcher(edition, "en").index
    bare = without_care_words(without_qualifiers(without_doubts(text) if entry.key[0] == "R" else text))
    words = _LOWER_CASE_WORD.findall(bare.lower() if text.istitle() else bare)
    # A word that our vocabulary maps together with its neighbour, as in `caesarean section`, is known only so.
    in_context = index.query(bare).weights
    tokens = [token for word in words for token in index.query(word).weights if token in in_context]
    return any(not index.knows(token) and not is_medical_word(token) for token in tokens)


def _names_another(entry: CodeEntry, text: str, matcher: Matcher, is_site_table: bool) -> bool:
    """Whether a text that is not known to fit the code is known to name a different condition."""
    index, ranked = matcher.index, matcher.rank(text)
    if not ranked:
        return False
    query, best = index.query(text), ranked[0]
    comparison = Comparison(index, query)
    own = [
        comparison.describe(number) for number in index.by_entry.get(entry.key) or index.by_stem.get(entry.stem) or []
    ]
    if index.wording.contradicts(query.words, index.wording.read(entry.title)):
        return True
    if matcher.profile == "zh-built-in" and (best.entry.stem, entry.stem) in filed_elsewhere():
        return False
    if (
        own
        and all(features.contradicts for features in own)
        and (best.features.is_same or matcher.profile != "zh-built-in")
    ):
        return True
    if best.features.is_same:
        # A code may say more than its text, as J15.9 does beside `pneumonia`; but a site prints its titles in full.
        is_narrower = any(features.text_covered >= _NAME_SUPPORTED and not features.site_missing for features in own)
        is_akin = best.entry.stem == entry.stem or (is_narrower and best.entry.key[0] == entry.key[0])
        return is_site_table or not is_akin
    if best.features.both_covered < _NAMES_A_CONDITION[matcher.profile]:
        return False
    return not _is_related(entry, own, ranked, matcher)


def _is_related(entry: CodeEntry, own: list[Features], ranked: list[Candidate], matcher: Matcher) -> bool:
    least = _RELATED * ranked[0].features.both_covered
    # Our Chinese vocabulary lacks most categories, so there its chapter has to stand for the code.
    length = 1 if matcher.profile == "zh-built-in" else 3
    kin = [candidate.features for candidate in ranked if candidate.entry.key[:length] == entry.key[:length]]
    return any(
        max(features.both_covered, features.text_covered) >= least and not features.contradicts
        for features in (*own, *kin)
    )


def fits_in_edition(editions: Editions, edition: Edition, entry: CodeEntry, text: str) -> bool:
    """Whether the code fits the text. That needs evidence: a text that nothing is known about does not fit."""
    said, title = plain(text), plain(entry.title)
    if said == title or (len(text) >= _CUT_OFF_FROM and title.startswith(said)):
        return True
    if (halves := halves_of(text)) and fits_in_edition(editions, edition, entry, halves[0]):
        return True
    is_chinese_table = edition is editions.site and editions.site_language == "zh"
    if _fits_phrase(entry, text, editions.matcher(edition, "zh" if is_chinese_table or has_chinese(text) else "en")):
        return True
    if has_chinese(text) and not is_chinese_table:
        # Our Chinese names lead to WHO codes, so a bilingual line may be known by its English half alone.
        latin = _CHINESE_RUN.sub(" ", text)
        return bool(_ENGLISH_WORD.search(latin)) and fits_in_edition(editions, edition, entry, latin)
    if is_chinese_table and not has_chinese(text) and is_general(entry):
        stem = find_who_stem(Code(entry.key[:3], entry.key[3:]))
        return stem is not None and fits_in_edition(editions, editions.built_in(WHO), stem, text)
    return False


def _fits_phrase(entry: CodeEntry, text: str, matcher: Matcher) -> bool:
    core = without_doubts(text)
    if matcher.edition.name == CM and (options := encounters(entry, matcher.edition)):
        core, encounter = split_encounter(core)
        if encounter not in entry.title.lower():
            return False
        entry = options[0]
    if _fits(entry, core, matcher) and not _is_denied(text, matcher):
        return True
    whole = matcher.rank(core)
    if whole and whole[0].features.is_same:
        return False
    pieces = [piece for clause in split_phrase(core, matcher) for piece in clause.pieces]
    return any(piece.core != core and _fits(entry, piece.core, matcher) for piece in pieces)


def _is_denied(text: str, matcher: Matcher) -> bool:
    return not any(clause.pieces for clause in split_phrase(text, matcher))


def _fits(entry: CodeEntry, text: str, matcher: Matcher) -> bool:
    index, ranked = matcher.index, matcher.rank(text)
    if not ranked:
        return False
    query = index.query(text)
    comparison = Comparison(index, query)
    own = [comparison.describe(number) for number in index.by_entry.get(entry.key, ())]
    if any(features.is_same for features in own):
        return True
    if index.wording.contradicts(query.words, index.wording.read(entry.title)):
        return False
    best = ranked[0]
    if matcher.edition.name == CM:
        best = best._replace(entry=for_side_in(text, best.entry, matcher.edition))
    is_same_stem = best.entry.stem == entry.stem
    if best.features.is_same and not is_same_stem:
        return False
    if is_same_stem and (best.entry.key == entry.key or is_general(entry)) and _is_close(best.features):
        return True
    # The code may say less than the text does, but not more, and no other disease may explain the text better.
    return any(
        features.name_covered + features.name_implied >= _NAME_SUPPORTED
        and features.text_covered + features.text_generalised >= _TEXT_EXPLAINED
        and not (features.contradicts or features.site_missing)
        and (is_same_stem or features.both_covered >= best.features.both_covered - 0.05)
        for features in own
    )


def _is_close(features: Features) -> bool:
    return bool(features.is_same) or (
        features.both_covered >= _CLOSE and not (features.contradicts or features.site_missing or features.lacks_cue)
    )
