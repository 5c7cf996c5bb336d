from typing import Literal

from pydantic import PositiveFloat, PositiveInt, SecretStr

from chartlake.settings.group import SettingsGroup


class ReadingSettings(SettingsGroup):
    """Reading pages"""

    engine: str = "ppocr"
    """The OCR engine."""
    engine_threads: PositiveInt = 1
    """CPU threads in each worker. More workers are faster than more threads."""
    device: Literal["auto", "cpu", "cuda", "tensorrt"] = "auto"
    """Where the engine runs. `auto` takes CUDA if ONNX Runtime has it, else the CPU. `tensorrt` computes in FP16."""
    ppocr_models: str | None = None
    """Other PP-OCR ONNX models: a folder, or a hub repository as `owner/name` or `owner/name@revision`."""
    pdf_passwords: tuple[SecretStr, ...] = ()
    """Passwords to try on encrypted PDFs."""
    max_pages: PositiveInt = 5000
    """A document with more pages is refused."""
    max_page_megapixels: PositiveFloat = 200
    """A page with more pixels is refused."""
