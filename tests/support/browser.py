"""Fixtures with a real headless Chromium: from PATH, else Debian's, where the tests run as root as they do in CI."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def find_chromium():
    return next(filter(None, map(shutil.which, _NAMES)), None)


def _install_chromium():
    # Test processes run side by side, and apt lets only one in.
    script = "command -v chromium || { apt-get update -qq; apt-get install -y -qq --no-install-recommends chromium; }"
    variables = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(["flock", __file__, "sh", "-c", script], env=variables, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright keeps an event loop running, which would upset other modules' async code."""
    if os.geteuid() == 0 and shutil.which("apt-get"):
        _install_chromium()
    if not find_chromium():
        pytest.skip("put chromium on PATH to run the browser tests")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=find_chromium(), args=list(_FLAGS))
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A tab. `requested` lists the URLs it asked for, and `faults` its script errors and dialogs."""
    with browser.new_context(viewport={"width": 1360, "height": 800}) as context:
        tab = context.new_page()
        tab.set_default_timeout(120_000)
        tab.requested, tab.faults = [], []
        tab.on("request", lambda request: tab.requested.append(request.url))
        tab.on("pageerror", lambda error: tab.faults.append(str(error)))
        tab.on("dialog", lambda dialog: (tab.faults.append(dialog.message), dialog.dismiss()))
        yield tab
