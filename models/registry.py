"""The engines by name. Importing this loads no model and no OCR library."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from chartlake.errors import SettingsError
from chartlake.settings.reading import ReadingSettings
from models.ppocr.weights import find_weights, weights_digest

if TYPE_CHECKING:
    from models.contract import Engine


@dataclass(frozen=True)
class _Entry:
    factory: str
    identity: Callable[[ReadingSettings], str]
    pages_in_flight: int


def _ppocr_identity(settings: ReadingSettings) -> str:
    precision = "fp16" if settings.device == "tensorrt" else "fp32"
    # Weights from a setting are always run at full height, even if they are the default ones.
    origin = " from a setting" if settings.ppocr_models else ""
    return f"{weights_digest(find_weights(settings.ppocr_models))} {precision}{origin}"


_ENGINES = {"ppocr": _Entry("models.ppocr.engine:PPOCREngine", _ppocr_identity, pages_in_flight=1)}


def check_engine(settings: ReadingSettings) -> None:
    """Raises `SettingsError` if the engine or its weights cannot be found."""
    engine_identity(settings)


def engine_identity(settings: ReadingSettings) -> str:
    """Everything about the engine that changes what it reads."""
    return f"{settings.engine} {_entry(settings).identity(settings)}"


def pages_in_flight(settings: ReadingSettings) -> int:
    """How many pages the engine wants in one call."""
    return _entry(settings).pages_in_flight


def load_engine(settings: ReadingSettings) -> "Engine":
    engine: Engine = resolve_name(_entry(settings).factory)(settings)
    return engine


def _entry(settings: ReadingSettings) -> _Entry:
    if settings.engine not in _ENGINES:
        raise SettingsError(f"There is no engine '{settings.engine}'. Choose from: {', '.join(_ENGINES)}.")
    return _ENGINES[settings.engine]
