"""The stages that work on the forecast table: intervals, the selector and forecast files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import clustered, random_walk
from support import file_model, forecasts_of

import outsample

BARS = random_walk(0, 400)
TOMORROW = BARS["close"].pct_change().shift(-1).fillna(0)


def test_intervals_cover_nine_in_ten_under_clustered_volatility():
    rows = outsample.run(clustered(1), models=[], walk={"horizon": 3}).forecasts.query("model == 'ridge'").dropna()
    actual = rows["forecast_price"] * (1 + rows["actual_return"]) / (1 + rows["forecast_return"])
    covered = actual.between(rows["lower_price"], rows["upper_price"])
    assert covered.groupby(rows["horizon"]).mean().between(0.87, 0.93).all()
    is_wide = (width := rows["upper_price"] / rows["lower_price"]) > width.groupby(rows["horizon"]).transform("median")
    assert covered.groupby(is_wide).mean().between(0.85, 0.95).all()


def test_the_selector_switches_only_at_a_step_and_only_on_resolved_forecasts():
    early, late = TOMORROW.copy(), TOMORROW.copy()
    early.iloc[200:], late.iloc[:200] = 1.0, 0.01
    models = [file_model(late, "late"), file_model(early, "early"), {"kind": "selector"}]
    chosen = forecasts_of(outsample.run(BARS, models=models, walk={"train": 101, "step": 50}), "selector")
    np.testing.assert_array_equal(chosen, np.concatenate([late[100:150], early[150:250], late[250:399]]))


def test_a_grid_expands_into_candidates():
    model = {"kind": "ridge", "name": "r", "grid": {"lookback": [1, 2], "alpha": [1, 100]}}
    summary = outsample.run(BARS, models=[model], walk={"train": 200}).summary
    assert [name for name, one in summary["models"].items() if one["verdict"]] == [
        f"r[lookback={lookback} alpha={alpha}]" for lookback in (1, 2) for alpha in (1, 100)
    ]
    assert 0 <= summary["search"]["overfitting_probability"] <= 1


def test_our_own_forecasts_read_back_exactly_across_a_split():
    bars = BARS.assign(adj_close=BARS["close"])
    bars.iloc[300:, :4] /= 2
    walk = {"train": 200, "horizon": 2}
    first = outsample.run(bars, models=[], walk=walk)
    first.write("out")
    first.forecasts.drop(columns="forecast_return").to_csv("prices_only.csv", index=False)
    models = {
        name: {"kind": "file", "path": path, "model": "ridge"}
        for name, path in (("a", "out/forecasts.csv"), ("b", "prices_only.csv"))
    }
    second = outsample.run(bars, models=models, walk=walk)
    assert second.equity["a"].equals(first.equity["ridge"])
    np.testing.assert_allclose(forecasts_of(second, "b"), forecasts_of(first, "ridge"), atol=1e-15)
    assert not second.summary["models"]["a"]["lookahead_checked"]
    with pytest.raises(outsample.InputError, match="would overwrite"):
        second.write("out")


def test_everything_is_scored_on_the_bars_that_a_file_covers():
    result = outsample.run(BARS, models=[file_model(TOMORROW.iloc[250:350])], walk={"train": 100})
    assert result.equity.index[[0, -1]].tolist() == BARS.index[[250, 350]].tolist()
    assert result.forecasts.groupby("model").size().eq(100).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,forecast_return\n2005-12-01,0.01\n", "needs the columns origin"),
        ("origin,forecast_return\n2005-12-01,0.01\n2005-12-01,0.02\n", "rows 2 and 3.*two different values"),
        ("origin,forecast_return\n2005-12-03,0.01\n", "row 2.*not a bar"),
        ("origin,forecast_return\n2001-12-03,0.01\n", "no forecasts of asset"),
        (f"origin,forecast_return\n2005-12-01,{1.01 * BARS['close']['2005-12-01']:.2f}\n", "Call it forecast_price"),
        ("origin,forecast_price\n2005-12-01,10150\n", "in the units quoted"),
        ("model,origin,forecast_return\na,2005-12-01,0.01\nb,2005-12-02,0.01\n", "holds the models a, b"),
    ],
)
def test_bad_forecast_files(text, message):
    Path("f.csv").write_text(text)
    with pytest.raises(outsample.InputError, match=message):
        outsample.run(BARS, models={"kind": "file", "path": "f.csv"}, walk={"train": 100})


def test_the_last_price_on_the_stateful_tutorials_split(vendor_data):
    keys = {"data": {"price": "open", "adjust": False}, "walk": {"train": 229, "step": "all"}, "models": []}
    result = outsample.run(vendor_data / "published/GOOG.csv", **keys)
    assert result.summary["models"]["last_value"]["forecast"]["rmse"] == pytest.approx(50.395, abs=5e-4)
    assert forecasts_of(result, "last_value").index.get_level_values("origin")[0] == pd.Timestamp("2020-03-05")
