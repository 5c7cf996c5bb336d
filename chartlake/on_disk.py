"""Collections that may outgrow memory. SQLite keeps each in a private file of the scratch folder.

The file has no name once it is open, so it goes with its process however that ends. A small collection stays in
SQLite's cache and is never written.
"""

import pickle
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, Generic, TypeVar

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.settings.running import RunSettings
from chartlake.settings.storage import StorageSettings

T = TypeVar("T")

# Nothing has to survive the process, so there is no journal, and one transaction that never ends.
_START = "pragma journal_mode = off; pragma locking_mode = exclusive; pragma synchronous = off; begin;"
_ITEMS_FETCHED = 500


class Database:
    """For any thread. Sort only few rows, or by an index: SQLite would put a large sort outside the scratch folder."""

    def __init__(self, settings: StorageSettings, schema: str) -> None:
        self._folder = settings.scratch_folder if isinstance(settings, RunSettings) else None
        self._schema = schema
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._fault = ""

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Returns all the rows that it gives."""
        with self._lock:
            try:
                return self._connected().execute(statement, values).fetchall()
            except sqlite3.OperationalError as error:
                raise self._failed(error) from None

    def run_for_each(self, statement: str, rows: Iterable[Sequence[Any]]) -> int:
        """Returns how many rows it changed."""
        with self._lock:
            try:
                return self._connected().executemany(statement, rows).rowcount
            except sqlite3.OperationalError as error:
                raise self._failed(error) from None

    def _connected(self) -> sqlite3.Connection:
        if self._fault:
            raise ChartlakeError(self._fault)
        if self._connection is None:
            try:
                with tempfile.NamedTemporaryFile(prefix="chartlake-", dir=self._folder) as file:
                    connection = sqlite3.connect(file.name, isolation_level=None, check_same_thread=False)
            except OSError as error:
                raise SettingsError(f"Cannot make a scratch file ({error.strerror}). Check scratch_folder.") from None
            weakref.finalize(self, connection.close).atexit = False
            connection.executescript(_START + self._schema)
            self._connection = connection
        return self._connection

    def _failed(self, error: sqlite3.OperationalError) -> ChartlakeError:
        """With no journal, a failed write may have left anything, so nothing more is read."""
        self._fault = f"A scratch file failed ({error}). Free space in scratch_folder, then run the command again."
        return ChartlakeError(self._fault)


class DiskList(Generic[T]):
    """Gives its items by rising rank, and those of one rank in the order in which they came."""

    def __init__(self, settings: StorageSettings, items: Iterable[T] = ()) -> None:
        schema = "create table items (rank, number, item, primary key (rank, number)) without rowid"
        self._database = Database(settings, schema)
        self._length = 0
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        query = "select rank, number, item from items where (rank, number) > (?, ?) order by rank, number limit ?"
        last = float("-inf"), 0
        while self._length and (rows := self._database.run(query, *last, _ITEMS_FETCHED)):
            last = rows[-1][:2]
            yield from (pickle.loads(item) for _, _, item in rows)

    def append(self, item: T, rank: float = 0) -> None:
        self._database.run("insert into items values (?, ?, ?)", rank, self._length, pickle.dumps(item))
        self._length += 1


class DiskDict(Generic[T]):
    """A key keeps its first value."""

    def __init__(self, settings: StorageSettings, items: Iterable[tuple[str, T]] = ()) -> None:
        self._database = Database(settings, "create table items (key primary key, item) without rowid")
        self._length = 0
        for key, item in items:
            self.put(key, item)

    def __len__(self) -> int:
        return self._length

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and bool(self._find(key))

    def get(self, key: str) -> T | None:
        return pickle.loads(rows[0][0]) if (rows := self._find(key)) else None

    def put(self, key: str, item: T) -> None:
        row = _encoded(key), pickle.dumps(item)
        self._length += self._database.run_for_each("insert or ignore into items values (?, ?)", [row])

    def _find(self, key: str) -> list[Any]:
        return self._database.run("select item from items where key = ?", _encoded(key)) if self._length else []


class DiskSet(DiskDict[None]):
    def __init__(self, settings: StorageSettings, keys: Iterable[str] = ()) -> None:
        super().__init__(settings, ((key, None) for key in keys))

    def add(self, key: str) -> None:
        self.put(key, None)

    def update(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.add(key)


class DiskGroups(Generic[T]):
    """Items by key. The groups, and the items of each, keep the order in which they came."""

    def __init__(self, settings: StorageSettings) -> None:
        self._ranks: DiskDict[int] = DiskDict(settings)
        self._items: DiskList[tuple[str, T]] = DiskList(settings)

    def __iter__(self) -> Iterator[tuple[str, Iterator[T]]]:
        """A group's items can be read until the next group is taken."""
        return ((key, map(itemgetter(1), items)) for key, items in groupby(self._items, itemgetter(0)))

    def add(self, key: str, item: T) -> None:
        self._ranks.put(key, len(self._ranks))
        self._items.append((key, item), self._ranks.get(key) or 0)


def _encoded(key: str) -> bytes:
    """A local file's name may have bytes that are not UTF-8."""
    return key.encode(errors="surrogatepass")
