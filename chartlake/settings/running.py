from pathlib import Path

from pydantic import ByteSize, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr

from chartlake.processes import usable_cores
from chartlake.settings.group import SettingsGroup


class RunSettings(SettingsGroup):
    """Runs"""

    source: str | None = None
    """The source of a deployed flow that is given none."""
    lake: str | None = None
    """The lake of a deployed flow that is given none, and the one whose audit trail the OCR service adds to."""
    workers: PositiveInt | None = None
    """Worker processes on this machine. By default, one for each core that the run may use."""
    max_file_bytes: ByteSize = ByteSize(2 << 30)
    """A larger file is refused without being downloaded. Write it as `500MiB`. In the service, `100MiB` by default."""
    page_timeout_seconds: PositiveFloat = 300
    """A worker that takes longer over one page is killed."""
    extraction_timeout_seconds: PositiveFloat = 120
    """The time that each stage after reading may take over a document. Each page adds a hundredth of it."""
    worker_max_pages: PositiveInt = 10_000
    """A worker is replaced after this many pages."""
    worker_max_growth: ByteSize = ByteSize(1 << 30)
    """A worker is replaced when its memory has grown by this much since it loaded its models."""
    scratch_folder: Path | None = None
    """Where a run keeps downloads, its plan and its index of the lake. By default, the system's temporary folder."""
    keep_page_images: bool = False
    """Keep each page's image in the lake, so that review and citations work after the source file has gone."""
    allow_copies: bool = False
    """Land a source even if it seems to have moved, so that its files become second copies."""
    batch_documents: PositiveInt = 200
    """A batch is gated and landed when it holds this many documents."""
    batch_pages: PositiveInt = 1000
    """A batch is gated and landed when it holds this many pages."""
    batch_seconds: PositiveFloat = 300
    """A batch is gated and landed when its first document has waited this long."""
    backfill_part_pages: PositiveInt = 5000
    """A backfill starts a new Prefect sub-flow after about this many pages."""
    backfill_parts_kept: PositiveInt = 3
    """Finished sub-flow runs that a backfill leaves in Prefect's database."""
    failure_webhook: SecretStr | None = None
    """A URL that is sent a JSON message when a run fails."""

    @property
    def worker_count(self) -> int:
        return self.workers or usable_cores()


class LogSettings(SettingsGroup):
    """Logs"""

    verbose: bool = False
    """Log each task, page and stage, by id and without patient text."""
    traceback_file: Path | None = None
    """A file for full tracebacks of faults, crashes and hangs. They can quote a page, so only its owner can read it."""


class ClusterSettings(SettingsGroup):
    """Cluster"""

    dask_scheduler: str | None = None
    """The address of a Dask scheduler, such as `tcp://scheduler:8786`. Documents then go to its workers."""
    dask_resource: str = "GPU"
    """The resource that a Dask worker must offer to be sent pages."""
    dask_pages_in_flight: PositiveInt | None = None
    """Pages at the cluster at once. By default, three tasks' worth for each worker that is there at the start."""
    dask_wait_seconds: PositiveFloat = 120
    """How long a run waits while no Dask worker offers the resource."""


class RetentionSettings(SettingsGroup):
    """Retention"""

    rollback_days: NonNegativeFloat = 30
    """How long a page checkpoint is kept once no document refers to it."""
    report_days: NonNegativeFloat = 400
    """How long the reports of a run are kept."""
    prefect_history_days: NonNegativeFloat = 30
    """How long finished runs stay in Prefect's database. The lake's `runs` table keeps them all."""
