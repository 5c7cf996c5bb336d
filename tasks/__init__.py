"""The stages of the pipeline, a folder each."""

import chartlake  # noqa: F401  Switches telemetry off before any library is imported.
