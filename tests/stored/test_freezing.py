"""A saved scenario holds every input as it came, and gives the results that a plain run gives."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import random_walk, together

import outsample
from outsample.regression import freeze

PRICES = together(1, 6, 260)
DAYS = PRICES["S000"].index
KEYS = {"walk": {"train": 120}, "verdict": {"count_earlier_trials": False}, "jobs": 1}
NOISE = np.random.default_rng(5).standard_normal((260, 6))
SCORES = pd.DataFrame(NOISE, DAYS, list(PRICES))


def assert_frozen(source, **keys):
    """The inputs, which are all under `given`, are deleted before the replay."""
    direct, frozen = outsample.run(source, **KEYS | keys), outsample.save(source, "saved", **KEYS | keys)
    shutil.rmtree("given")
    assert frozen.summary["models"] == direct.summary["models"]
    pd.testing.assert_frame_equal(frozen.repairs, direct.repairs)
    assert outsample.check(shutil.move("saved", "moved"), jobs=1)[0].differences == []
    return frozen


@pytest.fixture(autouse=True)
def given():
    Path("given/prices").mkdir(parents=True)


def test_every_kind_of_file():
    for symbol, bars in PRICES.items():
        bars.to_csv(f"given/prices/{symbol}.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    Path("given/members.csv").write_text("symbol,start,end\n" + "".join(f"{s},2005-01-03,\n" for s in list(PRICES)[1:]))
    Path("given/other").mkdir()
    SCORES.to_csv("given/values.csv")
    (20 + SCORES[["S000"]].set_axis(["vix"], axis=1)).to_csv("given/other/values.csv")
    pd.DataFrame({"DTB3": 3.0}, DAYS).to_csv("given/DTB3.csv")
    pd.DataFrame(NOISE[:, :2].round(2), DAYS, ["Mkt-RF", "SMB"]).assign(RF=0.01).to_csv("given/factors.csv")
    random_walk(9, 260).to_csv("given/SPY.csv")
    frozen = assert_frozen(
        {
            "data": {
                "files": "given/prices",
                "members": "given/members.csv",
                "series": {"file": "given/other/values.csv"},
            }
        },
        models=[{"kind": "ridge", "features": ["vix"]}, {"kind": "file", "path": "given/values.csv"}],
        trading={"rule": "rank", "risk_free": "given/DTB3.csv"},
        verdict=KEYS["verdict"] | {"benchmark": "given/SPY.csv", "factors": ["given/factors.csv"]},
    )
    assert frozen.models["ridge"].factors is not None
    with Path("moved/inputs/DTB3.csv").open("a") as file:
        file.write("2007-01-02,3.0\n")
    assert outsample.check("moved", jobs=1, worse=True)[0].differences == ["Input changed: inputs/DTB3.csv."]


@pytest.mark.parametrize("large", [False, True])
def test_dataframes_and_a_benchmark_that_is_a_symbol(large, monkeypatch):
    monkeypatch.setattr(freeze, "MOST_CSV_ROWS", 100 if large else 10_000)
    members = pd.DataFrame({"symbol": list(PRICES)[:5], "start": "2005-01-03", "end": None})
    assert_frozen(
        PRICES,
        data={"members": members, "series": [{"file": SCORES}]},
        models={
            "fit": {"kind": "ridge", "features": ["series"]},
            "wide": SCORES,
            "long": SCORES.stack().rename("score") * 2,
        },
        trading={"rule": "rank"},
        verdict=KEYS["verdict"] | {"benchmark": "S001"},
    )
    assert Path("moved/prices/S000.parquet").exists() == large


def test_errors_are_kept_so_that_their_repair_is_replayed():
    bars = PRICES["S000"].copy()
    bars.iloc[150:153, :4] *= 100
    bars.iloc[200, 0] = 0
    assert len(assert_frozen({"S": bars}, models=["ridge"]).repairs) > 1
    assert pd.read_csv("moved/prices/S.csv")["open"].iloc[[151, 200]].tolist() == pytest.approx(
        [bars["open"].iloc[151], 0]
    )


@pytest.mark.parametrize("from_a_file", [False, True])
def test_returns(from_a_file):
    SCORES.to_csv("given/returns.csv")
    assert_frozen("given/returns.csv" if from_a_file else SCORES, data={"values": "returns_percent"}, models=["ridge"])


def test_intraday_bars_with_a_time_zone():
    bars = random_walk(0, 260, freq="h").tz_localize("Asia/Tokyo")
    assert assert_frozen({"BTC": bars}, models=["ridge"]).findings.table.panel.in_utc == {"BTC"}


def test_a_failed_save_leaves_nothing():
    from sklearn.linear_model import Ridge

    with pytest.raises(outsample.InputError, match="no Python objects"):
        outsample.save(PRICES, "saved", models=[Ridge()])
    Path("given/bad.csv").write_text("date,close\n2020-01-01,1\n2020-01-01,2\n")
    with pytest.raises(outsample.InputError, match=r"^bad\.csv"):
        outsample.save("given/bad.csv", "saved", models=["ridge"])
    assert not Path("saved").exists()


def test_some_symbols_of_a_file_whose_habits_other_inputs_share():
    closes = pd.DataFrame({f"{symbol}é": bars["close"] for symbol, bars in PRICES.items()})
    closes.to_csv("given/all.csv", date_format="%d/%m/%Y", encoding="cp1252")
    Path("given/members.csv").write_text("symbol,start,end\nS000é,03/01/2005,\nS001é,03/01/2005,01/11/2005\n", "cp1252")
    data = {"symbols": ["S000é", "S001é"], "members": "given/members.csv", "date_order": "dmy", "encoding": "cp1252"}
    assert_frozen("given/all.csv", data=data, models=["ridge"])
    assert len(list(Path("moved/prices").iterdir())) == 2


def test_a_symbol_can_be_dropped_on_purpose():
    outsample.save(PRICES, "saved", models=["drift"], **KEYS)
    Path("saved/prices/S005.csv").unlink()
    scenario = Path("saved/scenario.toml")
    scenario.write_text(scenario.read_text().replace('"prices/S005.csv",', ""))
    assert outsample.check("saved", worse=True, jobs=1)[0].differences[0] == "Prices changed: S005 was removed."
    assert [outsample.check("saved", update=update, jobs=1)[0].passed for update in (True, False)] == [True, True]
