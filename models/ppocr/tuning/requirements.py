"""What tuning needs, checked before torch is imported."""

from importlib.util import find_spec

from chartlake.errors import SettingsError
from chartlake.models.ppocr.tuning.generated_lines import FONT_PACKAGES
from chartlake.models.ppocr.weights import find_weights
from chartlake.settings.reading import ReadingSettings


def check_tunable(settings: ReadingSettings) -> None:
    if not all(map(find_spec, ("torch", *FONT_PACKAGES))):
        raise SettingsError('Tuning needs the torch extra. In chartlake\'s folder, run `pip install ".[torch]"`.')
    if not find_weights(settings.ppocr_models).has_default_architecture:
        raise SettingsError("Only the default recogniser and tuned ones can be tuned. Unset ppocr_models.")
