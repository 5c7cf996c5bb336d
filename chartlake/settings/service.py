import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator

from chartlake.settings.group import SettingsGroup, as_list
from chartlake.settings.tokens import NamedTokens

_BETWEEN_ADDRESSES = re.compile(r"[,;，\s]")
_Url = Annotated[str, Field(pattern=r"^https?://[^/\s@]+(/\S*)?$")]


class ServiceSettings(SettingsGroup):
    """The OCR service"""

    api_token: SecretStr | None = None
    """The bearer token that the service requires, and that a pipeline sends to it."""
    api_tokens: NamedTokens = Field(default={})
    """Further callers' names and tokens. In a variable: `name=token,name=token`."""
    tls_certificate: Path | None = None
    """The service's certificate chain, in PEM. With it, the service speaks HTTPS only."""
    tls_key: Path | None = None
    """Its private key, unless the certificate's file holds it."""
    service_folder: Path | None = None
    """Where jobs and their results lie. By default, `chartlake/service` in `~/.local/state`."""
    service_short_pages: PositiveInt = 10
    """An upload with more pages becomes a job."""
    service_queue_pages: PositiveInt | None = None
    """Pages of short uploads, and again of pipelines, that are taken on at once. By default, 8 for each worker."""
    service_max_jobs: PositiveInt = 100
    """Unfinished jobs that are taken on at once."""
    service_requests_per_minute: PositiveInt = 600
    """Uploads that one caller may send to one replica."""
    service_upload_seconds: PositiveFloat = 300
    """The time in which an upload must arrive."""
    service_base_seconds: PositiveFloat = 60
    """A request that is answered at once may take this long, plus `service_page_seconds` for each page."""
    service_page_seconds: PositiveFloat = 30
    """See `service_base_seconds`."""
    service_result_hours: PositiveFloat = 24
    """How long a job's result is kept."""

    @field_validator("api_token", mode="before")
    @classmethod
    def _token_without_line_end(cls, token: Any) -> Any:
        if not isinstance(token, str | int):
            return token
        if not re.fullmatch(r"[!-~]+", text := str(token).strip()):
            raise ValueError("a token consists of ASCII letters, digits and marks, without spaces")
        return text


class ServiceClientSettings(SettingsGroup):
    """Using the service as the engine"""

    ocr_services: tuple[_Url, ...] = ()
    """Addresses of replicas, such as `https://ocr-1:8080`. In a variable, with commas between them."""
    ocr_service_fingerprint: str | None = None
    """Only replicas with this engine fingerprint are used. By default, that of the first one that is ready."""
    ocr_service_pages: PositiveInt | None = None
    """Pages at the replicas at once. By default, twice what they can take when the run starts."""
    ocr_service_ca_bundle: Path | None = None
    """The CAs that the replicas' certificates are checked against, in place of the system's."""
    ocr_service_wait_seconds: PositiveFloat = 120
    """How long a run waits while no replica is ready."""

    @field_validator("ocr_services", mode="before")
    @classmethod
    def _addresses_from_text(cls, given: object) -> object:
        return as_list(given, _BETWEEN_ADDRESSES)


class MetricsSettings(SettingsGroup):
    """Metrics of runs"""

    metrics_gateway: _Url | None = None
    """A Prometheus Pushgateway that each run sends its metrics to."""
    metrics_folder: Path | None = None
    """The folder of node_exporter's textfile collector, where each run writes its metrics."""
