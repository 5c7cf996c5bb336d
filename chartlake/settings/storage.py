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
    """The key for `aws:kms` encryption: on AWS its ARN, its id or `alias/NAME`; on MinIO its name."""
    s3_addressing: Literal["path", "virtual"] | None = None
    """Whether the bucket goes in the path or in the host name. By default as boto3 has it, and `virtual` for Aliyun."""
    s3_requester_pays: bool = False
    """Agree to pay for requests to a requester-pays bucket."""
    s3_ca_bundle: FilePath | None = None
    """The certificate of a private CA that signed the S3 endpoint's, in PEM form."""
