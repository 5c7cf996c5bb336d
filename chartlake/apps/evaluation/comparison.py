"""Compares a shadow lake with the live one, over the documents that both hold."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

from chartlake.apps.evaluation.differences import Difference, differences, headings
from chartlake.apps.evaluation.findings import Findings, read_findings
from chartlake.errors import ChartlakeError
from chartlake.lake.reader import Lake
from chartlake.storage.base import Store
from chartlake.tables import Row
from chartlake.tasks.quality.measures import text_distance

_NOT_KEY_FIELDS = ("status", "doc_type", "text", "heading", "mention")


@dataclass(slots=True, kw_only=True)
class Comparison:
    tolerance: float
    documents_compared: int
    only_in_live: int
    only_in_shadow: int
    source_changed: int
    """The same source URI with other content, which says nothing about the engine."""
    text_distances: list[float] = field(default_factory=list)
    headings: int = 0
    accepted_key_fields: int = 0
    """This and `headings` count the live lake's."""
    differences: list[tuple[str, Difference]] = field(default_factory=list)
    """Each with its document's source URI."""

    def add(self, live: Findings, shadow: Findings) -> None:
        self.differences += [(live.source_uri, each) for each in differences(live, shadow, self.tolerance)]
        pages = zip(live.pages, shadow.pages, strict=False)
        self.text_distances += [text_distance(old["text"], new["text"]) for old, new in pages]
        self.headings += len(headings(live))
        self.accepted_key_fields += sum(row.key.accepted for row in live.key_rows)

    @property
    def counts(self) -> dict[str, Counter[str]]:
        counts: dict[str, Counter[str]] = {subject: Counter() for subject in (*_NOT_KEY_FIELDS, "key_field")}
        for _, each in self.differences:
            counts[each.subject if each.subject in _NOT_KEY_FIELDS else "key_field"][each.change] += 1
        return counts

    @property
    def regressions(self) -> list[str]:
        """Why the shadow lake is worse. Any engine trades some headings and doubts, so those count on balance."""
        worse = Counter(f"{each.subject} {each.change}" for _, each in self.differences if each.is_regression)
        reasons = [f"{what.replace('_', ' ')}: {count}" for what, count in worse.items()]
        titles, keys = self.counts["heading"], self.counts["key_field"]
        for what, loss, total in (
            ("headings", titles["lost"] - titles["new"], self.headings),
            ("accepted key fields", keys["now_doubted"] - keys["now_accepted"], self.accepted_key_fields),
        ):
            if loss > self.tolerance * total:
                reasons.append(f"{loss} fewer of {total} {what}")
        return reasons

    def as_json(self) -> dict[str, Any]:
        return {
            "regressions": self.regressions,
            "documents_compared": self.documents_compared,
            "only_in_live": self.only_in_live,
            "only_in_shadow": self.only_in_shadow,
            "source_changed": self.source_changed,
            "pages_compared": len(self.text_distances),
            "text_distance": round(fmean(self.text_distances or [0]), 4),
            "counts": self.counts,
            "differences": [{"source_uri": uri, **asdict(each)} for uri, each in self.differences],
        }

    def as_text(self, limit: int) -> str:
        verdict = "; ".join(self.regressions)
        lines = [
            f"Regression. {verdict[0].upper()}{verdict[1:]}." if verdict else "No regression.",
            f"Compared {self.documents_compared} documents with {len(self.text_distances)} pages. "
            f"Mean text distance: {fmean(self.text_distances or [0]):.4f}.",
            f"Not compared: {self.only_in_live} only in the live lake, {self.only_in_shadow} only in the shadow lake, "
            f"{self.source_changed} whose source changed in between.",
        ]
        for subject, changes in self.counts.items():
            listed = ", ".join(f"{count} {change}" for change, count in changes.items()) or "the same"
            lines.append(f"  {subject}: {listed}".replace("_", " "))
        gravest = sorted(self.differences, key=lambda pair: (not pair[1].is_regression, pair[1].subject == "text"))
        for uri, each in gravest[:limit]:
            place = f"{uri}, page {each.page_number}" if each.page_number else uri
            what = f"{each.subject} {each.change}".replace("_", " ")
            lines += ["", f"{'REGRESSION ' if each.is_regression else ''}{what}: {place}"]
            lines += [f"  {mark} {text}" for mark, text in (("-", each.live), ("+", each.shadow)) if text]
        if len(gravest) > limit:
            lines += ["", f"And {len(gravest) - limit} more. Raise --limit, or use --json."]
        return "\n".join(lines)


def compare_lakes(live: Store, shadow: Store, tolerance: float) -> Comparison:
    """Document ids are keyed by their lake, so documents are matched by source URI, and else by content."""
    old, new = _documents(live), _documents(shadow)
    by_uri = {row["source_uri"]: row for row in old}
    by_content = {row["content_sha256"]: row for row in old if row["content_sha256"]}
    pairs, changed = {}, set()
    for row in new:
        content, namesake = row["content_sha256"], by_uri.get(row["source_uri"])
        # A document that could not be downloaded has no hash, and that failure must show.
        is_same = namesake and (not content or namesake["content_sha256"] in (content, None))
        if partner := namesake if is_same else by_content.get(content):
            pairs[row["document_id"]] = partner["document_id"]
        elif namesake:
            changed.add(namesake["document_id"])
    if not pairs:
        raise ChartlakeError("The two lakes have no document in common. Ingest some of the live source into both.")
    comparison = Comparison(
        tolerance=tolerance,
        documents_compared=len(pairs),
        only_in_live=len(old) - len({*pairs.values(), *changed}),
        only_in_shadow=len(new) - len(pairs) - len(changed),
        source_changed=len(changed),
    )
    before, after = read_findings(live, set(pairs.values())), read_findings(shadow, pairs)
    for shadow_id, live_id in pairs.items():
        if live_id not in before or shadow_id not in after:
            raise ChartlakeError("A document was deleted while the lakes were read. Run the command again.")
        comparison.add(before[live_id], after[shadow_id])
    return comparison


def _documents(store: Store) -> list[Row]:
    rows = Lake(store).arrow(["documents"], columns=["document_id", "source_uri", "content_sha256"])["documents"]
    return list(rows.sort_by("source_uri").to_pylist())
