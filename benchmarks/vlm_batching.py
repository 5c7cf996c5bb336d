"""Tokens and pages a second of a vision-language model in the worker, one page at a time and in batches.

python -m benchmarks.vlm_batching [--engine granite-docling] [--batch 8] [--whole-pages]
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pypdfium2
import torch

from chartlake.models.registry import load_backend
from chartlake.models.vlm.prompting import Prompter
from chartlake.settings import Settings
from samples import make_record, write_lines

_DRUGS = ["Metformin", "Amlodipine", "Atorvastatin", "Warfarin", "Ramipril", "Bisoprolol", "Furosemide", "Aspirin"]


def slip(seed, folder):
    """A fictional patient's orders, small enough for three image tiles."""
    choose = random.Random(seed)
    lines = [f"Medication list, record {choose.randrange(10**7, 10**8)}"]
    lines += [f"{drug} {choose.randrange(5, 500, 5)} mg by mouth daily" for drug in choose.sample(_DRUGS, 3)]
    image = first_page(write_lines(folder / "slip.pdf", lines))
    image = image.crop((0, 0, image.width, image.width // 2))
    image.thumbnail((768, 768), PIL.Image.Resampling.LANCZOS)
    return image


def whole_page(seed, folder):
    return first_page(make_record(seed, "discharge_summary", "en").save(folder / "page.pdf"))


def first_page(path):
    with pypdfium2.PdfDocument(path) as document:
        return document[0].render(scale=2.5).to_pil().convert("RGB")


def timed(backend, batches):
    """Decoding is timed from the first token, so it leaves out the vision encoder and the prompt."""
    completions, decoding, full_tokens, full_seconds, began = [], 0.0, 0, 0.0, time.perf_counter()
    for batch in batches:
        steps = []
        backend.on_step = lambda steps=steps: steps.append(time.perf_counter())
        completions += (answers := backend.generate(batch))
        decoding += steps[-1] - steps[0]
        shortest = min(len(steps) - 1, *(each.tokens for each in answers))
        full_tokens, full_seconds = full_tokens + shortest * len(batch), full_seconds + steps[shortest] - steps[0]
    pages_per_second = len(completions) / (time.perf_counter() - began)
    return (
        completions,
        full_tokens / full_seconds,
        sum(each.tokens for each in completions) / decoding,
        pages_per_second,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="granite-docling")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--whole-pages", action="store_true", help="A4 pages in place of slips. On a GPU, always.")
    options = parser.parse_args()
    whole = options.whole_pages or torch.cuda.is_available()
    settings = Settings(engine=options.engine, max_batch_size=options.batch, max_new_tokens=2000 if whole else 300)
    backend = load_backend(settings)
    draw = whole_page if whole else slip
    with tempfile.TemporaryDirectory() as folder:
        images = [np.array(draw(seed, Path(folder))) for seed in range(options.batch)]
    requests = [Prompter(backend.family, backend, settings).request(image) for image in images]

    alone, *alone_rates = timed(backend, [[request] for request in requests])
    together, *together_rates = timed(backend, [requests])

    print(f"{options.engine} on {backend.model.device}, {backend.model.dtype}, {torch.get_num_threads()} threads")
    print(f"{len(requests)} x {draw.__name__}, tokens: {[each.tokens for each in alone]}")
    names = "tokens/s until a row ends", "tokens/s until all end", "pages/s"
    for name, one, many in zip(names, alone_rates, together_rates, strict=True):
        print(f"{name:26} one at a time {one:8.3f}   in a batch {many:8.3f}   ratio {many / one:.2f}")
    same = sum(one == other for one, other in zip(alone, together, strict=True))
    print(f"same text: {same} of {len(requests)}")
    return int(same < len(requests))


if __name__ == "__main__":
    sys.exit(main())
