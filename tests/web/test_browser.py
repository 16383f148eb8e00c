import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import pytest

from assay.lake.store import Store
from assay.monitoring import activity
from assay.monitoring.events import Started, quiet
from sandbox import landing_table

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
pytest.importorskip("flask", reason="needs the `ui` extra")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.browser, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]

OFFLINE = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""
expect = playwright.expect


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE.split())


@contextmanager
def served(box):
    command = [Path(sys.executable).with_name("assay"), "-C", box.root, "ui", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for word in server.stderr.readline().split() if "://127.0.0.1:" in word)
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def link(hostile):
    with served(hostile) as url:
        yield url


@pytest.fixture
def address(page, link):
    """What the page's address is after the link, which is without the token."""
    page.goto(link)
    assert "?token=" in link
    assert page.url == link.partition("?")[0]
    return page.url


@pytest.fixture
def page(browser):
    """It fails the test on any error in the page, and on any request to another host."""
    opened, faults = browser.new_page(), []
    opened.on("pageerror", faults.append)
    opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
    local = ("http://127.0.0.1:", "file:", "data:")
    opened.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    expect.set_options(timeout=20_000)
    yield opened
    opened.close()
    assert not faults


def is_inert(page):
    planted = "main img, main script, main b, main i:not([style])"
    return page.evaluate("window.hacked") is None and not page.locator(planted).count()


def test_hostile_text_stays_text_on_every_page(page, address, markup):
    tabs = ("rows", "schema", "profile", "charts", "quarantine", "versions")
    paths = [f"table/{tab}?table=main.default.silver" for tab in tabs]
    for path in ("signals", "quarantine", "updates/1", *paths):
        assert page.goto(address + path).ok
        assert markup in page.locator("main").text_content(), path
        assert is_inert(page), path
    for path in ("", "table/quarantine?table=main.default.raw"):
        assert page.goto(address + path).ok
        assert is_inert(page), path


def test_from_the_graph_to_a_gold_row_and_its_records(page, address, markup):
    page.goto(address)
    page.locator('.node[data-table="gold"]').click()
    page.get_by_role("cell", name=markup).click()
    expect(page.get_by_role("heading", name="raw")).to_contain_text("At least 200 landed records")
    expect(page.get_by_role("cell", name="<b onclick=x>.json").first).to_be_visible()
    assert is_inert(page)


def test_from_a_signal_to_its_chart_by_keyboard_in_both_themes(page, address, markup):
    page.goto(address + "signals")
    for key in ("Tab", "Enter", "Tab", "Enter"):  # past the menu, and into the first signal
        page.keyboard.press(key)
    expect(page.get_by_role("textbox", name="Key")).to_have_value(markup)
    chart = page.locator(".chart").first
    expect(chart.locator(".trace").last.locator(".point")).to_have_count(2)

    def background():
        return chart.evaluate("chart => chart.layout.paper_bgcolor")

    light = background()
    page.get_by_role("button", name="Light / dark").click()
    assert background() != light


def test_the_report_opens_as_a_file(page, hostile, markup, tmp_path):
    hostile.assay("report", tmp_path / "report.html", "--raw")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".node")).to_have_count(3)
    assert markup in page.locator("main").text_content()
    assert is_inert(page)


def test_the_page_follows_an_update_and_shows_its_error(page, box):
    box.land("1.csv", "1")
    box.pipeline(
        landing_table("n INT"),
        """
        @dlt.table
        @dlt.expect_or_fail("small", "n < 5")
        def checked():
            return dlt.read_stream("raw")
        """,
    )
    with served(box) as url:
        page.goto(url)
        expect(page.get_by_text("Nothing is published yet")).to_be_visible()
        box.run()
        expect(page.locator(".node")).to_have_count(2)
        with activity.track_progress(Store(box.root / ".assay"), quiet) as listener:
            listener(Started("checked"))
            expect(page.locator(".node.running")).to_have_attribute("data-table", "checked")
        box.land("2.csv", "987654")
        box.run(code=1)
        page.goto(urljoin(url, "updates"))
        expect(page.locator(".notice.bad")).to_contain_text("1 row breaks the expectation `small`")
        assert "987654" not in page.content()
