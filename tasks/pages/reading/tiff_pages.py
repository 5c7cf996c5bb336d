"""Lists the pages of a TIFF. Pillow takes a broken chain of pages for its end, which would lose the rest silently."""

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.file_data import FileData, open_data, size_of
from chartlake.tasks.pages.reading.limits import check_page_count, check_pixels

_THUMBNAIL_OR_MASK = 0b101


def tiff_pages(data: FileData, settings: ReadingSettings) -> list[int]:
    """Returns the indexes of the frames that are pages. Raises `DocumentError` if one lies past the file's end."""
    size = size_of(data)
    pages: list[int] = []
    seen: set[int] = set()
    with open_data(data) as file:
        header = file.read(16)
        is_big = b"+" in header[2:4]
        if len(header) < 16:
            raise DocumentError(ErrorCode.TRUNCATED_FILE)
        directory = ImageFileDirectory_v2(header if is_big else header[:8])
        while offset := directory.next:
            if offset in seen:
                raise DocumentError(ErrorCode.CORRUPT_FILE)
            file.seek(min(offset, size))
            directory.next = -1  # Stays so if the directory is cut short.
            directory.load(file)
            if directory.next < 0:
                raise DocumentError(ErrorCode.TRUNCATED_FILE if file.tell() >= size else ErrorCode.CORRUPT_FILE)
            if _checked_is_page(directory, size):
                pages.append(len(seen))
            seen.add(offset)
            check_page_count(max(len(pages), len(seen) // 8), settings)
    if not seen:
        raise DocumentError(ErrorCode.CORRUPT_FILE)
    if len(seen) == 1:
        check_pixels(directory[Tag.ImageWidth], directory[Tag.ImageLength], settings)
    return pages or list(range(len(seen)))


def _checked_is_page(directory: ImageFileDirectory_v2, file_size: int) -> bool:
    try:
        starts = directory.get(Tag.StripOffsets) or directory.get(Tag.TileOffsets) or ()
        lengths = directory.get(Tag.StripByteCounts) or directory.get(Tag.TileByteCounts) or ()
        if any(start + length > file_size for start, length in zip(starts, lengths, strict=False)):
            raise DocumentError(ErrorCode.TRUNCATED_FILE)
        if min(directory[Tag.ImageWidth], directory[Tag.ImageLength]) < 1:
            raise DocumentError(ErrorCode.CORRUPT_FILE)
        return not directory.get(Tag.NewSubfileType, 0) & _THUMBNAIL_OR_MASK
    except (KeyError, TypeError, ValueError):
        raise DocumentError(ErrorCode.CORRUPT_FILE) from None
