"""The pages in a real browser. What they show is checked against the output tables."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import random_walk, together
from support import TINY_LSTM

import outsample
from outsample.engine.panel.repairs import Doubt, Repair
from outsample.reports import curves
from outsample.reports.chart import CHOSEN, curve
from outsample.reports.comparison import comparison_page
from outsample.reports.page import environment, render
from outsample.reports.report import report_page

MARKUP = '</script><img src=x onerror="document.title=1"><a href="x">b</a>'
LONG = [f"a_model_with_a_long_name[lookback=5 window=expanding features=everything alpha={n}]" for n in (1, 10)]
SYMBOLS = dict(zip([MARKUP, "B", "BB", "BRK", "C", "D"], together(0, 6, 520).values(), strict=True))
PHONE = {"width": 390, "has_touch": True, "is_mobile": True}
# What sticks out of the page, or is clipped by the box around it.
CUT_OFF = """() =>
    [...document.querySelectorAll('main :is(td, th, p, li, h1, h2, h3, dd, select, input, button, .fits, .chart)')]
    .filter(one => one.checkVisibility() && one.clientWidth)
    .filter(one => one.getBoundingClientRect().right > document.querySelector('main').getBoundingClientRect().right + 1
        || (one.tagName != 'SELECT' && one.tagName != 'INPUT' && one.scrollWidth > one.clientWidth + 1))
    .map(one => one.outerHTML.slice(0, 150))"""
PLACE = """(chart, x) => {
    const {xaxis, yaxis} = chart._fullLayout, box = chart.getBoundingClientRect();
    return [box.left + xaxis._offset + xaxis.d2p(x), box.top + yaxis._offset + yaxis._length / 2]; }"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Six symbols, two ridges with long names and a score, as the result and the folder that it wrote."""
    folder = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OUTSAMPLE_HOME", str(folder / "home"))
        models = [{"kind": "ridge", "name": name, "lookback": 2 + 3 * at} for at, name in enumerate(LONG)]
        models.append({"kind": "ridge", "name": MARKUP, "target": "rank", "pooled": True})
        result = outsample.run(
            SYMBOLS, name=MARKUP, models=models, walk={"train": 200}, trading={"rule": "rank"}, jobs=1
        )
        result.write(folder / "out")
    return result, folder / "out"


@pytest.fixture(scope="module")
def report(study):
    return (study[1] / "report.html").read_text(encoding="utf-8")


def settled(page):
    page.wait_for_selector("html[aria-busy=false]")
    return page


def tooltip(page, chart, x):
    """The lines of the tooltip that the mouse gets at this place on the x axis."""
    page.locator(chart).scroll_into_view_if_needed()
    page.mouse.move(0, 0)
    page.locator(f"{chart} .hoverlayer text").first.wait_for(state="detached")
    page.mouse.move(*page.locator(chart).evaluate(PLACE, x))
    page.locator(f"{chart} .hoverlayer text").first.wait_for()
    return [
        line.replace("\N{MINUS SIGN}", "-") for line in page.locator(f"{chart} .hoverlayer text").all_text_contents()
    ]


def drag_over(page, chart, first, last):
    page.locator(chart).scroll_into_view_if_needed()
    start, stop = (page.locator(chart).evaluate(PLACE, str(x)) for x in (first, last))
    page.mouse.move(start[0] - 8, start[1])
    page.mouse.down()
    page.mouse.move(stop[0] + 8, stop[1], steps=2)
    page.mouse.up()


def drawn(page, chart, label):
    script = "(chart, label) => chart.data.find(trace => trace.label == label)"
    trace = page.locator(chart).evaluate(script, label)
    return pd.Series(trace.get("y") or trace["close"], trace["x"], dtype=float)


def assert_sound(page, charts):
    visible = {chart.get_attribute("id"): chart for chart in page.locator(".chart:visible").all()}
    assert set(charts) <= set(visible)
    assert all(chart.locator(".trace path").count() for chart in visible.values())
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.locator("main img, .chart a").count() == 0
    return set(visible)


def test_the_charts_read_out_the_tables_and_follow_the_model(show, study, report):
    equity = pd.read_csv(study[1] / "equity.csv", index_col="date") / 100_000
    depth = equity / equity.cummax().clip(lower=1) - 1
    page = show(report)
    for name in LONG:
        page.select_option("#model", name)
        settled(page)
        worst = depth[name].idxmin()
        date, *values = tooltip(page, "#drawdown", worst)
        assert date == worst
        assert {line.split(" : ")[1] for line in values} == {
            f"{depth.loc[worst, one]:.2%}" for one in (name, "buy_and_hold")
        }
        assert any(line.endswith(f"{equity.loc[worst, name]:.4f}") for line in tooltip(page, "#equity", worst))
        pd.testing.assert_series_equal(drawn(page, "#equity", name), equity[name], atol=1e-7, check_names=False)
        assert page.locator("#equity").evaluate("chart => chart.data.map(trace => trace.label)").count(LONG[0]) == (
            name == LONG[0]
        )
    ranks = json.loads((study[1] / "results.json").read_text())["models"][name]["cross_section"]
    assert tooltip(page, "#quantiles", "Best")[-1].endswith(f"{ranks['quantile_returns'][-1]:.3%}")
    assert drawn(page, "#decay", name).to_dict() == pytest.approx(ranks["decay"], abs=1e-7)
    assert page.inner_text("#verdict").count("R²") == 1
    page.fill("#symbol", "brk")
    settled(page)
    rows = study[0].forecasts.query("model == @name and symbol == 'BRK'").set_index("target")
    shown = drawn(page, "#as-prices", name)
    np.testing.assert_allclose(shown, rows.loc[pd.to_datetime(shown.index), "forecast_price"], rtol=1e-6)
    assert drawn(page, "#candles", "Price").iloc[-1] == pytest.approx(SYMBOLS["BRK"]["close"].iloc[-1])


def test_choices_survive_back_and_reload(show, report, tmp_path):
    def state():
        settled(page)
        heading = page.inner_text(".verdict:visible h2").rpartition(": ")[0]
        close = drawn(page, "#candles", "Price").iloc[-1]
        (symbol,) = [name for name, bars in SYMBOLS.items() if bars["close"].iloc[-1] == pytest.approx(close)]
        assert (page.input_value("#model"), page.input_value("#symbol")) == (heading, symbol)
        return heading, symbol

    page = show(report, address="#model=gone&symbol=C")
    first, symbol = state()
    assert symbol == "C"
    other = next(name for name in LONG if name != first)
    page.select_option("#model", other)
    page.click("#symbol")
    page.keyboard.type("zz")
    assert page.locator(".no-match:visible").count() == 1
    page.fill("#symbol", "")
    page.keyboard.type("bb")
    page.keyboard.press("Backspace")
    page.click("nav a:text('Risk')")
    assert state() == (other, "B")
    (tmp_path / "elsewhere.html").write_text("Another page")
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    assert state() == (other, "B")
    page.reload()
    assert state() == (other, "B")
    page.go_back()
    page.go_back()
    page.wait_for_selector("[data-chosen=symbol]:text-is('C')")
    assert state() == (first, "C")


def test_a_phone_loses_nothing_and_zooms_with_two_fingers(show, report):
    page = show(report, address=f"#model={LONG[0]}", color_scheme="dark", **PHONE)
    with_returns = assert_sound(page, ["equity", "drawdown", "as-prices", "error-saved", "candles"])
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"
    labels = page.locator("#model option").all_text_contents()
    assert len(set(labels)) == 3
    assert max(map(len, labels)) <= 32
    page.locator(".tiles:visible dfn:text('Sharpe')").tap()
    assert "risk-free" in page.inner_text("#tip")

    page.locator("#equity").scroll_into_view_if_needed()
    box, before = page.locator("#equity").bounding_box(), len(drawn(page, "#equity", LONG[0]))
    touch = page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 20), ("touchMove", 50), ("touchMove", 100), ("touchEnd", 0)):
        fingers = [{"x": 200 + side * apart, "y": box["y"] + 150} for side in (-1, 1)] if apart else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert len(drawn(page, "#equity", LONG[0])) == pytest.approx(before / 5, rel=0.1)
    page.locator("figure:has(#equity) [data-zoom=all]").tap()
    assert len(drawn(page, "#equity", LONG[0])) == before

    page.select_option("#model", MARKUP)
    with_scores = assert_sound(settled(page), ["equity", "as-scores"])
    assert {"as-prices", "error-saved", "scatter"} <= with_returns - with_scores
    assert "R²" not in page.inner_text("#verdict")
    assert MARKUP in page.inner_text("h1")
    assert MARKUP in page.inner_text("figure:has(#equity) .keys")


def test_print_keeps_the_last_column(show, study, report, tmp_path):
    page = show(report)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert_sound(page, ["equity", "candles"])
    if shutil.which("pdftotext"):
        page.pdf(path=tmp_path / "report.pdf", format="A4")
        text = subprocess.run(["pdftotext", "report.pdf", "-"], capture_output=True, text=True, check=True).stdout
        for name in LONG:
            trading = study[0].summary["models"][name]["trading"]
            assert trading["max_drawdown_date"] in text
            assert f"{trading['costs_paid']:,.0f}" in text


def one_chart(times, values):
    traces = [curve(name, own, CHOSEN) for name, own in values.items()]
    chart = curves.time_chart("Long", "", times, curves.Scale(2, percent=True), traces)
    template = environment().from_string(
        '{% import "parts.html" as ui with context %}{% set title = "" %}{{ ui.chart("long") }}'
    )
    return render(template, {"long": chart}, {}, {})


def test_a_million_bars_keep_their_trough_and_every_value(show):
    times = pd.date_range("2020-01-01", periods=1_000_000, freq="min")
    one, other = np.random.default_rng(0).normal(0, 3e-4, (2, len(times))).cumsum(axis=1)
    one[654_321] = one.min() - 0.2
    other[654_300:654_322] = np.nan
    html = one_chart(times, {"one": one, "other": other})
    assert len(html) < 7e6
    page = show(html)
    whole = drawn(page, "#long", "one")
    assert len(whole) <= 10_000
    assert (pd.Timestamp(whole.idxmin()), whole.min(), whole.max()) == (
        times[654_321],
        *np.round([one.min(), one.max()], 4),
    )
    for reach in (10_000, 30):
        drag_over(page, "#long", times[654_321 - reach], times[654_321 + reach])
    date = f"{times[654_321]:%Y-%m-%d %H:%M}"
    assert sorted(tooltip(page, "#long", date)) == [date, f"one : {one[654_321]:.2%}", "other : none"]
    date = f"{times[654_330]:%Y-%m-%d %H:%M}"
    assert sorted(tooltip(page, "#long", date)) == [date, f"one : {one[654_330]:.2%}", f"other : {other[654_330]:.2%}"]


def test_repairs_and_a_network_on_closes_alone(show):
    bars = random_walk(0, 300)[["close"]]
    models = [TINY_LSTM | {"kind": "attention_lstm"}]
    findings = outsample.run(
        {"A": bars, "B": bars.iloc[20:] * 2}, models=models, walk={"train": 150, "step": "all"}, jobs=1
    ).findings
    date, close = bars.index[100], bars["close"].iloc[100]
    repairs = (
        Repair("A", date, "unit", MARKUP, 100 * close, close),
        Repair("gone", date, "zero", "Removed.", 0, np.nan),
    )
    panel = replace(findings.table.panel, repairs=repairs, doubts=(Doubt("B", date, "jump", "It may be a split."),))
    page = show(report_page(replace(findings, table=replace(findings.table, panel=panel))), **PHONE)
    assert_sound(page, ["losses", "attention", "members", "repaired", "candles"])
    assert drawn(page, "#members", "Symbols with a price").iloc[[19, 20]].tolist() == [1, 2]
    page.click(f"a:text('A {date.date()}')")
    settled(page)
    assert drawn(page, "#repaired", "As given").to_dict() == pytest.approx({str(date.date()): 100 * close})
    np.testing.assert_allclose(drawn(page, "#repaired", "Close, as used"), bars["close"].iloc[80:121], rtol=1e-6)
    assert MARKUP in page.inner_text("[data-rows=repair-made]")


def test_the_forecast_page(show):
    outlook = outsample.forecast(
        SYMBOLS, models=["ridge"], trading={"rule": "rank"}, as_of=SYMBOLS["B"].index[510], jobs=1
    )
    page = show(outlook.html(), **PHONE)
    held = outlook.positions.query("model == 'ridge' and weight != 0")
    cells = page.locator("#book [data-model]:visible tbody").first.locator("td").all_text_contents()
    assert dict(zip(cells[::2], cells[1::2], strict=True)) == {
        one.symbol: f"{one.weight:.2%}" for one in held.itertuples()
    }
    page.select_option("#model", "drift")
    page.fill("#symbol", "C")
    page.reload()
    assert_sound(settled(page), ["candles"])
    prices = outlook.forecasts.query("model == 'drift' and symbol == 'C'")["forecast_price"]
    np.testing.assert_allclose(drawn(page, "#candles", "drift").iloc[1:], prices, rtol=1e-6)
    assert page.locator(".one-model[data-rows=forecasts] td:nth-child(2)").all_text_contents() == [
        f"{price:,.2f}" for price in prices
    ]


def test_models_of_different_names_are_compared_side_by_side(show):
    results = [
        outsample.run(
            SYMBOLS["B"], models=[{"kind": "ridge", "name": name, "lookback": bars}], walk={"train": 100}, jobs=1
        )
        for name, bars in ((LONG[0], 2), (MARKUP, 9))
    ]
    folders = [result.write(name).parent for name, result in zip("ab", results, strict=True)]
    page = show(comparison_page([outsample.compare(*folders)]), **PHONE)
    assert_sound(page, ["equity-0-0"])
    returns = [
        result.equity.iloc[-1][name] / 100_000 - 1 for result, name in zip(results, (LONG[0], MARKUP), strict=True)
    ]
    assert page.locator("tr:has(dfn:text-is('Total return')) td").all_text_contents() == [
        "Total return",
        *(f"{one:.1%}" for one in returns),
    ]
    assert drawn(page, "#equity-0-0", f"After: {MARKUP}").iloc[-1] == pytest.approx(1 + returns[1])
