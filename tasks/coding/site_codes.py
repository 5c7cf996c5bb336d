"""The codes that a site's vocabulary gives to its own wordings of diagnoses."""

import unicodedata
from dataclasses import dataclass, field

from chartlake.chinese import simplified
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.editions import find_entry
from chartlake.tasks.coding.syntax import Code

SYSTEMS = ("who", "cm", "site")


def system_of(edition_name: str) -> str:
    """A site's table is `site` under any file name."""
    return edition_name.partition(":")[0]


def wording_key(text: str) -> str:
    """Without case, spacing and script. Punctuation counts, since grade I-II is not grade III."""
    return "".join(simplified(unicodedata.normalize("NFKC", text)).lower().split())


@dataclass(frozen=True, slots=True)
class SiteCodes:
    """Codes by their system and by the key of a whole wording."""

    codes: dict[tuple[str, str], Code] = field(default_factory=dict)

    def entry(self, edition: Edition, text: str) -> CodeEntry | None:
        code = self.codes.get((system_of(edition.name), wording_key(text))) if self.codes else None
        entry = find_entry(edition, code) if code else None
        return entry if entry and entry.is_complete else None
