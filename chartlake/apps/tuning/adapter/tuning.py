"""Trains an adapter on crops of the training documents, and tries it on crops and pages of those held back."""

import gc
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from chartlake.apps.tuning.adapter.crops import crops_of
from chartlake.apps.tuning.documents import TuningDocument
from chartlake.apps.tuning.examples import LabelledPage
from chartlake.apps.tuning.report import Figure, Report
from chartlake.apps.tuning.run import TuningRun
from chartlake.errors import ChartlakeError
from chartlake.models.alignment import comparable
from chartlake.models.registry import engine_identity, load_engine
from chartlake.models.rows import row_by_row
from chartlake.models.vlm.family import family_for
from chartlake.models.vlm.local import lora
from chartlake.models.vlm.local.backend import LocalBackend
from chartlake.models.vlm.placing import printed_text
from chartlake.models.vlm.prompting import Prompter
from chartlake.settings import Settings
from chartlake.tasks.quality.measures import Share, character_errors

_LEAST_CHARACTERS = 500
_CROPS_OF_A_DOCUMENT, _HELD_BACK_CROPS = 25, 100
_PASSES = 3
_PAGE_TOLERANCE = 0.001
"""Of a page's characters. Any change of weights moves a character here and there."""


class _Prepared(NamedTuple):
    """The files made of some documents."""

    crops: list[Path]
    pages: list[Path]
    """The first page of each document that has any true text."""


class _Scores(NamedTuple):
    loss: float
    crop_characters: int
    page_errors: int
    page_characters: int
    pages_replaced: int


def tune_adapter(run: TuningRun, steps: int | None, most_crops: int, most_pages: int) -> Report:
    """It trains on the base model. The figures from before are those with the adapter in use, if there is one."""
    in_use = run.settings
    family = family_for(in_use.engine, in_use)
    state = run.state_folder(engine_identity(in_use), steps, most_crops, most_pages)
    backend = LocalBackend(family, in_use.model_copy(update={"vlm_adapter": None}), for_training=True)
    lora.require_trainable(backend.model)
    training = _prepare(run, backend, state / "training", run.split.training, most_crops, 0)
    held_back = _prepare(run, backend, state / "held-back", run.split.held_back, _HELD_BACK_CROPS, most_pages)
    if not training.crops or lora.characters_in(held_back.crops) < _LEAST_CHARACTERS:
        raise ChartlakeError(
            f"Too few labels: it takes lines to train on, and {_LEAST_CHARACTERS} characters of true text in the "
            "held-back documents. Review more with `chartlake review`, or add labelled pages with --labels."
        )
    steps = steps or -(-_PASSES * len(training.crops) // lora.CROPS_PER_STEP)
    with run.progress("Steps") as on_progress:
        adapted = lora.train(backend.model, training.crops, steps, state / "training.pt", on_progress)
    lora.save_adapter(adapted, family.model, run.model)
    del backend, adapted

    before = _scores(run, "Pages before", in_use, held_back, state / "before.json")
    tuned = in_use.model_copy(update={"vlm_adapter": str(run.model)})
    after = _scores(run, "Pages after", tuned, held_back, state / "after.json")
    is_unread = after.pages_replaced == len(held_back.pages)
    refusals = ["With the adapter, the model gave no usable reading of any held-back page."] if is_unread else []
    usage = f"Set engine to {family.name} and vlm_adapter to {run.out}."
    remark = f"Trained for {steps:,} steps on {len(training.crops):,} crops."
    return run.finish(_figures(before, after, len(held_back.pages)), usage, refusals, [remark])


def _prepare(
    run: TuningRun,
    backend: LocalBackend,
    folder: Path,
    documents: Sequence[TuningDocument],
    most_crops: int,
    most_pages: int,
) -> _Prepared:
    """Each crop goes through the vision encoder once. A document's folder gets its name when it is complete."""
    prepared, prompter = _Prepared([], []), Prompter(backend.family, backend, run.settings)
    with run.progress(f"Documents, {folder.name}") as on_progress:
        for done, document in enumerate(documents, start=1):
            own, room = folder / document.content_sha256, min(_CROPS_OF_A_DOCUMENT, most_crops - len(prepared.crops))
            if room and not own.exists():
                (unfinished := own.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
                count = 0
                for page in run.pages(document):
                    if not count and page.examples and len(prepared.pages) < most_pages:
                        np.savez(unfinished / "page.npz", image=page.image, text=_true_text(page))
                    for crop in islice(crops_of(page, backend.family), room - count):
                        request = replace(prompter.request(crop.image, "paragraph"), is_fine=False)
                        torch.save(lora.encode(backend, request, crop.answer), unfinished / f"{count}.pt")
                        count += 1
                    if count == room:
                        break
                unfinished.rename(own)
            prepared.crops.extend(sorted(own.glob("*.pt")))
            prepared.pages.extend(own.glob("page.npz"))
            on_progress(done, len(documents))
    return prepared


def _true_text(page: LabelledPage) -> str:
    """Where the page was not typed out, ppocr's reading with the known lines put right."""
    known = {example.bbox: example.text for example in page.examples}
    return page.text or "\n".join(known.get(line.bbox, line.text) for line in row_by_row(page.lines))


def _scores(run: TuningRun, what: str, settings: Settings, held_back: _Prepared, file: Path) -> _Scores:
    """The model is loaded and asked as `ingest` does it."""
    if file.exists():
        return _Scores(*json.loads(file.read_text("utf-8")))
    gc.collect()
    torch.cuda.empty_cache()
    backend = LocalBackend(family_for(settings.engine, settings), settings)
    engine, errors, replaced = load_engine(settings, backend), Share(), 0
    with run.progress(what) as on_progress:
        for done, path in enumerate(held_back.pages, start=1):
            with np.load(path) as page:
                [reading], truth = engine.read_pages([page["image"]]), str(page["text"])
            texts = [*map(printed_text, reading.regions), *(line.text for line in row_by_row(reading.lines))]
            errors += character_errors(comparable(truth), comparable("".join(texts)))
            replaced += bool(reading.engine)
            on_progress(done, len(held_back.pages))
    loss = lora.mean_loss(backend.model, held_back.crops)
    scores = _Scores(loss, lora.characters_in(held_back.crops), errors.count, errors.total, replaced)
    file.with_suffix(".part").write_text(json.dumps(scores), encoding="utf-8")
    file.with_suffix(".part").replace(file)
    return scores


def _figures(before: _Scores, after: _Scores, pages: int) -> list[Figure]:
    return [
        Figure(
            name="Loss on crops",
            before=before.loss,
            after=after.loss,
            support=after.crop_characters,
            least_support=_LEAST_CHARACTERS,
            unit="characters",
            is_share=False,
        ),
        Figure(
            name="Character errors on whole pages",
            before=before.page_errors / max(before.page_characters, 1),
            after=after.page_errors / max(after.page_characters, 1),
            support=after.page_characters,
            least_support=_LEAST_CHARACTERS,
            unit="characters",
            must_improve=False,
            tolerance=_PAGE_TOLERANCE,
        ),
        Figure(
            name="Pages for which ppocr had to stand in",
            before=before.pages_replaced / max(pages, 1),
            after=after.pages_replaced / max(pages, 1),
            support=pages,
            least_support=1,
            unit="pages",
            must_improve=False,
        ),
    ]
