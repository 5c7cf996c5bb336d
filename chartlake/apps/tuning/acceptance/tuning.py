"""Fits the acceptance model on the training documents, and tries it on those held back."""

from collections.abc import Sequence

from chartlake.apps.tuning.acceptance.fitting import fit_weights
from chartlake.apps.tuning.acceptance.outcomes import Outcome, outcomes_of
from chartlake.apps.tuning.acceptance.precision import estimate_precision, least_support
from chartlake.apps.tuning.acceptance.readings import read_documents
from chartlake.apps.tuning.documents import TuningDocument
from chartlake.apps.tuning.report import Figure, Report
from chartlake.apps.tuning.run import TuningRun
from chartlake.tasks.clinical.acceptance import shipped_weights
from chartlake.tasks.clinical.tuned_acceptance import MODEL_FILE, TunedAcceptance
from chartlake.tasks.extraction.stages import Extraction


def tune_acceptance(run: TuningRun, precision: float) -> Report:
    in_use, read = Extraction(run.settings), read_documents(run)

    def outcomes(what: str, documents: Sequence[TuningDocument], extraction: Extraction) -> list[Outcome]:
        found = []
        with run.progress(what) as on_progress:
            for done, document in enumerate(documents, start=1):
                if each := read.get(document.content_sha256):
                    before = each.extract(in_use)
                    found += outcomes_of(document, before, before if extraction is in_use else each.extract(extraction))
                on_progress(done, len(documents))
        return found

    training = outcomes("Training documents", run.split.training, in_use)
    # What is sampled depends on the features alone, so the fit needs no weights for it.
    examples = [(each.features, bool(each.is_right)) for each in training if each.is_sampled and each.is_tunable]
    # Each value must reach the precision by itself. An average would let sure values pay for guesses.
    model = TunedAcceptance(threshold=precision, weights=fit_weights(examples, shipped_weights()))
    (file := run.model / MODEL_FILE).write_text(f"{model.model_dump_json(indent=1)}\n", encoding="utf-8")

    tuned = Extraction(run.settings.model_copy(update={"acceptance_model": file}))
    figures, refusals, remarks = compare(outcomes("Held-back documents", run.split.held_back, tuned), precision)
    wrong = sum(not is_right for _, is_right in examples)
    usage = f"Set acceptance_model to {run.out / MODEL_FILE}, and run `chartlake backfill`, which needs no OCR."
    return run.finish(figures, usage, refusals, [f"Fitted on {len(examples):,} values, {wrong:,} wrong.", *remarks])


def compare(values: Sequence[Outcome], precision: float) -> tuple[list[Figure], list[str], list[str]]:
    """The figures, any further refusals, and remarks. Coverage may fall only to reach the precision."""
    old, new = [value for value in values if value.was_accepted], [value for value in values if value.is_accepted]
    before, after = estimate_precision(old), estimate_precision(new)
    added = estimate_precision([value for value in new if not value.was_accepted])
    was_precise = before.lower_bound >= precision
    figures = [
        Figure(
            name="Precision",
            before=before.rate,
            after=after.rate,
            support=after.support,
            least_support=least_support(precision),
            unit="accepted values (effective sample)",
            lower_is_better=False,
            must_improve=False,
            tolerance=1,
        ),
        Figure(
            name="Coverage",
            before=before.rate * len(old) / max(len(values), 1),
            after=after.rate * len(new) / max(len(values), 1),
            support=len(values),
            least_support=least_support(precision),
            unit="key fields",
            lower_is_better=False,
            must_improve=was_precise,
            tolerance=0 if was_precise else 1,
        ),
    ]
    refusals = []
    if figures[0].is_supported and after.lower_bound < precision:
        cause = "too few labels show" if after.rate >= precision else "the tuned model does not reach"
        refusals.append(f"Precision: {cause} {precision:.2%}. Check more values, or name a lower --precision.")
    if added.upper_bound < precision:
        refusals.append(f"Precision: of the values that only the tuned model accepts, {added.rate:.2%} are right.")
    bounds = f"Precision, with 95% confidence: at least {before.lower_bound:.2%} before, {after.lower_bound:.2%} after."
    return figures, refusals, [bounds]
