"""The model behind an OpenAI-compatible server."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import httpx

from chartlake.errors import ChartlakeError, SettingsError, Stopped
from chartlake.models.vlm.family import Family
from chartlake.models.vlm.generation import FAILED, Completion, Finish, Request, probe_request
from chartlake.models.vlm.loops import CHECK_EVERY_TOKENS, is_looping
from chartlake.models.vlm.server_requests import BodyWriter
from chartlake.settings.vlm import VlmSettings

_FINISHES = {"stop": Finish.STOP, "length": Finish.LENGTH, "repetition": Finish.LOOP}
_BAD_INPUT = (400, 413, 415, 422)
_BUSY = (429, 503)
_LONGEST_WAIT = 60


class _Trouble(Exception):
    """Its message names a status or a kind of fault, never what the server said, which may quote the page."""

    def __init__(self, cause: str, status: int = 0, wait: float = 0) -> None:
        super().__init__(cause)
        self.status, self.wait = status, wait


class ServerBackend:
    """A client of the model server. Thread-safe."""

    def __init__(
        self, family: Family, settings: VlmSettings, slot: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        """A request holds a `slot` while it is at the server, so that several processes can share one limit."""
        self._slot = slot
        self._settings = settings
        self._probe = probe_request(family.prompt, 1)
        self._body = BodyWriter(family, settings)
        url = httpx.URL((settings.vlm_server or "").rstrip("/").removesuffix("/chat/completions"))
        self._name = f"The model server at {url.netloc.decode()}"
        key = settings.vlm_server_key
        self._client = httpx.Client(
            base_url=url if url.path != "/" else url.join("/v1"),
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            timeout=httpx.Timeout(settings.vlm_server_timeout_seconds, connect=10),
            limits=httpx.Limits(max_connections=None),
        )
        self._threads = ThreadPoolExecutor(settings.vlm_server_concurrency, thread_name_prefix="model-server")
        self._closed = threading.Event()

    def warm_up(self) -> None:
        """Raises unless the server reads a small image. Only then is a failure put down to a page."""
        try:
            self._with_retries(self._probe)
        except _Trouble as trouble:
            if trouble.status in (401, 403):
                raise SettingsError(f"{self._name} refused the key ({trouble}). Check vlm_server_key.") from None
            if trouble.status in (404, *_BAD_INPUT):
                raise SettingsError(
                    f"{self._name} refused a request for {self._body.model} ({trouble}). "
                    "Check vlm_server, vlm_model and vlm_server_dialect."
                ) from None
            raise ChartlakeError(f"{self._name} does not answer ({trouble}). Check it, then run again.") from None

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        if self._closed.is_set():
            raise Stopped
        if len(requests) == 1 and requests[0].is_urgent:
            return [self._complete(requests[0])]
        return list(self._threads.map(self._complete_in_turn, requests))

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False)
        self._client.close()

    def _complete_in_turn(self, request: Request) -> Completion:
        with self._slot():
            return self._complete(request)

    def _complete(self, request: Request) -> Completion:
        try:
            return self._with_retries(request)
        except _Trouble as trouble:
            # A page that fell back is not read again, so an outage must not pass for a bad page.
            if trouble.status in _BUSY:
                raise ChartlakeError(f"{self._name} stays busy ({trouble}). Lower vlm_server_concurrency.") from None
            self.warm_up()
            return FAILED

    def _with_retries(self, request: Request) -> Completion:
        body = self._body(request)
        tries = 0
        while not self._closed.is_set():
            try:
                return self._post(body)
            except _Trouble as trouble:
                is_lasting = 400 <= trouble.status < 500 and trouble.status not in (408, 429)
                if (is_lasting or tries == self._settings.vlm_server_retries) and not self._closed.is_set():
                    raise
                self._closed.wait(min(trouble.wait or 0.5 * 2**tries, _LONGEST_WAIT))
                tries += 1
        raise Stopped

    def _post(self, body: dict[str, Any]) -> Completion:
        try:
            with self._client.stream("POST", "chat/completions", json=body) as response:
                if response.status_code != 200:
                    wait = response.headers.get("Retry-After", "")
                    status = response.status_code
                    raise _Trouble(f"status {status}", status, int(wait) if wait.isdecimal() else 0)
                if "event-stream" in response.headers.get("Content-Type", ""):
                    return _follow(response, self._settings.vlm_server_timeout_seconds, body["max_tokens"])
                answer = json.loads(response.read())
            choice = answer["choices"][0]
            text, finish = choice["message"]["content"] or "", _FINISHES.get(choice["finish_reason"], Finish.ERROR)
            tokens = (answer.get("usage") or {}).get("completion_tokens", 0)
            # The addition raises TypeError for content that is no text.
            return Completion(text="" + text, finish=finish, tokens=tokens)
        except (httpx.HTTPError, RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise _Trouble(type(error).__name__) from None


def _follow(response: httpx.Response, longest_silence: float, most_tokens: int) -> Completion:
    """Hanging up on a loop makes the server stop it too. Lines without text, such as keep-alives, count as silence."""
    pieces: list[str] = []
    last_heard = time.monotonic()
    for line in response.iter_lines():
        data = line.removeprefix("data:").strip()
        for choice in json.loads(data)["choices"][:1] if line.startswith("data:") and data != "[DONE]" else ():
            if piece := choice["delta"].get("content"):
                pieces.append(piece)
                last_heard = time.monotonic()
            if reason := choice.get("finish_reason") or ("length" if len(pieces) > most_tokens else None):
                return Completion(text="".join(pieces), finish=_FINISHES.get(reason, Finish.ERROR), tokens=len(pieces))
            if len(pieces) % CHECK_EVERY_TOKENS == 0 and is_looping(text := "".join(pieces)):
                return Completion(text=text, finish=Finish.LOOP, tokens=len(pieces))
        if time.monotonic() - last_heard > longest_silence:
            raise _Trouble("silent past the time limit")
    raise _Trouble("the answer broke off")
