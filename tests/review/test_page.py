"""`chartlake review` as a process, and its page in a real browser."""

import signal
import socket
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from chartlake.apps.review.server import serve
from chartlake.errors import ChartlakeError
from chartlake.settings import Settings
from chartlake.storage import open_store
from tests.review.mentioning import FIRST, SECOND, add_mentions
from tests.review.site import SCRIPT, named
from tests.support.commands import start

expect.set_options(timeout=120_000)
_KEYS_AT_ONCE = """keys => [...keys].map(key => new KeyboardEvent("keydown", {key, bubbles: true}))
    .forEach(event => document.body.dispatchEvent(event))"""
_DARK_PIXELS = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
    .filter((level, index) => index % 4 == 0 && level < 90).length"""


@contextmanager
def served(lake, **variables):
    with start("review", lake, "--port", 0, **variables) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGINT)
            said = "".join(process.communicate(timeout=120))
    assert (process.returncode, said) == (0, "Open this link to review. Ctrl-C ends the server.\n")


def wait_for(page, name):
    expect(page.locator("#item[aria-busy=false] #name")).to_have_text(name)


def test_a_reviewer_works_through_the_queue_by_keyboard(site, page):
    (site.source / "mixed.pdf").unlink()
    with served(site.lake, CHARTLAKE_REVIEW_SAMPLE=1) as link:
        address, _, token = link.partition("#token=")
        assert address.startswith("http://127.0.0.1:")
        page.goto(link)
        wait_for(page, "Digoxin")
        assert page.url == address
        expect(page.locator("#reasons")).to_contain_text("not plausible")
        expect(page.locator("#reasons li", has_text="not plausible").locator("code")).to_have_text("implausible")
        assert page.locator("#crop").evaluate(_DARK_PIXELS) > 1000
        assert page.locator("#page").evaluate(_DARK_PIXELS) > 1000

        page.evaluate(_KEYS_AT_ONCE, "2 tablets")
        page.keyboard.press("Escape")
        page.keyboard.type("c0.125\n")
        expect(page.locator("#problem")).to_contain_text("with its unit")
        page.keyboard.type("mg\n")
        wait_for(page, "Essential hypertension")
        page.keyboard.type("j")
        wait_for(page, "Patient id")
        expect(page.locator("#no-scan")).to_contain_text("The source file is gone")
        expect(page.locator("#withheld")).to_contain_text("quarantined")

        page.keyboard.type("/potassium\n")
        wait_for(page, "Potassium")
        page.keyboard.type("c540\n")
        expect(page.locator("#confirm")).to_be_visible()
        page.keyboard.press("Escape")
        page.keyboard.type("r")
        expect(page.locator("#empty")).to_be_visible()
        page.keyboard.type("u")
        expect(page.locator("#notice")).to_contain_text("Undone")
        expect(page.locator("#item[aria-busy=false] #reasons")).to_contain_text("not plausible")
        page.keyboard.type("a")
        expect(page.locator("#confirm")).to_be_visible()
        page.keyboard.press("Control+Enter")
        expect(page.locator("#empty")).to_be_visible()

        page.fill("#text", "")
        page.keyboard.press("Enter")
        page.select_option("#table", "diagnoses")
        wait_for(page, "Essential hypertension")
        page.keyboard.type("2\n")
        expect(page.locator("#empty")).to_be_visible()

        page.select_option("#table", "lab_results")
        page.click("[data-pile=spot_check]")
        page.locator("#list li", has_text=SCRIPT).click()
        wait_for(page, SCRIPT)
        # The second key comes before the next value is on the screen.
        page.evaluate(_KEYS_AT_ONCE, "ar")
        expect(page.locator("[data-pile=decided] b")).to_have_text("4")

        page.click("#sign-out")
        page.fill("#token", "wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("not known")
        page.fill("#token", token)
        page.keyboard.press("Enter")
        wait_for(page, "Patient id")

    assert not page.faults
    assert all(url.startswith(address) and token not in url and "otassium" not in url for url in page.requested)
    assert named(site.rows("medications"), "Digoxin")["dose"] == "0.125mg"
    results = {row["name"]: row["decision"] for row in site.rows("lab_results") if row["decision"]}
    assert results == {"Potassium": "accept", SCRIPT: "accept"}
    assert site.rows("diagnoses")[0]["code"] == "I10"


def test_a_reviewer_dismisses_one_mention_and_confirms_another(site, page):
    add_mentions(site)
    with served(site.lake) as link:
        page.goto(link)
        wait_for(page, "Digoxin")
        expect(page.locator("#dismiss")).to_be_hidden()
        page.keyboard.type("d")
        page.select_option("#table", "mentions")
        page.locator("#list li", has_text=FIRST).click()
        wait_for(page, FIRST)
        expect(page.locator("#reasons code")).to_have_text("unexplained_mention")
        expect(page.locator("#accept")).to_be_hidden()
        assert page.locator("#crop").evaluate(_DARK_PIXELS) > 1000
        page.keyboard.type("ad")
        expect(page.locator("#notice")).to_contain_text("Dismissed")
        expect(page.locator("#list li", has_text=FIRST)).to_have_count(0)
        page.locator("#list li", has_text=SECOND).click()
        wait_for(page, SECOND)
        page.click("#real")
        expect(page.locator("[data-pile=decided] b")).to_have_text("2")

    assert not page.faults
    assert [named(site.rows("mentions"), text)["decision"] for text in (FIRST, SECOND)] == ["dismiss", "confirm"]
    assert not site.rows("pages", "summary.pdf")[0]["needs_review"]


def test_a_port_in_use_is_a_plain_error(site):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ChartlakeError, match="another --host or"):
        serve(open_store(site.lake), Settings(), "127.0.0.1", taken.getsockname()[1])
