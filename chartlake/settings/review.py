from pydantic import Field

from chartlake.settings.group import SettingsGroup
from chartlake.settings.tokens import NamedTokens


class ReviewSettings(SettingsGroup):
    """Review"""

    review_tokens: NamedTokens = Field(default={})
    """Each reviewer's name and token. In a variable: `name=token,name=token`. With none, one is made at the start."""
    review_sample: float = Field(default=0.01, ge=0, le=1)
    """The share of accepted values that is queued for a spot check."""
    review_lease_seconds: float = Field(default=600, gt=0)
    """How long a document stays with a reviewer who does nothing, before it is handed to another."""
