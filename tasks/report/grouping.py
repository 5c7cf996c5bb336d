"""Chooses the source prefixes and the periods by which a report divides its documents."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

# A folder may be named after its patient, who may have several ids. So one with fewer pseudonyms is not named.
FEWEST_PATIENTS = 10
_MOST_PREFIXES = 12
_LONGEST_SPANS = {"day": timedelta(days=14), "week": timedelta(weeks=16), "month": timedelta(days=730)}


class Grouping:
    """Gives a document's prefix and period."""

    def __init__(self, documents: pa.Table, site_prefixes: Sequence[str]) -> None:
        """`documents` has the `source_uri`, `patient_pseudonym` and `read_at` of all the report's documents."""
        self._prefixes = sorted(site_prefixes or _shared_folders(documents), key=len, reverse=True)
        self._is_by_site = bool(site_prefixes)
        self._root = _root(documents)
        first, last = pc.min_max(documents["read_at"]).as_py().values()
        self.unit = next((unit for unit, span in _LONGEST_SPANS.items() if not first or last - first <= span), "year")

    def prefix(self, source_uri: str) -> str | None:
        """Returns None for a document under none of the named prefixes."""
        if self._is_by_site:
            return next((prefix for prefix in self._prefixes if source_uri.startswith(prefix)), None)
        folder = _top_folder(source_uri, self._root)
        return folder if folder in self._prefixes else None

    def period(self, read_at: datetime) -> date:
        """Returns the first day of the period, in local time."""
        day = read_at.astimezone().date()
        if self.unit == "week":
            return day - timedelta(days=day.weekday())
        return {"day": day, "month": day.replace(day=1), "year": date(day.year, 1, 1)}[self.unit]


def _root(documents: pa.Table) -> str:
    """Returns the deepest folder that holds all the documents."""
    first, last = ((uri or "").split("/")[:-1] for uri in pc.min_max(documents["source_uri"]).as_py().values())
    return "".join(f"{name}/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False)))


def _top_folder(source_uri: str, root: str) -> str:
    return source_uri[: max(source_uri.find("/", len(root)) + 1, len(root))]


def _shared_folders(documents: pa.Table) -> list[str]:
    """Returns the folders just below the root that hold the most patients."""
    root, linked = _root(documents), documents.filter(pc.field("patient_pseudonym").is_valid())
    folders = pa.array((_top_folder(uri.as_py(), root) for uri in linked["source_uri"]), pa.string())
    pairs = pa.table({"folder": folders, "patient": linked["patient_pseudonym"]})
    patients = Counter(pairs.group_by(["folder", "patient"], use_threads=False).aggregate([])["folder"].to_pylist())
    return [folder for folder, count in patients.most_common(_MOST_PREFIXES) if count >= FEWEST_PATIENTS]
