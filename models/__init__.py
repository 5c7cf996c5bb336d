"""OCR engines behind one contract."""

import chartlake  # noqa: F401  Switches telemetry off before any library is imported.
