"""Fits the acceptance model on the blind sets and on generated scans, and writes its weights.

python -m benchmarks.acceptance WORK_FOLDER

The documents are printed into the folder and kept there. Set BENCHMARK_CACHE, so that no page is read twice.
"""

import argparse
import ast
import hashlib
import json
import re
from collections.abc import Iterator
from itertools import cycle, takewhile
from pathlib import Path

from benchmarks.blind_sets import SOURCES, print_set
from benchmarks.clinical_records import QUALITIES, records
from benchmarks.clinical_scores import Cost, extract
from benchmarks.labelled import Key, labelled_documents, save_labelled, score
from chartlake.apps.tuning.acceptance.fitting import fit_weights
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.acceptance import BASE, EVIDENCE, VETOES, confidence_of, is_vetoed
from chartlake.tasks.clinical.tuned_acceptance import doubts_of

CLINICAL = Path(__file__).parents[1] / "tasks" / "clinical"
MODEL = CLINICAL / "data" / "acceptance.json"
FEATURES = [*EVIDENCE, *(str(reason) for reason in takewhile(lambda reason: reason is not Reason.UNKNOWN_CODE, Reason))]
"""The later codes are given after the model has decided."""
_GENERATED, _SEED = 78, 1000
_PRIOR_FOR_A_DOUBT, _PRIOR_FOR_EVIDENCE = -5.0, -0.5
"""A doubt that the data seldom shows keeps about this weight, which is enough to send a row to review."""
_THRESHOLDS = (0.5, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998)


def inputs_digest() -> str:
    """Of what a fit depends on: how features are computed, where each doubt is raised, and the blind sets."""
    code = [ast.parse((CLINICAL / name).read_text("utf-8")) for name in ("evidence.py", "verification.py")]
    computing = [
        ast.dump(node) for tree in code for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.Return)
    ]
    doubts = sorted(
        name for file in CLINICAL.rglob("*.py") for name in re.findall(r"Reason\.[A-Z_]+", file.read_text("utf-8"))
    )
    sets = sorted(file.relative_to(SOURCES).as_posix() for file in SOURCES.rglob("*.html"))
    return hashlib.sha256(json.dumps([FEATURES, computing, doubts, sets]).encode()).hexdigest()[:16]


def fit(examples: list[tuple[dict[str, float], bool]]) -> dict[str, float]:
    prior = {name: _PRIOR_FOR_EVIDENCE if name in EVIDENCE else _PRIOR_FOR_A_DOUBT for name in FEATURES}
    return fit_weights(examples, {BASE: 7.0} | prior)


def _folders(work: Path) -> Iterator[Path]:
    yield from (print_set(sources, work / sources.name) for sources in sorted(SOURCES.iterdir()) if sources.is_dir())
    generated = work / f"generated-{_SEED}"
    for record, quality in zip(records("second", _GENERATED, _SEED), cycle(QUALITIES)):
        save_labelled(record, quality, generated)
    yield generated


def _judged(work: Path) -> tuple[list[tuple[Key, bool]], int]:
    """Each key field that was extracted with whether it is right, and the number of those printed."""
    judged, printed = [], 0
    for folder in _folders(work):
        for path, labels in labelled_documents(folder):
            # The model judges the reading. A planted code that was read right is coding's to doubt.
            labels["diagnoses"] = [row | {"planted": None} for row in labels["diagnoses"]]
            outcome = score(labels, extract(path, Cost(), labels.get("icd_edition")))
            judged += [(key, True) for key in (*outcome.covered, *outcome.reviewed)]
            judged += [(key, False) for key in (*outcome.wrong, *outcome.caught)]
            printed += len(outcome.covered) + len(outcome.reviewed) + len(outcome.missed)
    return judged, printed


def _may_be_accepted(key: Key) -> bool:
    return not is_vetoed(key.row, doubts_of(key.row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    judged, printed = _judged(parser.parse_args().work)
    weights = fit([(key.row.features, is_right) for key, is_right in judged])
    errors = sum(not is_right for _, is_right in judged)
    model = {"fitted_on": {"key_fields": len(judged), "wrong": errors, "inputs": inputs_digest()}, "weights": weights}
    MODEL.write_text(json.dumps(model, indent=1) + "\n", encoding="utf-8")
    print(f"{len(judged)} key fields, {errors} of them wrong; {printed} printed\nfeature, weight, right, wrong")
    for name in FEATURES:
        if having := [is_right for key, is_right in judged if name in key.row.features]:
            veto = " (veto)" if name in VETOES else ""
            print(f"  {name:32}{weights[name]:6.2f}{sum(having):6}{len(having) - sum(having):5}{veto}")
    rated = [(confidence_of(key.row.features, weights), right) for key, right in judged if _may_be_accepted(key)]
    print(
        *(
            f"  wrong, with no doubt: {key}"
            for key, right in judged
            if not right and set(key.row.features) <= set(EVIDENCE)
        ),
        sep="\n",
    )
    for threshold in _THRESHOLDS:
        accepted = [is_right for confidence, is_right in rated if confidence >= threshold]
        precision = sum(accepted) / max(len(accepted), 1)
        print(f"threshold {threshold}: precision {precision:.2%}, coverage {sum(accepted) / printed:.1%}")


if __name__ == "__main__":
    main()
