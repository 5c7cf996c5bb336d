"""`chartlake tune recogniser`: tunes ppocr's recogniser, and measures it as the engine will run it."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import torch

from chartlake.apps.tuning.documents import TuningDocument
from chartlake.apps.tuning.report import Figure, Report
from chartlake.apps.tuning.run import TuningRun
from chartlake.errors import ChartlakeError
from chartlake.models.ppocr.alphabet import read_alphabet
from chartlake.models.ppocr.engine import recognisers
from chartlake.models.ppocr.on_torch.loading import torch_device
from chartlake.models.ppocr.on_torch.onnx_layers import read_layers, with_layers
from chartlake.models.ppocr.recogniser import Transcript
from chartlake.models.ppocr.runtime import OnnxNetworks
from chartlake.models.ppocr.transcriber import Transcriber
from chartlake.models.ppocr.tuning.batches import Batches, TrueLine
from chartlake.models.ppocr.tuning.generated_lines import LineGenerator
from chartlake.models.ppocr.tuning.training import Training
from chartlake.models.ppocr.weights import TUNED_RECOGNISER, Weights, find_weights, weights_digest
from chartlake.processes import usable_cores
from chartlake.settings import Settings
from chartlake.tasks.privacy.dictionaries import everyday_english, medical_words
from chartlake.tasks.quality.measures import Share, character_errors, normalise

_PASSES, _FEWEST_STEPS, _MOST_STEPS = 1.5, 200, 3000
_LEAST_CHARACTERS, _LEAST_LINES_WITH_NUMBERS = 500, 20
_GENERATED_LINES, _MOST_HELD_BACK_LINES = 500, 2000
_TOLERANCE_FOR_NUMBERS, _TOLERANCE_FOR_PRINT = 0.005, 0.002
_USUAL_TEXT_SIZE = 20
_SURE = 0.95
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def tune_recogniser(run: TuningRun, steps: int | None) -> Report:
    weights, device = find_weights(run.settings.ppocr_models), torch_device(run.settings)
    training_lines, held_back = _read_lines(run, weights)
    generator = LineGenerator(medical_words() | everyday_english())
    batches = Batches(training_lines, read_alphabet(weights), generator)
    _require_enough("for training", batches.lines)
    _require_enough("held back", held_back)
    steps = steps or min(max(round(_PASSES * batches.steps_per_pass), _FEWEST_STEPS), _MOST_STEPS)

    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    training = Training(read_layers(weights.recogniser), device)
    with run.progress("Steps") as on_progress:
        training.run(batches, steps, run.state_folder(weights_digest(weights), steps) / "training.pt", on_progress)
    tuned = replace(weights, recogniser=run.model / TUNED_RECOGNISER)
    tuned.recogniser.write_bytes(with_layers(weights.recogniser, training.layers))
    shutil.copyfile(weights.detector, run.model / weights.detector.name)

    rng = Random("never trained on")
    generated = [TrueLine(*generator.line(rng)) for _ in range(_GENERATED_LINES)]
    held_back = rng.sample(held_back, min(len(held_back), _MOST_HELD_BACK_LINES))
    remarks = [f"Trained for {steps:,} steps on {len(batches.lines):,} lines."]
    if unwritable := len(training_lines) - len(batches.lines):
        remarks.append(f"Lines left out as too long, or for a character that ppocr lacks: {unwritable}.")
    return run.finish(
        _figures([_transcriber(each) for each in (weights, tuned)], held_back, generated),
        usage=f"Set ppocr_models to {run.out}. `chartlake backfill --outdated` then reads earlier scans again.",
        remarks=remarks,
    )


def _read_lines(run: TuningRun, weights: Weights) -> tuple[list[TrueLine], list[TrueLine]]:
    """Those for training and those held back. A resumed run reads no document twice."""
    found: tuple[list[TrueLine], list[TrueLine]] = [], []
    documents = [(document, lines) for some, lines in zip(run.split, found, strict=True) for document in some]
    with run.progress("Documents") as on_progress:
        for done, (document, lines) in enumerate(documents):
            on_progress(done, len(documents))
            lines += _lines_of(run, document, run.work / f"lines-{document.identity}-{weights_digest(weights)}")
        on_progress(len(documents), len(documents))
    return found


def _lines_of(run: TuningRun, document: TuningDocument, kept: Path) -> list[TrueLine]:
    if kept.exists():
        with np.load(kept) as stored:
            texts, misread, *images = stored.values()
        return list(map(TrueLine, texts.tolist(), images, misread.tolist()))
    lines = [
        TrueLine(example.text, example.image, normalise(example.read) != normalise(example.text))
        for page in run.pages(document)
        for example in page.examples
    ]
    if lines:
        labels = [line.text for line in lines], [line.is_misread for line in lines]
        np.savez(aside := kept.with_suffix(".npz"), *labels, *(line.image for line in lines))
        aside.replace(kept)
    return lines


def _require_enough(purpose: str, lines: Sequence[TrueLine]) -> None:
    """Before training, which takes minutes."""
    characters = sum(len(normalise(line.text)) for line in lines)
    with_numbers = sum(bool(_numbers(line.text)) for line in lines)
    if characters < _LEAST_CHARACTERS or with_numbers < _LEAST_LINES_WITH_NUMBERS:
        raise ChartlakeError(
            f"Too few labels: the documents {purpose} give {characters} characters and {with_numbers} lines with "
            f"numbers, and it takes {_LEAST_CHARACTERS} and {_LEAST_LINES_WITH_NUMBERS}. Review more with "
            "`chartlake review`, or add labelled pages with --labels. Then run this again with the same --out."
        )


def _transcriber(weights: Weights) -> Transcriber:
    networks = OnnxNetworks(weights, Settings(device="cpu"))
    return Transcriber(*recognisers(networks, weights), _USUAL_TEXT_SIZE)


def _figures(models: Sequence[Transcriber], held_back: list[TrueLine], generated: list[TrueLine]) -> list[Figure]:
    """`models` are the untuned one and the tuned one."""
    site, ordinary = (
        [list(zip(lines, model.read([line.image for line in lines]), strict=True)) for model in models]
        for lines in (held_back, generated)
    )
    on_site = _figure("Character errors on held-back documents", *map(_errors, site))
    on_print = _figure("Character errors on generated print", *map(_errors, ordinary))
    sure = _figure("Numbers misread with confidence", *map(_sure_wrong_numbers, site))
    sure = replace(sure, unit="held-back lines with numbers", least_support=_LEAST_LINES_WITH_NUMBERS)
    return [
        on_site,
        replace(sure, must_improve=False, tolerance=_TOLERANCE_FOR_NUMBERS),
        replace(on_print, must_improve=False, tolerance=_TOLERANCE_FOR_PRINT),
    ]


def _figure(name: str, *shares: Share) -> Figure:
    before, after = shares
    return Figure(
        name=name,
        before=before.rate,
        after=after.rate,
        support=before.total,
        least_support=_LEAST_CHARACTERS,
        unit="characters",
    )


def _errors(readings: Sequence[tuple[TrueLine, Transcript]]) -> Share:
    return sum((character_errors(line.text, read.text) for line, read in readings), Share())


def _sure_wrong_numbers(readings: Sequence[tuple[TrueLine, Transcript]]) -> Share:
    """A model that errs less, but without a sign of doubt, would let more wrong values be accepted."""
    with_numbers = [(line, read) for line, read in readings if _numbers(line.text)]
    wrong = [read for line, read in with_numbers if _numbers(read.text) != _numbers(line.text)]
    return Share(sum(_is_sure_of_its_numbers(read) for read in wrong), len(with_numbers))


def _is_sure_of_its_numbers(read: Transcript) -> bool:
    digits = [chance for number in _NUMBER.finditer(read.text) for chance in read.confidences[slice(*number.span())]]
    return min(digits, default=0) >= _SURE


def _numbers(text: str) -> list[str]:
    return _NUMBER.findall(normalise(text))
