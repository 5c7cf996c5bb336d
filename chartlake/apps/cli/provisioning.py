"""The commands that prepare a GPU deployment."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from chartlake.apps.cli.options import AsJson, Config
from chartlake.errors import SettingsError

if TYPE_CHECKING:
    from chartlake.settings import Settings

_USUAL_ENGINE = "paddleocr-vl"
_GUESSED_PAGES_PER_SECOND, _GUESSED_PPOCR_PAGES_PER_SECOND = 0.5, 10


def _amount(text: str) -> Any:
    return Option(metavar="N", min=0.001, help=text)


def plan(
    engine: Annotated[str | None, Option(metavar="NAME", help=f"The engine. By default, {_USUAL_ENGINE}.")] = None,
    card: Annotated[str, Option(metavar="NAME", help="The GPU, such as L4, RTX-4090 or A100-80.")] = "RTX-4090",
    pages_per_day: Annotated[float, _amount("Pages that reach the engine.")] = 24_000,
    hours_per_day: Annotated[float, Option(metavar="N", min=0.01, max=24, help="Hours to read them in.")] = 24,
    batch_size: Annotated[int | None, Option(metavar="N", min=1, help="By default, max_batch_size.")] = None,
    pages_per_second: Annotated[float | None, _amount("Of one card, as you measured it.")] = None,
    cpu_seconds: Annotated[float | None, _amount("What ppocr takes for a page on one core, without a GPU.")] = None,
    weights_gb: Annotated[float | None, _amount("In place of the model's own.")] = None,
    cache_gb: Annotated[float | None, _amount("The KV cache of one request. The batch is then 1 by default.")] = None,
    memory_gb: Annotated[float | None, _amount("In place of the card's own.")] = None,
    price: Annotated[float | None, _amount("Of one card.")] = None,
    rent_per_hour: Annotated[float | None, _amount("Of one card.")] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Work out GPU memory, the largest safe batch, the cards and cores needed, and the cards' cost."""
    from chartlake.apps.planning.capacity import Workload, make_plan
    from chartlake.apps.planning.cores import CPU_SECONDS_A_PAGE, plan_cores
    from chartlake.apps.planning.gpus import find_card
    from chartlake.models.registry import family_of
    from chartlake.models.vlm.memory import GB, Memory, cached_tokens

    settings = _settings_of_a_large_model(config, engine)
    family = family_of(settings)
    published = family.footprint.published_pages_per_second if family else None
    guessed = _GUESSED_PAGES_PER_SECOND if family else _GUESSED_PPOCR_PAGES_PER_SECOND
    work = Workload(pages_per_day, hours_per_day, pages_per_second or published or guessed)
    cores = plan_cores(work, cpu_seconds or CPU_SECONDS_A_PAGE, is_ppocr_on_gpu=family is None)
    parts: list[Any] = [cores]
    if family:
        memory = Memory(
            weights_gb * GB if weights_gb else family.footprint.weight_bytes,
            cache_gb * GB if cache_gb else family.footprint.kv_bytes_per_token * cached_tokens(family, settings),
        )
        given: dict[str, Any] = {"memory_gb": memory_gb, "price": price, "rent_per_hour": rent_per_hour}
        chosen = replace(find_card(card), **{name: value for name, value in given.items() if value})
        parts.insert(0, make_plan(memory, batch_size or (1 if cache_gb else settings.max_batch_size), chosen, work))
    model = family.model if family else settings.engine
    if as_json:
        print(json.dumps({"model": model} | {name: value for part in parts for name, value in asdict(part).items()}))
    else:
        print(f"Model:   {model}", *(part.as_text() for part in parts), sep="\n")
    if not pages_per_second:
        origin = (
            "its makers' figure for vLLM on an A100 or H100" if published else f"a guess, {guessed:g} pages a second"
        )
        print(f"The speed is {origin}. Measure yours, and give it as --pages-per-second.", file=sys.stderr)
    if family and not (price and rent_per_hour):
        print("Prices are rough guesses. Give yours as --price and --rent-per-hour.", file=sys.stderr)


def models(
    engine: Annotated[str | None, Option(metavar="NAME", help="The engine. Without one, all are listed.")] = None,
    out: Annotated[Path | None, Option(metavar="FOLDER", help="Fetch into this, to copy to an offline host.")] = None,
    verify: Annotated[bool, Option("--verify", help="Only check the files in the folder. Needs no network.")] = False,
    config: Config = None,
) -> None:
    """Fetch an engine's weights and check every file, or list the engines."""
    from chartlake.models.registry import family_of
    from chartlake.models.vlm import fetching
    from chartlake.models.vlm.weights import checkpoints_of
    from chartlake.settings.loading import load_settings

    settings = load_settings(config, engine=engine, models_folder=out)
    family, folder = family_of(settings), settings.models_folder
    if family is None:
        if (out or verify) and not engine:
            raise SettingsError("Say whose weights with --engine. `chartlake models` lists the engines.")
        return _list_engines()
    if verify and folder is None:
        raise SettingsError("Say which folder to verify, with --out or the setting models_folder.")
    if family.notice:
        print(f"Licence: {family.notice}", file=sys.stderr)
    for checkpoint in checkpoints_of(family.name, settings.model_copy(update={"vlm_server": None})).values():
        if not checkpoint.is_local:
            place = fetching.verify(checkpoint, folder) if verify and folder else fetching.fetch(checkpoint, folder)
            print(f"{checkpoint.name}: verified in {place}")
    return None


def _settings_of_a_large_model(config: Path | None, engine: str | None) -> "Settings":
    from chartlake.settings.loading import load_settings

    settings = load_settings(config, engine=engine)
    return settings if "engine" in settings.model_fields_set else settings.model_copy(update={"engine": _USUAL_ENGINE})


def _list_engines() -> None:
    from chartlake.models.vlm.family import all_families

    print(f"{'ppocr':16} installed with chartlake; nothing to fetch")
    for name, family in all_families().items():
        print(f"{name:16} {family.model}, {family.footprint.weight_bytes / 1e9:.1f} GB, {family.licence}")
