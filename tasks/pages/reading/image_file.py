from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings
from models.contract import Image


class ImageFile:
    def __init__(self, path: Path, settings: ReadingSettings) -> None:
        try:
            self._image = Pillow.open(path)
        except OSError:
            raise DocumentError(ErrorCode.CORRUPT_FILE) from None
        self.page_count: int = getattr(self._image, "n_frames", 1)

    def render(self, page_number: int) -> Image:
        self._image.seek(page_number - 1)
        frame = ImageOps.exif_transpose(self._image).convert("RGBA")
        return np.asarray(Pillow.alpha_composite(Pillow.new("RGBA", frame.size, "white"), frame).convert("RGB"))

    def close(self) -> None:
        self._image.close()
