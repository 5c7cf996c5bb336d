"""What the targets of `chartlake tune` share: documents, their split, progress, resuming and the output."""

import hashlib
import json
import logging
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from chartlake.apps.review.scans import NoScan, download_any
from chartlake.apps.tuning.documents import Split, TuningDocument, find_documents, split_documents
from chartlake.apps.tuning.examples import ExampleReader, LabelledPage
from chartlake.apps.tuning.output import finish_output, private_output
from chartlake.apps.tuning.report import Figure, Report
from chartlake.errors import DocumentError, SettingsError
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.writer import LakeWriter

logger = logging.getLogger(__name__)

ShowProgress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
"""Takes what is counted, and gives a function to call with the number done and the number expected."""


class TuningRun:
    """One run of one target, which trains on `split.training`, writes into `model`, and calls `finish`."""

    def __init__(
        self, target: str, settings: Settings, lake: Store | None, split: Split, work: Path, progress: ShowProgress
    ) -> None:
        self.target, self.settings, self.lake, self.split, self.progress = target, settings, lake, split, progress
        self.out = work.parent
        self.work = work
        """Outlasts an interruption, and is removed at the end."""
        self.model = work / "model"
        """Its files move into the output folder if the model is recommended."""
        self.model.mkdir(exist_ok=True)
        self._left_out: Counter[str] = Counter()

    def state_folder(self, *options: object) -> Path:
        """For the state of training. It is as an interrupted run left it, unless the labels or `options` differ."""
        identities = [document.identity for documents in self.split for document in documents]
        folder = self.work / f"state-{hashlib.sha256(repr((self.target, identities, options)).encode()).hexdigest()}"
        for other in set(self.work.glob("state-*")) - {folder}:
            logger.warning("The labels or options differ from those of the interrupted run, so training starts again.")
            shutil.rmtree(other)
        folder.mkdir(exist_ok=True)
        return folder

    @contextmanager
    def file_of(self, document: TuningDocument) -> Iterator[Path]:
        """Raises `NoScan` if the lake's source no longer has it."""
        if document.labelled:
            yield document.labelled.path
            return
        with scratch_folder(self.settings.scratch_folder) as scratch:
            yield download_any(document.copies, scratch, self.settings)

    def pages(self, document: TuningDocument) -> Iterator[LabelledPage]:
        """Those with any true text. What cannot be read is left out, and the report says so."""
        try:
            with self.file_of(document) as path:
                yield from self._reader.pages(document, path)
        except NoScan:
            self.leave_out("the source file is gone, changed or unreadable")
        except DocumentError as error:
            self.leave_out(f"of {error.code}")

    def leave_out(self, reason: str) -> None:
        """Counts a document that is not used. `reason` follows "because"."""
        self._left_out[reason] += 1

    def finish(
        self, figures: Sequence[Figure], usage: str, refusals: Sequence[str] = (), remarks: Sequence[str] = ()
    ) -> Report:
        """Keeps the model only if the figures recommend it."""
        left_out = [f"Documents left out because {reason}: {count}." for reason, count in self._left_out.items()]
        report = Report(
            target=self.target,
            training_documents=len(self.split.training),
            held_back_documents=len(self.split.held_back),
            figures=list(figures),
            usage=usage,
            other_refusals=list(refusals),
            remarks=[*left_out, *remarks],
        )
        finish_output(self.out, None if report.refusals else self.model, json.dumps(report.as_json(), indent=1))
        return report

    @cached_property
    def _reader(self) -> ExampleReader:
        return ExampleReader(self.settings, self.lake)


@contextmanager
def start_tuning(
    target: str,
    settings: Settings,
    lake: Store | None,
    labels: Path | None,
    out: Path,
    progress: ShowProgress,
    is_usable: Callable[[TuningDocument], bool],
) -> Iterator[TuningRun]:
    """`is_usable` says whether a document has labels of the kind that the target learns from."""
    if lake is None and labels is None:
        raise SettingsError("Name a lake with reviewed values, a folder of labelled pages with --labels, or both.")
    documents = list(filter(is_usable, find_documents(lake, labels and labels.expanduser())))
    split = split_documents(documents)
    with private_output(out.expanduser().absolute()) as work:
        if lake:
            ids = [copy["document_id"] for document in documents for copy in document.copies]
            LakeWriter(lake).audit("tune", local_actor(), ids, target)
        yield TuningRun(target, settings, lake, split, work, progress)
