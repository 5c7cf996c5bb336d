"""Chooses the source prefixes and the periods by which a report divides its documents."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from itertools import takewhile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.on_disk import Database
from chartlake.settings.storage import StorageSettings
from chartlake.tables import columns_of

# A folder may be named after its patient, who may have several ids. So one with fewer pseudonyms is not named.
FEWEST_PATIENTS = 10
_MOST_PREFIXES = 12
_LONGEST_SPANS = {"day": timedelta(days=14), "week": timedelta(weeks=16), "month": timedelta(days=730)}


class Grouping:
    """Gives a document's prefix and period."""

    def __init__(
        self, shards: Callable[[], Iterable[pa.Table]], site_prefixes: Sequence[str], settings: StorageSettings
    ) -> None:
        """`shards` gives the `source_uri`, `patient_pseudonym` and `read_at` of all the report's documents."""
        uris: list[str] = []
        times: list[datetime] = []
        for rows in shards():
            uris += _least_and_greatest(rows["source_uri"])
            times += _least_and_greatest(rows["read_at"])
        self._root = _root(uris)
        self._prefixes = sorted(site_prefixes or _shared_folders(shards(), self._root, settings), key=len, reverse=True)
        self._is_by_site = bool(site_prefixes)
        length = max(times) - min(times) if times else timedelta()
        self.unit = next((unit for unit, span in _LONGEST_SPANS.items() if length <= span), "year")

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


def _least_and_greatest(column: pa.ChunkedArray) -> list[Any]:
    return [end for end in pc.min_max(column).as_py().values() if end is not None]


def _root(uris: Sequence[str]) -> str:
    """Returns the deepest folder that holds them all."""
    first, last = (uri.split("/")[:-1] for uri in (min(uris, default=""), max(uris, default="")))
    return "".join(f"{name}/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False)))


def _top_folder(source_uri: str, root: str) -> str:
    return source_uri[: max(source_uri.find("/", len(root)) + 1, len(root))]


def _shared_folders(shards: Iterable[pa.Table], root: str, settings: StorageSettings) -> list[str]:
    """Returns the folders just below the root that hold the most patients."""
    database = Database(settings, "create table pairs (folder, patient, primary key (folder, patient)) without rowid")
    for rows in shards:
        linked = columns_of(rows.filter(pc.field("patient_pseudonym").is_valid()), "source_uri", "patient_pseudonym")
        pairs = {(_top_folder(uri, root), patient) for uri, patient in linked}
        database.run_for_each("insert or ignore into pairs values (?, ?)", pairs)
    query = "select folder from pairs group by folder having count(*) >= ? order by count(*) desc, folder limit ?"
    return [folder for (folder,) in database.run(query, FEWEST_PATIENTS, _MOST_PREFIXES)]
