from typing import Literal

from pydantic import FilePath, NonNegativeFloat

from chartlake.settings.group import SettingsGroup


class StorageSettings(SettingsGroup):
    """Storage"""

    storage_retry_seconds: NonNegativeFloat = 120
    """How long one request is retried while storage is down, throttled or full."""
    s3_encryption: Literal["AES256", "aws:kms"] | None = None
    """Server-side encryption for all that is written to an S3 lake."""
    s3_kms_key: str | None = None
    """The key for `aws:kms` encryption."""
    s3_ca_bundle: FilePath | None = None
    """The certificate of a private CA that signed the S3 endpoint's, in PEM form."""
