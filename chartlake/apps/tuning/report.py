"""Figures before and after tuning, and whether they allow the tuned model to be recommended."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One measure, on examples that were not trained on."""

    name: str
    before: float
    after: float
    support: int
    """How many of `unit` it was measured on."""
    least_support: int
    unit: str
    lower_is_better: bool = True
    must_improve: bool = True
    tolerance: float = 0
    """How much worse it may get, if it need not improve."""
    is_share: bool = True

    @property
    def is_supported(self) -> bool:
        return self.support >= self.least_support

    @property
    def refusal(self) -> str | None:
        gain = self.before - self.after if self.lower_is_better else self.after - self.before
        if not self.is_supported:
            return f"{self.name}: too few labels. It takes {self.least_support:,} {self.unit} to measure."
        if not gain >= -self.tolerance:
            return f"{self.name}: the tuned model is worse."
        return f"{self.name}: the tuned model is no better." if self.must_improve and gain <= 0 else None

    def as_text(self) -> str:
        before, after = (f"{value:.2%}" if self.is_share else f"{value:.3f}" for value in (self.before, self.after))
        change = f"{before} before, {after} after" if self.is_supported else "not measured"
        return f"{self.name}: {change}, on {self.support:,} {self.unit}"

    def as_json(self) -> dict[str, Any]:
        values = {"before": self.before, "after": self.after}
        known = values if self.is_supported else dict.fromkeys(values)
        return {"name": self.name, **known, "support": self.support, "unit": self.unit}


@dataclass(frozen=True, kw_only=True)
class Report:
    """What a run of `chartlake tune` found. It holds no patient text."""

    target: str
    training_documents: int
    held_back_documents: int
    figures: list[Figure]
    usage: str
    """How to use the model, such as the setting that takes it."""
    other_refusals: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def refusals(self) -> list[str]:
        return [*filter(None, (figure.refusal for figure in self.figures)), *self.other_refusals]

    def as_text(self) -> str:
        verdict = ["Not recommended, so no model was kept.", *self.refusals]
        recommendation = [f"Recommended. {self.usage}", "The model derives from patient data. Store it as such."]
        return "\n".join(
            [
                f"Documents: {self.training_documents} for training, {self.held_back_documents} held back.",
                *(figure.as_text() for figure in self.figures),
                *self.remarks,
                *(verdict if self.refusals else recommendation),
            ]
        )

    def as_json(self) -> dict[str, Any]:
        whole = asdict(self) | {"figures": [figure.as_json() for figure in self.figures]}
        del whole["other_refusals"]
        usage = None if self.refusals else self.usage
        return whole | {"usage": usage, "recommended": not self.refusals, "refusals": self.refusals}
