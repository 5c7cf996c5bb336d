"""Switches that keep libraries from phoning home. Most are read once, when the library is imported."""

import os

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def switch_telemetry_off() -> None:
    os.environ.update(TELEMETRY_OFF)
    # A site that uses instance roles sets this to false itself.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
