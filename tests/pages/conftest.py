import shutil
from itertools import count

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, west of Greenwich. By the test's end it must have made no request and logged no error."""
    faults, pages, numbers = [], [], count()

    def opened(html, width=1100, address="", **options):
        path = tmp_path / f"page{next(numbers)}.html"
        path.write_text(html, encoding="utf-8")
        size = {"width": width, "height": 800}
        page = browser.new_page(viewport=size, offline=True, timezone_id="America/Los_Angeles", **options)
        page.set_default_timeout(90_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or faults.append(request.url))
        page.goto(path.as_uri() + address)
        page.wait_for_selector("html[aria-busy=false]")
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults
