from typing import Literal

from pydantic import ByteSize, FilePath, NonNegativeFloat, PositiveInt, field_validator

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
    max_archive_members: PositiveInt = 10_000
    """A ZIP archive with more files, those of the archives in it included, is refused."""
    max_archive_bytes: ByteSize = ByteSize(20 << 30)
    """A ZIP archive that unpacks to more is refused. `max_file_bytes` holds for each member."""
    max_archive_depth: PositiveInt = 2
    """How deep ZIP archives may lie in one another. With 1, an archive within an archive is refused."""
    page_folders: str | None = None
    """The folders whose images are the pages of one document: `*` for all, or a pattern such as `scans/*`."""

    @field_validator("page_folders", mode="before")
    @classmethod
    def _switch_as_pattern(cls, value: object) -> object:
        return {"true": "*", "1": "*", "false": None, "0": None}.get(str(value).strip().lower(), value)
