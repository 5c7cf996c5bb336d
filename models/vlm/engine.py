"""An engine of a vision-language model. ppocr reads every page first, and what the model says is held against that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from chartlake.models.contract import Engine, EngineReading, Image
from chartlake.models.doubts import em_of, is_stained, is_unsure
from chartlake.models.imaging.geometry import upright
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.vlm.checking import CONTRADICTED, UNFINISHED, checked
from chartlake.models.vlm.family import family_for
from chartlake.models.vlm.generation import Backend, Request
from chartlake.models.vlm.grammar.blocks import labelled
from chartlake.models.vlm.images import cut, scaled
from chartlake.models.vlm.layout import FindRegions, load_layout
from chartlake.models.vlm.output import ParsedPage
from chartlake.models.vlm.patches import PATCH_TOKENS, doubtful_patches, patched
from chartlake.models.vlm.prompting import Prompter, most_tokens_for
from chartlake.models.vlm.windows import cut_windows, most_output, pages_of_window
from chartlake.records.page import Line, Region
from chartlake.records.structure import BlockKind
from chartlake.settings import Settings


@dataclass(slots=True)
class _PageInProgress:
    """A page that ppocr has read, and its final reading once there is one."""

    source: Image
    first: EngineReading
    patches: list[Line] | None
    """What goes to the model: these, or if None the whole page."""
    result: EngineReading | None = None

    def upright(self) -> Image:
        return upright(self.source, self.first.transform, self.first.width, self.first.height)

    def settle(self, regions: Sequence[Region] | None, is_complete: bool = True) -> None:
        self.result = checked(regions, self.first) if regions else None
        if self.result is None:
            reason = CONTRADICTED if regions is not None and is_complete else UNFINISHED
            self.result = replace(self.first, engine=PPOCREngine.name, review_reasons=[reason])
        elif not is_complete:
            self.result.review_reasons.append(UNFINISHED)


class VlmEngine:
    def __init__(self, settings: Settings, backend: Backend, ppocr: Engine) -> None:
        self.name = settings.engine
        self._settings = settings
        self._prompter = Prompter(family_for(settings.engine, settings), backend, settings)
        self._ppocr = ppocr

    def read_lines(self, crops: Sequence[Image]) -> list[Line | None]:
        return self._ppocr.read_lines(crops)

    def read_blocks(self, crops: Sequence[Image]) -> list[list[Line]]:
        return self._ppocr.read_blocks(crops)

    def read_pages(self, images: Sequence[Image], follows: Sequence[bool] = ()) -> list[EngineReading]:
        firsts = self._ppocr.read_pages(images)
        sheets = [
            _PageInProgress(image, first, self._choose(first)) for image, first in zip(images, firsts, strict=True)
        ]
        self._read_patches([sheet for sheet in sheets if sheet.patches])
        if follows and self._prompter.family.windows:
            self._read_windows(sheets, follows)
        whole = [sheet for sheet in sheets if sheet.patches is None and sheet.result is None]
        (self._read_regions if self._prompter.family.region_prompts else self._read_whole)(whole)
        return [sheet.result or replace(sheet.first, engine=PPOCREngine.name) for sheet in sheets]

    def _choose(self, first: EngineReading) -> list[Line] | None:
        # On an empty page a model invents text.
        if not first.lines and not is_stained(first):
            return []
        if self._settings.cascade == "off" or not first.lines:
            return None
        patches = doubtful_patches(first)
        if patches == [] and not is_unsure(first.lines):
            return []
        return patches if patches and self._settings.cascade == "regions" else None

    def _read_patches(self, sheets: Sequence[_PageInProgress]) -> None:
        requests = [
            self._prompter.request(cut(page, patch.bbox, _margin(sheet)), BlockKind.PARAGRAPH, PATCH_TOKENS)
            for sheet in sheets
            for page in [sheet.upright()]
            for patch in sheet.patches or ()
        ]
        answers = iter(self._prompter.ask(requests))
        for sheet in sheets:
            patches = sheet.patches or []
            sheet.result = patched(sheet.first, patches, list(islice(answers, len(patches))))

    def _read_windows(self, sheets: Sequence[_PageInProgress], follows: Sequence[bool]) -> None:
        """A page that does not come back well is left to be read alone."""
        wanted = {index: sheet.first for index, sheet in enumerate(sheets) if sheet.patches is None}
        cuts = cut_windows(wanted, follows, self._prompter.family, self._settings)
        windows = [[sheets[index] for index in indices] for indices in cuts]
        answers = self._prompter.ask_once([self._window_request(window) for window in windows])
        for window, answer in zip(windows, answers, strict=True):
            pages = answer and pages_of_window(answer, [sheet.first for sheet in window])
            for sheet, page in zip(window, pages or (), strict=False):
                sheet.result = checked(page.regions, sheet.first)

    def _window_request(self, window: Sequence[_PageInProgress]) -> Request:
        family = self._prompter.family
        assert family.windows
        return Request(
            images=tuple(scaled(sheet.upright(), family.sizing, is_page=True) for sheet in window),
            prompt=family.windows.prompt(len(window)),
            max_new_tokens=most_output(family, self._settings),
            sampling=family.windows.sampling,
            is_fine=family.windows.is_fine,
        )

    def _read_whole(self, sheets: Sequence[_PageInProgress]) -> None:
        requests = [self._prompter.request(sheet.upright(), None, most_tokens_for(sheet.first)) for sheet in sheets]
        answers = self._prompter.ask(requests)
        turns = {index: page.turn_degrees // 90 for index, page in enumerate(answers) if page and page.turn_degrees}
        turned = [self._prompter.request(np.rot90(sheets[index].upright(), count)) for index, count in turns.items()]
        for index, page in zip(turns, self._prompter.ask(turned), strict=True):
            answers[index] = page and ParsedPage([replace(region, bbox=None) for region in page.regions])
        for sheet, page in zip(sheets, answers, strict=True):
            sheet.settle(page.regions if page else None)

    def _read_regions(self, sheets: Sequence[_PageInProgress]) -> None:
        layouts, requests = [], []
        for sheet in sheets:
            page = sheet.upright()
            layouts.append(places := self._find_regions(page, sheet.first))
            requests += [
                self._prompter.request(cut(page, place.bbox, _margin(sheet)), place.kind)
                for place in places
                if place.bbox and place.kind != BlockKind.FIGURE
            ]
        answers = iter(self._prompter.ask(requests))
        for sheet, places in zip(sheets, layouts, strict=True):
            read = [ParsedPage() if place.kind == BlockKind.FIGURE else next(answers) for place in places]
            regions = [
                region
                for place, page in zip(places, read, strict=True)
                if page
                for region in labelled(page.regions, BlockKind(place.kind), place.bbox)
            ]
            sheet.settle(regions, is_complete=None not in read)

    @cached_property
    def _find_regions(self) -> FindRegions:
        return load_layout(self._settings)


def _margin(sheet: _PageInProgress) -> int:
    return max(2, round(0.3 * em_of(sheet.first)))
