import json
from random import Random

import pytest

from benchmarks.acceptance import FEATURES, MODEL, fit, inputs_digest
from chartlake.records.reasons import Reason
from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.clinical.acceptance import BASE, confidence_of, shipped_weights
from chartlake.tasks.clinical.text import HAS_HAN
from chartlake.tasks.structure import build_structure
from tests.clinical.pages import Reader, page


def results_at(threshold, text, **options):
    scan = page(text, scanned=True, **options)
    vocabulary = load_vocabulary(ClinicalSettings())
    return extract_clinical([scan], build_structure([scan]), Reader(scan), vocabulary, threshold).lab_results


def test_the_shipped_model_is_not_stale():
    fitted_on = json.loads(MODEL.read_text(encoding="utf-8"))["fitted_on"]
    assert fitted_on["inputs"] == inputs_digest(), "Refit it: python -m benchmarks.acceptance WORK_FOLDER"
    assert set(shipped_weights()) == {BASE, *FEATURES}


def test_the_threshold_alone_turns_a_confidence_into_a_status():
    text = "Test       Result    Unit      Reference\nSodium     139       mmol/L    135-145"
    (row,) = results_at(0.9, text)
    (at,), (above,) = results_at(row.confidence, text), results_at(row.confidence + 0.0001, text)
    assert (at.status, at.reason_codes) == ("accepted", [])
    assert (above.status, above.confidence) == ("review", row.confidence)
    assert above.reasons == [Reason(code).english for code in above.reason_codes] != []


def test_no_threshold_lifts_a_veto():
    (row,) = results_at(0.51, "Test       Result    Unit      Reference\nSodium     1390      mmol/L    135-145")
    assert row.status == "review"
    assert "implausible" in row.reason_codes


def test_a_fit_learns_which_doubt_matters_and_keeps_one_it_never_saw():
    random = Random(1)
    examples = [({}, random.random() < 0.999) for _ in range(3000)]
    examples += [({"unclear_place": 1.0}, random.random() < 0.998) for _ in range(1500)]
    examples += [({"odd_number": 1.0}, random.random() < 0.4) for _ in range(200)]
    weights = fit(examples)
    assert confidence_of({"unclear_place": 1.0}, weights) > 0.99
    assert confidence_of({"odd_number": 1.0}, weights) == pytest.approx(0.4, abs=0.1)
    assert confidence_of({"unclear_edges": 1.0}, weights) < 0.95


def test_every_reason_is_worded_in_both_languages():
    assert [reason for reason in Reason if HAS_HAN.search(reason.english) or not HAS_HAN.search(reason.chinese)] == []
