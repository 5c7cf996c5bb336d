"""Checked Parquet tables from scanned medical records."""

from chartlake.telemetry import switch_telemetry_off

switch_telemetry_off()
