import os

import chartlake  # noqa: F401  Switches telemetry off before any library is imported.

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["MINIO_UPDATE"] = "off"
