"""Why the service does not answer a request. A document's own faults keep the pipeline's codes."""

from enum import StrEnum

from chartlake.errors import EXTRACTION_STAGES, ErrorCode, without_a_lake


class Cause(StrEnum):
    BAD_REQUEST = "bad_request"
    UNAUTHORIZED = "unauthorized"
    NOT_FOUND = "not_found"
    UPLOAD_TIMEOUT = "upload_timeout"
    OTHER_VERSION = "other_version"
    RATE_LIMITED = "rate_limited"
    QUEUE_FULL = "queue_full"
    NOT_READY = "not_ready"
    TIME_LIMIT = "time_limit"


REFUSALS = {
    Cause.BAD_REQUEST: (400, "Send the document as multipart/form-data, in the field `file`. /docs shows how."),
    Cause.UNAUTHORIZED: (401, "Send the header `Authorization: Bearer TOKEN`, with a token of this service."),
    Cause.NOT_FOUND: (404, "There is no such route or job. If the job's result has expired, send the file again."),
    Cause.UPLOAD_TIMEOUT: (408, "The upload came too slowly. Send it again, or raise service_upload_seconds."),
    Cause.OTHER_VERSION: (409, "This replica has another engine fingerprint. Ask another, or leave it out."),
    Cause.RATE_LIMITED: (429, "Too many uploads in a minute. Send it again after `Retry-After` seconds."),
    Cause.QUEUE_FULL: (429, "The queue is full. Send it again after `Retry-After` seconds."),
    Cause.NOT_READY: (503, "The service is starting or stopping, or its log names a fault. Send it again shortly."),
    Cause.TIME_LIMIT: (504, "The pages were not read in time. Send it again, or as a job with `?job=true`."),
}
_STATUSES = {
    ErrorCode.UNSUPPORTED_FORMAT: 415,
    ErrorCode.DIAGNOSTIC_IMAGE: 415,
    ErrorCode.FILE_TOO_LARGE: 413,
    ErrorCode.TEXT_TOO_LARGE: 413,
    ErrorCode.ARCHIVE_TOO_LARGE: 413,
    ErrorCode.TOO_MANY_PAGES: 413,
    ErrorCode.PAGE_TOO_LARGE: 413,
    ErrorCode.STORAGE_CRASHED: 500,
    **{code: 500 for stage in EXTRACTION_STAGES for code in (stage.timeout, stage.crash)},
}


class Refusal(Exception):
    """It carries codes and fixed words alone."""

    def __init__(self, code: Cause | ErrorCode, retry_after: int | None = None) -> None:
        super().__init__(code)
        self.code = code
        if isinstance(code, Cause):
            self.status, self.remedy = REFUSALS[code]
        else:
            self.status, self.remedy = _STATUSES.get(code, 503 if code.is_transient else 422), for_a_caller(code.remedy)
        self.retry_after = retry_after or (5 if self.status in (429, 503, 504) else None)


def for_a_caller(remedy: str) -> str:
    return without_a_lake(remedy, "send it again")
