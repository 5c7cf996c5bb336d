"""Fits the curve from a key field's score to its confidence, and prints it as `tasks/clinical/data/calibration.tsv`.

It uses held-out records, on which no rule was tuned. Measure the calibration afterwards, on other records.

    python -m benchmarks.clinical_calibration
"""

import argparse
from itertools import pairwise
from unittest.mock import patch

from scipy.optimize import isotonic_regression

from benchmarks.clinical_records import QUALITIES, extracted
from benchmarks.clinical_scores import Calibration, Cost

_EDGES = (0.0, 0.5, 0.8, 0.95, 0.99, 1.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=110)
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    calibration = Calibration()
    with patch("chartlake.tasks.clinical.verification.calibrated", float):
        for labels, _, content in extracted("held-out", arguments.count, arguments.seed, QUALITIES, Cost()):
            calibration.add(labels, content)
    bins = [[outcome for outcome in calibration.outcomes if low <= outcome[0] < high] for low, high in pairwise(_EDGES)]
    bins = [outcomes for outcomes in bins if outcomes]
    # Half an error is added to each bin, so that a bin without errors does not claim certainty.
    shares = [(sum(is_right for _, is_right in outcomes) + 0.5) / (len(outcomes) + 1) for outcomes in bins]
    print(
        f"# A score, and the share of key fields with it that were"
        f" right. Fitted on {len(calibration.outcomes)} of them."
    )
    print("0\t0")
    for outcomes, share in zip(bins, isotonic_regression(shares, weights=list(map(len, bins))).x, strict=True):
        print(f"{sum(score for score, _ in outcomes) / len(outcomes):.5f}\t{share:.4f}")


if __name__ == "__main__":
    main()
