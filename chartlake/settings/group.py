import json
import re

from pydantic import BaseModel, ConfigDict


class SettingsGroup(BaseModel):
    """The settings of one stage. `Settings` joins all groups into one flat set of names."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, hide_input_in_errors=True)


def as_list(given: object, separator: re.Pattern[str]) -> object:
    """A variable gives a list as JSON, or as text with separators."""
    if not isinstance(given, str):
        return given
    return json.loads(given) if given.startswith("[") else list(filter(None, map(str.strip, separator.split(given))))
