"""How often the verdict is wrong, where the truth is known. Prints the tables of docs/verdict.md.

python benchmarks/calibration.py [--cases 200] [--lstm-cases 40] [--first-seed 100000] [--only WORD] [--skip WORD]
                                 [--keep FOLDER]

With --keep, each case is stored as it finishes, and a later run goes on from there.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import simulated
import simulated_markets as markets
from measure import heading, row, scratch
from scipy.stats import binomtest
from simulated import Array
from simulated_markets import Market

import outsample
from outsample.engine.evidence.by_date import by_date
from outsample.engine.evidence.cross_section import selection
from outsample.engine.evidence.inference import LEVEL
from outsample.engine.evidence.schedule import between_issues, every_bar
from outsample.engine.evidence.skill import skill_p_value
from outsample.engine.evidence.timing import timing
from outsample.reports.wording import VERDICTS, ranked_candidates

CREDITED = ("edge", "skill_only")


@dataclass(frozen=True)
class Case:
    verdict: str  # empty for a signal with no skill, which is not traded
    figure: float  # a model's R², or a signal's rank IC
    true_r2: float = 0
    faded: bool = False


@dataclass(frozen=True)
class ModelRow:
    """A whole study, from prices to the best candidate's verdict, in a workspace of its own."""

    series: str
    model: str
    make: Callable[[int], Any]  # prices, or prices and the true forecasts
    rule: str = "long_flat"
    has_skill: bool = False

    @property
    def name(self) -> str:
        return f"{self.series}, {self.model}"

    def judge(self, seed: int) -> Case:
        made = self.make(seed)
        prices, truth = made if isinstance(made, tuple) else (made, None)
        with scratch():
            keys: dict[str, Any] = {"models": [self._model(prices)], "trading": {"rule": self.rule}}
            summary = outsample.run(prices, walk={"train": 756}, jobs=1, cache=False, **keys).summary
        best, true_r2 = summary["models"][ranked_candidates(summary)[0]], 0.0
        if truth is not None:
            actual = prices["close"].pct_change().to_numpy()[756:]
            true_r2 = 1 - np.sum((actual - truth[755:-1]) ** 2) / np.sum(actual**2)
        return Case(best["verdict"], best["forecast"]["r2_oos"], true_r2, best["faded"] is not None)

    def _model(self, prices: Any) -> dict[str, Any]:
        if self.model == "best of 20 ridges":
            return {"kind": "ridge", "grid": {"lookback": list(range(1, 21))}}
        if self.model in ("ridge", "lstm"):
            return {"kind": self.model}
        # The true drift, or that scaled by calm: both know something, but nothing about the next return's direction.
        forecast = pd.Series(0.2 / 252, prices.index)
        if self.model == "volatility timing":
            forecast *= simulated.VOLATILITY / prices["close"].pct_change().ewm(span=20).std()
        forecast.rename_axis("origin").rename("forecast_return").dropna().to_csv("forecasts.csv")
        return {"kind": "file", "path": "forecasts.csv"}


@dataclass(frozen=True)
class SignalRow:
    """A score on a market. Neither credited verdict is possible without skill, so only those with it are traded."""

    market: str
    signal: str
    horizon: int = 1
    every: int = 1  # bars from one issue to the next
    strength: float = 0  # see `planted`
    lasts: float = 1  # the share of the bars for which it is planted

    @property
    def name(self) -> str:
        return f"{self.market}, {self.described}, {self.held}"

    @property
    def described(self) -> str:
        lasting = " for the first half" if self.lasts < 1 else ""
        return f"{self.signal}, planted at {self.strength:g}{lasting}" if self.strength else self.signal

    @property
    def held(self) -> str:
        return f"issued every {self.every}" if self.every > 1 else str(self.horizon)

    @property
    def has_skill(self) -> bool:
        return self.strength > 0

    def judge(self, seed: int) -> Case:
        market = MARKETS[self.market](seed)
        signal, bars = SIGNALS[self.signal](market, seed), np.arange(len(market.returns))[:, None]
        if self.strength:
            is_planted = bars - markets.YEAR < self.lasts * (len(bars) - markets.YEAR)
            market = markets.planted(market, signal, self.strength * is_planted)
        table = markets.table_of(market, {"signal": signal}, self.horizon, self.every)
        issued, values = table.forecasts["signal"].issued, table.forecasts["signal"].at(1)
        schedule = every_bar(table, self.horizon) if issued is None else between_issues(table, issued, values, 1)
        if not self.has_skill:
            ranks = by_date(schedule, {"": values}, [""])[""] if len(table.symbols) > 1 else None
            tests = timing(table, values, self.horizon).test, selection(ranks) if ranks else None
            if not skill_p_value(*tests) < LEVEL:
                return Case("", float(np.nanmean(ranks.rank_ic)) if ranks else np.nan)
        result = markets.evaluated(table).results["signal"]
        rank_ic = result.cross_section.rank_ic if result.cross_section else np.nan
        return Case(str(result.verdict), rank_ic, faded=result.faded is not None)


MODEL_ROWS = (
    ModelRow("Random walk", "ridge", simulated.random_walk),
    ModelRow("Random walk", "lstm", simulated.random_walk),
    ModelRow("Drift, fat tails, clustered volatility", "ridge", simulated.clustered),
    ModelRow("Drift, fat tails, clustered volatility", "lstm", simulated.clustered),
    ModelRow("Drift, fat tails, clustered volatility", "constant", simulated.clustered),
    ModelRow("Drift, fat tails, clustered volatility", "volatility timing", simulated.clustered, "proportional"),
    ModelRow("Random walk", "best of 20 ridges", simulated.random_walk),
    ModelRow("20 symbols that move together", "ridge", simulated.together),
    ModelRow("50 bp bounce, true opens", "ridge", partial(simulated.bouncing, opens_repeat=False), has_skill=True),
    ModelRow("50 bp bounce, repeated opens", "ridge", partial(simulated.bouncing, opens_repeat=True), has_skill=True),
    ModelRow("Planted lag-one edge, 2%", "ridge", simulated.linear_edge, "long_short", True),
    ModelRow("Planted lag-one edge, 2%", "lstm", simulated.linear_edge, "long_short", True),
    ModelRow("Planted size edge, 5%", "ridge", simulated.size_edge, "long_short"),
    ModelRow("Planted size edge, 5%", "lstm", simulated.size_edge, "long_short", True),
)
MARKETS: dict[str, Callable[[int], Market]] = {
    "One walk": markets.walks,
    "100 walks": partial(markets.walks, symbols=100),
    "100 shares": markets.shares,
    "100 shares in sectors": partial(markets.shares, sectors=10),
    "100 shares, entries and exits": partial(markets.shares, churn=True),
}
SIGNALS: dict[str, Callable[[Market, int], Array]] = {
    "noise": markets.noise,
    "slow noise": partial(markets.noise, half_life=60),
    "distance below the mean price so far": lambda market, _: markets.mean_so_far(market.close) / market.close - 1,
    "minus the past mean return": lambda market, _: -markets.mean_so_far(market.returns),
    "minus last year's return": lambda market, _: -markets.past_return(market),
    "last year's return": lambda market, _: markets.past_return(market),
    "low volatility": lambda market, _: -market.volatility,
    "high beta": lambda market, _: market.beta,
}
SIGNAL_ROWS = (
    SignalRow("One walk", "distance below the mean price so far"),
    SignalRow("One walk", "minus the past mean return"),
    SignalRow("One walk", "minus last year's return"),
    SignalRow("One walk", "minus last year's return", 5),
    SignalRow("One walk", "minus last year's return", 21),
    SignalRow("One walk", "slow noise", 21),
    SignalRow("100 walks", "minus last year's return"),
    SignalRow("100 shares", "noise"),
    SignalRow("100 shares", "low volatility"),
    SignalRow("100 shares", "high beta"),
    SignalRow("100 shares", "last year's return"),
    SignalRow("100 shares", "low volatility", 21),
    SignalRow("100 shares in sectors", "last year's return", 5),
    SignalRow("100 shares in sectors", "slow noise", 21),
    SignalRow("100 shares in sectors", "high beta", every=21),
    SignalRow("100 shares, entries and exits", "minus last year's return"),
    SignalRow("100 shares, entries and exits", "low volatility", every=63),
    SignalRow("One walk", "noise", strength=0.07),
    SignalRow("One walk", "noise", strength=0.14, lasts=0.5),
    SignalRow("100 shares", "noise", strength=0.0112),
    SignalRow("100 shares", "slow noise", every=21, strength=0.02),
)


def _cases(one: ModelRow | SignalRow, seeds: range, folder: Path, run: Callable[..., Iterator[Case]]) -> list[Case]:
    path = folder / f"{seeds.start}.jsonl"
    cases = [Case(**json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []
    with path.open("a", buffering=1) as kept:
        for case in run(one.judge, seeds[len(cases) :]):
            print(json.dumps(asdict(case)), file=kept)
            cases.append(case)
    return cases[: len(seeds)]


def _print(found: dict[ModelRow | SignalRow, list[Case]]) -> None:
    def cells(one: ModelRow | SignalRow, verdicts: tuple[str, ...]) -> list[str]:
        counts, runs = Counter(case.verdict for case in found[one]), len(found[one])
        excess = binomtest(sum(counts[verdict] for verdict in CREDITED), runs, LEVEL, alternative="greater").pvalue
        faded = f"{np.mean([case.faded for case in found[one]]):.1%}"
        shares = [f"{counts[verdict] / runs:.1%}" for verdict in verdicts]
        return [str(runs), *shares, *(("", faded) if one.has_skill else (f"{excess:.2f}", ""))]

    figures = {one: np.mean([(case.figure, case.true_r2) for case in cases], axis=0) for one, cases in found.items()}
    heading("Series", "Model", "Rule", "Runs", *VERDICTS, "p", "Faded", "Mean R²", "True R²")
    for one, (r2, true) in figures.items():
        if isinstance(one, ModelRow):
            row(one.series, one.model, one.rule, *cells(one, (*VERDICTS,)), f"{r2:.2%}", f"{true:.2%}" if true else "")
    heading("Market", "Signal", "Horizon", "Runs", *CREDITED, "p", "Faded", "Mean rank IC")
    for one, (rank_ic, _) in figures.items():
        if isinstance(one, SignalRow):
            row(
                one.market,
                one.described,
                one.held,
                *cells(one, CREDITED),
                "" if np.isnan(rank_ic) else f"{rank_ic:.4f}",
            )
    nulls = Counter(case.verdict for one, cases in found.items() if not one.has_skill for case in cases)
    print(
        f"\nWith nothing to find: {nulls['edge']} edge and {nulls['skill_only']} skill_only in {nulls.total():,} runs."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("cases", 200), ("lstm-cases", 40), ("first-seed", 100_000), ("jobs", os.cpu_count())):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--only", default="")
    parser.add_argument("--skip")
    parser.add_argument("--keep", type=Path)
    options, found = parser.parse_args(), {}
    rows: tuple[ModelRow | SignalRow, ...] = (*SIGNAL_ROWS, *MODEL_ROWS)
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool, tempfile.TemporaryDirectory() as unkept:
        (folder := (options.keep or Path(unkept)).absolute()).mkdir(parents=True, exist_ok=True)
        for number, one in enumerate(rows):
            if options.only in one.name and not (options.skip and options.skip in one.name):
                first = options.first_seed + 1_000 * number
                seeds = range(first, first + (options.lstm_cases if "lstm" in one.name else options.cases))
                found[one] = _cases(one, seeds, folder, pool.map if options.jobs > 1 else map)
    _print(found)


if __name__ == "__main__":
    main()
