"""The in-process backend, on tiny random models of the real architectures."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.models.registry import engine_identity, load_backend
from chartlake.models.vlm.generation import Finish, NgramBan, Request, Sampling
from chartlake.models.vlm.local import backend as backend_module
from chartlake.models.vlm.local.decoding import RowSampler, banned_tokens
from chartlake.models.vlm.local.layout_model import LayoutModel, without_overlaps
from chartlake.models.vlm.prompting import Prompter
from chartlake.records.page import Region
from chartlake.settings import Settings
from tests.vlm.tiny_models import BUILDERS, noise, save_tiny_layout_model


def request_for(backend, image, tokens=6, **options):
    family = backend.family
    return Request(
        images=(image,), prompt=family.prompt, max_new_tokens=tokens, **{"sampling": family.sampling, **options}
    )


def logits_of(backend, requests, steps=4):
    output = backend.run(
        backend.inputs_of(requests), max_new_tokens=steps, output_logits=True, return_dict_in_generate=True
    )
    return torch.stack(output.logits, dim=1), output.sequences[:, -steps:]


@pytest.mark.parametrize("engine", BUILDERS)
def test_images_matter_and_a_padded_batch_equals_single_runs(tiny_backend, engine):
    backend = tiny_backend(engine)
    large = (700, 800) if engine in ("unlimited-ocr", "deepseek-ocr") else (150, 200)
    first, twin, larger = (
        request_for(backend, noise(seed, *size)) for seed, size in enumerate([(90, 120), (90, 120), large])
    )
    alone = [logits_of(backend, [request])[0][0] for request in (first, twin, larger)]
    assert (alone[0][0] - alone[1][0]).abs().max() > 1e-3
    assert not backend.inputs_of([first, larger])["attention_mask"].all()

    together, _ = logits_of(backend, [first, larger])

    assert (together[0] - alone[0]).abs().max() < 1e-4
    # HunyuanOCR numbers the images on through the batch, so its second row differs.
    assert bool((together[1] - alone[2]).abs().max() < 1e-4) is (engine != "hunyuan-ocr")
    completions = backend.generate([first, twin])
    assert completions == [*backend.generate([first]), *backend.generate([twin])]
    assert Finish.ERROR not in [each.finish for each in completions]


@pytest.mark.parametrize(
    ("engine", "first_layer"),
    [("unlimited-ocr", "patch_embed"), ("deepseek-ocr", "patch_embed"), ("lightonocr", "patch_conv")],
)
def test_images_are_encoded_singly_and_without_cudnn(tiny_backend, engine, first_layer):
    backend, seen = tiny_backend(engine), []
    layer = next(layer for name, layer in backend.model.named_modules() if name.endswith(first_layer))
    layer.register_forward_pre_hook(
        lambda _, given: seen.append((len(given[0]), torch.backends.cuda.cudnn_sdp_enabled()))
    )
    backend.generate([request_for(backend, noise(seed, 90, 120), 1) for seed in range(2)])
    assert seen == [(1, False)] * 2


@pytest.mark.parametrize("engine", ["paddleocr-vl", "hunyuan-ocr", "olmocr"])
def test_a_sliver_is_padded_before_the_processor_sees_it(tiny_backend, engine):
    backend = tiny_backend(engine, max_new_tokens=2)
    request = Prompter(backend.family, backend, Settings(max_new_tokens=2)).request(noise(0, 10, 1500)[:6], "paragraph")
    assert backend.generate([request])[0].finish is Finish.LENGTH


def explicit_logits(backend, request, tokens, window):
    """One pass over prompt and output, in which a query sees the whole prompt and the last `window` tokens."""
    inputs = backend.inputs_of([request])
    prompt = inputs["input_ids"].shape[1]
    inputs["input_ids"] = torch.cat([inputs["input_ids"], tokens[None, :-1]], dim=1)
    query, key = (places := torch.arange(inputs["input_ids"].shape[1]))[:, None], places[None]
    mask = (key <= query) & ((key < prompt) | (key > query - window))
    inputs["attention_mask"] = {"reference_sliding_attention": mask[None, None]}
    with torch.inference_mode():
        return backend.model(**inputs, use_cache=False).logits[0, prompt - 1 :]


def test_the_window_matches_an_explicit_mask_in_a_padded_batch(tiny_backend):
    backend = tiny_backend("unlimited-ocr")
    windows = backend.family.windows
    requests = [
        Request(images=(noise(count, 90, 120),) * count, prompt=windows.prompt(count), max_new_tokens=0, is_fine=False)
        for count in (1, 2)
    ]
    assert backend.inputs_of(requests)["attention_mask"].sum(dim=1).diff().item() == windows.tokens_per_page

    logits, tokens = logits_of(backend, requests, steps=300)

    for row, request in enumerate(requests):
        errors = {
            n: (logits[row] - explicit_logits(backend, request, tokens[row], n)).abs().max() for n in (127, 128, 129)
        }
        assert errors[128] < 1e-4 < 1e-3 < min(errors[127], errors[129])


def test_warm_up_notices_a_window_that_is_not_in_force(tiny_backend, monkeypatch):
    from transformers import DynamicCache

    monkeypatch.setattr(backend_module, "window_cache", lambda layers, window: DynamicCache())
    with pytest.raises(ChartlakeError, match="attention window"):
        tiny_backend("unlimited-ocr", window_size=8)


def test_out_of_memory_halves_the_batch_and_goes_on(tiny_backend):
    backend = tiny_backend("paddleocr-vl")
    requests = [request_for(backend, noise(seed, 60, 90)) for seed in range(8)]
    expected, sizes, run = backend.generate(requests), [], backend.run

    def with_room_for_two(inputs, **options):
        sizes.append(len(inputs["input_ids"]))
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError
        return run(inputs, **options)

    backend.run = with_room_for_two
    assert backend.generate(requests) == backend.generate(requests) == expected
    assert sizes == [8, 4, *[2] * 8]


def test_a_bad_input_fails_alone_but_a_broken_device_is_raised(tiny_backend):
    backend = tiny_backend("paddleocr-vl")
    good = request_for(backend, noise(0, 60, 90))
    completions = backend.generate([good, replace(good, prompt="a stray <image>"), good])
    assert [each.finish for each in completions] == [Finish.LENGTH, Finish.ERROR, Finish.LENGTH]
    assert backend.batch_size == 8

    backend.model.lm_head.weight = torch.nn.Parameter(torch.zeros(3, 3))
    with pytest.raises(RuntimeError):
        backend.generate([good])


def test_each_row_stops_for_its_own_reason(tiny_backend, monkeypatch):
    backend = tiny_backend("paddleocr-vl")
    scripts = ["Done.</s>", "x" * 50, "".join(f"<p>Item {number}</p>" for number in range(900))]
    tokens = [iter(backend.processor.tokenizer.encode(script)) for script in scripts]

    def follow_the_scripts(self, _, scores):
        return torch.nn.functional.one_hot(torch.tensor([next(each, 2) for each in tokens]), scores.shape[1]).float()

    monkeypatch.setattr(RowSampler, "__call__", follow_the_scripts)
    done, cut, loop = backend.generate([request_for(backend, noise(0, 60, 90), limit) for limit in (99, 20, 9000)])
    assert (done.text, done.finish, cut.text, cut.finish) == ("Done.", Finish.STOP, "x" * 20, Finish.LENGTH)
    assert (loop.finish, loop.tokens < 3000) == (Finish.LOOP, True)


def test_sampling_follows_the_seed_whatever_else_is_in_the_batch(tiny_backend):
    backend = tiny_backend("paddleocr-vl")
    requests = [request_for(backend, noise(0, 60, 90), 12, sampling=Sampling(temperature=1, seed=n)) for n in (1, 2)]
    one, two = backend.generate(requests)
    assert one.text != two.text == backend.generate(requests[1:])[0].text


def test_the_ngram_ban_keeps_to_its_window_and_exemptions():
    assert banned_tokens([1, 2, 3, 1, 2, 4, 1, 2], NgramBan(3, 99)) == [3, 4]
    assert banned_tokens([1, 2, 3, 1, 2, 4, 1, 2], NgramBan(3, 99, (4,))) == [3]
    tokens = torch.tensor([[1, 2, 3, 1, 2, 4, 1, 2]])
    scores = RowSampler([Sampling(ngram_ban=NgramBan(3, 5), repetition_penalty=2)], [0])(tokens, torch.ones(1, 6))
    assert scores.tolist() == [[1, 0.5, 0.5, 0.5, -np.inf, 1]]


def test_an_adapter_changes_the_model_and_its_fingerprint(tiny_backend, tiny_folder, tmp_path):
    plain = tiny_backend("paddleocr-vl")
    requests = [request_for(plain, noise(0, 60, 90))]
    before, _ = logits_of(plain, requests)
    trained = get_peft_model(plain.model, LoraConfig(target_modules=["q_proj"], init_lora_weights=False))
    trained.save_pretrained(tmp_path)
    expected, _ = logits_of(plain, requests)

    after, _ = logits_of(tiny_backend("paddleocr-vl", vlm_adapter=str(tmp_path)), requests)

    assert (after - expected).abs().max() < 1e-3 < (after - before).abs().max()
    common = {"engine": "paddleocr-vl", "vlm_model": tiny_folder("paddleocr-vl"), "layout_model": "geometry"}
    assert engine_identity(Settings(**common)) != engine_identity(Settings(**common, vlm_adapter=str(tmp_path)))


def test_a_checkpoint_with_weights_missing_is_refused(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder("lightonocr"), tmp_path / "copy")
    weights = load_file(folder / "model.safetensors")
    save_file({name: each for name, each in weights.items() if "q_proj" not in name}, folder / "model.safetensors")
    with pytest.raises(SettingsError, match="lacks 4 weights"):
        load_backend(Settings(engine="lightonocr", vlm_model=str(folder)))


def test_settings_that_cannot_fit_are_refused(tiny_backend):
    with pytest.raises(SettingsError, match=r"Set max_batch_size to \d+ or less"):
        tiny_backend("paddleocr-vl", max_batch_size=10**7)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("engine", BUILDERS)
def test_a_gpu_is_used_in_16_bits(tiny_backend, engine):
    backend = tiny_backend(engine, device="cuda")
    assert (backend.model.device.type, backend.model.dtype.itemsize) == ("cuda", 2)
    assert backend.generate([request_for(backend, noise(0, 90, 120))])[0].finish is Finish.LENGTH


def test_the_layout_model_gives_regions_of_the_page(tmp_path):
    regions = LayoutModel(Settings(layout_model=str(save_tiny_layout_model(tmp_path)))).find_regions(noise(0, 400, 300))
    assert regions
    for region in regions:
        x0, y0, x1, y1 = region.bbox
        assert 0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1
        assert region.kind in ("paragraph", "table", "title", "figure")


def test_of_regions_that_lie_on_each_other_the_larger_stays():
    boxes = [(0.1, 0.1, 0.3, 0.2), (0, 0.5, 1, 0.6), (0, 0, 1, 0.5)]
    assert [each.bbox for each in without_overlaps([Region(kind="text", bbox=box) for box in boxes])] == boxes[1:]


def test_a_picture_keeps_the_text_within_it_and_the_whole_page_is_no_picture():
    page, picture, inset = (Region(kind="figure", bbox=(0, 0, side, side)) for side in (0.97, 0.6, 0.2))
    text = Region(kind="paragraph", bbox=(0.1, 0.1, 0.3, 0.2))
    assert without_overlaps([page, picture, inset, text]) == [picture, text]
