"""What a run is asked to do, and the checks that take seconds and come before all else."""

from dataclasses import dataclass, field

from chartlake.errors import SettingsError
from chartlake.lake.layout import is_lake
from chartlake.logs import apply_log_settings
from chartlake.models.registry import check_engine
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.base import Store
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.discover.source import Source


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
        is_lake(lake)
        check_engine(self.settings)
        return source, lake


def place_of(name: str, given: str | None, settings: Settings) -> str:
    """A flow's source or lake: its parameter, or else the worker's setting."""
    if place := given or getattr(settings, name):
        return str(place)
    raise SettingsError(f"No {name} is given. Pass the flow parameter, or set CHARTLAKE_{name.upper()} for the worker.")
