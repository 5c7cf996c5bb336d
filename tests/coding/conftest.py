import pytest

from tests.coding.support import coder, write_table


@pytest.fixture(scope="session")
def built_in():
    return coder()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return coder(icd_table=write_table(tmp_path_factory.mktemp("icd")))
