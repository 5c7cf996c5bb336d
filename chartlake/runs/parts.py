"""The documents of each part of a backfill, kept with the run's report so that the part can be run again."""

import json
import re

from chartlake.errors import SettingsError
from chartlake.lake.layout import REPORTS
from chartlake.storage.base import Store
from chartlake.tasks.landing.writer import RUN_ID

_PART = re.compile(rf"({RUN_ID.pattern})/(\d+)")


def save_part(lake: Store, run_id: str, number: int, document_ids: list[str]) -> None:
    lake.write(_key(run_id, str(number)), json.dumps(document_ids).encode())


def load_part(lake: Store, part: str) -> frozenset[str]:
    """`part` is a run's id, a slash and the part's number."""
    name = _PART.fullmatch(part.strip())
    if not name or not (stored := lake.read(_key(*name.groups()))):
        raise SettingsError("The lake has no such part of a backfill. Run the whole backfill again; it resumes.")
    return frozenset(json.loads(stored.data))


def _key(run_id: str, number: str) -> str:
    return f"{REPORTS}/{run_id}/parts/{number}.json"
