"""Keeps Great Expectations from importing the libraries that the gate does not use: half of its cost."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any, cast

_OPTIONAL = ("boto3", "botocore", "sqlalchemy")
"""It works without these, as if they were not installed."""
_RARELY_USED = ("altair", "jsonschema", "scipy.stats")
"""Only a few expectations call these."""


class _DeferredModule(ModuleType):
    """Imports the real module when it is first used. An `import` statement would set off importlib's LazyLoader."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@contextmanager
def lean_imports() -> Iterator[None]:
    """Other threads must import nothing meanwhile, so this is for a worker."""
    stand_ins = dict.fromkeys(_OPTIONAL) | {name: _DeferredModule(name) for name in _RARELY_USED}
    for name, module in stand_ins.items():
        sys.modules.setdefault(name, cast(ModuleType, module))
    try:
        yield
    finally:
        for name, module in stand_ins.items():
            if name in sys.modules and sys.modules[name] is module:
                del sys.modules[name]
