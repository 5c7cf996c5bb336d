"""Computes the memory, number of cards and cost that a model needs for a workload."""

import math
from dataclasses import dataclass

from chartlake.apps.planning.gpus import GpuSpec
from chartlake.models.vlm.memory import GB, HEADROOM, Memory

_HOURS_A_MONTH = 730
_DAYS_A_MONTH = _HOURS_A_MONTH / 24
_OWNED_MONTHS = 36
_PRICE_OF_A_KWH = 0.15
_HOST_AND_COOLING = 1.5


@dataclass(frozen=True)
class Workload:
    """The pages to read each day, the hours available, and the speed of reading."""

    pages_per_day: float
    hours_per_day: float
    pages_per_second: float
    """The speed of one card."""


@dataclass(frozen=True, kw_only=True)
class CapacityPlan:
    """The memory, number of cards and monthly cost for one model, card and workload."""

    card: str
    card_gb: float
    weights_gb: float
    cache_gb: float
    """The cache memory of one request."""
    batch_size: int
    needed_gb: float
    fits: bool
    largest_batch: int
    pages_per_day: float
    pages_per_second: float
    cards_needed: int
    card_hours_per_day: float
    own_per_month: float
    rented_per_month: float
    """The cost of renting cards only for the hours in which they work."""
    rented_always_per_month: float

    def as_text(self) -> str:
        verdict = "fits" if self.fits else "does NOT fit"
        cheaper = "Owning" if self.own_per_month < self.rented_per_month else "Renting by the hour"
        return (
            f"Memory:  ({self.weights_gb:.2f} GB of weights + {self.cache_gb:.2f} GB of cache x {self.batch_size}) "
            f"x {HEADROOM} = {self.needed_gb:.1f} GB. That {verdict} the {self.card} ({self.card_gb:g} GB).\n"
            f"Batch:   the largest safe max_batch_size is {self.largest_batch}.\n"
            f"Cards:   {self.cards_needed} for {self.pages_per_day:,.0f} pages a day, which take "
            f"{self.card_hours_per_day:.1f} card hours at {self.pages_per_second:g} pages a second.\n"
            f"Cost:    ${self.own_per_month:,.0f} a month owned (over {_OWNED_MONTHS} months, with power), "
            f"${self.rented_per_month:,.0f} rented by the hour, ${self.rented_always_per_month:,.0f} rented all month. "
            f"{cheaper} costs least."
        )


def make_plan(memory: Memory, batch_size: int, card: GpuSpec, work: Workload) -> CapacityPlan:
    hours = work.pages_per_day / work.pages_per_second / 3600
    cards = max(1, math.ceil(hours / work.hours_per_day))
    power = hours * _DAYS_A_MONTH * card.watts / 1000 * _HOST_AND_COOLING * _PRICE_OF_A_KWH
    largest = memory.largest_batch(card.memory_gb * GB)
    return CapacityPlan(
        card=card.name,
        card_gb=card.memory_gb,
        weights_gb=round(memory.weight_bytes / GB, 3),
        cache_gb=round(memory.cache_bytes / GB, 3),
        batch_size=batch_size,
        needed_gb=round(memory.needed(batch_size) / GB, 2),
        fits=batch_size <= largest,
        largest_batch=largest,
        pages_per_day=work.pages_per_day,
        pages_per_second=work.pages_per_second,
        cards_needed=cards,
        card_hours_per_day=round(hours, 2),
        own_per_month=round(cards * card.price / _OWNED_MONTHS + power, 2),
        rented_per_month=round(hours * _DAYS_A_MONTH * card.rent_per_hour, 2),
        rented_always_per_month=round(cards * _HOURS_A_MONTH * card.rent_per_hour, 2),
    )
