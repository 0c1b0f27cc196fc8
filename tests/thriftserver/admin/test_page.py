"""The web page in headless Chromium. Set FIRESTEEL_SCREENSHOTS to a folder to keep pictures of it."""

import os
import shutil
from contextlib import closing, suppress

import pytest
from pyhive.exc import OperationalError

from tests.thriftserver.support import ENDLESS, HOST, STATE, connect, eventually, rows, rpc, start

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromium-driver")

MARKUP = "<img src=x onerror=document.title=1>"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def text(self, selector):
        return self.browser.execute_script(
            "return document.querySelector(arguments[0])?.innerText ?? ''", selector
        )

    def wait_for(self, selector, words):
        eventually(lambda: words in self.text(selector))

    def click(self, selector, words=""):
        find = "[...document.querySelectorAll(arguments[0])].find(e => e.innerText.includes(arguments[1]))"
        eventually(
            lambda: self.browser.execute_script(f"const e = {find}; e?.click(); return !!e", selector, words)
        )

    def picture(self, name):
        if folder := os.environ.get("FIRESTEEL_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture(scope="module")
def page():
    options = webdriver.ChromeOptions()
    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
    for flag in ("--headless", "--no-sandbox", "--no-proxy-server", "--window-size=1280,1150", only_loopback):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield Page(browser)


def test_it_shows_the_server_and_stops_a_statement(serve, page):
    server = serve()
    origin = f"http://{HOST}:{server.ports.http_port}/"
    with closing(connect(server, user=MARKUP)) as client:
        rows(client, f"CACHE TABLE t AS SELECT id, id % 7 AS `{MARKUP}`, 'x' || id AS s FROM range(500000)")
        rows(client, "SELECT a.id % 5, count(*) FROM t a JOIN t b USING (id) WHERE a.id < 1000 GROUP BY 1")
        with suppress(OperationalError):
            rows(client, f"SELECT `{MARKUP}`")
        handle = start(client, ENDLESS, runAsync=True)
        page.browser.get(origin)
        page.wait_for("#running", "sum(id % 7)")
        assert MARKUP in page.text("#sessions") and MARKUP in page.text("#recent")
        assert (
            "500,000" in page.text("#cache")
            and "75%" in page.text("#cache")
            and "100%" in page.text("#tiles")
        )
        assert "Process" in page.text("#memory")
        page.picture("overview")

        page.click("#recent button", "JOIN")
        page.wait_for(".plan li li li", "InMemoryTableScan")
        assert "5 rows" in page.text(".operator") and "batches skipped: 3" in page.text(".plan")
        page.picture("plan")
        page.click("#details form button")
        page.click("#cache button")
        page.wait_for("#detail", MARKUP)
        page.picture("columns")
        page.click("#details form button")

        page.click("#running button", "Stop")
        page.wait_for("#login[open]", str(server.owner.path))
        page.picture("token")
        page.browser.find_element("id", "token").send_keys(server.owner.path.read_text())
        page.wait_for("#recent", "cancelled")
        assert rpc(client, "GetOperationStatus", handle).operationState == STATE.CANCELED_STATE

    loaded = page.browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
    assert loaded and all(url.startswith(origin) for url in loaded)
    assert page.browser.title == "Firesteel" and not page.browser.find_elements(
        "css selector", "main img, dialog img"
    )
    assert [entry for entry in page.browser.get_log("browser") if "401" not in entry["message"]] == []


def test_a_user_who_logs_in_stops_their_own_statement(serve, page, users_file):
    server = serve(users=users_file)
    with closing(connect(server, password="ann!")) as ann:
        start(ann, ENDLESS, runAsync=True)
        page.browser.get(f"http://ann:ann!@{HOST}:{server.ports.http_port}/")
        page.wait_for("#cache", "Only administrators")
        page.click("#running button", "Stop")
        page.wait_for("#recent", "cancelled")
