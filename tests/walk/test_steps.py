from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import random_walk
from support import read

from outsample.engine.settings.walk import WalkSettings
from outsample.engine.walk.steps import first_origins, plan_steps


@pytest.mark.parametrize(
    ("walk", "expected"),
    [
        ({"step": 3}, [("retrain", 0, 4, 6), ("retrain", 0, 7, 9), ("retrain", 0, 10, 11)]),
        ({"step": "all"}, [("retrain", 0, 4, 11)]),
        (
            {"step": 3, "window": "rolling", "update": "finetune", "retrain_every": 2},
            [("retrain", 0, 4, 6), ("finetune", 3, 7, 9), ("retrain", 6, 10, 11)],
        ),
        ({"step": 4, "update": "rescale", "retrain_every": "never"}, [("retrain", 0, 4, 7), ("rescale", 0, 8, 11)]),
    ],
)
def test_steps_over_twelve_bars(walk, expected):
    assert list(plan_steps(np.arange(12), 4, WalkSettings(train=5, **walk))) == expected


@given(st.integers(1, 40), st.integers(1, 80), st.integers(1, 30), st.sampled_from(["expanding", "rolling"]))
def test_steps_cover_each_origin_once_whatever_follows(first, origins, step, window):
    walk = WalkSettings(train=first + 1, step=step, window=window)
    steps, longer = (list(plan_steps(np.arange(first + origins + more), first, walk)) for more in (0, 50))
    assert [bar for one in steps for bar in range(one.first_origin, one.last_origin + 1)] == [
        *range(first, first + origins)
    ]
    assert all(0 <= one.train_from < one.first_origin for one in steps)
    assert steps[:-1] == longer[: len(steps) - 1]


def test_a_late_listing_waits_for_as_much_history():
    bars = random_walk(0, 100, start="2020-01-01")
    prices = read({"OLD": bars, "NEW": bars.iloc[30:], "NEWEST": bars.iloc[90:]})
    assert first_origins(prices, WalkSettings(train=20)) == {"NEW": 19, "OLD": 19}
    assert first_origins(prices, WalkSettings(train=date(2020, 2, 1))) == {"NEW": 22, "OLD": 22}
