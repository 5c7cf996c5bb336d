from pathlib import Path
from typing import Literal

from chartlake.settings.text_files import TextFileSettings


class CodingSettings(TextFileSettings):
    """ICD-10"""

    icd_table: Path | None = None
    """The site's own ICD-10 table, as xlsx, xls, CSV or text. It applies to documents in the language of its titles.
    CMS's order file, code file or their ZIP archive replaces the built-in ICD-10-CM."""
    icd_edition: Literal["who", "cm"] | None = None
    """The built-in edition for documents that the site's table does not cover. Unset, it is WHO, or ICD-10-CM for a
    document that prints a code which only ICD-10-CM has."""
    icd_embedding_model: str | None = None
    """A sentence-embedding model, by its name on the Hugging Face Hub or its folder, that re-ranks suggested codes.
    Needs the `vlm` extra."""
