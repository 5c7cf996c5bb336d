"""PP-DocLayoutV3, on the CPU of the worker that has the page."""

import cv2
import torch

from chartlake.models.contract import Image
from chartlake.models.rows import area_of
from chartlake.models.vlm.grammar.blocks import kind_of
from chartlake.models.vlm.local.loading import load_model
from chartlake.models.vlm.weights import Checkpoint, folder_of
from chartlake.records import Box
from chartlake.records.page import Region
from chartlake.records.structure import BlockKind
from chartlake.settings.vlm import VlmSettings

_SIDE = 800
_THRESHOLD = 0.3
"""As in PaddleOCR-VL's own pipeline."""
_MOST_OVERLAP = 0.7
_WHOLE_PAGE = 0.82
"""A picture of more than this share of the page is the page itself, photographed."""


class LayoutModel:
    def __init__(self, settings: VlmSettings) -> None:
        folder = folder_of(Checkpoint.pinned(settings.layout_model), settings.models_folder)
        self._model = load_model("PPDocLayoutV3ForObjectDetection", folder, "cpu", torch.float32)

    def find_regions(self, page: Image) -> list[Region]:
        """Its processor is passed over: it needs torchvision, and spends its time on outlines that are not used."""
        pixels = torch.from_numpy(cv2.resize(page, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC))
        with torch.inference_mode():
            output = self._model(pixel_values=pixels.permute(2, 0, 1)[None] / 255)
        scores, labels = output.logits[0].sigmoid().max(dim=1)
        centres, sizes = output.pred_boxes[0].split(2, dim=1)
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1).tolist()
        # The upper triangle says whether one region comes before another. The fewer come before it, the earlier it is.
        precedes = output.order_logits[0].sigmoid()
        preceded = precedes.triu(1).sum(dim=0) + (1 - precedes).triu(1).sum(dim=1)
        found = [
            Region(
                kind=kind_of(self._model.config.id2label[int(labels[index])]),
                bbox=tuple(boxes[index]),
                confidence=float(scores[index]),
            )
            for index in preceded.argsort().tolist()
            if scores[index] >= _THRESHOLD
        ]
        return without_overlaps(found)


def without_overlaps(regions: list[Region]) -> list[Region]:
    """Of two that lie on each other, the larger stays, or their text would be read twice.

    A picture is not read, so it and the text within it both stay.
    """
    kept: dict[int, Box] = {}
    boxes = {index: region.bbox for index, region in enumerate(regions) if region.bbox and area_of(region.bbox)}
    is_picture = [region.kind == BlockKind.FIGURE for region in regions]
    for index, box in sorted(boxes.items(), key=lambda pair: -area_of(pair[1])):
        larger = (other for at, other in kept.items() if is_picture[at] == is_picture[index])
        is_covered = any(_shared(box, other) >= _MOST_OVERLAP * area_of(box) for other in larger)
        if not is_covered and not (is_picture[index] and area_of(box) > _WHOLE_PAGE):
            kept[index] = box
    return [regions[index] for index in sorted(kept)]


def _shared(box: Box, other: Box) -> float:
    width, height = (max(0, min(box[axis + 2], other[axis + 2]) - max(box[axis], other[axis])) for axis in (0, 1))
    return width * height
