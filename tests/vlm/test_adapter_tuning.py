"""`chartlake tune adapter`, on tiny random models of the real architectures."""

import json
from contextlib import suppress

import pytest
import torch
from peft import get_peft_model_state_dict
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.errors import SettingsError
from chartlake.models.vlm.family import all_families, family_for
from chartlake.models.vlm.generation import Completion, Finish, Request
from chartlake.models.vlm.local import lora
from chartlake.models.vlm.local.backend import LocalBackend
from chartlake.settings import Settings
from samples import write_lines
from tests.vlm.tiny_models import BUILDERS, noise

ANSWER = [("<p>", False), ("5.4 <image>", True), ("</p>", False)]
NOTE = [
    "The fictional patient came back today and feels better.",
    "The wound is healing well and there is no fever at all.",
    "She walks for half an hour on most days of the week.",
    "Her appetite is good and she sleeps through the night.",
    "We went over the results of the last visit together.",
    "Her daughter came along and had no further questions.",
]


@pytest.fixture
def trainable(tiny_folder):
    def load(engine):
        settings = Settings(engine=engine, vlm_model=tiny_folder(engine), device="cpu")
        return LocalBackend(family_for(engine, settings), settings, for_training=True)

    return load


def request_for(backend, seed=0):
    return Request(images=(noise(seed, 60, 120),), prompt=backend.family.prompt, max_new_tokens=1, is_fine=False)


def encoded(backend, folder, count=1):
    paths = [folder / f"{seed}.pt" for seed in range(count)]
    for seed, path in enumerate(paths):
        torch.save(lora.encode(backend, request_for(backend, seed), ANSWER), path)
    return paths


@pytest.mark.parametrize("name", all_families())
def test_what_a_model_is_taught_is_what_its_parser_reads(name):
    usual, box = all_families()[name], (0.1, 0.2, 0.7, 0.3)
    for family in (usual, *(version for version in usual.versions.values() if version.model_class)):
        before, after = family.markup_around(box)
        [page] = family.parse(f"{family.answer_opening}{before}钾 5.4{after}{before}Digoxin{after}")
        assert "\n".join(region.text for region in page.regions) == "钾 5.4\nDigoxin"
        assert page.regions[0].bbox == (pytest.approx(box, abs=0.005) if before else None)


@pytest.mark.parametrize("engine", BUILDERS)
def test_the_loss_is_that_of_generation_and_a_saved_adapter_lowers_it(trainable, tiny_backend, engine, tmp_path):
    backend = trainable(engine)
    crops, tokenizer = encoded(backend, tmp_path), backend.processor.tokenizer
    inputs = backend.inputs_of([request_for(backend)])
    wanted = tokenizer.encode("<p>5.4 <image>", add_special_tokens=False, split_special_tokens=True)
    output = backend.run(
        inputs,
        max_new_tokens=len(wanted),
        prefix_allowed_tokens_fn=lambda _, tokens: [wanted[len(tokens) - inputs["input_ids"].shape[1]]],
        output_logits=True,
        return_dict_in_generate=True,
    )
    generated = torch.nn.functional.cross_entropy(torch.cat(output.logits)[3:], torch.tensor(wanted[3:]))
    before = lora.mean_loss(backend.model, crops)
    assert before == pytest.approx(float(generated), abs=1e-3)

    adapted = lora.train(backend.model, crops, 3, tmp_path / "state.pt", lambda *_: None)
    lora.save_adapter(adapted, backend.family.model, tmp_path / "adapter")

    after = lora.mean_loss(tiny_backend(engine, vlm_adapter=str(tmp_path / "adapter")).model, crops)
    assert after == pytest.approx(lora.mean_loss(backend.model, crops), abs=1e-3)
    assert after < before - 0.01
    assert not any("vis" in name for name in get_peft_model_state_dict(adapted))


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_an_adapter_that_lacks_weights_is_refused(trainable, tiny_backend, tmp_path):
    backend = trainable("paddleocr-vl")
    adapted = lora.train(backend.model, encoded(backend, tmp_path), 1, tmp_path / "state.pt", lambda *_: None)
    lora.save_adapter(adapted, "base", tmp_path)
    file = tmp_path / "adapter_model.safetensors"
    save_file({name: weights.clone() for name, weights in load_file(file).items() if "q_proj" not in name}, file)
    with pytest.raises(SettingsError, match="lacks 4 of its weights"):
        tiny_backend("paddleocr-vl", vlm_adapter=str(tmp_path))


def test_interrupted_training_continues_to_the_same_adapter(trainable, tmp_path, monkeypatch):
    monkeypatch.setattr(lora, "_SECONDS_BETWEEN_SAVES", 0)
    crops, seen = encoded(trainable("paddleocr-vl"), tmp_path, 3), []

    def train(state):
        return get_peft_model_state_dict(lora.train(trainable("paddleocr-vl").model, crops, 4, tmp_path / state, note))

    def note(step, _):
        seen.append(step)
        if len(seen) == 2:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        train("interrupted")
    torch.testing.assert_close(train("interrupted"), train("whole"), rtol=0, atol=0)
    assert seen == [1, 2, 3, 4] * 2


def tune(*arguments, **variables):
    environment = {f"CHARTLAKE_{name.upper()}": str(value) for name, value in variables.items()}
    command = ["tune", "adapter", "--json", *map(str, arguments)]
    return CliRunner().invoke(app, command, env=environment, catch_exceptions=False)


@pytest.fixture
def tune_tiny(tiny_folder, tmp_path):
    (labels := tmp_path / "labels").mkdir()
    for number in range(5):
        write_lines(labels / f"{number}.pdf", lines := [*NOTE, f"In {number + 2} weeks."], size=6)
        (labels / f"{number}.txt").write_text("\n".join(lines))
    arguments = "--labels", labels, "--engine", "lightonocr", "--out", tmp_path / "out", "--steps", 4, "--crops", 2
    return lambda: tune(*arguments, vlm_model=tiny_folder("lightonocr"), max_new_tokens=2, vlm_retries=0, device="cpu")


@pytest.mark.slow
def test_an_adapter_with_a_lower_loss_that_reads_no_page_is_not_kept(tune_tiny, tmp_path):
    done = tune_tiny()
    assert (done.exit_code, "no usable reading" in done.stdout) == (3, True)
    assert not list((tmp_path / "out").rglob("adapter*"))


def test_the_command_resumes_and_keeps_an_adapter_for_its_owner(tune_tiny, tmp_path, monkeypatch):
    # Random weights read nothing.
    reading = Completion(text="\n".join(NOTE), finish=Finish.STOP)
    monkeypatch.setattr(LocalBackend, "generate", lambda _, requests: [reading] * len(requests))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(lora, "train", interrupt)
        assert tune_tiny().exit_code == 130
    monkeypatch.setattr(lora, "encode", interrupt)
    done = tune_tiny()

    report = json.loads(done.stdout)
    assert (done.exit_code, report["refusals"], "Steps 4/4" in done.stderr) == (0, [], True)
    loss, pages, _ = report["figures"]
    assert loss["after"] < loss["before"] and pages["support"] > 500
    files = {path.name: path.stat().st_mode & 0o077 for path in (tmp_path / "out").iterdir()}
    assert files == dict.fromkeys(["adapter_config.json", "adapter_model.safetensors", "NOTICE.md", "report.json"], 0)
    assert "fictional" not in done.output


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "for a large model"),
        ({"engine": "unlimited-ocr", "vlm_model": "baidu/Unlimited-OCR-2"}, "only on a server"),
    ],
)
def test_an_engine_that_cannot_be_tuned(settings, message, tmp_path):
    with pytest.raises(SettingsError, match=message):
        tune("--labels", tmp_path, "--out", tmp_path / "out", **settings)
