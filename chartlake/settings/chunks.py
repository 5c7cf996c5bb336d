from pydantic import PositiveInt

from chartlake.settings.group import SettingsGroup


class ChunkSettings(SettingsGroup):
    """Chunks"""

    chunk_tokens: PositiveInt = 400
    """The token budget of a chunk."""
