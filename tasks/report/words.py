"""The report's words and numbers in one language."""

import math
import tomllib
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from chartlake.errors import ErrorCode
from chartlake.records.reasons import Reason
from chartlake.tasks.report.counting import NO_CODE
from chartlake.tasks.report.verdict import LEAST_PRECISION

LANGUAGES = ("en", "zh")
_ADVICE = {
    "scans": (
        *(Reason.UNREAD, Reason.SECOND_READING_DIFFERS, Reason.UNSURE_CHARACTER, Reason.UNSURE_NAME),
        *(Reason.LOOK_ALIKE, Reason.ODD_NUMBER, Reason.DOUBTFUL_PAGE),
    ),
    "vocabulary": (Reason.UNKNOWN_NAME, Reason.UNSUITED_UNIT),
    "codes": (Reason.UNKNOWN_CODE, Reason.NO_MATCH, Reason.WEAK_MATCH),
    "checks": (Reason.FAILED_CHECK,),
}


class Messages:
    """The report's texts in one language."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.groups = _load(language)

    def __call__(self, name: str, **values: Any) -> str:
        return str(self.groups["page"][name]).format(**values)

    def name(self, group: str, key: str) -> str:
        """Returns the translated name of a key. A site's own field has no translation, and keeps its name."""
        return str(self.groups[group].get(key) or key.replace("_", " ").capitalize())

    def finding(self, finding: dict[str, Any], part: str) -> str:
        """Returns the text of a finding, with commands in backticks. `part` is `says` or `step`."""
        texts, count = self.groups["findings"][finding["finding"]], finding["count"]
        return str((count == 1 and texts.get(f"{part}_one")) or texts[part]).format(count=number(count))

    def use(self, figures: dict[str, Any]) -> str:
        """Returns the sentence on whether the accepted data may be used."""
        precision = figures["measured_precision"]
        counts = {name: number(precision[name]) for name in ("count", "total")}
        return self.name("use", figures["use"]["ground"]).format(**counts, least=percent(LEAST_PRECISION))

    def check(self, name: str) -> str:
        """Returns what an expectation asks for. A site's own is known only by its name."""
        return str(self.groups["checks"].get(name) or self("site_check", check=name))

    def advice(self, code: str) -> str:
        """Returns what may make a reason for review rarer."""
        if code in (Reason.REJECTED, NO_CODE):
            return ""
        return self.name("advice", next((kind for kind, reasons in _ADVICE.items() if code in reasons), "other"))

    def remedy(self, code: str) -> str:
        return str(self.groups.get("remedies", {}).get(code) or ErrorCode(code).remedy)

    def reason(self, code: str) -> str:
        reason = Reason.known(code)
        if reason is None:
            return self.name("reasons", code)
        return reason.chinese if self.language == "zh" else reason.english[0].upper() + reason.english[1:]

    def scope(self, scope: dict[str, Any]) -> str:
        if scope.get("run_id"):
            return self("scope_run", run_id=scope["run_id"])
        ends = {end: moment(scope[end]) for end in ("since", "until") if scope[end]}
        return self("_".join(["scope", *ends]), **ends)


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.1f}"


def hours(value: float) -> str:
    """Rounds up, so that a small backlog never reads as none."""
    return number(math.ceil(round(value * 10, 6)) / 10)


def percent(rate: float | None, upwards: bool = False) -> str:
    """Formats a rate as a percentage. By default it rounds down, so that 99.96% never reads as 100%."""
    if rate is None:
        return "–"
    thousandths = round(rate * 1000, 6)
    return f"{(math.ceil if upwards else math.floor)(thousandths) / 10:g}%"


def moment(iso: str) -> str:
    return f"{datetime.fromisoformat(iso):%Y-%m-%d %H:%M}"


@cache
def _load(language: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{language}.toml").read_text(encoding="utf-8"))
