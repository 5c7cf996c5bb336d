import json
from contextlib import suppress
from typing import Literal

from pydantic import ByteSize, PositiveFloat, PositiveInt, SecretStr, field_validator

from chartlake.settings.group import SettingsGroup


class ReadingSettings(SettingsGroup):
    """Reading pages"""

    engine: str = "ppocr"
    """The OCR engine."""
    engine_threads: PositiveInt = 1
    """CPU threads in each worker. More workers are faster than more threads."""
    device: Literal["auto", "cpu", "cuda", "tensorrt"] = "auto"
    """Where the engine runs. `auto` takes a GPU if torch can use one, else the CPU. `tensorrt` is for `ppocr`."""
    ppocr_runtime: Literal["auto", "torch", "onnx"] = "auto"
    """What runs `ppocr`'s models. `auto` is torch on a GPU that it can use, and otherwise ONNX Runtime."""
    ppocr_int8: bool = True
    """Run `ppocr`'s models in 8-bit integers, on a processor that has instructions for them."""
    ppocr_models: str | None = None
    """Tuned or other PP-OCR ONNX models: a folder, or a hub repository as `owner/name` or `owner/name@revision`."""
    pdf_passwords: tuple[SecretStr, ...] = ()
    """Passwords to try on encrypted PDFs. As a variable: one password, one a line, or a JSON list."""
    max_pages: PositiveInt = 5000
    """A document with more pages is refused."""
    max_page_megapixels: PositiveFloat = 200
    """A page with more pixels is refused."""
    max_text_bytes: ByteSize = ByteSize(16 << 20)
    """A larger HTML, CDA or text file is refused, and so is a DOCX file with more XML."""
    text_notes: bool = False
    """Read plain-text files as documents. Otherwise `.txt` files are skipped."""

    @field_validator("engine")
    @classmethod
    def _engine_in_any_case(cls, name: str) -> str:
        return name.strip().lower().replace("_", "-")

    @field_validator("pdf_passwords", mode="before")
    @classmethod
    def _passwords_from_text(cls, value: object) -> object:
        if isinstance(value, str):
            text, value = value, None
            with suppress(ValueError):
                value = json.loads(text)
            if not isinstance(value, list):
                # A comma may part two passwords or belong to one, and trying both costs nothing.
                lines = text.splitlines()
                value = list(dict.fromkeys([*lines, *(part.strip() for line in lines for part in line.split(","))]))
        items = value if isinstance(value, list | tuple) else [value]
        passwords = tuple(str(item) if type(item) is int else item for item in items)
        if not all(isinstance(item, str | bytes | SecretStr) for item in passwords):
            raise ValueError('put each password in quotes, as in ["first", "second"]')
        return passwords
