"""The cards that `chartlake plan` knows. Memory and power are the makers' figures; prices are rough guesses."""

import re
from dataclasses import dataclass

from chartlake.errors import SettingsError


@dataclass(frozen=True)
class GpuSpec:
    """A graphics card's memory, power and prices."""

    name: str
    memory_gb: float
    watts: float
    price: float
    """The purchase price. It and the rent are in US dollars."""
    rent_per_hour: float


CARDS = (
    GpuSpec("T4", 16, 70, 1000, 0.4),
    GpuSpec("L4", 24, 72, 2500, 0.7),
    GpuSpec("A10", 24, 150, 3000, 0.9),
    GpuSpec("RTX-4060-Ti", 16, 165, 500, 0.15),
    GpuSpec("RTX-3090", 24, 350, 1000, 0.25),
    GpuSpec("RTX-4090", 24, 450, 2000, 0.5),
    GpuSpec("RTX-5090", 32, 575, 2800, 0.8),
    GpuSpec("L20", 48, 275, 4500, 0.9),
    GpuSpec("L40S", 48, 350, 8000, 1.2),
    GpuSpec("A100-40", 40, 250, 9000, 1.3),
    GpuSpec("A100-80", 80, 300, 16000, 1.8),
    GpuSpec("H20", 96, 400, 13000, 1.6),
    GpuSpec("H100", 80, 700, 28000, 2.8),
    GpuSpec("H200", 141, 700, 33000, 3.6),
)


def find_card(name: str) -> GpuSpec:
    """Finds a card by a name such as `rtx 4090`, `4090` or `NVIDIA A100 80GB`. The default size is the smaller."""
    for card in CARDS:
        if _key(name) in (_key(card.name), _key(f"{card.name}{card.memory_gb}"), _key(card.name.partition("-")[0])):
            return card
    raise SettingsError(
        f"The card '{name}' is not known. Choose from {', '.join(card.name for card in CARDS)}, "
        "or take a similar one and give --memory-gb."
    )


def _key(name: str) -> str:
    return re.sub(r"nvidia|geforce|rtx|tesla|gb?$|[\W_]", "", name.strip().lower()) or name
