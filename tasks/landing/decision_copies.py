"""The copies of the decision logs. A lake may have too many logs for its record, so it records their copies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from chartlake.lake import layout
from chartlake.lake.damage import Damage, Fault, fault_of, list_shards
from chartlake.lake.journal import Journal, is_among
from chartlake.lake.record import DECISION_COPIES, decision_copy_number
from chartlake.storage.base import Store

LOG_SCHEMA = pa.schema({"key": pa.string(), "entry": pa.string()})
COPY_SCHEMA = LOG_SCHEMA.append(pa.field("content_sha256", pa.string()))


def log_file(content_sha256: str) -> str:
    return layout.shard_file(f"{layout.DECISIONS}/{content_sha256}", 0)


def content_of(file: str) -> str | None:
    """The content that a log is about, or None for any other file."""
    above, _, content = layout.folder_of(file).rpartition("/")
    return content if above == layout.DECISIONS else None


def copy_file(content_sha256: str) -> str:
    return layout.shard_file(DECISION_COPIES, decision_copy_number(content_sha256))


def as_copy(content_sha256: str, log: pa.Table) -> pa.Table:
    return log.append_column("content_sha256", pa.array([content_sha256] * log.num_rows, pa.string()))


def readable_logs(store: Store) -> Iterator[tuple[str, pa.Table]]:
    for file in list_shards(store, [layout.DECISIONS]):
        if (content := content_of(file)) and (shard := layout.readable_shard(file, store.read(file))):
            yield content, shard.rows


def damaged_logs(store: Store, journal: Journal, copies: pa.Table) -> list[Damage]:
    """The logs that differ from these rows of their copies. One that `journal` is about to edit is not judged."""
    expected: dict[str, list[dict[str, str]]] = defaultdict(list)
    for row in copies.to_pylist():
        expected[log_file(row.pop("content_sha256"))].append(row)
    damage = []
    for file, rows in expected.items():
        if journal.will_edit(file):
            continue
        stored = store.read(file)
        if not (shard := layout.readable_shard(file, stored)):
            damage.append(Damage(file, Fault.UNREADABLE if stored else Fault.MISSING))
        elif shard.rows.to_pylist() != rows:
            damage.append(Damage(file, Fault.DIFFERENT))
    return damage


def require_whole_logs(store: Store, last: Journal, contents: Iterable[str]) -> None:
    """Raises if the decisions on one of these contents are damaged, since rows would land as if there were none."""
    wanted = list(contents)

    def require(file: str) -> None:
        stored = store.read(file)
        if fault_of(file, stored, last) or not (shard := layout.readable_shard(file, stored)):
            raise layout.damaged(file)
        if damage := damaged_logs(store, last, shard.rows.filter(is_among(shard.rows, "content_sha256", wanted))):
            raise layout.damaged(damage[0].file)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(require, {copy_file(content) for content in wanted if last.has_recorded(copy_file(content))}))
