"""What a run is asked to do, and the checks that take seconds and come before all else."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from chartlake.errors import SettingsError
from chartlake.lake.layout import FORMAT_FILE, is_lake
from chartlake.logs import apply_log_settings
from chartlake.models.registry import check_engine
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.base import StorageError, Store
from chartlake.storage.page_folders import is_page_image
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.discover.source import Source

_FILES_LOOKED_AT = 100


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a run is asked to do."""

    source: str
    lake: str
    settings: Settings
    selection: Selection = field(default_factory=Selection)
    delete: bool = False
    allow_mass_delete: bool = False
    max_seconds: float | None = None

    def open_places(self) -> tuple[Source, Store]:
        apply_log_settings(self.settings)
        source, lake = Source(self.source, self.settings), open_store(self.lake, self.settings)
        source.check_apart_from(lake)
        source.check()
        lake.check()
        if not is_lake(lake) and _seem_swapped(source, lake):
            raise SettingsError(
                "SOURCE and LAKE seem swapped, so nothing was written. Give the scans first, and then the lake."
            )
        check_engine(self.settings)
        return source, lake


def _seem_swapped(source: Source, lake: Store) -> bool:
    """Whether the source is a lake, or is empty while scans lie where the new lake would be made."""
    with suppress(StorageError):
        if source.store.plain.stat(f"{source.key_of(source.uri)}/{FORMAT_FILE}".lstrip("/")):
            return True
        files = islice(lake.walk(), _FILES_LOOKED_AT)
        if any(is_page_image(info) or info.key.lower().endswith((".pdf", ".docx", ".dcm")) for info in files):
            return not any(info.size for info in islice(source.objects(), _FILES_LOOKED_AT))
    return False


def place_of(name: str, given: str | None, settings: Settings) -> str:
    """A flow's source or lake: its parameter, or else the worker's setting."""
    if place := given or getattr(settings, name):
        return str(place)
    raise SettingsError(f"No {name} is given. Pass the flow parameter, or set CHARTLAKE_{name.upper()} for the worker.")
