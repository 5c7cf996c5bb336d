"""Gathers settings from flags, variables and a file, and says where a wrong one came from."""

import difflib
import logging
import os
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import SecretStr, ValidationError

from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.settings.advice import advice_on
from chartlake.text_files import read_user_toml

logger = logging.getLogger(__name__)

PREFIX = "CHARTLAKE_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"


class _Given(NamedTuple):
    value: Any
    origin: str


def load_settings(config: str | Path | None = None, **flags: Any) -> Settings:
    """Flags win over variables, and those over the file. A flag that is None was not given."""
    config = config or os.environ.get(CONFIG_VARIABLE)
    given = dict(_from_file(Path(config).expanduser())) if config else {}
    given.update(_from_variables())
    for name, value in flags.items():
        if value is not None:
            _require_known(name, "the run's options")
            given[name] = _Given(_tidy(name, value, Path.cwd()), "the run's options")
    try:
        return Settings(**{name: each.value for name, each in given.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0]) if problem["loc"] else ""
        subject = f"The setting {name} (from {given[name].origin})" if name in given else "A setting"
        raise SettingsError(f"{subject} is wrong: {advice_on(problem)}.") from None


def _from_file(path: Path) -> Iterator[tuple[str, _Given]]:
    seen = set()
    for key, value in read_user_toml(path).items():
        name = key.strip().lower().replace("-", "_")
        _require_known(name, str(path))
        if name in seen:
            raise SettingsError(f"{path} gives the setting {name} twice. Remove one.")
        seen.add(name)
        if value != "":
            yield name, _Given(_tidy(name, value, path.parent), str(path))


def _from_variables() -> Iterator[tuple[str, _Given]]:
    for variable, value in os.environ.items():
        if not variable.startswith(PREFIX) or variable == CONFIG_VARIABLE or not value.strip():
            continue
        name = variable.removeprefix(PREFIX).lower()
        if name in Settings.model_fields or difflib.get_close_matches(name, Settings.model_fields, cutoff=0.8):
            _require_known(name, variable)
            yield name, _Given(_tidy(name, value, Path.cwd()), variable)
        else:
            # Kubernetes makes such variables for every service whose name starts with ours.
            logger.warning("%s is no setting and is ignored.", variable)


def _require_known(name: str, origin: str) -> None:
    if name not in Settings.model_fields:
        near = difflib.get_close_matches(name, Settings.model_fields, n=1, cutoff=0.7)
        advice = f"Did you mean {near[0]}?" if near else "docs/settings.md lists the settings; they take no section."
        raise SettingsError(f"Unknown setting {name} in {origin}. {advice}")


def _tidy(name: str, value: Any, folder: Path) -> Any:
    """Brings a value as typed into the form that its setting expects."""
    hints = list(_parts_of(Settings.model_fields[name].annotation))
    if Path in hints and isinstance(value, str | Path):
        return (folder / Path(value).expanduser()).absolute()
    # TOML reads a key or a revision of digits as a number, unless it is quoted.
    if type(value) is int and (str in hints or SecretStr in hints) and int not in hints:
        value = str(value)
    if not isinstance(value, str) or SecretStr in hints:
        return value
    choices = [choice for hint in hints if typing.get_origin(hint) is Literal for choice in typing.get_args(hint)]
    return next((choice for choice in choices if str(choice).lower() == value.strip().lower()), value.strip())


def _parts_of(hint: Any) -> Iterator[Any]:
    yield hint
    for argument in typing.get_args(hint):
        yield from _parts_of(argument)
