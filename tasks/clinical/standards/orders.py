"""An order's standard name, RxNorm code, amount of drug and length in days."""

import re

from chartlake.records.clinical import Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.medications.grammar import read_amount, slots_of
from chartlake.tasks.clinical.medications.supply import days_of
from chartlake.tasks.clinical.names import identify_drug, is_known
from chartlake.tasks.clinical.plausibility import implausible_dose
from chartlake.tasks.clinical.standards.conversions import rescaled
from chartlake.tasks.clinical.standards.data_files import mixtures, rxnorm_codes
from chartlake.tasks.clinical.text import HAS_HAN, fold
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.clinical.vocabulary import Concept, Vocabulary, pattern_of

Amount = tuple[float, str]

DOUBTS_OF_THE_DOSE = frozenset({Reason.NOT_ONE_ADMINISTRATION, Reason.SEVERAL_VALUES, Reason.UNEXPLAINED_WORDS})
"""With one of these, the printed dose may not be what is taken at one time."""
_COMBINED = re.compile(pattern_of("combined_product"), re.IGNORECASE)
_JOINED = re.compile(r"(?i)[a-z\u3400-\u9fff] ?[/+&] ?[a-z\u3400-\u9fff]|\b(?:and|with)\b")
_ON_THE_SKIN = re.compile(pattern_of("on_the_skin"), re.IGNORECASE)
"""A cream is weighed with its base, and a patch gives off its amount by the hour or by the day."""
_ON_EACH_SIDE = re.compile(pattern_of("on_each_side"), re.IGNORECASE)
_PER_PACK = re.compile(r"(?i)[g克] ?(?:/|per ) ?(?:[瓶盒板]|bottle|box|pack\b|[2-9]\d? ?(?:[片粒]|tab|cap))")
_SOLID = re.compile(r"(?i)片|锭|胶囊|\b(?:tab|cap)(?:s|lets?|sules?)?\b")
_LIQUID_STRENGTH = re.compile(r"(?P<one>[^/:]{1,24}?) ?(?P<sign>[/:]|per |in ) ?(?P<other>[^/:]{1,24})")
_SOLIDS = ("{tablet}", "{capsule}", "{pill}")
_CONTAINERS = ("{packet}", "{ampoule}")
_LONGEST_SUFFIX = 8
_LARGEST_PUFF_MG = 0.5
"""A larger strength beside a spray is that of the whole canister."""
_UNIT_BY_BASE = {"g": "mg", "U": "U", "mol": "mmol", "eq": "meq"}


def standardise_order(row: Medication, vocabulary: Vocabulary, words: str = "", *, is_dose_sure: bool = True) -> None:
    """Sets the derived columns. `words` are all that the order prints after its name."""
    name = fold(row.name)
    drug, is_whole = identify_drug(name, vocabulary), is_known(name, vocabulary.drugs)
    is_combined = _is_combined(name, drug, vocabulary, is_whole=is_whole) or goes_on_as_combination(name, words)
    row.standard_name = drug.name if drug else None
    row.site_codes = vocabulary.codes_of(row.name, row.standard_name, is_drug=True)
    # An unknown word in the name may be a second ingredient.
    is_coded = drug and is_whole and ("/" in drug.name or not is_combined)
    own = next((code.code for code in row.site_codes if code.system.lower() == "rxnorm"), None)
    row.rxnorm = (rxnorm_codes().get(drug.name) if drug and is_coded else None) or own
    row.duration_days = days_of(fold(row.duration or ""))
    amount = _amount_of_drug(row, name, words) if is_dose_sure and not is_combined else None
    if amount and implausible_dose(row.name, f"{amount[0]:f} {amount[1].strip('[]')}", None, vocabulary):
        amount = None
    row.drug_amount, row.drug_amount_unit = amount or (None, None)


def goes_on_as_combination(name: str, words: str) -> bool:
    """Whether the first of the words belongs to the brand, as in `Tylenol PM` and `Tylenol #3`."""
    match = _COMBINED.search(f"{name} {words[:_LONGEST_SUFFIX].strip()}")
    return match is not None and match.start() < len(name) < match.end()


def has_one_ingredient(name: str, vocabulary: Vocabulary) -> bool:
    """False also where that is not known."""
    name = fold(name)
    drug = identify_drug(name, vocabulary) if is_known(name, vocabulary.drugs) else None
    return drug is not None and not _is_combined(name, drug, vocabulary, is_whole=True)


def _is_combined(name: str, drug: Concept | None, vocabulary: Vocabulary, *, is_whole: bool) -> bool:
    """Whether it has, or may have, several ingredients. A Chinese patent medicine has."""
    if _COMBINED.search(name) or (not is_whole and _JOINED.search(name)):
        return True
    if drug is None:
        return any(vocabulary.drugs.find(name))
    is_patent_medicine = HAS_HAN.search(drug.name) and not drug.is_herb and not drug.is_of_site
    return "/" in drug.name or drug.name in mixtures() or bool(is_patent_medicine)


def _amount_of_drug(row: Medication, name: str, words: str) -> Amount | None:
    number, unit = read_amount(fold(row.dose or ""))
    strength, slots = fold(row.strength or ""), set(slots_of(fold(row.frequency or "")))
    if not number or unit is None or _ON_THE_SKIN.search(f"{name} {fold(row.route or '')} {words}"):
        return None
    if taken := _as_drug(number, unit):
        is_of_pack = row.dose == row.strength and _PER_PACK.search(words)
        return None if is_of_pack or _is_by_weight(strength) or slots - {1} else taken
    if slots - {number} or _ON_EACH_SIDE.search(words) or _PER_PACK.search(words):
        return None
    each = _per_millilitre(strength) if unit == "mL" else _per_piece(strength, unit, name)
    return _as_drug(number * each[0], each[1]) if each else None


def _as_drug(number: float | None, ucum: str | None) -> Amount | None:
    """A mass in mg, or an activity or an amount of substance in its one unit. None for a volume, a count or a rate."""
    unit = read_unit(ucum) if ucum else None
    if not number or unit is None or unit.base not in _UNIT_BY_BASE:
        return None
    target = read_unit("[IU]" if "[IU]" in unit.ucum else _UNIT_BY_BASE[unit.base])
    amount = rescaled(number, unit, target) if target else None
    return (amount, target.ucum) if amount and target else None


def _is_by_weight(strength: str) -> bool:
    """Whether it reads like `2g:0.2g`, so that a dose in grams may be of the product or of the drug."""
    match = _LIQUID_STRENGTH.fullmatch(strength)
    return match is not None and all(_as_drug(*read_amount(match[part])) for part in ("one", "other"))


def _in_volume(strength: str) -> tuple[Amount, float] | None:
    """The drug and the millilitres of `125 mg/5 mL`, `10 mg/mL` or `2ml:10mg`."""
    match = _LIQUID_STRENGTH.fullmatch(strength)
    for drug, volume in ((match["one"], match["other"]), (match["other"], match["one"])) if match else ():
        millilitres, unit = read_amount(volume if volume[0] in ".0123456789" else f"1{volume}")
        if millilitres and unit == "mL" and (amount := _as_drug(*read_amount(drug))):
            return amount, millilitres
    return None


def _per_millilitre(strength: str) -> Amount | None:
    found = _in_volume(strength)
    return (found[0][0] / found[1], found[0][1]) if found else None


def _per_piece(strength: str, piece: str, name: str) -> Amount | None:
    """None for drops and patches, and where the strength may be that of something other than the piece."""
    plain = _as_drug(*read_amount(strength))
    if piece in _SOLIDS or piece == "{piece}":
        return plain
    if piece == "{puff}":
        return plain if plain and plain[1] == "mg" and plain[0] <= _LARGEST_PUFF_MG else None
    if piece not in _CONTAINERS or _SOLID.search(name):
        return None
    # `2ml:10mg` describes one whole ampoule, but `10 mg/2 mL` only a concentration.
    whole = _in_volume(strength) if ":" in strength else None
    return plain or (whole[0] if whole else None)
