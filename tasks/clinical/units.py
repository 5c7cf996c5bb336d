"""Units as reports print them, and as UCUM writes them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.vocabulary import read_data


@dataclass(frozen=True, slots=True)
class Unit:
    """A unit's UCUM code, and its size in a base unit."""

    ucum: str
    base: str
    """The unit that `size` counts in. Units of one base convert into each other."""
    size: float


def _table(place: str) -> dict[str, Unit]:
    return {
        form: Unit(ucum, base, float(size))
        for where, ucum, base, size, forms in read_data("units")
        if where in (place, "both")
        for form in (ucum.lower(), *forms.lower().split("|"))
    }


def _any_of(forms: dict[str, Unit]) -> str:
    # OCR takes a small L for a 1 or an I, and sets μ apart from its unit.
    spelt = (re.escape(form) for form in sorted(forms, key=len, reverse=True) if not re.search(r"[\[{*(]", form))
    return "|".join(re.sub("(?<=.)l|i(?=u)", "[l1I|]", form).replace("μ", "μ ?") for form in spelt)


_OVER, _UNDER = _table("over"), _table("under")
_PER_BODY = r"(?i:$| ?/ ?(?:kg|m[2²^]|d(?:ay)?$))"
# Where letter case decides, or fails to: how a unit starts, and what its first word can stand for.
_BY_CASE = [
    (re.compile(form), spellings)
    for form, spellings in (
        (rf"M(?i:iu){_PER_BODY}", ("million iu",)),
        (rf"M(?i:u){_PER_BODY}", ("million units",)),
        (r"M(?i:iu)\b|miu$", ("miu", "million iu")),
        (r"M(?i:u)\b|mu$", ("mu", "million units")),
        (r"G ?/ ?[Ll]$", ("g", "giga")),
        (r"T ?/ ?[Ll]$", ("tera",)),
        (r"MM$", ("mm", "mmol/l")),
        (r"mM$", ("mmol/l",)),
        (r"mM ?/ ?[Ll]$", ("mmol",)),
        (r"[μu]M$", ("umol/l",)),
        (r"[μu]M ?/ ?[Ll]$", ("umol",)),
        (r"nM$", ("nmol/l",)),
        (r"pM$", ("pmol/l",)),
        (r"[MmKk]$", ()),
    )
]
_CASED = r"(?-i:[μunp]M(?![23³^])|T(?= ?/ ?[Ll]))"
RAISED_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
POWER = r"(?:[x×*] ?)?10 ?(?:(?:[\^*~∧ˆe] ?)?(?:12|[3-9]|¹²|[³⁴⁵⁶⁷⁸⁹])|[\^°º'\"]+2?) ?(?=/|cells)"
_DENOMINATOR = (
    rf"(?: ?(?:/|per ) ?\(?(?:{_any_of(_UNDER)}|[1I|](?!\d))(?:[.·*×](?:{_any_of(_UNDER)}))?(?:(?<=[2²])\))?)"
)
UNIT = (
    rf"(?i:(?:{POWER}(?:cells)?{_DENOMINATOR}|(?:{_any_of(_OVER)}|{_CASED}){_DENOMINATOR}{{0,4}}"
    rf"|{_DENOMINATOR}{{1,4}})"
    r"(?: ?\(?[FD][ED]U\)?)?(?![a-z]))"
)
_POWER = re.compile(POWER, re.IGNORECASE)
_MISREAD_I = re.compile(r"(?:^|(?<=[mkuμ]))[l1](?=U/)")
_MISREAD_L = re.compile(r"(?:(?<=mo)|(?<=/[dmuμ])|(?<=^f)|(?<=^m))[1I|](?=/|$)|(?<=/)[1I|]$|(?<=[mμµunp]mo)(?=/)")


def mended(printed: str) -> str:
    """Undoes misreadings that give no unit at all: `mmo1/L`, `mmo/L`, `gL`, and `109/L` for a raised 9."""
    slashed = re.sub(r"^([mμunp]?(?:g|mol)|I?U)(?=[dm]?L$)", r"\1/", printed)
    return re.sub(
        r"(?<!\d)10(?=(?:12|[369]) ?/)",
        "10^",
        _MISREAD_L.sub("l", _MISREAD_I.sub("I", slashed)),
    )


def read_unit(printed: str) -> Unit | None:
    """The unit. None if it is not known, or can be read in two ways."""
    readings = unit_readings(printed)
    return readings[0] if len(readings) == 1 else None


@lru_cache(maxsize=4096)
def unit_readings(printed: str) -> tuple[Unit, ...]:
    """Every unit that the printed one can be. `G/L` is grams, or 10⁹ cells, in a litre."""
    # In small letters, UCUM's million units would be its thousandth of one.
    text = mended(fold(printed).strip()).replace("μ ", "μ").replace("M[IU]", "MIU")
    spellings = next((spellings for form, spellings in _BY_CASE if form.match(text)), None)
    texts = [text] if spellings is None else [re.sub(r"^[^\W\d]+", spelling, text) for spelling in spellings]
    return tuple(unit for text in texts if (unit := _parse(text.lower())))


def _parse(text: str) -> Unit | None:
    if text in _OVER:
        return _OVER[text]
    first, *others = (part.strip(" ()") for part in re.split(r"/|\bper ", re.sub(r" ?\(?[fd][ed]u\)?$", "", text)))
    if first in _OVER:
        unit = _OVER[first]
    elif _POWER.match(text) and (exponent := re.search(r"10\D*(12|[3-9])", first.translate(RAISED_DIGITS))):
        unit = Unit(f"10*{exponent[1]}", "1", 10 ** int(exponent[1]))
    elif not first and others:
        unit = Unit("", "1", 1)
    else:
        return None
    for part in others:
        for form in [part] if part in _UNDER else re.split(r"[·*×]|(?<=[a-z])\.", part):
            if (under := _UNDER.get(form)) is None:
                return None
            base = unit.base if under.base == "1" else f"{unit.base}/{under.base}"
            unit = Unit(f"{unit.ucum}/{under.ucum}", base, unit.size / under.size)
    return unit
