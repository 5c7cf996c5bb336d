"""Both ends of the way from a page worker to ppocr's model process. Images and answers go as scratch files."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.ppocr.networks import Networks
from chartlake.models.ppocr.scores import Scores
from chartlake.tasks.workers.channel import Channel

_TILE, _LINES = "tile", "lines"


class SharedNetworks:
    """A page worker's `Networks`."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def detect(self, tile: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.asarray(self._ask(_TILE, tile))

    def recognise(self, lines: Sequence[NDArray[np.uint8]]) -> list[tuple[int, Scores]]:
        return list(enumerate(self._ask(_LINES, lines)))

    def _ask(self, kind: str, images: object) -> Any:
        with tempfile.TemporaryDirectory(dir=self._channel.scratch) as folder:
            _save(file := Path(folder) / kind, images)
            self._channel.relay([file])
            return _load(_answer_to(file))


def answer(networks: Networks, files: Sequence[Path]) -> None:
    """The lines of all files go through the recogniser together, whichever pages they are from."""
    by_height: dict[int, dict[Path, list[NDArray[np.uint8]]]] = defaultdict(dict)
    for file in files:
        images = _load(file)
        if file.name == _TILE:
            _save(_answer_to(file), networks.detect(images))
        else:
            by_height[len(images[0])][file] = images
    for asked in by_height.values():
        found = dict(networks.recognise([line for lines in asked.values() for line in lines]))
        in_order = (found[index] for index in range(len(found)))
        for file, lines in asked.items():
            _save(_answer_to(file), [next(in_order) for _ in lines])


def _answer_to(file: Path) -> Path:
    return file.with_suffix(".answer")


def _save(file: Path, content: object) -> None:
    try:
        file.write_bytes(pickle.dumps(content, pickle.HIGHEST_PROTOCOL))
    except OSError:
        raise DocumentError(ErrorCode.STORAGE_UNAVAILABLE) from None


def _load(file: Path) -> Any:
    return pickle.loads(file.read_bytes())
