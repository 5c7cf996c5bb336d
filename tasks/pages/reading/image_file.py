"""Opens image files with Pillow, and works around its quirks."""

import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, ImageOps, TiffImagePlugin
from PIL import Image as Pillow

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.contract import Image
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.file_data import FileData, open_data, size_of
from chartlake.tasks.pages.reading.limits import RENDERED_PIXELS, check_page_count, check_pixels
from chartlake.tasks.pages.reading.tiff_pages import tiff_pages

register_heif_opener(thumbnails=False)
# max_page_megapixels takes the place of Pillow's own, lower limit.
Pillow.MAX_IMAGE_PIXELS = None
# Odd metadata is common and harmless, and these warnings can quote it.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")

_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, RuntimeError, struct.error)
_SIGNS_OF_TRUNCATION = ("truncated", "end of file", "not enough", "buffer is not large")


class ImageFile:
    """An open image file, whose frames are its pages."""

    def __init__(self, data: FileData, image_format: str, settings: ReadingSettings) -> None:
        self._format, self._settings = image_format, settings
        if _is_shorter_than_declared(data, image_format):
            raise DocumentError(ErrorCode.TRUNCATED_FILE)
        self._frames = tiff_pages(data, settings) if image_format == "TIFF" else []
        # Given a path, Pillow maps the file into memory, and every page read would stay resident.
        self._file = open_data(data)
        try:
            with _as_document_error(ErrorCode.CORRUPT_FILE):
                self._image = Pillow.open(self._file, formats=[image_format])
                self._frames = self._frames or _pages_of(self._image, settings)
            if len(self._frames) == 1 and image_format != "TIFF":
                check_pixels(*self._image.size, settings)
        except DocumentError:
            self._file.close()
            raise
        self.page_count = len(self._frames)
        self.size: tuple[int, int] = self._image.size

    def render(self, page_number: int) -> Image:
        with _as_document_error(ErrorCode.CORRUPT_FILE if self.page_count == 1 else ErrorCode.PAGE_UNREADABLE):
            self._image.seek(self._frames[page_number - 1])
            check_pixels(*self._image.size, self._settings)
            aspect = _pixel_aspect(self._image)
            self._image.load()
            if self._format == "JPEG" and _ends_in_filler(self._image):
                raise DocumentError(ErrorCode.TRUNCATED_FILE)
            return as_page(_on_paper(_with_eight_bits(_turned(self._image))), aspect)

    def close(self) -> None:
        self._image.close()
        self._file.close()


def as_page(frame: Pillow.Image, aspect: float) -> Image:
    """Returns it in RGB, with square pixels and not too many. `aspect` is a pixel's width over its height."""
    width, height = frame.width * max(1, aspect), frame.height * max(1, 1 / aspect)
    scale = min(1, math.sqrt(RENDERED_PIXELS / (width * height)))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    if size != frame.size:
        frame = frame.resize(size, Pillow.Resampling.BICUBIC, reducing_gap=2)
    if frame.mode == "L":
        return np.asarray(cv2.cvtColor(np.asarray(frame), cv2.COLOR_GRAY2RGB), np.uint8)
    return np.asarray(frame if frame.mode == "RGB" else frame.convert("RGB"))


@contextmanager
def _as_document_error(code: ErrorCode) -> Iterator[None]:
    try:
        yield
    except _DECODING_ERRORS as error:
        if getattr(error, "errno", None):
            raise  # The disk failed, not the file.
        is_cut = any(sign in str(error).lower() for sign in _SIGNS_OF_TRUNCATION)
        raise DocumentError(ErrorCode.TRUNCATED_FILE if is_cut else code) from None


def _is_shorter_than_declared(data: FileData, image_format: str) -> bool:
    """Detects a truncated file that Pillow would report as unknown or damaged."""
    size = size_of(data)
    with open_data(data) as file:
        head = file.read(65536)
    if image_format == "WEBP":
        return size < int.from_bytes(head[4:8], "little") + 7
    if image_format == "HEIF" and (pixels := head.find(b"mdat") - 4) > 0:
        return size < pixels + int.from_bytes(head[pixels : pixels + 4])
    return size == len(head) and {"JPEG": b"\xff\xda", "PNG": b"IDAT"}.get(image_format, b"") not in head


def _pages_of(image: Pillow.Image, settings: ReadingSettings) -> list[int]:
    frames = list(range(min(getattr(image, "n_frames", 1), settings.max_pages + 1)))
    check_page_count(len(frames), settings)
    if image.format != "MPO":
        return frames
    # A camera adds previews and depth maps to a JPEG. They are smaller than the photograph.
    sizes = []
    for frame in frames:
        image.seek(frame)
        sizes.append(image.size)
    image.seek(0)
    return [frame for frame in frames if max(sizes[frame]) > 0.75 * max(sizes[0])]


def _pixel_aspect(image: Pillow.Image) -> float:
    """Returns a pixel's width over its height in the turned image. A fax has pixels twice as high as wide."""
    across, down = image.info.get("dpi") or image.info.get("jfif_density") or image.info.get("aspect") or (1, 1)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        across, down = (image.tag_v2.get(tag, 0) for tag in (ExifTags.Base.XResolution, ExifTags.Base.YResolution))
    across, down = float(across), float(down)
    if not (across > 0 and down > 0 and 1.05 < max(across / down, down / across) < 5):
        return 1
    return across / down if _orientation(image) > 4 else down / across


def _orientation(image: Pillow.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _DECODING_ERRORS:
        return 1


def _turned(image: Pillow.Image) -> Pillow.Image:
    if _orientation(image) == 1:
        return image
    # exif_transpose writes all metadata anew and fails on odd tags, so it gets the orientation alone.
    bare = image.copy()
    bare.info = {key: image.info[key] for key in ("transparency",) if key in image.info}
    bare.getexif()[ExifTags.Base.Orientation] = _orientation(image)
    return ImageOps.exif_transpose(bare)


def _ends_in_filler(image: Pillow.Image) -> bool:
    """Detects a JPEG whose data stops before its end mark. The decoder silently fills the rest with mid grey."""
    top, bottom = (np.asarray(image.crop((0, y, image.width, y + 1))) for y in (0, image.height - 1))
    return bool((bottom == 128).all() and not (top == 128).all())


def _with_eight_bits(image: Pillow.Image) -> Pillow.Image:
    if image.mode not in ("I", "F") and not image.mode.startswith("I;"):
        return image
    # Scanners put 10, 12 or 16 bits into these samples, so the lightest one is taken for white.
    levels = np.nan_to_num(np.asarray(image, dtype=np.float32))
    darkest = min(0.0, float(levels.min()))
    levels -= darkest
    levels *= 255 / (float(levels.max()) or 1)
    return Pillow.fromarray(levels.astype(np.uint8))


def _on_paper(image: Pillow.Image) -> Pillow.Image:
    """Returns a grey or RGB image without transparency."""
    if image.mode == "LAB":
        return image.getchannel("L")
    if not image.has_transparency_data:
        return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    if alpha.getextrema() == (255, 255):
        return image.convert("RGB")
    shown = image.convert("L").histogram(alpha.point(lambda level: 255 * (level > 127)))
    is_light_ink = 0 < sum(shown) < 0.5 * image.width * image.height and sum(shown[200:]) > 0.98 * sum(shown)
    paper = Pillow.new("RGB", image.size, "black" if is_light_ink else "white")
    # An alpha channel that hides everything was left unfilled by the program that wrote it.
    paper.paste(image, mask=alpha if alpha.getbbox() else None)
    return paper
