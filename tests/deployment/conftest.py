import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings
from typer.testing import CliRunner

from chartlake.apps.cli import app
from tests.support.prefect_server import PrefectServer


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    with PrefectServer(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def server(running_server):
    """With nothing deployed and no runs."""
    client = running_server.client
    for automation in client.read_automations():
        client.delete_automation(automation.id)
    for flow in client.read_flows():
        client.delete_flow(flow.id)
    for artifact in client.read_artifacts():
        client.delete_artifact(artifact.id)
    for pool in client.read_work_pools():
        client.delete_work_pool(pool.name)
    with temporary_settings({PREFECT_API_URL: running_server.url}):
        yield running_server


@pytest.fixture
def deploy():
    """`chartlake deploy` in this process. Returns what it printed."""

    def run(*arguments):
        result = CliRunner().invoke(app, ["deploy", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
