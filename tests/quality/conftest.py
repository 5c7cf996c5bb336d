import pytest

from chartlake.settings import Settings
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.gate import Gate


@pytest.fixture(scope="session")
def coder():
    return Coder(Settings())


@pytest.fixture(scope="session")
def gate_with(coder, tmp_path_factory):
    """Makes a gate, with a site's file if its content is given."""

    def make(rules=None, **settings):
        if rules is not None:
            settings["quality_rules"] = path = tmp_path_factory.mktemp("rules") / "quality.toml"
            path.write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        return Gate(Settings(**settings), coder)

    return make
