"""How a run ended. It names no file and holds no patient data, so it may be logged."""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from chartlake.errors import ChartlakeError, ErrorCode, ExitCode
from chartlake.records.ledger import DocumentStatus, Outcome, Run
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.report.rendering import WrittenReport

_EXIT_CODES = {
    Outcome.FAILED: ExitCode.COULD_NOT_RUN,
    Outcome.HELD: ExitCode.BATCH_HELD,
    Outcome.NEEDS_ATTENTION: ExitCode.DOCUMENTS_NEED_ATTENTION,
}
_ALWAYS_SHOWN = ("documents_landed", "documents_unchanged", "pages_read", "pages_reused")


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    run: Run
    lake: str
    documents_left: int
    """Not reached within the time limit."""
    error_codes: dict[str, int]
    """Of this run's documents."""
    lake_statuses: dict[str, int]
    """Of all the lake's documents, so that earlier runs' held and failed ones stay in view."""
    lake_outdated: int
    problem: str | None
    """What kept the run from doing all that it was asked."""
    report: WrittenReport | None

    @property
    def exit_code(self) -> ExitCode:
        return _EXIT_CODES.get(self.run.outcome, ExitCode.DONE)

    @property
    def failure(self) -> str | None:
        """Why the run counts as failed, if it does."""
        is_held = self.run.outcome is Outcome.HELD
        return self.problem or (f"A quality gate held a batch. {self.headline()}" if is_held else None)

    def as_json(self) -> dict[str, Any]:
        whole: dict[str, Any] = asdict(self) | {"report": self.report and self.report.uri}
        return {name: v.isoformat() if isinstance(v, datetime) else v for name, v in (whole.pop("run") | whole).items()}

    def headline(self) -> str:
        return f"Documents: {self._counts('documents_')}. Pages: {self._counts('pages_')}."

    def as_text(self) -> str:
        run = self.run
        seconds = ((run.finished_at or run.started_at) - run.started_at).total_seconds()
        lines = [f"Run {run.run_id}: {run.outcome.replace('_', ' ')} after {seconds:.0f} s.", self.headline()]
        if run.files_skipped:
            lines.append(f"Files skipped as no documents: {run.files_skipped}. `chartlake status` names them.")
        lines += [f"  {count} {code}: {ErrorCode(code).remedy}" for code, count in self.error_codes.items()]
        if self.documents_left:
            lines.append(f"Left at the time limit: {self.documents_left}. Run the same command again to go on.")
        if not self.lake_statuses and not self.problem:
            return "\n".join([*lines, "The lake is empty: the source holds no documents. Check its address."])
        if waiting := [f"{n} {status}" for status, n in self.lake_statuses.items() if status != DocumentStatus.LANDED]:
            lines.append(f"In the lake, needing a look: {', '.join(waiting)}. `chartlake status` lists them.")
        if self.lake_outdated:
            lines.append(
                f"Made with other rules or settings: {self.lake_outdated}. "
                "`chartlake backfill --outdated` redoes them, given the source that they came from."
            )
        if self.report and self.report.backlog:
            lines.append(f"{self.report.backlog} Decide in `chartlake review`.")
        if self.report:
            lines.append(f"The quality report is {self.report.uri}")
        else:
            lines.append("The quality report could not be written. `chartlake report` makes one.")
        lines.append(f'The tables are in {self.lake}. Try chartlake.open_lake("{self.lake}").table("lab_results").')
        return "\n".join(lines)

    def _counts(self, kind: str) -> str:
        counts = {name: n for name, n in asdict(self.run).items() if name.startswith(kind)}
        return ", ".join(f"{n} {name.removeprefix(kind)}" for name, n in counts.items() if n or name in _ALWAYS_SHOWN)


def summarise(
    run: Run,
    error_codes: Counter[str],
    documents_left: int,
    writer: LakeWriter,
    problem: ChartlakeError | None,
    report: WrittenReport | None,
) -> Summary:
    writer.catch_up()
    versions = writer.catalog.tally("pipeline_version")
    return Summary(
        run=run,
        lake=writer.store.uri,
        documents_left=documents_left,
        error_codes=dict(error_codes.most_common()),
        lake_statuses={status: count for (status,), count in sorted(writer.catalog.tally("status").items())},
        lake_outdated=versions.total() - versions[run.pipeline_version,],
        problem=str(problem) if problem else None,
        report=report,
    )
