"""`chartlake tune acceptance`, and the file that it writes. All patients and tests are fictional."""

import json
import shutil
from dataclasses import replace
from random import Random

import pytest
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.apps.evaluation.labels import EXPORTED_BY
from chartlake.apps.tuning.acceptance.outcomes import Outcome
from chartlake.apps.tuning.acceptance.precision import estimate_precision, least_support
from chartlake.apps.tuning.acceptance.tuning import compare
from chartlake.errors import ChartlakeError, SettingsError
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.clinical.acceptance import BASE, shipped_weights
from chartlake.tasks.clinical.tuned_acceptance import TunedAcceptance
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.log import Action, Decision, append
from chartlake.tasks.review.values import values_of
from samples import write_lines
from tests.clinical.pages import extract, page
from tests.review.site import rows_in
from tests.support.runs import run_pipeline

NO_PENALTIES = TunedAcceptance(threshold=0.9, weights=dict.fromkeys(shipped_weights(), 0) | {BASE: 9})


def tune(*arguments):
    done = CliRunner().invoke(app, ["tune", "acceptance", "--json", *map(str, arguments)], catch_exceptions=False)
    report = json.loads(done.stdout)
    assert done.exit_code == (0 if report["recommended"] else 3)
    return report


def results(number):
    """A unit that does not suit the test is a doubt, but this laboratory does print it."""
    return [("Sodium", f"{136 + (number + row) % 9}.{row % 10}") for row in range(20)]


def write_report(path, number):
    rows = [f"{name}\t{value}\tU/L\t135-145" for name, value in results(number)]
    head = ["Laboratory Report", f"MRN: 4000{number:04}", "Test\tResult\tUnit\tRange"]
    return write_lines(path, [*head, *rows, "Potassium\t54\tmmol/L\t3.5-5.3"])


@pytest.fixture(scope="module")
def unreviewed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acceptance")
    (folder / "source").mkdir()
    for number in range(8):
        write_report(folder / "source" / f"{number}.pdf", number)
    run_pipeline(folder / "source", folder / "lake")
    return folder


def reviewed(unreviewed, lake, changes=lambda row: {}):
    """Every key field gets a decision, the accepted ones as spot checks."""
    shutil.copytree(unreviewed / "lake", lake)
    contents = {row["document_id"]: row["content_sha256"] for row in rows_in(lake, "documents")}
    rows = [(table, row) for table in ("fields", "lab_results") for row in rows_in(lake, table)]

    def decide(landing):
        for table, row in rows:
            decision = Decision(
                action=Action.CORRECT if changes(row) else Action.ACCEPT,
                reviewer="first",
                table=table,
                **{column: row[column] for column in ("row_id", "page_number", "bbox")},
                seen=values_of(table, row),
                changes=changes(row),
                is_spot_check=row["status"] == "accepted",
            )
            append(landing, contents[row["document_id"]], decision)

    LakeWriter(open_store(str(lake))).commit(decide)
    return lake


def test_a_doubt_that_reviewers_always_dismiss_is_lifted_by_a_backfill_without_ocr(unreviewed, tmp_path):
    report = tune(reviewed(unreviewed, tmp_path / "reviewed"), "--precision", 0.9, "--out", tmp_path / "out")

    assert report["recommended"], report
    precision, coverage = report["figures"]
    assert (precision["after"], precision["support"]) == (1, 42)
    assert (coverage["before"], coverage["after"]) == pytest.approx((1 / 22, 21 / 22))
    model = tmp_path / "out" / "acceptance.json"
    assert model.stat().st_mode & 0o077 == 0
    assert TunedAcceptance.load(model).weights["unsuited_unit"] > shipped_weights()["unsuited_unit"]
    lake = shutil.copytree(unreviewed / "lake", tmp_path / "lake")
    summary = run_pipeline(unreviewed / "source", lake, selection=Selection(backfill=True), acceptance_model=model)
    assert summary.run.pages_read == 0
    statuses = {(row["name"], row["status"]) for row in rows_in(lake, "lab_results")}
    assert statuses == {("Sodium", "accepted"), ("Potassium", "review")}


def test_a_doubt_that_reviewers_often_confirm_stays(unreviewed, tmp_path):
    lake = reviewed(
        unreviewed, tmp_path / "lake", lambda row: {"value": "1"} if row["value"][-2:] in (".1", ".2", ".3") else {}
    )
    report = tune(lake, "--precision", 0.9, "--out", tmp_path / "out")

    assert "Fitted on 126 values, 36 wrong." in report["remarks"]
    assert report["figures"][1]["after"] == pytest.approx(1 / 22)
    assert report["figures"][0]["after"] is None and "too few labels" in report["refusals"][0]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["NOTICE.md", "report.json"]


def write_labelled(folder, **more):
    folder.mkdir()
    for number in range(6):
        write_report(folder / f"{number}.pdf", number)
        labels = {"lab_results": [{"name": name, "value": value} for name, value in results(number)]}
        labels |= {"fields": {"patient_id": f"4000{number:04}"}, **more}
        (folder / f"{number}.labels.json").write_text(json.dumps(labels))
    return folder


@pytest.mark.slow
def test_labelled_pages_are_read_and_one_that_cannot_be_is_counted(tmp_path):
    folder = write_labelled(tmp_path / "labels")
    (folder / "empty.pdf").touch()
    shutil.copy(folder / "0.labels.json", folder / "empty.labels.json")
    report = tune("--labels", folder, "--precision", 0.9, "--workers", 1, "--out", tmp_path / "out")

    assert report["recommended"], report
    assert report["figures"][1]["after"] == pytest.approx(21 / 22)
    assert "Documents left out because a page could not be read: 1." in report["remarks"]


def test_exported_labels_are_no_check_of_accepted_values(tmp_path):
    folder = write_labelled(tmp_path / "labels", labelled_by=EXPORTED_BY)
    with pytest.raises(ChartlakeError, match="Too few labels: 0 documents"):
        tune("--labels", folder, "--precision", 0.9, "--out", tmp_path / "out")


@pytest.mark.parametrize("precision", ["99.5", "1", "0.5", "nan"])
def test_a_precision_must_be_a_share(precision, tmp_path):
    with pytest.raises(SettingsError, match="share"):
        tune(tmp_path, "--precision", precision, "--out", tmp_path / "out")


def test_no_weights_lift_a_veto_or_a_doubt_of_a_dose_or_an_id():
    labs = "Test       Result    Unit      Reference\nSodium     1390      mmol/L    135-145"
    orders = "MRN: 4O0012345\nMedications\n1. Digoxin 0.125 mg by mouth daily"
    content = extract(labs, page(orders, scanned=True, faint="125"))
    rows = [*content.lab_results, *content.medications, *content.fields]
    NO_PENALTIES.judge(content, 0.98)
    assert [row.status for row in rows] == ["review"] * 3


def test_a_stricter_model_gives_its_reason_and_leaves_other_fields_alone():
    content = extract(page("MRN: 40012345\nSex: Female\nMedications\n1. Digoxin 0.125 mg daily", scanned=True))
    TunedAcceptance(threshold=0.99, weights={"scanned": -5}).judge(content, 0.98)
    assert [(row.status, row.reason_codes) for row in content.medications] == [("review", ["unsure_character"])]
    assert {row.name: row.status for row in content.fields} == {"patient_id": "review", "sex": "accepted"}


def test_a_raised_threshold_still_applies():
    content = extract("Test       Result    Unit      Reference\nSodium     139       mmol/L    135-145")
    NO_PENALTIES.judge(content, 1)
    assert [row.status for row in content.lab_results] == ["review"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"threshold": 0.4, "weights": {}}',
        '{"threshold": 0.9, "weights": {"unknown_name": 3}}',
        '{"threshold": 0.9, "weights": {"base": NaN}}',
        '{"threshold": 0.9, "weights": {"other": -1}}',
    ],
)
def test_a_wrong_file_is_refused(text, tmp_path):
    (file := tmp_path / "model.json").write_text(text)
    with pytest.raises(SettingsError, match="is no acceptance model"):
        TunedAcceptance.load(Settings(acceptance_model=file).acceptance_model)


def values(right=0, wrong=0, unchecked=0, was_accepted=True, is_accepted=True, is_sampled=True):
    return [
        Outcome(
            document=f"{was_accepted} {number}",
            features={},
            has_doubt=not was_accepted,
            is_tunable=True,
            is_accepted=is_accepted,
            was_accepted=was_accepted,
            is_right=is_right,
            is_sampled=is_sampled and is_right is not None,
        )
        for number, is_right in enumerate([True] * right + [False] * wrong + [None] * unchecked)
    ]


def test_the_bound_for_a_plain_sample():
    assert least_support(0.99) == 299
    assert estimate_precision(values(298)).lower_bound < 0.99 < estimate_precision(values(299)).lower_bound


def test_many_reviewed_values_do_not_stand_for_the_accepted_ones():
    newly = values(1000, was_accepted=False)
    weighted = estimate_precision(newly + values(9, 1, unchecked=8990))
    assert (weighted.rate, weighted.support) == (pytest.approx(0.91), 11)
    assert estimate_precision(newly + values(unchecked=9000)).lower_bound < 0.1


def test_an_error_that_someone_picked_out_counts_once():
    assert estimate_precision(values(10, unchecked=989) + values(wrong=1, is_sampled=False)).rate == pytest.approx(
        0.999
    )


def test_errors_of_one_document_say_less_than_separate_ones():
    apart = values(990, 10)
    together = [value if value.is_right else replace(value, document="bad") for value in apart]
    assert estimate_precision(together).lower_bound < estimate_precision(apart).lower_bound - 0.01


def test_the_bound_is_seldom_above_the_truth():
    random, above = Random(1), 0
    for _ in range(100):
        spot, doubtful = (sum(random.random() < rate for _ in range(n)) for rate, n in ((0.04, 60), (0.01, 200)))
        sample = values(60 - spot, spot, 540) + values(200 - doubtful, doubtful, was_accepted=False)
        above += estimate_precision(sample).lower_bound > 1 - (0.04 * 600 + 0.01 * 200) / 800
    assert above <= 5


@pytest.mark.parametrize(
    ("held_back", "refusal"),
    [
        (values(400) + values(50, was_accepted=False), None),
        (values(400) + values(20, 20, is_accepted=False), None),
        (values(400), "no better"),
        (values(400) + values(20, is_accepted=False), "worse"),
        (values(200) + values(50, was_accepted=False), "It takes 299"),
        (values(400, 2) + values(50, was_accepted=False), "too few labels show 99.00%"),
        (values(400, 20), "does not reach"),
        (values(3000) + values(6, 4, was_accepted=False), "60.00% are right"),
    ],
)
def test_verdicts(held_back, refusal):
    figures, refusals, _ = compare(held_back, 0.99)
    said = " ".join([*refusals, *(figure.refusal or "" for figure in figures)]).strip()
    assert refusal in said if refusal else not said
