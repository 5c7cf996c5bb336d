"""Finds the replicas that a run may use."""

import ssl
import time

import httpx

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.models.served.wire import HEALTH_ROUTE, Health
from chartlake.settings import Settings


def open_client(settings: Settings) -> httpx.Client:
    bundle, token = settings.ocr_service_ca_bundle, settings.api_token
    try:
        trust = ssl.create_default_context(cafile=bundle)
    except OSError:
        raise SettingsError(f"Cannot read certificates from {bundle}. Check ocr_service_ca_bundle.") from None
    return httpx.Client(
        headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {},
        verify=trust,
        # Pages must not wander to a proxy that the environment names for the internet.
        trust_env=False,
        # A connection for each request lets a load balancer spread them.
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
    )


def ready_replicas(settings: Settings) -> list[Health]:
    """Those that share one fingerprint. It waits only for replicas that are starting, or for a pinned version."""
    give_up = time.monotonic() + settings.ocr_service_wait_seconds
    with open_client(settings) as client:
        while True:
            answers = {url: _ask(client, url) for url in settings.ocr_services}
            healths = [each for each in answers.values() if isinstance(each, Health)]
            if ready := [each for each in healths if each.status == "ready" and _is_wanted(each, settings)]:
                return [each for each in ready if each.fingerprint == ready[0].fingerprint]
            may_come = settings.ocr_service_fingerprint or any(each.status != "ready" for each in healths)
            if not (healths and may_come) or time.monotonic() > give_up:
                found = "; ".join(f"{url}: {_describe(each)}" for url, each in answers.items())
                raise ChartlakeError(
                    f"No OCR service is ready with the wanted engine ({found}). "
                    "Check ocr_services, and engine or ocr_service_fingerprint if they are set."
                )
            time.sleep(0.5)


def _ask(client: httpx.Client, url: str) -> Health | str:
    try:
        return Health.model_validate_json(client.get(url.rstrip("/") + HEALTH_ROUTE, timeout=10).content)
    except httpx.HTTPError as error:
        return "its certificate is not trusted" if "CERTIFICATE" in str(error) else "no answer"
    except ValueError:
        return "not a chartlake service"


def _is_wanted(health: Health, settings: Settings) -> bool:
    is_engine = "engine" not in settings.model_fields_set or health.engine == settings.engine
    return is_engine and settings.ocr_service_fingerprint in (None, health.fingerprint)


def _describe(answer: Health | str) -> str:
    return answer if isinstance(answer, str) else f"{answer.status}, {answer.engine} {answer.fingerprint}"
