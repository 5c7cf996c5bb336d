"""The settings with which an adapter is trained and tried."""

from importlib.util import find_spec

from chartlake.errors import SettingsError
from chartlake.models.registry import check_engine, family_of
from chartlake.settings import Settings


def for_this_machine(settings: Settings) -> Settings:
    """The model runs in this process and reads every page. A server's name for an adapter means nothing here."""
    adapter = None if settings.vlm_server else settings.vlm_adapter
    local = {"vlm_server": None, "ocr_services": Settings().ocr_services, "dask_scheduler": None, "cascade": "off"}
    settings = settings.model_copy(update=local | {"vlm_adapter": adapter})
    if (family := family_of(settings)) is None:
        raise SettingsError("An adapter is for a large model. Name one with --engine.")
    if family.model_class is None:
        raise SettingsError(f"{family.model} runs only on a server, so it cannot be tuned here. Set another vlm_model.")
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise SettingsError('Tuning needs the vlm extra. In chartlake\'s folder, run `pip install ".[vlm]"`.')
    check_engine(settings)
    return settings
