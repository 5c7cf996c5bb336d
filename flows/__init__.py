"""Ways in: the Prefect flows and the command line."""

import chartlake  # noqa: F401  Switches telemetry off before any library is imported.
