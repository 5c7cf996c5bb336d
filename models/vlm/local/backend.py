"""The model in this process. It is called from one thread."""

import gc
from collections.abc import Callable, Sequence
from typing import Any

import PIL.Image
import torch
from torch.nn.attention import sdpa_kernel
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from chartlake.errors import ChartlakeError
from chartlake.models.vlm.batching import batches_of
from chartlake.models.vlm.family import Family, Turn
from chartlake.models.vlm.generation import FAILED, Completion, Request, probe_request
from chartlake.models.vlm.local.attention import GROUPED_SDPA, WITHOUT_CUDNN
from chartlake.models.vlm.local.cache import is_window_in_force, window_cache
from chartlake.models.vlm.local.decoding import RowSampler, RowStopper
from chartlake.models.vlm.local.encoding import encode_images_singly
from chartlake.models.vlm.local.loading import choose_device, load_model, require_room
from chartlake.models.vlm.local.packing import pack_linear_layers
from chartlake.models.vlm.local.processors import load_processor
from chartlake.models.vlm.weights import checkpoints_of, folder_of
from chartlake.settings import Settings


class LocalBackend:
    def __init__(self, family: Family, settings: Settings, for_training: bool = False) -> None:
        self.family = family
        self.on_step: Callable[[], None] = lambda: None
        self.batch_size = settings.max_batch_size
        self._window = settings.window_size if family.has_attention_window else None
        checkpoints = checkpoints_of(settings.engine, settings)
        folder = folder_of(checkpoints["vlm_model"], settings.models_folder)
        adapter = folder_of(checkpoints["vlm_adapter"], settings.models_folder) if settings.vlm_adapter else None
        device, dtype = choose_device(settings)
        require_room(family, folder, settings, device, dtype)
        self.processor = load_processor(family.processor_class, folder)
        self.model = load_model(family.model_class or "", folder, device, dtype, adapter)
        self.model.set_attn_implementation({"text_config": GROUPED_SDPA})
        encode_images_singly(self.model)
        if not for_training:
            pack_linear_layers(self.model, self.batch_size)
        tokenizer, ends = self.processor.tokenizer, self.model.generation_config.eos_token_id
        self._end_tokens = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        # A checkpoint's own defaults may sample, or switch the cache off.
        self.model.generation_config = GenerationConfig(use_cache=True, pad_token_id=tokenizer.pad_token_id)

    def warm_up(self) -> None:
        """Raises unless the model runs, and with its attention window if it has one."""
        inputs = self.inputs_of([probe_request(self.family.prompt, 2)])
        output = self.run(inputs, max_new_tokens=(self._window or 0) + 2, return_dict_in_generate=True)
        if self._window and not is_window_in_force(output.cache, inputs["input_ids"].shape[1], self._window):
            raise ChartlakeError(
                "The model does not keep to its attention window, so its memory would grow without bound. "
                "Install the version of transformers that constraints.txt names."
            )

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        completions: dict[int, Completion] = {}
        for batch in batches_of(requests, self.batch_size):
            completions |= dict(zip(batch, self._in_halves([requests[index] for index in batch]), strict=True))
        return [completions[index] for index in range(len(requests))]

    def inputs_of(self, requests: Sequence[Request]) -> Any:
        """For requests that are all fine, or all coarse."""
        images = [[PIL.Image.fromarray(image) for image in request.images] for request in requests]
        prompts = [self._prompt(request) for request in requests]
        begin = self.processor.tokenizer.bos_token
        inputs = self.processor(
            text=prompts,
            images=images,
            padding=True,
            add_special_tokens=self.family.turn is not Turn.RAW and not (begin and prompts[0].startswith(begin)),
            return_tensors="pt",
            **({} if requests[0].is_fine else self.family.coarse_options),
        )
        return inputs.to(self.model.device, self.model.dtype)

    def run(self, inputs: Any, **options: Any) -> Any:
        # A window that holds all the output is full attention, without copying the cache at every step.
        window = self._window or options["max_new_tokens"]
        options["cache"] = window_cache(self.model.config.get_text_config().num_hidden_layers, window)
        with torch.inference_mode(), sdpa_kernel(WITHOUT_CUDNN):
            return self.model.generate(**inputs, **options)

    def _prompt(self, request: Request) -> str:
        if self.family.turn is Turn.RAW:
            return (self.processor.tokenizer.bos_token or "") + request.prompt
        messages = self.family.messages([{"type": "image"} for _ in request.images], request.prompt)
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))

    def _in_halves(self, requests: Sequence[Request]) -> list[Completion]:
        """A batch that fails is halved until the memory suffices, or the bad input stands alone."""
        if len(requests) <= self.batch_size:
            try:
                return self._complete(requests)
            except Exception as error:
                is_memory = isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error)
            # Only now that the error is gone does nothing hold the batch's tensors.
            gc.collect()
            torch.cuda.empty_cache()
            if len(requests) == 1:
                # A broken device fails every input, and that must not pass for bad pages.
                self.warm_up()
                return [FAILED]
            if is_memory:
                self.batch_size = len(requests) // 2
        middle = len(requests) // 2
        return self._in_halves(requests[:middle]) + self._in_halves(requests[middle:])

    def _complete(self, requests: Sequence[Request]) -> list[Completion]:
        inputs = self.inputs_of(requests)
        width = inputs["input_ids"].shape[1]
        lengths = inputs["attention_mask"].sum(dim=1).tolist()
        rooms = [self.family.context_tokens - length for length in lengths]
        limits = [min(request.max_new_tokens, room) for request, room in zip(requests, rooms, strict=True)]
        sampler = RowSampler([request.sampling for request in requests], [width - length for length in lengths])
        stopper = RowStopper(width, limits, self._end_tokens, self.processor.tokenizer, self.on_step)
        tokens = self.run(
            inputs,
            max_new_tokens=max(limits),
            logits_processor=LogitsProcessorList([sampler]),
            stopping_criteria=StoppingCriteriaList([stopper]),
        )
        return [
            Completion(
                text=self.processor.tokenizer.decode(
                    tokens[row, width : width + count], skip_special_tokens=False, clean_up_tokenization_spaces=False
                ),
                finish=finish,
                tokens=count,
            )
            for row, (finish, count) in sorted(stopper.endings.items())
        ]
