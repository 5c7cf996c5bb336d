"""A store in an S3-compatible bucket. Endpoint, keys and profile follow boto3's conventions."""

import base64
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urlsplit

from botocore import exceptions as aws
from botocore.config import Config
from botocore.loaders import create_loader
from botocore.session import get_session
from urllib3.exceptions import HTTPError

from chartlake.errors import SettingsError
from chartlake.settings.storage import StorageSettings
from chartlake.storage.base import (
    ABSENT,
    COPY_BYTES,
    Archived,
    Conflict,
    Denied,
    Missing,
    ObjectInfo,
    StorageError,
    Store,
    Stored,
    Unavailable,
)
from chartlake.storage.folder import file_errors

T = TypeVar("T")

_WRONG_KEYS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "InvalidTokenId"}
_TRANSIENT = {"RequestTimeout", "SlowDown", "Throttling", "IncompleteBody", "ConditionalRequestConflict"}
_VIRTUAL_HOSTS_ONLY = {"SecondLevelDomainForbidden", "PathStyleDomainForbidden", "VirtualHostDomainRequired"}
_KEY_NAMES = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
# Each new session would read these files again, which is most of the cost of a client.
_SERVICE_MODELS = create_loader()


class S3Store(Store):
    """A store whose objects lie under a prefix of a bucket."""

    def __init__(self, bucket: str, folder: str, settings: StorageSettings) -> None:
        super().__init__(settings)
        self._bucket = bucket
        self._root = f"{folder}/" if folder else ""
        self.uri = f"s3://{bucket}/{folder}".rstrip("/")
        self._quotes_etags = True

    def below(self, folder: str) -> Store:
        return S3Store(self._bucket, f"{self._root}{folder}".rstrip("/"), self.settings)

    def check(self, folder: str = "") -> None:
        with closing(self._connect(seconds=4)) as impatient, self._errors():
            impatient.list_objects_v2(**self._in_bucket(Prefix=self._prefix(folder), MaxKeys=1))

    def walk(self, folder: str = "", starting_with: str = "") -> Iterator[ObjectInfo]:
        request = self._in_bucket(Prefix=self._prefix(folder) + starting_with)
        while True:
            page = self._call(lambda: self._client.list_objects_v2(**request))
            for item in page.get("Contents", ()):
                yield ObjectInfo(item["Key"][len(self._root) :], item["Size"], _etag(item), item["LastModified"])
            if not page.get("IsTruncated"):
                return
            if not page.get("NextContinuationToken"):
                raise StorageError("The S3 server cut a listing short. It must support ListObjectsV2.")
            request["ContinuationToken"] = page["NextContinuationToken"]

    def stat(self, key: str) -> ObjectInfo | None:
        with suppress(Missing):
            head = self._call(lambda: self._client.head_object(**self._address(key)))
            return ObjectInfo(key, head["ContentLength"], _etag(head), head["LastModified"])
        return None

    def read(self, key: str, limit: int | None = None) -> Stored | None:
        def attempt() -> Stored:
            answer = self._client.get_object(
                **self._address(key), **({"Range": f"bytes=0-{limit - 1}"} if limit else {})
            )
            with closing(answer["Body"]) as body:
                return Stored(body.read(), _etag(answer))

        with suppress(Missing):
            return self._call(attempt)
        return None

    def read_range(self, info: ObjectInfo, start: int, length: int) -> bytes:
        def attempt() -> bytes:
            with self._body_of(info, Range=f"bytes={start}-{start + length - 1}") as body:
                return bytes(body.read())

        return self._call(attempt)

    def download(self, info: ObjectInfo, target: BinaryIO) -> None:
        def attempt() -> None:
            with self._body_of(info) as body:
                target.seek(0)
                target.truncate()
                shutil.copyfileobj(body, target, COPY_BYTES)
                target.flush()

        self._call(attempt)

    def write(self, key: str, data: bytes, expect: str | None = None) -> str:
        if not expect:
            return self._put(key, data, IfNoneMatch="*" if expect == ABSENT else None)
        if self._quotes_etags:
            with suppress(Conflict):
                return self._put(key, data, IfMatch=f'"{expect}"')
            if (current := self.stat(key)) is None or current.etag != expect:
                raise Conflict
        # Ceph RGW and DigitalOcean Spaces refuse the right etag if it is quoted, as HTTP says it should be.
        etag = self._put(key, data, IfMatch=expect)
        self._quotes_etags = False
        return etag

    def delete(self, keys: Iterable[str]) -> None:
        # One call each: servers disagree on which checksum a bulk delete must carry.
        for key in keys:
            self._call(partial(self._client.delete_object, **self._address(key)))

    @contextmanager
    def _body_of(self, info: ObjectInfo, **request: str) -> Iterator[Any]:
        answer = self._client.get_object(**self._address(info.key), **request)
        with closing(answer["Body"]) as body:
            if _etag(answer) != info.etag:
                raise Conflict
            yield body

    def _put(self, key: str, data: bytes, **condition: str | None) -> str:
        options = {
            **condition,
            # A bucket with Object Lock needs a checksum, and this is the one that every server knows.
            "ContentMD5": base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode(),
            "ServerSideEncryption": self.settings.s3_encryption or ("aws:kms" if self.settings.s3_kms_key else None),
            "SSEKMSKeyId": self.settings.s3_kms_key,
        }
        given = {name: value for name, value in options.items() if value}
        return _etag(self._call(lambda: self._client.put_object(**self._address(key), Body=data, **given)))

    def _prefix(self, folder: str) -> str:
        return f"{self._root}{folder}/" if folder else self._root

    def _address(self, key: str) -> dict[str, Any]:
        return self._in_bucket(Key=self._root + key)

    def _in_bucket(self, **request: Any) -> dict[str, Any]:
        payer = {"RequestPayer": "requester"} if self.settings.s3_requester_pays else {}
        return {"Bucket": self._bucket, **payer, **request}

    @cached_property
    def _client(self) -> Any:
        return self._connect(seconds=30)

    def _connect(self, seconds: float) -> Any:
        style = self.settings.s3_addressing or ("virtual" if _names_aliyun() else None)
        config = Config(
            connect_timeout=seconds,
            read_timeout=seconds,
            max_pool_connections=64,
            retries={"total_max_attempts": 1},
            s3={"addressing_style": style} if style else None,
            # Many S3-compatible servers refuse the newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        authority = self.settings.s3_ca_bundle
        try:
            session = get_session()
            session.register_component("data_loader", _SERVICE_MODELS)
            return session.create_client("s3", config=config, verify=str(authority) if authority else None)
        except (aws.ProfileNotFound, aws.ConfigParseError, aws.PartialCredentialsError):
            raise SettingsError(f"The S3 keys are incomplete, or the profile is unknown. Check {_KEY_NAMES}.") from None
        except ValueError:
            raise SettingsError("The S3 endpoint is not valid. Write AWS_ENDPOINT_URL as https://host:port.") from None

    def _call(self, request: Callable[[], T]) -> T:
        def attempt() -> T:
            with self._errors():
                return request()

        return self._retrying(attempt)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with file_errors():
            try:
                yield
            except aws.ClientError as error:
                status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
                code = error.response.get("Error", {}).get("Code", "")
                raise self._refusal(code, status, error.operation_name) from None
            except aws.NoCredentialsError:
                raise StorageError(f"No S3 keys were found. Set {_KEY_NAMES}.") from None
            except aws.SSLError:
                raise Unavailable(
                    f"TLS failed with {self._endpoint}. For a private CA set s3_ca_bundle; for plain HTTP use http://."
                ) from None
            except (aws.ConnectionError, aws.HTTPClientError, aws.IncompleteReadError, HTTPError):
                raise Unavailable(
                    f"Cannot reach the S3 endpoint {self._endpoint}. Check AWS_ENDPOINT_URL and that the server is up."
                ) from None
            except aws.BotoCoreError as error:
                raise StorageError(f"S3 access failed ({type(error).__name__}). Check the AWS_* settings.") from None

    def _refusal(self, code: str, status: int, operation: str) -> StorageError:
        if code == "NoSuchBucket":
            return StorageError(
                f"Bucket {self._bucket} does not exist at {self._endpoint}. Create it, or check its name."
            )
        if code in _WRONG_KEYS:
            return StorageError(f"{self._endpoint} refused the access keys ({code}). Check {_KEY_NAMES}.")
        if code in _VIRTUAL_HOSTS_ONLY:
            return StorageError(f'{self._endpoint} needs the bucket in the host name. Set s3_addressing = "virtual".')
        if code == "InvalidObjectState":
            return Archived("An object is archived. Restore it, then run the command again.")
        if code == "NotImplemented" and operation == "PutObject":
            return StorageError(
                f"{self._endpoint} has no conditional PUT, or not the encryption asked for, so it cannot hold a lake. "
                "Use it as the source, and keep the lake in a folder."
            )
        if code in _TRANSIENT or status == 429 or (status >= 500 and status != 501):
            return Unavailable(f"{self._endpoint} is busy, full or failing ({code}). Run the command again later.")
        if status == 404:
            return Missing()
        # A range is refused if the object has become shorter.
        if status in (412, 416):
            return Conflict()
        if status == 403:
            return Denied(
                f"Access to bucket {self._bucket} is denied ({code}). Check the keys and the bucket policy. "
                "A requester-pays bucket needs s3_requester_pays."
            )
        return StorageError(f"{self._endpoint} refused a request ({code}). Check the endpoint and the s3_* settings.")

    @property
    def _endpoint(self) -> str:
        return str(urlsplit(self._client.meta.endpoint_url).netloc.rpartition("@")[2])


def _names_aliyun() -> bool:
    return ".aliyuncs.com" in os.environ.get("AWS_ENDPOINT_URL_S3", os.environ.get("AWS_ENDPOINT_URL", ""))


def _etag(described: dict[str, Any]) -> str:
    return str(described["ETag"]).strip('"')
