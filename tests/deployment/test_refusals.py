"""What `chartlake deploy` refuses, before it has changed anything."""

import socket

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.storage import open_store


@pytest.fixture(autouse=True)
def no_server():
    with temporary_settings({PREFECT_API_URL: None}):
        yield


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "No Prefect server is set"),
        (("inbox",), "both SOURCE and LAKE"),
        (("inbox", "inbox/lake"), "inside its own source"),
        (("/on/the/workers/Fictional-Zebulon.PDF", "lake"), "SOURCE is one file"),
        (("--cron", "nightly"), "no cron schedule"),
        (("--cron", ""), "no cron schedule"),
        (("--interval", "often"), "no duration"),
        (("--interval", "0"), "between a second and a year"),
        (("--cron", "0 2 * * *", "--interval", "1h"), "not both"),
        (("--timezone", "Beijing"), "no time zone"),
        (("--config", "missing.toml"), "missing.toml"),
    ],
)
def test_wrong_usage(deploy, arguments, message):
    with pytest.raises(SettingsError, match=message):
        deploy(*arguments)


def test_one_file_is_refused_whatever_its_name_and_a_folder_is_not(deploy, place):
    inbox = place()
    open_store(inbox).write("scans.pdf/Fictional-Zebulon", b"%PDF")
    with pytest.raises(SettingsError, match="SOURCE is one file") as refusal:
        deploy(f"{inbox}/scans.pdf/Fictional-Zebulon", "lake")
    assert "Zebulon" not in str(refusal.value)
    with pytest.raises(SettingsError, match="No Prefect server is set"):
        deploy(f"{inbox}/scans.pdf", "lake")


def test_a_server_that_does_not_answer(deploy):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}/api"
        with (
            temporary_settings({PREFECT_API_URL: f"http://admin:hunter2@{address}"}),
            pytest.raises(ChartlakeError, match=f"at {address} does not answer.*check PREFECT_API_URL") as refusal,
        ):
            deploy()
    assert "hunter2" not in str(refusal.value)
