"""Patients' ids in the forms in which they are compared, and the keyed pseudonyms that stand for them."""

import hmac
import re
import unicodedata

ID_FIELDS = ("patient_id", "resident_id")
LIFELONG_KINDS = ("record", "patient", "chart", "national", "resident_id")
"""Numbers that follow a patient from visit to visit."""

_WORD = re.compile(r"[^\W_]+")


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def bare(number: str) -> str:
    """Its letters and digits."""
    return "".join(_WORD.findall(plain(number)))


def comparable(number: str) -> str:
    """Without punctuation, and without the leading zeros that a spreadsheet drops."""
    return bare(number).lstrip("0")


def site_identity(patient: str) -> str:
    """What a site's name for a patient is hashed as. It keeps its groups, since `1-23` and `12-3` may be two people."""
    return f"{'-'.join(_WORD.findall(plain(patient))).lstrip('0')} by the site"


def pseudonym(key: bytes, identity: str) -> str:
    # No source URI holds a NUL, so a pseudonym never equals a document id.
    return hmac.digest(key, f"patient\0{identity}".encode(), "sha256").hex()[:32]
