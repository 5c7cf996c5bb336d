"""The images of a page folder, which reach a worker packed into one file."""

from contextlib import closing, suppress
from zipfile import ZipFile, ZipInfo

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.contract import Image
from chartlake.settings.reading import ReadingSettings
from chartlake.storage.zip_files import read_member
from chartlake.tasks.pages.reading.formats import HEAD_BYTES, IMAGE_FORMATS, sniff_format
from chartlake.tasks.pages.reading.image_file import ImageFile
from chartlake.tasks.pages.reading.limits import check_page_count


class ImageSeries:
    """Each frame of each image is a page. An image that cannot be opened is one page, which fails."""

    def __init__(self, archive: ZipFile, settings: ReadingSettings) -> None:
        self._archive, self._settings = archive, settings
        self._pages: list[tuple[ZipInfo, int]] = []
        check_page_count(len(archive.infolist()), settings)
        for member in archive.infolist():
            frames = 1
            with suppress(DocumentError), closing(self._open(member)) as image:
                frames = image.page_count
            self._pages += [(member, frame) for frame in range(1, frames + 1)]
            check_page_count(len(self._pages), settings)
        self.page_count = len(self._pages)

    def render(self, page_number: int) -> Image:
        member, frame = self._pages[page_number - 1]
        with closing(self._open(member)) as image:
            return image.render(frame)

    def close(self) -> None:
        self._archive.close()

    def _open(self, member: ZipInfo) -> ImageFile:
        if member.compress_size != member.file_size:
            raise DocumentError(ErrorCode.CORRUPT_FILE)
        data = read_member(self._archive, member)
        image_format = sniff_format(data[:HEAD_BYTES])
        if image_format is None or image_format not in IMAGE_FORMATS:
            raise DocumentError(ErrorCode.PAGE_UNREADABLE if data else ErrorCode.EMPTY_FILE)
        return ImageFile(data, image_format, self._settings)
