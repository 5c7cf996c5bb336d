import itertools
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.models.vlm.family import family_for
from chartlake.models.vlm.generation import Finish
from chartlake.models.vlm.prompting import Prompter
from chartlake.models.vlm.server import ServerBackend
from chartlake.settings import Settings
from tests.support.model_server import ModelServer


@contextmanager
def serving(answer, engine="hunyuan-ocr", **options):
    """Gives the server, the backend and a request for one page."""
    with ModelServer(answer) as server:
        settings = Settings(engine=engine, **{"vlm_server": server.url, "vlm_server_retries": 1, **options})
        family = family_for(engine, settings)
        with closing(ServerBackend(family, settings)) as backend:
            yield server, backend, Prompter(family, backend, settings).request(np.zeros((80, 60, 3), np.uint8))


def body_for(engine, **options):
    with serving(lambda body: "text", engine, **options) as (server, backend, request):
        backend.generate([request])
    body = server.bodies[0]
    return body, [part.get("text", "IMAGE") for part in body["messages"][-1]["content"]]


def is_probe(body):
    return body["max_tokens"] == 1


def test_each_family_is_asked_in_its_own_way(tmp_path):
    body, parts = body_for("unlimited-ocr")
    assert parts == ["IMAGE", "<image>document parsing."]
    assert (body["skip_special_tokens"], body["vllm_xargs"]) == (False, {"ngram_size": 35, "window_size": 128})

    (tmp_path / "ban.txt").write_text("\ufeffpickled\r\n")
    sglang = {"vlm_server_dialect": "sglang", "sglang_logit_processor": tmp_path / "ban.txt"}
    body, parts = body_for("unlimited-ocr", **sglang)
    assert parts == ["IMAGE", "document parsing."]
    assert (body["images_config"], body["custom_logit_processor"]) == ({"image_mode": "gundam"}, "pickled")
    body, parts = body_for("unlimited-ocr", vlm_model="baidu/Unlimited-OCR-2", **sglang)
    assert (parts[1], body["images_config"]) == ("<PAGE><image>Multi page parsing.", {"crop_mode": True})
    assert body["custom_params"].keys() == {
        "ngram_size",
        "window_size",
        "page_token_id",
        "eos_token_id",
        "max_page_tokens",
    }

    body, parts = body_for("deepseek-ocr", vlm_model="deepseek-ai/DeepSeek-OCR")
    assert parts == ["IMAGE", "<|grounding|>Convert the document to markdown."]
    assert (body["model"], body["vllm_xargs"]["whitelist_token_ids"]) == ("deepseek-ai/DeepSeek-OCR", [128821, 128822])

    body, _ = body_for("hunyuan-ocr", vlm_adapter="handwriting")
    assert body["messages"][0] == {"role": "system", "content": ""}
    assert (body["model"], body["repetition_penalty"], body["skip_special_tokens"]) == ("handwriting", 1.08, True)

    body, parts = body_for("lightonocr", vlm_server_dialect="openai")
    assert (parts, body["temperature"], body["top_p"]) == (["IMAGE"], 0.2, 0.9)
    assert body.keys() == {"model", "messages", "max_tokens", "temperature", "top_p", "seed", "stream"}
    assert body_for("olmocr")[1][1:] == ["IMAGE"]


@pytest.mark.parametrize("dialect", ["vllm", "openai"])
@pytest.mark.parametrize(
    ("reason", "finish"), [("stop", "stop"), ("length", "length"), ("repetition", "loop"), ("abort", "error")]
)
def test_only_stop_is_finished(dialect, reason, finish):
    with serving(lambda body: (["a", "b"], reason), vlm_server_dialect=dialect) as (_, backend, request):
        assert [(each.text, each.finish) for each in backend.generate([request])] == [("ab", finish)]


def test_an_endless_loop_is_hung_up_on():
    with serving(lambda body: ((f"Line {n}. " for n in itertools.count()), "stop")) as (_, backend, request):
        assert backend.generate([request])[0].finish is Finish.LOOP


@pytest.mark.parametrize(
    ("piece", "count", "finish"),
    [("word ", 8, Finish.STOP), ("", 8, Finish.ERROR), ("word ", 10**9, Finish.LENGTH)],
    ids=["slow", "silent", "past its cap"],
)
def test_the_time_limit_is_on_silence(monkeypatch, piece, count, finish):
    # Each look at the clock takes a minute.
    monkeypatch.setattr("chartlake.models.vlm.server.time", SimpleNamespace(monotonic=itertools.count(0, 60).__next__))

    def answer(body):
        return "text" if is_probe(body) else (itertools.repeat(piece, count), "stop")

    with serving(answer, vlm_server_retries=0, max_new_tokens=20) as (_, backend, request):
        assert backend.generate([request])[0].finish is finish


def test_concurrency_is_bounded_and_answers_keep_their_order():
    three, at_once, counts = threading.Barrier(3, timeout=30), set(), []

    def answer(body):
        at_once.add(body["max_tokens"])
        three.wait()
        counts.append(len(at_once))
        three.wait()
        at_once.remove(body["max_tokens"])
        return str(body["max_tokens"])

    with serving(answer, vlm_server_concurrency=3, vlm_server_key="secret") as (server, backend, request):
        completions = backend.generate([replace(request, max_new_tokens=n) for n in range(10, 19)])
    assert ([int(each.text) for each in completions], max(counts)) == (list(range(10, 19)), 3)
    assert server.headers[0]["Authorization"] == "Bearer secret"


@pytest.mark.parametrize("trouble", [429, 500, (["cut off"], None)])
def test_a_passing_fault_is_tried_again(trouble):
    answers = iter([trouble, "text"])
    with serving(lambda body: next(answers)) as (_, backend, request):
        assert backend.generate([request])[0].text == "text"


@pytest.mark.parametrize("trouble", [400, 500, "hang"])
def test_a_page_is_blamed_only_while_the_server_reads_others(trouble):
    def answer(body):
        if trouble == "hang" and not is_probe(body):
            time.sleep(2)
        return "text" if is_probe(body) else trouble

    with serving(answer, vlm_server_timeout_seconds=1, vlm_server_retries=0) as (_, backend, request):
        assert backend.generate([request])[0].finish is Finish.ERROR


@pytest.mark.parametrize(
    ("status", "kind", "advice"),
    [
        (401, SettingsError, "vlm_server_key"),
        (404, SettingsError, "vlm_model"),
        (500, ChartlakeError, "does not answer"),
        (503, ChartlakeError, "busy"),
    ],
)
def test_an_outage_stops_the_run_and_quotes_nothing(status, kind, advice):
    with serving(lambda body: status, vlm_server_retries=0) as (_, backend, request), pytest.raises(kind) as raised:
        backend.generate([request])
    assert advice in str(raised.value) and "Fictional" not in str(raised.value)
