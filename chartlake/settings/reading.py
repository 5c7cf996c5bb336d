from pydantic import PositiveFloat, PositiveInt, SecretStr

from chartlake.settings.group import SettingsGroup


class ReadingSettings(SettingsGroup):
    """Reading pages"""

    engine: str = "ppocr"
    """The OCR engine."""
    engine_threads: PositiveInt = 1
    """CPU threads in each worker. More workers are faster than more threads."""
    pdf_passwords: tuple[SecretStr, ...] = ()
    """Passwords to try on encrypted PDFs."""
    max_pages: PositiveInt = 5000
    """A document with more pages is refused."""
    max_page_megapixels: PositiveFloat = 200
    """A page with more pixels is refused."""
