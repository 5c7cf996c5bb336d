"""Whether a printed code fits the text beside it."""

import re

from chartlake.tasks.coding.builtin import CM, WHO
from chartlake.tasks.coding.cm_details import encounters, for_side_in, split_encounter
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.editions import Editions, find_who_stem
from chartlake.tasks.coding.features import Comparison, Features
from chartlake.tasks.coding.matcher import Matcher
from chartlake.tasks.coding.phrases import split_phrase, without_doubts
from chartlake.tasks.coding.site_table import is_general
from chartlake.tasks.coding.syntax import Code
from chartlake.tasks.coding.wording import has_chinese, plain

_NAME_SUPPORTED = 0.85
_TEXT_EXPLAINED = 0.3
_CLOSE = 0.55
_CHINESE_RUN = re.compile(r"[^ -~]+|[()]")
_ENGLISH_WORD = re.compile(r"[a-z]{4}")


def fits_in_edition(editions: Editions, edition: Edition, entry: CodeEntry, text: str) -> bool:
    """Whether the code fits the text. That needs evidence: a text that nothing is known about does not fit."""
    if plain(text) == plain(entry.title):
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
    if matcher.edition.name == CM and (options := encounters(entry)):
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
    return len(pieces) > 1 and any(_fits(entry, piece.core, matcher) for piece in pieces)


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
        best = best._replace(entry=for_side_in(text, best.entry))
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
