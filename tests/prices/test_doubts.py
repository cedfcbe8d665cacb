"""No verdict rests on a doubtful price, and the user can rule on any number of them in one file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prices.faults import disagreement, scaled, share
from simulated import random_walk
from support import read

import outsample
from outsample import InputError

CLEAN = share(1, 700)[["close"]]
HALVED = scaled(CLEAN, slice(500, None), 0.5)
DAY = str(CLEAN.index[500].date())
QUICK = {"walk": {"train": 250, "step": 250}, "jobs": 1}


def rule(*lines, header="symbol,date,ruling,value"):
    Path("corrections.csv").write_text("\n".join([header, *lines]))
    return {"corrections": "corrections.csv"}


def test_a_result_that_rests_on_a_doubt_is_suspect_until_it_is_ruled_on():
    ridge = outsample.run({"ACME": HALVED}, models=["ridge"], **QUICK).summary["models"]["ridge"]
    assert (ridge["verdict"], ridge["decided_by"]) == ("suspect", "doubtful_price")
    assert f"ACME on {DAY}" in ridge["reason"]
    ruled = outsample.run({"ACME": HALVED}, models=["ridge"], data=rule(f"acme,{DAY},split,2"), **QUICK).summary
    clean = outsample.run({"ACME": CLEAN}, models=["ridge"], **QUICK).summary
    assert ruled["models"]["ridge"]["verdict"] == clean["models"]["ridge"]["verdict"] != "suspect"
    for name in ("ridge", "buy_and_hold"):
        returns = [one["models"][name]["trading"]["total_return"] for one in (ruled, clean)]
        assert returns[0] == pytest.approx(returns[1])


def test_a_study_with_no_candidate_stops_instead():
    with pytest.raises(InputError, match=f"rests on a doubtful price: ACME on {DAY}"):
        outsample.run({"ACME": HALVED}, models=[], **QUICK)


@pytest.mark.parametrize("symbols", [45, 60])
def test_one_doubt_in_a_market_changes_nothing_and_is_noted(symbols):
    market = {f"S{seed}": random_walk(seed, 700)[["close"]] for seed in range(symbols)}
    market["S1"] = scaled(market["S1"], slice(30, None), 0.5)
    summary = outsample.run(market, models=["drift"], **QUICK).summary
    assert summary["models"]["drift"]["verdict"] != "suspect"
    (note,) = [note["text"] for note in summary["notes"] if note["kind"] == "doubtful"]
    assert "S1 on 2005-02-14" in note
    assert "much the same" in note or "too little" in note


def test_the_draft_is_a_corrections_file_once_it_is_filled_in(command):
    scaled(HALVED, slice(600, None), 1 / 3).to_csv("=ACME.csv")
    status, printed, _ = command("data", "=ACME.csv", "--draft", "corrections.csv")
    assert (status, DAY in printed) == (0, True)
    assert len(read("=ACME.csv", corrections="corrections.csv").doubts) == 2
    draft = pd.read_csv("corrections.csv")
    draft.assign(ruling="Split").to_csv("corrections.csv", sep=";", decimal=",", index=False)
    assert not disagreement(read("=ACME.csv", corrections="corrections.csv"), read(CLEAN))
    assert command("data", "=ACME.csv", "--draft", "corrections.csv")[0] == 2
    listed = json.loads(command("data", "=ACME.csv", "--json")[1])["doubts"]
    assert [doubt["date"] for doubt in listed] == draft["date"].tolist()


def test_keep_settles_a_doubt_and_undoes_a_repair():
    assert read(HALVED, **rule(f"asset,{DAY},keep,")).doubts == ()
    dirty = scaled(CLEAN, [500], 100)
    assert read(dirty).repairs
    for ruling in (f"asset,{DAY},keep,", "asset,,keep,"):
        panel = read(dirty, **rule(ruling))
        assert (panel.close.tolist(), panel.repairs, panel.doubts) == (dirty["close"].tolist(), (), ())


def test_drop_and_a_price():
    bars = share(1, 700)
    assert read(bars, **rule(f"asset,{DAY},drop,")).times.equals(bars.index.delete(500))
    dirty = scaled(bars, [500], 1.002, ["close", "adj_close"])
    mended = read(dirty, **rule(f"asset,{DAY},close,{float(bars['close'].iloc[500])!r}"))
    np.testing.assert_allclose(mended.close, read(bars).close)
    assert [repair.kind for repair in mended.repairs] == ["ruling"]
    assert read({"A": bars, "B": bars}, **rule("B,,drop,", "Z,,drop,")).symbols == ("A",)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"asset,{DAY},fix,", "row 2: 'fix' is not a ruling"),
        (f"asset,{DAY},split,", "row 2.*needs a date, and a value"),
        ("asset,2005-01-08,drop,", "row 2: asset has no bar on 2005-01-08"),
        ("asset,soon,drop,", "row 2.*not a date"),
    ],
)
def test_a_mistake_in_the_file_is_named(line, message):
    with pytest.raises(InputError, match=f"corrections.csv, {message}"):
        read(CLEAN, **rule(line))
