"""The regions of a page, for a family that reads one at a time."""

from collections.abc import Callable, Sequence
from statistics import median

from chartlake.models.contract import EngineReading, Image
from chartlake.models.doubts import em_of, unread_writing
from chartlake.models.rows import around, in_rows
from chartlake.records.page import Line, Region
from chartlake.records.structure import BlockKind
from chartlake.settings.vlm import VlmSettings

GEOMETRY = "geometry"

FindRegions = Callable[[Image, EngineReading], list[Region]]
"""Given the upright page and ppocr's reading of it. The regions have boxes, and come in reading order."""


def load_layout(settings: VlmSettings) -> FindRegions:
    if settings.layout_model == GEOMETRY:
        return lambda _, reading: bands_of(reading)
    from chartlake.models.vlm.local.layout_model import LayoutModel

    model = LayoutModel(settings)
    return lambda page, reading: or_bands(model.find_regions(page), reading)


def or_bands(regions: list[Region], reading: EngineReading) -> list[Region]:
    """Where the layout model sees only pictures, as it may in a photograph, the text is found by geometry."""
    has_text = any(region.kind != BlockKind.FIGURE for region in regions)
    return regions if has_text else [*regions, *bands_of(reading)]


def bands_of(reading: EngineReading) -> list[Region]:
    """Rows that lie close together and have as many cells, from the top down. It knows nothing of columns of prose."""
    rows = in_rows([*reading.lines, *(Line(text="", bbox=mark) for mark in unread_writing(reading))])
    em = em_of(reading) / reading.height
    bands: list[list[list[Line]]] = []
    for row in rows:
        last = bands[-1][-1] if bands else []
        gap = min(line.bbox[1] for line in row) - max((line.bbox[3] for line in last), default=-1)
        if _is_cells(row) != _is_cells(last) or gap > (3 if _is_cells(row) else 1.5) * em:
            bands.append([])
        bands[-1].append(row)
    return [
        Region(
            kind=BlockKind.TABLE if len(band) > 2 and _is_cells(band[0]) else BlockKind.PARAGRAPH,
            bbox=around([line.bbox for row in band for line in row]),
        )
        for band in bands
    ]


def _is_cells(row: Sequence[Line]) -> bool:
    is_form = any(colon in line.text for line in row[:1] for colon in ":：")
    return len(row) > 1 and not is_form and median(len(line.text) for line in row) < 20
