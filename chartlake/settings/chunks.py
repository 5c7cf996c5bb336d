from pydantic import Field

from chartlake.settings.group import SettingsGroup


class ChunkSettings(SettingsGroup):
    """Chunks"""

    chunk_tokens: int = Field(default=400, ge=16)
    """The token budget of a chunk. A Chinese character, a sign, four letters or three digits count as one token."""
    small_section_tokens: int = Field(default=150, ge=0)
    """A section with fewer tokens shares a chunk with its neighbours, as far as they fit. 0 keeps sections apart."""
    embeddings: bool = False
    """Fill the `embedding` column of `chunks`. Needs the extra `vlm`."""
    embedding_model: str = Field(default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", min_length=1)
    """A sentence-embedding model: its name on the Hugging Face Hub, or a folder."""
    embedding_prefix: str = ""
    """Put before each passage, for models that ask for it: `passage: ` for the E5 family."""
