"""The pages in a real browser."""

import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from simulated import random_walk, together
from support import TINY_LSTM

import outsample
from outsample.reports.comparison import comparison_page

MARKUP = '</script><img src=x onerror="document.title=1"><a href="x">b</a>'
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DRAWN = "chart => chart.querySelectorAll('.trace path, .trace rect').length"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a page on a phone. By the test's end it must have made no request and logged no error."""
    faults = []

    def opened(html, **options):
        Path("page.html").write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True, **options)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.endswith("page.html") or faults.append(request.url))
        page.goto(Path("page.html").absolute().as_uri())
        return page

    yield opened
    assert not faults


def assert_sound(page, charts):
    visible = page.locator(".chart:visible").all()
    assert len(visible) == charts
    assert all(chart.evaluate(DRAWN) for chart in visible)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("main img, .chart a").count() == 0


def test_a_report_of_many_symbols_and_models_with_markup_in_every_name(show):
    symbols = dict(zip([MARKUP, "B", "C"], together(0, 3, 400).values(), strict=True))
    models = [TINY_LSTM | {"kind": "attention_lstm", "name": MARKUP}, "ridge"]
    page = show(outsample.run(symbols, name=MARKUP, models=models, walk={"train": 200, "horizon": 2}).html())
    page.select_option("#model", label=MARKUP)
    assert_sound(page, charts=14)
    page.locator("#equity").hover()
    assert MARKUP in page.inner_text("h1")
    assert MARKUP in page.inner_text("#equity + .legend")
    assert page.locator(".chart a").count() == 0
    closes = "document.getElementById('candles').data[0].close.at(-1)"
    page.select_option("#model", label="ridge")
    page.select_option("#symbol", label="C")
    assert_sound(page, charts=12)
    assert page.evaluate(closes) == pytest.approx(symbols["C"]["close"].iloc[-1])
    assert page.inner_text(".verdict:visible h2").startswith("ridge: ")


def test_baselines_only_on_closes_alone_in_the_dark(show):
    page = show(
        outsample.run(random_walk(0, 300)[["close"]], models=[], walk={"train": 100}).html(), color_scheme="dark"
    )
    assert_sound(page, charts=10)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"
    assert page.pdf().startswith(b"%PDF")


def test_the_forecast_and_comparison_pages(show):
    bars = random_walk(0, 400)
    assert_sound(show(outsample.forecast({MARKUP: bars}, models=["ridge"], as_of=bars.index[390]).html()), charts=1)
    for name, fee in (("a", 1), ("b", 9)):
        outsample.run(bars, models={MARKUP: "ridge"}, walk={"train": 100}, trading={"fee_bps": fee}).write(name)
    assert_sound(show(comparison_page([outsample.compare("a", "b")])), charts=1)


def test_a_result_draws_itself_in_a_notebook(show):
    page = show(outsample.run(random_walk(0, 300), models=["ridge"], walk={"train": 100})._repr_html_())
    assert page.frame_locator("iframe").locator("#equity").evaluate(DRAWN)


def test_long_curves_are_thinned_but_keep_their_peaks_and_troughs():
    result = outsample.run(random_walk(0, 40_000, freq="min"), models=[], walk={"train": 1000, "step": "all"})
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', result.html())[1])
    holding = next(trace for trace in data["charts"]["equity"]["views"]["/"] if trace["name"] == "buy_and_hold")
    drawn = np.frombuffer(base64.b64decode(data["arrays"][holding["y"]["$"]][1:]), "<f4")
    true = (result.equity["buy_and_hold"] / 100_000).to_numpy("float32")
    assert len(drawn) < 1_300
    assert (drawn.min(), drawn.max(), drawn[-1]) == (true.min(), true.max(), true[-1])
