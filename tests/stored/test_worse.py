"""Is it worse? The paired tests, and the mode that uses them in the command, in Python and in pytest."""

import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from simulated import linear_edge
from support import file_model, write_scenario

import outsample
from outsample.engine.results import paired

pytest_plugins = ["pytester"]
BARS, TRUTH = linear_edge(0, 1600, share=0.1)
TRUE = pd.Series(TRUTH, BARS.index)
KEYS = {"walk": {"train": 100, "step": "all"}, "trading": {"rule": "long_short"}}


def blurred(share, seed=1):
    """A well-scaled forecast that keeps this share of the edge."""
    noise = TRUTH.std() * np.sqrt(1 / share - 1) * np.random.default_rng(seed).standard_normal(len(TRUE))
    return share * (TRUE + noise)


def replace_signal(forecasts):
    shutil.move(file_model(forecasts)["path"], "saved/inputs/given.csv")


def change(**keys):
    write_scenario("saved/scenario.toml", **tomllib.loads(Path("saved/scenario.toml").read_text()) | keys)


@pytest.fixture
def saved():
    outsample.save(BARS, "saved", models=[file_model(blurred(0.7))], jobs=1, **KEYS)


def checked(**options):
    return outsample.check("saved", worse=True, jobs=1, **options)[0]


def test_the_measures_and_their_errors_agree_with_other_sources():
    random = np.random.default_rng(0)
    actual = random.standard_normal((512, 6))
    old, new = (weight * actual + random.standard_normal(actual.shape) / 4 for weight in (0.05, 0.02))
    returns = 0.001 + random.standard_normal((2, 511)) / 100
    versions = paired.Version(old, True, returns[0]), paired.Version(new, True, returns[1])
    found = {one.measure: one for one in paired.differences(*versions, actual, 1, 252)}
    ics = np.array([[stats.spearmanr(*row).statistic for row in zip(one, actual, strict=True)] for one in (old, new)])
    assert {name: one.after for name, one in found.items()} == pytest.approx(
        {
            "r2": 1 - ((actual - new) ** 2).sum() / (actual**2).sum(),
            "correlation": np.corrcoef(new.ravel(), actual.ravel())[0, 1],
            "rank_ic": ics[1].mean(),
            "sharpe": returns[1].mean() / returns[1].std(ddof=1) * 252**0.5,
        }
    )
    fit = sm.OLS(ics[1] - ics[0], np.ones(512)).fit(cov_type="HAC", cov_kwds={"maxlags": 8, "use_correction": False})
    assert found["rank_ic"].error == pytest.approx(fit.bse[0])


@pytest.mark.parametrize("horizon", [1, 10])
def test_equally_good_versions_seldom_fail_and_the_stated_harm_is_caught(horizon):
    random, false_alarms, caught = np.random.default_rng(horizon), [], []

    def overlapping():
        return np.convolve(random.standard_normal(1000 + horizon - 1), np.ones(horizon), "valid")[:, None]

    for _ in range(300):
        edge = overlapping()
        actual = 0.3 * edge + overlapping()
        versions = (paired.Version(0.15 * (edge + overlapping()), True, random.normal(0, 1, 999)) for _ in range(2))
        found = paired.differences(*versions, actual, horizon, 252)
        false_alarms.append(any(one.tested(None, 3).outcome == "worse" for one in found))
        harmed = [replace(one, after=one.after - one.tested(None, 3).detectable) for one in found]
        caught += [one.tested(None, 3).outcome == "worse" for one in harmed]
    assert stats.binomtest(sum(false_alarms), 300, 0.05, alternative="greater").pvalue > 0.05
    assert 0.86 < np.mean(caught) < 0.94


def test_nothing_changed(saved):
    assert (checked().passed, checked().outcome) == (True, "same")


def test_an_improvement_passes_though_it_is_a_change(saved, command):
    replace_signal(TRUE)
    status, printed, _ = command("check", "saved", "--worse", "--jobs", 1)
    assert (status, printed.splitlines()[0]) == (0, "saved: better")
    assert "would catch a fall of" in printed
    assert command("check", "saved", "--jobs", 1)[0] == 1


def test_other_noise_of_the_same_size_passes(saved):
    replace_signal(blurred(0.7, seed=2))
    assert (checked().passed, checked().outcome) == (True, "changed")


@pytest.mark.parametrize(
    ("forecasts", "measure"),
    [
        (blurred(0.2), "correlation"),
        (blurred(0.7) * 10, "r2"),
        (blurred(0.7).where(np.arange(1600) % 4 == 0, 0), "sharpe"),
    ],
)
def test_harm_fails_and_is_not_saved(saved, contents, forecasts, measure):
    replace_signal(forecasts)
    before, comparison = contents("saved"), checked(update=True)
    assert (comparison.passed, comparison.outcome, contents("saved")) == (False, "worse", before)
    assert measure in [test.measure for test in comparison.pairs[0].tests if test.outcome == "worse"]


def test_higher_costs_fail_unless_nobody_would_notice(saved):
    change(trading=KEYS["trading"] | {"fee_bps": 1.01})
    assert checked().passed
    change(trading=KEYS["trading"] | {"fee_bps": 5})
    assert [(test.measure, test.outcome) for test in checked().pairs[0].tests] == [("sharpe", "worse")]


def test_a_leak_is_no_improvement(saved):
    replace_signal(BARS["close"].pct_change().shift(-1).fillna(0))
    assert checked().differences[0].startswith("Suspect: given.")


def test_a_shorter_test_or_no_model_cannot_pass(saved):
    change(walk={"train": 800, "step": "all"})
    assert checked().differences[0].startswith("Cannot tell: the test ran from 2005-05-20")
    change(walk=KEYS["walk"], models=[])
    assert checked().differences == ["Cannot tell: given is gone, and no model takes its place."]


def test_a_successor_of_another_name_is_tested_and_can_be_saved(saved):
    change(models=[{"kind": "ridge", "name": "next", "lookback": 1}], walk={"train": 100, "step": 100})
    comparison = checked(update=True)
    assert (comparison.passed, comparison.pairs[0].before, comparison.pairs[0].after) == (True, "given", "next")
    assert outsample.check("saved", jobs=1)[0].outcome == "same"


LUCKY = """
import numpy as np

class Lucky:
    "How well it is scaled depends on the seed alone."
    def fit(self, rows, labels):
        self.slopes = np.linalg.lstsq(rows, labels)[0] * np.random.uniform(0, 1)
    def predict(self, rows):
        return rows @ self.slopes
"""


def test_a_model_that_depends_on_its_seed_is_allowed_that_much():
    Path("mine.py").write_text(LUCKY)
    model = {"kind": "python", "factory": "mine.py:Lucky", "lookback": 1}
    outsample.save(BARS, "saved", models=[model], jobs=1, walk={"train": 600, "step": "all"})
    expected, found = Path("saved/expected.json"), {}
    measured = json.loads(expected.read_text())
    for seed in range(4, 9):
        change(seed=seed)
        found[seed] = checked()
    assert all(one.passed and one.outcome == "changed" for one in found.values())
    measured["seed_noise"]["python"]["deviations"]["r2"] = 0
    expected.write_text(json.dumps(measured))
    change(
        seed=max(
            found, key=lambda seed: abs(found[seed].pairs[0].tests[0].after - found[seed].pairs[0].tests[0].before)
        )
    )
    assert checked().outcome != "changed"


def test_compare_gives_the_same_answer(saved, command):
    replace_signal(blurred(0.2))
    for name, forecasts in (("before", blurred(0.7)), ("after", blurred(0.2))):
        outsample.run(BARS, models=[file_model(forecasts, name)], jobs=1, **KEYS).write(name)
    compared, replayed = outsample.compare("before", "after").pairs[0].tests, checked().pairs[0].tests
    assert [test.outcome for test in compared] == [test.outcome for test in replayed] == ["worse"] * 3
    figures = [[(test.before, test.after, test.error) for test in tests] for tests in (compared, replayed)]
    np.testing.assert_allclose(*figures, rtol=1e-6)
    assert [command("compare", *folders, "--worse")[0] for folders in (("before", "after"), ("after", "before"))] == [
        1,
        0,
    ]


def test_the_pytest_plugin(saved, pytester, tmp_path):
    for name, forecasts in (("better", TRUE), ("worse", blurred(0.2))):
        copy = shutil.copytree(tmp_path / "saved", pytester.path / name)
        shutil.move(file_model(forecasts)["path"], copy / "inputs/given.csv")
    for name in ("expected.json", "scenario.toml"):
        (shutil.copytree(tmp_path / "saved", pytester.path / f"lost_{name[:3]}") / name).unlink()
    project = pytester.mkdir("project")
    for name in ("scenario.toml", "expected.json"):
        (project / name).write_text("{}")
    pytester.runpytest().assert_outcomes(failed=4)
    pytester.runpytest("--outsample-worse").assert_outcomes(failed=3, passed=1)
    pytester.makeini("[pytest]\noutsample_worse = true")
    pytester.runpytest("better").assert_outcomes(passed=1)
