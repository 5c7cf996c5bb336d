"""One edition of ICD-10: its codes, and the names by which each is found."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from chartlake.tasks.coding.syntax import Code


class CodeEntry(NamedTuple):
    """A code of an edition, with its title."""

    code: str
    """The code as the edition writes it."""
    title: str
    key: str
    """The code's spelling for look-ups, as `Code.key` gives it."""
    is_complete: bool = True
    """False for a heading that needs a further character."""

    @property
    def stem(self) -> str:
        """The key of the WHO code that it extends."""
        return self.key[:4].removesuffix("X") if "/" not in self.key else self.key[:5]


class NameSource(Enum):
    """Where a code's name comes from."""

    TITLE = auto()
    """The edition's own title or inclusion term for the code."""
    COMMON = auto()
    """Our vocabulary of common diagnoses."""
    BORROWED = auto()
    """A synonym in a title's brackets, or a name of the code's counterpart in another edition."""
    STAND_IN = auto()
    """The name has no code of its own here, and this one is only the nearest."""


class Name(NamedTuple):
    """A wording by which a code is found."""

    text: str
    entry: CodeEntry
    source: NameSource


@dataclass(eq=False)
class Edition:
    """The codes and names of WHO ICD-10, of ICD-10-CM or of a site's table."""

    name: str
    """`who`, `cm`, or `site:` and the name of the table's file."""
    label: str
    """The edition's name in a reason for review."""
    entries: dict[str, CodeEntry]
    """Its codes by `Code.key`. A dagger and asterisk pair is also under its `pair_key`."""
    names: Callable[[str], Iterable[Name]] = field(repr=False)
    """The names in a language. They are costly, and only matching needs them."""
    is_built_in: bool = False
    """False for a site's table, and for a release of ICD-10-CM from CMS's files."""

    def find(self, code: Code) -> CodeEntry | None:
        if not code.asterisk:
            return self.entries.get(code.key)
        if pair := self.entries.get(pair_key(code)):
            return pair
        dagger = self.entries.get(code.key)
        asterisk = code.asterisk.replace(".", "")
        if not dagger or "*" in dagger.code or not {asterisk, f"{asterisk}00", f"{asterisk}X00"} & self.entries.keys():
            return None
        return dagger._replace(code=f"{dagger.code.rstrip('+')}+{code.asterisk}*")


def pair_key(code: Code) -> str:
    return f"{code.key}+{code.asterisk}"


def dotted(key: str) -> str:
    return f"{key[:3]}.{key[3:]}".rstrip(".")
