"""Tells the site's webhook that a run failed."""

import logging

from tenacity import Retrying, stop_after_attempt, wait_exponential

from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings

logger = logging.getLogger(__name__)


def notify_failure(settings: Settings | None, message: str) -> None:
    """With no settings, because the run failed before it had any, the environment's are used."""
    import httpx

    try:
        if url := (settings or load_settings()).failure_webhook:
            body = {"event": "run_failed", "text": f"chartlake: {message}"}
            for attempt in Retrying(stop=stop_after_attempt(3), wait=wait_exponential(0.5), reraise=True):
                with attempt:
                    httpx.post(url.get_secret_value(), json=body, timeout=5).raise_for_status()
    except (SettingsError, httpx.HTTPError, httpx.InvalidURL) as error:
        # The URL is a secret, and such an error would quote it.
        logger.warning("The failure webhook was not notified (%s). Check failure_webhook.", type(error).__name__)
