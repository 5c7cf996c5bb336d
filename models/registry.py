"""The engines by name. Importing this loads no model and no OCR library."""

import logging
import math
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from chartlake.errors import SettingsError
from chartlake.models.gpus import torch_has_gpu
from chartlake.models.ppocr.weights import find_weights, weights_digest
from chartlake.models.vlm.family import Family, all_families, family_for
from chartlake.models.vlm.weights import checkpoints_of, identity_of
from chartlake.settings import Settings

if TYPE_CHECKING:
    from chartlake.models.contract import Engine
    from chartlake.models.ppocr.networks import Networks
    from chartlake.models.vlm.generation import Backend

logger = logging.getLogger(__name__)

PPOCR = "ppocr"
_VLM_REVISION = 1
"""Raise this when a change to prompts, parsers or checks is worth reading every page of a large model again."""
_VLM_SETTINGS = ("cascade", "max_new_tokens", "vlm_retries", "vlm_dtype")
_WINDOW_SETTINGS = ("window_size", "max_prefix_len", "max_output_len")


def engine_names() -> list[str]:
    return [PPOCR, *all_families()]


def family_of(settings: Settings) -> Family | None:
    """None for ppocr, and for whatever engine the OCR service runs for us."""
    if settings.engine == PPOCR or settings.ocr_services:
        return None
    if settings.engine not in all_families():
        raise SettingsError(f"There is no engine '{settings.engine}'. Choose from: {', '.join(engine_names())}.")
    return family_for(settings.engine, settings)


def ppocr_is_on_torch(settings: Settings) -> bool:
    """Beside a large model it stays on the CPU, since the GPU's memory is planned for that model alone."""
    is_wanted = settings.ppocr_runtime == "torch" or (
        settings.ppocr_runtime == "auto"
        and settings.device in ("auto", "cuda")
        and torch_has_gpu()
        and find_weights(settings.ppocr_models).has_default_architecture
    )
    return is_wanted and settings.engine == PPOCR and not settings.ocr_services


def check_engine(settings: Settings) -> None:
    """Raises if the engine, its libraries or its weights cannot be found."""
    if settings.ocr_services:
        return
    if family := family_of(settings):
        if family.notice:
            _warn_once(family.notice)
        if not settings.vlm_server and family.model_class is None:
            raise SettingsError(f"{family.model} runs only on a server. Start one and set vlm_server.")
        needed = checkpoints_of(settings.engine, settings)
        if needed and not settings.dask_scheduler and not all(map(find_spec, ("torch", "transformers", "peft"))):
            other_way = "set vlm_server" if "vlm_model" in needed else 'set layout_model to "geometry"'
            raise SettingsError(
                f"The engine {family.name} needs the vlm extra. "
                f'In chartlake\'s folder, run `pip install ".[vlm]"`; or {other_way}.'
            )
    elif settings.cascade != "off":
        raise SettingsError("cascade sends doubtful pages on to a large model. Name that model as the engine.")
    elif settings.ppocr_runtime == "torch":
        _check_ppocr_on_torch(settings)
    engine_identity(settings)


def _check_ppocr_on_torch(settings: Settings) -> None:
    if settings.device == "tensorrt":
        raise SettingsError("TensorRT runs under ONNX Runtime. Set device to cuda, or ppocr_runtime to onnx.")
    if not find_weights(settings.ppocr_models).has_default_architecture:
        raise SettingsError("torch runs only the default models and tuned ones. Set ppocr_runtime to onnx.")
    if not settings.dask_scheduler and not find_spec("torch"):
        raise SettingsError(
            'ppocr_runtime is torch, which is missing. In chartlake\'s folder, run `pip install ".[torch]"`.'
        )


def engine_identity(settings: Settings) -> str:
    """Everything about the engine that changes what it reads."""
    family = family_of(settings)
    # torch and int8 share that of float32, so that machines of all kinds can work on one lake.
    precision = "fp16" if settings.device == "tensorrt" and family is None else "fp32"
    models = find_weights(settings.ppocr_models)
    # Other models from a setting are always run at full height, even if they are copies of the default ones.
    origin = "" if models.has_default_architecture else " from a setting"
    ppocr = f"{PPOCR} {weights_digest(models)} {precision}{origin}"
    if family is None:
        return ppocr
    needed = checkpoints_of(settings.engine, settings).values()
    weights = [identity_of(checkpoint, settings.models_folder) for checkpoint in needed]
    if settings.vlm_server:
        weights.append(f"served {family.model} {settings.vlm_revision} {settings.vlm_adapter}")
    options = [getattr(settings, name) for name in _VLM_SETTINGS + (_WINDOW_SETTINGS if family.windows else ())]
    return f"{family.name} {_VLM_REVISION} {weights} {options} beside {ppocr}"


def pages_in_flight(settings: Settings) -> int:
    """How many pages keep one engine busy. A large model wants a batch in hand while the next is prepared."""
    family = family_of(settings)
    if family is None:
        return settings.ocr_service_pages or 1 if settings.ocr_services else 1
    if family.windows:
        from chartlake.models.vlm.windows import most_pages

        return 2 * most_pages(family, settings)
    return settings.vlm_server_concurrency if settings.vlm_server else 2 * settings.max_batch_size


def pages_per_call(settings: Settings, workers: int) -> int:
    """For each of the workers that feed one engine. A window must come whole."""
    family = all_families().get(settings.engine)
    feeders = workers if settings.ocr_services else max(2, workers)
    return math.ceil(pages_in_flight(settings) / (2 if family and family.windows else feeders))


def load_engine(settings: Settings, backend: "Backend | None" = None, networks: "Networks | None" = None) -> "Engine":
    """`backend` and `networks` stand for models that torch runs elsewhere. Without them, all is loaded here."""
    from chartlake.models.ppocr.engine import PPOCREngine

    if ppocr_is_on_torch(settings):
        return PPOCREngine(settings, networks or load_networks(settings))
    if family_of(settings) is None:
        return PPOCREngine(settings)
    from chartlake.models.vlm.engine import VlmEngine

    # The GPU's memory is planned for the large model alone.
    ppocr = PPOCREngine(settings.model_copy(update={"device": "cpu"}))
    return VlmEngine(settings, backend or load_backend(settings), ppocr)


def load_networks(settings: Settings) -> "Networks":
    """ppocr's models on torch, warmed up."""
    from chartlake.models.ppocr.on_torch import loading

    return loading.load_networks(settings)


def load_backend(settings: Settings) -> "Backend":
    """Warmed up."""
    family = family_for(settings.engine, settings)
    if settings.vlm_server:
        from chartlake.models.vlm.server import ServerBackend as Kind
    else:
        from chartlake.models.vlm.local.backend import LocalBackend as Kind  # type: ignore[assignment]

    backend = Kind(family, settings)
    backend.warm_up()
    return backend


@cache
def _warn_once(notice: str) -> None:
    logger.warning("Licence: %s", notice)
