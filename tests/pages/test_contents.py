"""What the pages, the notebook's summaries and the terminal hold, without a browser."""

import io
import re
import textwrap
import time

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from simulated import random_walk, together
from support import ROOT

import outsample
from outsample.cli import terminal
from outsample.cli.progress import StageDisplay
from outsample.engine.base import progress
from outsample.reports import curves, glossary, wording
from outsample.reports.assumptions import assumptions
from outsample.reports.chart import CHOSEN, curve
from outsample.reports.focus import focus_on
from outsample.reports.notes import grouped
from outsample.reports.training_charts import timeline


def note(symbol, kind, text):
    return {"symbol": symbol, "kind": kind, "text": text}


def test_past_the_budget_a_chart_keeps_its_extremes_and_says_so(monkeypatch):
    monkeypatch.setattr(curves, "MOST_POINTS", 10_000)
    times = pd.date_range("2020-01-01", periods=30_000, freq="min")
    walks = np.random.default_rng(0).normal(size=(2, len(times))).cumsum(axis=1)
    chart = curves.time_chart("", "", times, curves.Scale(2), [curve("", walk, CHOSEN) for walk in walks])
    assert 2 * len(chart.times) <= 10_000
    assert f"holds {len(chart.times):,} of the 30,000 dates" in chart.how_to_read
    for trace, walk in zip(chart.shared, walks, strict=True):
        sent, whole = pd.Series(trace["y"].values, chart.times), pd.Series(walk, times)
        assert sent.equals(whole[chart.times])
        assert {whole.idxmin(), whole.idxmax(), times[0], times[-1]} <= set(chart.times)


def test_the_manual_has_the_pages_glossary():
    rows = re.findall(r"^\| (.+?) \| (.+) \|$", (ROOT / "docs/glossary.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert dict(rows[1:]) == glossary.TERMS


def test_terms_are_marked_once_and_never_inside_a_name():
    marked = glossary.explained("ridge[alpha=1] <b> has no edge: its Sharpe ratio, and Sharpe again")
    assert re.findall(r">([^<]+)</dfn>", marked) == ["no edge", "Sharpe ratio"]
    assert "&lt;b&gt;" in marked
    assert [term for _, term, _ in glossary.terms_in(marked)] == ["no edge", "Sharpe"]


@pytest.mark.parametrize(
    "names",
    [
        [
            f"lstm[units={units} lookback=20 dropout=0.1 learning_rate={rate}]"
            for units in (8, 16)
            for rate in (0.1, 0.01)
        ],
        [f"a long name that they all share, {word}, and an ending that they share too" for word in ("one", "two")],
    ],
)
def test_long_names_are_shortened_and_stay_distinct(names):
    short = wording.short_names(names)
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= 32


def test_a_markets_notes_fit_one_screen_and_the_weightiest_comes_first(capsys):
    notes = [note(f"S{at}", "gap", "No bars for a week.") for at in range(600)]
    for kind in ("late", "stale", "missing", "delisted", "range", "empty", "repeated_opens", "left_out"):
        notes += [note(f"S{at}", kind, f"Something about day {at}, {'at length ' * 8}") for at in range(100)]
    notes += [note("", "a_new_kind", "Unheard of."), note("", "ruin", "ridge lost everything.")]
    assert [group.kind for group in grouped(notes)][:4] == ["ruin", "left_out", "a_new_kind", "delisted"]
    terminal.print_notes(notes)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "ridge lost everything."
    assert "Unheard of." in lines
    assert sum(len(textwrap.wrap(line, 80)) for line in lines) <= 22
    assert re.search(r"more notes, also on: .*late starts", lines[-1])


def test_only_a_slow_stage_is_shown_and_start_up_does_not_count(monkeypatch):
    log = io.StringIO()
    display = StageDisplay(Console(file=log))
    ticks = [(0, "Quick", 0), (1, "Quick", 50), (1.2, "Quick", 100), (2, "Slow", 0), (22, "Slow", 10), (62, "Slow", 90)]
    for now, stage, done in ticks:
        monkeypatch.setattr(time, "monotonic", lambda now=now: now)
        display.update(stage, done, 100)
    assert log.getvalue().splitlines() == ["Slow: 10%", "Slow: 90%, about 5 s left"]


def test_the_progress_bar_hears_every_stage(monkeypatch, capsys):
    with terminal.progress_bar("Walking"):
        for at in progress.tracked("[red]Reading\x1b", range(2)):
            monkeypatch.setattr(time, "monotonic", lambda at=at: 1e12 + at)
    assert capsys.readouterr().err == "[red]Reading\\x1b: 50%\n"
    assert progress.listener.get() is None


def test_a_notebook_gets_a_small_summary():
    bars = {"<b>": random_walk(0, 20_000, freq="min")}
    result = outsample.run(bars, models=["ridge"], walk={"train": 1000, "step": "all"}, jobs=1)
    outlook = outsample.forecast(together(0, 12, 120), models=["ridge"], jobs=1)
    for summary in (result._repr_html_(), outlook._repr_html_()):
        assert len(summary.encode()) < 30_000
        assert not re.search("<script|<iframe|<b>", summary)
    assert f"{result.summary['models']['ridge']['trading']['max_drawdown']:.2%}" in result._repr_html_()
    first = outlook.forecasts.query("model == 'ridge'")["forecast_price"].iloc[0]
    assert f"<td>{first:,.2f}</td>" in outlook._repr_html_()


def words_of(page):
    return re.sub(r"<[^>]+>", "", page[page.index("<main>") : page.index("</main>")])


def test_a_monthly_score_has_no_prices_or_training_and_its_assumptions_are_stated():
    symbols = together(0, 10, 300)
    dates = symbols["S000"].index
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 10)), dates, list(symbols))
    trading = {"rule": "rank", "top": 2, "gross": 2, "impact": 0.5, "risk_free": 0.03}
    monthly = scores.groupby(dates.to_period("M")).tail(1)
    page = outsample.run(symbols, models={"theirs": monthly}, trading=trading, jobs=1).html()
    charts = set(re.findall(r'class="chart stale" id="([^"]+)"', page))
    assert {"rank-ic", "quantiles", "decay", "churn", "sides", "capacity", "as-scores"} <= charts
    assert not {"as-prices", "error-saved", "timeline"} & charts
    for phrase in ("best 2 symbols", "multiplied by 2", "impact of 0.5", "risk-free rate is 3.00%"):
        assert phrase in words_of(page)
    assert not re.search(r"\b(nan|None|inf)\b", words_of(page))


@pytest.mark.parametrize("symbols", [1, 2])
@pytest.mark.parametrize(("models", "heading"), [([], "Baselines only"), (["ridge"], "ridge: inconclusive")])
def test_a_test_of_two_bars_still_has_a_page(symbols, models, heading):
    words = words_of(outsample.run(together(0, symbols, 63), models=models, walk={"train": 60}, jobs=1).html())
    assert heading in words
    assert not re.search(r"\b(nan|None|inf)\b", words)


def test_a_model_that_learns_from_fewer_bars_is_said_to():
    models = [{"kind": "ridge", "name": "brief", "max_train": 80}]
    findings = outsample.run(random_walk(0, 300), models=models, walk={"train": 200}, jobs=1).findings
    assert "brief learns from the last 80 at most." in assumptions(findings)[0]
    trained_on, _ = timeline(focus_on(findings)).by_model["brief"]
    assert trained_on["base"][0] == random_walk(0, 300).index[findings.steps[0].first_origin - 79]
