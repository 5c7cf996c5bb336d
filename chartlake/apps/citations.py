"""A page's image with the place of a row or a chunk drawn on it."""

import io
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import pyarrow.compute as pc
from PIL import Image, ImageDraw

from chartlake.apps.lookup import find_document
from chartlake.apps.review.scans import Scans
from chartlake.errors import ChartlakeError
from chartlake.lake.journal import rows_of
from chartlake.lake.reader import Lake
from chartlake.models.rows import around
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings
from chartlake.storage.base import Store
from chartlake.tables import EXTRACTED_TABLES, Row

Place = tuple[int, Sequence[float] | None]
"""A page number, and a box on that page if one is known."""

_OUTLINE, _TINT = (214, 40, 40, 255), (255, 200, 0, 48)
_LINE_SHARE_OF_WIDTH = 0.0025
_CHANGED = "The document has changed, or is no longer published. Read its rows again."


def page_image(
    store: Store,
    cited: str | Mapping[str, Any],
    page_number: int | None,
    row_id: str | None,
    chunk_id: str | None,
    bbox: Sequence[float] | None,
) -> Image.Image:
    """See `Lake.page_image`."""
    lake = Lake(store)
    if not isinstance(cited, str):
        if "document_id" not in cited:
            raise ChartlakeError("The row has no document_id. Read that column too, or give the id itself.")
        row_id, chunk_id = row_id or cited.get("row_id"), chunk_id or cited.get("chunk_id")
        if not (row_id or chunk_id):
            page_number = cited.get("page_number") if page_number is None else page_number
            bbox = cited.get("bbox") if bbox is None else bbox
    copies = _copies(lake, cited if isinstance(cited, str) else cited["document_id"])
    document = copies[0]
    places = _row_places(lake, document, row_id) if row_id else []
    places += _chunk_places(lake, document, chunk_id) if chunk_id else []
    number = min((page for page, _ in places), default=1) if page_number is None else int(page_number)
    if not 1 <= number <= document["page_count"]:
        raise ChartlakeError(f"The document has no page {number}. Its pages, from 1: {document['page_count']}.")
    if places and all(page != number for page, _ in places):
        raise ChartlakeError(f"The row or chunk is not on page {number}. Leave page_number out to get its first page.")
    if bbox is not None and not (len(bbox) == 4 and 0 <= bbox[0] <= bbox[2] <= 1 and 0 <= bbox[1] <= bbox[3] <= 1):
        raise ChartlakeError("A bbox is [x0, y0, x1, y1], as fractions of the page from 0 to 1.")
    with closing(Scans(store, _settings(store))) as scans:
        image = Image.open(io.BytesIO(scans.page(copies, number))).convert("RGB")
    for page, box in [*places, (number, bbox)]:
        if page == number and box is not None:
            _draw(image, box)
    return image


def _settings(store: Store) -> Settings:
    """Those that the lake was opened with, and for the rest, such as `pdf_passwords`, the environment's."""
    given = store.settings
    return load_settings(None).model_copy(update={name: getattr(given, name) for name in given.model_fields_set})


def _copies(lake: Lake, name: str) -> list[Row]:
    """The document's row, then those of its other copies, whose files serve as well."""
    columns = ["document_id", "source_uri", "source_size", "content_sha256", "engine_fingerprint", "page_count"]
    documents = lake.arrow(["documents"], columns=columns)["documents"]
    [document] = rows_of(documents, [find_document(documents, name)]).to_pylist()
    is_copy = pc.field("content_sha256") == (document["content_sha256"] or "")
    return [document, *documents.filter(is_copy & (pc.field("document_id") != document["document_id"])).to_pylist()]


def _row_places(lake: Lake, document: Row, row_id: str) -> list[Place]:
    tables = lake.arrow(EXTRACTED_TABLES, [document["document_id"]], ["row_id", "page_number", "bbox"])
    rows = [row for table in tables.values() for row in table.to_pylist() if row["row_id"] == row_id]
    if not rows:
        raise ChartlakeError(f"There is no such row. {_CHANGED}")
    return [(row["page_number"], row["bbox"]) for row in rows]


def _chunk_places(lake: Lake, document: Row, chunk_id: str) -> list[Place]:
    """The blocks that it came from. A table that goes on over pages has a box on each, from its cells."""
    tables = lake.arrow(["chunks", "blocks"], [document["document_id"]])
    chunk = next(iter(tables["chunks"].filter(pc.field("chunk_id") == chunk_id).to_pylist()), None)
    if chunk is None:
        raise ChartlakeError(f"There is no such chunk. {_CHANGED}")
    blocks = tables["blocks"].filter(pc.field("order").isin(chunk["block_orders"])).to_pylist()
    pages = range(chunk["page_start"], chunk["page_end"] + 1)
    return [(page, None) for page in pages] + [(page, _box_on(block, page)) for page in pages for block in blocks]


def _box_on(block: Row, page_number: int) -> Sequence[float] | None:
    if block["page_number"] == page_number and block["bbox"]:
        return list(block["bbox"])
    if boxes := [cell["bbox"] for cell in block["cells"] if cell["page_number"] == page_number and cell["bbox"]]:
        return around(boxes)
    return None


def _draw(image: Image.Image, box: Sequence[float]) -> None:
    line = max(2, round(image.width * _LINE_SHARE_OF_WIDTH))
    left, top, right, bottom = (edge * size for edge, size in zip(box, image.size * 2, strict=True))
    # Outside the box, so that the line hides no decimal point.
    margin = 2 * line
    corners = left - margin, top - margin, right + margin, bottom + margin
    ImageDraw.Draw(image, "RGBA").rectangle(corners, _TINT, _OUTLINE, line)
