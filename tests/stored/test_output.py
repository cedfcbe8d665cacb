"""The output folder's tables, small and large."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import together

import outsample
from outsample.output import result as result_module
from outsample.output import tables

PRICES = together(0, 6, 160)
KEYS = {"walk": {"train": 100, "horizon": 2}, "trading": {"rule": "rank"}, "jobs": 1}
MODELS = ["ridge", {"kind": "ridge", "name": "=ranker", "target": "rank", "pooled": True}]


@pytest.fixture
def result():
    return outsample.run(PRICES, models=MODELS, **KEYS)


@pytest.fixture
def large(monkeypatch):
    """Makes every table of over 50 rows a large one."""
    return lambda: monkeypatch.setattr(tables, "MOST_CSV_ROWS", 50)


def test_parquet_holds_what_csv_does(result, large):
    result.write("small")
    large()
    result.write("large")
    for name, dates in (("forecasts", ["origin", "target"]), ("orders", ["date"]), ("equity", ["date"])):
        text = pd.read_csv(f"small/{name}.csv", parse_dates=dates).replace("'=ranker", "=ranker")
        compact = pd.read_parquet(f"large/{name}.parquet")
        compact = compact.astype(dict.fromkeys(compact.select_dtypes("category"), "str"))
        text = text.rename(columns={"'=ranker": "=ranker"})
        pd.testing.assert_frame_equal(compact, text, check_dtype=False, rtol=1e-6)
        assert not Path(f"large/{name}.csv").exists()
    assert outsample.compare("small", "large").passed
    assert pd.read_parquet("large/forecasts.parquet")["forecast_return"].equals(result.forecasts["forecast_return"])


def test_scores_have_a_column_of_their_own(result):
    result.write("out")
    filled = pd.read_csv("out/forecasts.csv").groupby("model")[["forecast_return", "score"]].count() > 0
    assert filled.loc[["ridge", "'=ranker"]].to_numpy().tolist() == [[True, False], [False, True]]


def test_a_very_large_study_writes_only_its_candidates(result, large, monkeypatch):
    result.write("whole")
    large()
    monkeypatch.setattr(result_module, "MOST_FORECASTS_WITH_BASELINES", 1000)
    result.write("out")
    assert set(pd.read_parquet("out/forecasts.parquet")["model"]) == {"ridge", "=ranker"}
    assert set(pd.read_parquet("out/orders.parquet")["model"]) == {"ridge", "=ranker", "buy_and_hold"}
    assert "momentum" in set(result.forecasts["model"])
    assert outsample.compare("whole", "out").passed


def test_compare_finds_changed_scores_in_parquet(result, large):
    large()
    result.write("before")
    outsample.run(PRICES, models=["ridge", MODELS[1] | {"lookback": 2}], **KEYS).write("after")
    comparison = outsample.compare("before", "after")
    assert "Stage forecasts: =ranker's first differ on 2005-05-20 (S000)." in comparison.differences
    assert [[test.measure for test in pair.tests] for pair in comparison.pairs] == [
        [],
        ["correlation", "rank_ic", "sharpe"],
    ]


def test_repairs_are_always_written(result):
    result.write("clean")
    assert Path("clean/repairs.csv").read_text() == "symbol,date,kind,action,before,after\n"
    bars = PRICES["S000"].copy()
    bars.iloc[120, bars.columns.get_loc("open")] = 0
    repaired = outsample.run({"S": bars}, models=["ridge"], walk={"train": 100}, jobs=1)
    (row,) = pd.read_csv(repaired.write("dirty").with_name("repairs.csv")).itertuples()
    assert (row.symbol, row.date, row.before) == ("S", str(bars.index[120].date()), 0)
    assert repaired.repairs["date"].tolist() == [bars.index[120]]


def test_a_result_has_typed_models_and_a_small_summary(result):
    figures = result.summary["models"]["ridge"]
    assert result.models["ridge"].verdict == figures["verdict"]
    assert np.isclose(result.models["ridge"].forecast.r2_oos, figures["forecast"]["r2_oos"])
    assert len(result._repr_html_().encode()) < 300_000


def test_a_draft_of_corrections_is_written_for_doubts_and_is_the_users_once_edited(result):
    bars = PRICES["S000"][["close"]].copy()
    bars.iloc[50:] /= 2
    keys = {"models": ["drift"], "walk": {"train": 100}, "jobs": 1}
    draft = outsample.run({"S": bars}, **keys).write("out").with_name("corrections_draft.csv")
    assert pd.read_csv(draft)[["symbol", "date"]].to_numpy().tolist() == [["S", str(bars.index[50].date())]]
    result.write("out")
    assert not draft.exists()
    outsample.run({"S": bars}, **keys).write("out")
    pd.read_csv(draft).assign(ruling="split").to_csv(draft, index=False)
    ruled = draft.read_bytes()
    outsample.run({"S": bars}, **keys).write("out")
    assert draft.with_name("corrections_draft_2.csv").exists()
    outsample.save({"S": bars}, "saved", data={"corrections": str(draft)}, **keys).write("out")
    assert [path.read_bytes() for path in Path("out").glob("corrections*")] == [ruled]
    assert Path("saved/inputs/corrections_draft.csv").read_bytes() == ruled
