"""A reviewer's jobs in a real browser, on a small laptop's screen, in English and in Chinese."""

import os
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from chartlake.apps.listening import listen, url_of
from chartlake.apps.review.server import web_server
from chartlake.apps.review.service import ReviewService
from chartlake.apps.review.wording import Message
from chartlake.settings import Settings
from chartlake.storage import open_store
from samples import write_lines
from tests.review.mentioning import RUN_TOGETHER, change_rows, doubt_last_page, mention_at, run_order_together
from tests.review.site import TOKENS, named, reviewing, site_at
from tests.support.lakes import by_name

expect.set_options(timeout=120_000)
LANGUAGES = [pytest.param("en-US", marks=pytest.mark.slow), "zh-CN"]
_IS_IN_VIEW = """elements => elements.filter(each => each.checkVisibility()).map(each => {
    const { left, top, right, bottom } = each.getBoundingClientRect();
    return [top + 2, bottom - 2].every(y => each.contains(document.elementFromPoint((left + right) / 2, y)));
})"""
_KEY_UNDER_INPUT_METHOD = """code => document.body.dispatchEvent(
    new KeyboardEvent("keydown", { key: "Process", keyCode: 229, code, bubbles: true }))"""
_START_REJECTING = """count => void (window.done = (async () => {
    const until = async test => { while (!test()) await new Promise(wake => setTimeout(wake, 25)); };
    for (let made = 0; made < count; made++) {
        await until(() => document.querySelector("#item[aria-busy=false]:not([hidden])"));
        const problem = document.querySelector("#problem").textContent;
        if (problem) return [problem];
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "r", bubbles: true }));
    }
    await until(() => document.querySelector("#item[aria-busy=false]"));
    return [];
})())"""


@contextmanager
def served(lake):
    settings = Settings(review_sample=0)
    with listen("127.0.0.1", 0) as listener, closing(ReviewService(open_store(lake), settings)) as reviews:
        server = web_server(reviews, TOKENS)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url_of(listener, "127.0.0.1")
        finally:
            server.should_exit = True
            thread.join()


class Desk:
    """One reviewer's browser. Texts are given in English, and looked for in the browser's language."""

    def __init__(self, page, locale):
        self.page, self.locale = page, locale

    def word(self, text, **values):
        message = Message(text, **values)
        return message.chinese if self.locale == "zh-CN" else message.english

    def shows(self, selector, text, **values):
        expect(self.page.locator(selector)).to_contain_text(self.word(text, **values))

    def waits_for(self, name):
        self.shows("#item[aria-busy=false] #name", name)

    def selects(self, name):
        self.page.locator("#list li", has_text=self.word(name)).first.click()
        self.waits_for(name)

    def opens(self, text, file):
        self.page.click("[data-pile=documents]")
        expect(self.page.locator("#state")).to_be_visible()
        self.page.fill("#text", text)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#list li")).to_have_count(1)
        self.page.click("#list li")
        self.shows("#item[aria-busy=false] #file", file)

    def fills(self, **values):
        for name, value in values.items():
            self.page.fill(f"#values [name={name}]", value)

    def sees_whole(self, selector, count):
        assert self.page.locator(selector).evaluate_all(_IS_IN_VIEW) == [True] * count

    def photographs(self, name):
        """The manual's picture is one of these."""
        if folder := os.environ.get("REVIEW_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}-{self.locale}.png"))


@contextmanager
def desk_at(browser, address, locale, name="first"):
    with browser.new_context(viewport={"width": 1366, "height": 650}, locale=locale) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(f"{address}/#token={TOKENS[name]}")
        try:
            yield Desk(page, locale)
        finally:
            assert not faults


@pytest.mark.parametrize("locale", LANGUAGES)
def test_the_queue_stops_each_fault(ward, browser, locale):
    change_rows(ward, "出院小结.pdf", run_order_together)
    with served(ward.lake) as address, desk_at(browser, address, locale) as desk:
        page, keys = desk.page, desk.page.keyboard
        desk.selects("甘精胰岛素")
        desk.shows("#reasons", "the value is not plausible")
        page.evaluate(_KEY_UNDER_INPUT_METHOD, "KeyA")
        desk.shows("#problem", "The dose is not plausible for this drug.")
        page.click("#cancel")

        desk.selects(RUN_TOGETHER)
        desk.fills(name="苯磺酸氨氯地平片", dose="５ｍｇ", route="po", frequency="qd")
        page.locator("#list li", has_text="阿司匹林").click()
        desk.shows("#problem", "What you typed is not saved. Save it with Enter, or drop it with Esc.")
        page.click("#language")
        expect(page.locator("#save")).to_contain_text("Save" if locale == "zh-CN" else "保存")
        page.click("#language")
        page.click("#save")
        desk.shows("#notice", "Corrected")

        desk.selects("胆囊内有结石样物")
        desk.fills(code="K08.2")
        expect(page.locator("#title")).to_contain_text("edentulous")
        keys.press("Enter")
        expect(page.locator("#problem")).to_contain_text("edentulous")
        desk.fills(code="gallbladder")
        expect(page.locator("#candidates button").nth(5)).to_contain_text("gallbladder")
        page.locator("#list li", has_text="阿司匹林").click()
        desk.photographs("codes")
        desk.sees_whole("#actions button, #problem, #reasons, #crop, #candidates button:nth-child(-n+6)", 11)
        desk.fills(code="胆囊结石")
        keys.press("Enter")
        expect(page.locator("#title")).to_contain_text("Calculus of gallbladder")
        desk.fills(code="k80.1")
        expect(page.locator("#title")).to_contain_text("other cholecystitis")
        keys.press("Escape")

        page.fill("#text", desk.word("Lab result"))
        keys.press("Enter")
        expect(page.locator("#list li")).to_have_count(4)
        desk.selects("Albumin")
        desk.fills(value="５８．２", flag="偏高")
        keys.press("Enter")
        expect(page.locator("#list li")).to_have_count(3)
        desk.selects("Potassium")
        desk.fills(value="4.5")
        keys.press("Enter")
        desk.shows("#problem", "Saving removes the flag.")
        desk.photographs("flag")
        keys.press("Control+Enter")
        expect(page.locator("#list li")).to_have_count(2)

        page.reload()
        expect(page.locator("#item[aria-busy=false]")).to_be_visible()
        keys.press("u")
        desk.shows("#notice", "Undone")
        expect(page.locator("#item[aria-busy=false] #history li")).to_have_count(2)
        desk.shows("#reasons", "the value is not plausible")

    assert "苯磺酸氨氯地平片 5mg po qd" in ward.rows("pages", "出院小结.pdf")[0]["text"]
    results = {row["name"]: (row["value"], row["flag"], row["status"]) for row in ward.rows("lab_results")}
    assert (results["Albumin"], results["Potassium"]) == (("58.2", "high", "accepted"), ("45", "high", "review"))
    assert not any(row["decision"] for row in ward.rows("diagnoses"))


def prepare_chemistry(rows):
    doubt_last_page(rows)
    for row in rows["lab_results"]:
        row.update(flag=None)
    comment, remark = rows["blocks"][-3:-1]
    rows["mentions"] = [mention_at(comment, "Urea 6.1", kind="lab_result"), mention_at(remark, "Warfarin", "stopped")]


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["en-US", "zh-CN"])
def test_a_document_is_worked_through_and_finished(ward, browser, locale):
    change_rows(ward, "chemistry.pdf", prepare_chemistry)
    with served(ward.lake) as address, desk_at(browser, address, locale) as desk:
        page, keys = desk.page, desk.page.keyboard
        desk.opens("bram", "chemistry.pdf")
        expect(page.locator("#boxes div")).to_have_count(7)
        desk.photographs("document")
        page.click("#finish")
        desk.shows("#problem", "Values, mentions or pages are still open: {count}.", count=6)
        page.click("#list .heading button")
        desk.shows("#notice", "Accepted: {count}. To be decided one by one: {left}.", count=2, left=2)
        for name, value in (("Potassium", "4.5"), ("Albumin", "45.2")):
            desk.waits_for(name)
            desk.fills(value=value)
            keys.press("Enter")

        desk.waits_for("Urea 6.1")
        page.click("#make-row")
        desk.waits_for("New row")
        desk.fills(name="Urea", value="6.1", unit="mmol/L")
        keys.press("Enter")
        desk.shows("#item[aria-busy=false] #kind", "Added")
        desk.selects("Warfarin")
        desk.shows("#reasons", "The drug was stopped.")
        page.locator("#list li", has_text=desk.word("Doubtful page")).click()
        desk.shows("#item[aria-busy=false] #reasons", "there is ink that no line of text explains")
        desk.photographs("page")
        page.click("#checked")
        desk.shows("#item[aria-busy=false] #undo:visible", "Undo")

        page.click("#earlier")
        page.click("#item[aria-busy=false] #boxes [title=Glucose]")
        desk.waits_for("Glucose")
        desk.fills(value="5.6")
        keys.press("Enter")
        desk.shows("#item[aria-busy=false] #history", "Corrected")
        paper = page.locator("#paper").bounding_box()
        page.mouse.move(paper["x"] + 0.05 * paper["width"], paper["y"] + 0.85 * paper["height"])
        page.mouse.down()
        page.mouse.move(paper["x"] + 0.6 * paper["width"], paper["y"] + 0.92 * paper["height"], steps=3)
        page.mouse.up()
        desk.shows("#item[aria-busy=false] #reasons", "No text was read here.")
        page.select_option("#new-table", "fields")
        page.select_option("#values [name=name]", "birth_date")
        desk.fills(value="2999-01-01")
        page.click("#save")
        desk.shows("#problem", "A birth date cannot be in the future.")
        desk.photographs("adding")
        desk.fills(value="１９７０年５月６日")
        keys.press("Enter")
        desk.waits_for("Birth date")
        page.click("#finish")
        desk.shows("#about-state", "Finished by {name}", name="first")
        page.reload()
        desk.shows("#about-state", "Finished by {name}", name="first")

        desk.opens("mixed", "mixed.pdf")
        desk.shows("#withheld", "Quarantined" if locale == "zh-CN" else "quarantined")
        desk.fills(value="70007111")
        keys.press("Enter")
        desk.shows("#notice", "That freed the document from quarantine.")

    born = named(ward.rows("fields", "chemistry.pdf"), "birth_date")
    assert born["value"] == "1970-05-06" and born["bbox"] == pytest.approx([0.05, 0.85, 0.6, 0.92], abs=0.01)
    assert named(ward.rows("lab_results"), "Glucose")["value"] == "5.6"
    assert by_name(ward.lake, "finished_by")["chemistry.pdf"] == "first" and by_name(ward.lake)["mixed.pdf"] == "landed"
    assert not any(row["needs_review"] for table in ("pages", "chunks") for row in ward.rows(table, "chemistry.pdf"))


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["en-US", "zh-CN"])
def test_a_colleagues_decision_is_shown_and_the_typing_stays(ward, browser, locale):
    with served(ward.lake) as address, desk_at(browser, address, locale, "second") as desk:
        desk.selects("甘精胰岛素")
        desk.fills(dose="12U")
        with reviewing(ward.lake) as colleague:
            colleague.decide("胰岛素", "reject")
        desk.page.keyboard.press("Enter")
        desk.shows("#problem", "This has changed, or someone else has decided it. Nothing was saved; look again.")
        expect(desk.page.locator("#values [name=dose]")).to_have_value("12U")
        desk.page.click("#save")
        overruling = "That overrules the decision of {name}: {decision}, {value}."
        desk.shows("#problem", overruling, name="first", decision=Message("Rejected"), value="1210U")
        desk.photographs("overruling")
        assert named(ward.rows("medications"), "甘精胰岛素")["reviewer"] == "first"
        desk.page.click("#confirm")
        desk.shows("#notice", "Corrected")
    assert named(ward.rows("medications"), "甘精胰岛素")["dose"] == "12U"


@pytest.mark.slow
def test_two_reviewers_make_fifty_decisions_each_at_once(source, lake, browser):
    source.mkdir()
    results = [f"{name}\t{9000 + n}\tmmol/L\t1-9" for n, name in enumerate(["Potassium", "Sodium"] * 3)]
    for number in range(19):
        heading = ["Laboratory Report", f"MRN: 005550{number:02}", "Test\tResult\tUnit\tRange"]
        write_lines(source / f"{number}.pdf", [*heading, *results])
    site = site_at(source, lake)
    site.ingest()
    with (
        served(lake) as address,
        desk_at(browser, address, "en-US", "first") as one,
        desk_at(browser, address, "zh-CN", "second") as other,
    ):
        for desk in (one, other):
            desk.page.evaluate(_START_REJECTING, 50)
        assert [desk.page.evaluate("window.done") for desk in (one, other)] == [[], []]
    decided = [(row["reviewer"], row["document_id"]) for row in site.rows("lab_results") if row["decision"]]
    assert [[name for name, _ in decided].count(name) for name in TOKENS] == [50, 50]
    assert len(set(decided)) == len({document for _, document in decided})
