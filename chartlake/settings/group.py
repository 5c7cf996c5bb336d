from pydantic import BaseModel, ConfigDict


class SettingsGroup(BaseModel):
    """The settings of one stage. `Settings` joins all groups into one flat set of names."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, hide_input_in_errors=True)
