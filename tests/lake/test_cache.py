import os
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from chartlake.cache import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "chartlake/startup"


@pytest.fixture
def load(folder):
    """Returns the number of the build that made the value."""
    builds = count(1)
    return lambda *inputs: cached("test", inputs, lambda: {"build": next(builds), "text": "肺炎"})["build"]


def test_a_value_is_built_once_for_the_same_inputs(load, folder):
    assert [load(b"a", b"bc"), load(b"a", b"bc"), load(b"ab", b"c"), load(b"a", b"bc")] == [1, 1, 2, 1]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:20] + bytes([data[20] ^ 1]) + data[21:]],
    ids=["empty", "cut", "flipped"],
)
def test_a_damaged_file_is_built_again(load, folder, damage):
    load()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [load(), load()] == [2, 2]


def test_a_folder_that_is_open_to_others_is_neither_read_nor_written(load, folder):
    load()
    folder.chmod(0o777)
    assert [load(), load(b"other"), len(list(folder.iterdir()))] == [2, 3, 1]


def test_a_folder_that_cannot_be_made_only_costs_the_building(load, folder):
    folder.parent.touch()
    assert [load(), load()] == [1, 2]


def test_a_file_that_cannot_be_written_only_costs_the_building(load, folder):
    load()
    (file,) = folder.iterdir()
    file.unlink()
    file.mkdir()
    assert [load(), load(), list(folder.iterdir())] == [2, 3, [file]]


def test_writers_that_race_leave_one_whole_file(folder):
    together, value = threading.Barrier(4), list(range(50_000))

    def build():
        together.wait()
        return value

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda _: cached("test", [], build), range(4))) == [value] * 4
    assert (cached("test", [], list), len(list(folder.iterdir()))) == (value, 1)


def test_files_that_went_unused_for_a_month_are_removed(load, folder):
    assert [load(b"used"), load(b"unused")] == [1, 2]
    for file in folder.iterdir():
        os.utime(file, (time.time() - 31 * 86400,) * 2)
    assert [load(b"used"), load(b"new"), load(b"used"), load(b"unused")] == [1, 3, 1, 4]
