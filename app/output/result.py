"""What `outsample.run` returns, and the output folder that it writes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import json_text, staged_folder
from outsample.engine.forecasts.frames import SEED_COLUMNS, forecast_frame, joined, scored_rows, seed_parts
from outsample.engine.results.findings import Findings
from outsample.engine.walk.protocol import CURVES
from outsample.output.networks import remove_networks, scaler_files, write_networks, write_tensorboard
from outsample.output.tables import write_csv
from outsample.reports.page import notebook_frame
from outsample.reports.report import report_page
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.supplied import FileSettings

_TABLES = {**{f"{name}.csv": name for name in ("forecasts", "orders", "losses")}, "seeds.csv": "seed_forecasts"}
_LOSS_COLUMNS = ["model", "symbol", "origin", "seed", "epoch", *CURVES, "kept"]
_ORDER_COLUMNS = ["size", "price", "fee", "slippage", "target"]


@dataclass(frozen=True, repr=False)
class Result:
    findings: Findings
    scenario: Scenario

    @property
    def summary(self) -> dict[str, Any]:
        """Equal to results.json."""
        return self.findings.summary

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        return forecast_frame(self.findings.table)

    @cached_property
    def seed_forecasts(self) -> pd.DataFrame:
        return joined(seed_parts(self.findings.table, scored_rows(self.findings.table)), SEED_COLUMNS)

    @cached_property
    def equity(self) -> pd.DataFrame:
        """Each portfolio's value at each close."""
        return self.findings.equity

    @cached_property
    def orders(self) -> pd.DataFrame:
        """Every fill, in the units quoted on its day. `target` is the weight that the order aimed for."""
        market, portfolios = self.findings.evaluation.backtester.market, self.findings.evaluation.portfolios
        fills = [portfolio.orders for portfolio in portfolios.values()]
        joined = {key: np.concatenate([orders[key] for orders in fills]) for key in fills[0]}
        labels = {
            "model": pd.array(list(portfolios), dtype="str").repeat([len(orders["bar"]) for orders in fills]),
            "symbol": pd.array(market.symbols, dtype="str").take(joined["column"]),
            "date": market.times[joined["bar"]],
            "side": pd.array(["sell", "buy"], dtype="str").take(joined["is_buy"].astype(int)),
        }
        return pd.DataFrame(labels | {key: joined[key] for key in _ORDER_COLUMNS})

    @cached_property
    def losses(self) -> pd.DataFrame:
        """The loss curve of every fit of every network. `kept` is 1 at the epoch whose weights were used."""
        fits = [(one, seed, fit) for one in self.findings.walked.trainings for seed, fit in enumerate(one.diagnostics)]
        if not fits:
            return pd.DataFrame(columns=_LOSS_COLUMNS)
        lengths = [len(fit["curves"]) for _, _, fit in fits]
        labels = pd.DataFrame([(one.model, one.symbol, one.origin, seed) for one, seed, _ in fits])
        epochs = np.concatenate([np.arange(1, length + 1) for length in lengths])
        kept = epochs == np.repeat([fit["kept_epoch"] for _, _, fit in fits], lengths)
        curves = np.concatenate([fit["curves"] for _, _, fit in fits]).T
        columns = [*(labels[key].repeat(lengths).array for key in labels), epochs, *curves, kept.astype(int)]
        return pd.DataFrame(dict(zip(_LOSS_COLUMNS, columns, strict=True)))

    def portfolio(self, model: str) -> Any:
        """The vectorbt portfolio behind a model. It has fees and slippage, but no borrow cost, interest or ruin."""
        return self.findings.evaluation.portfolios[model].vectorbt

    def html(self) -> str:
        return report_page(self.findings)

    def write(self, folder: str | Path, tensorboard: bool = False) -> Path:
        """Write the output folder, and give the report's path. A failure leaves earlier output as it was."""
        folder, intraday = Path(folder), self.findings.table.panel.intraday
        check_output_folder(folder, self.scenario)
        earlier = scaler_files(folder)
        with staged_folder(folder) as stage:
            (stage / "report.html").write_text(self.html(), encoding="utf-8")
            (stage / "results.json").write_text(json_text(self.summary), encoding="utf-8")
            write_csv(self.equity.reset_index(allow_duplicates=True), stage / "equity.csv", intraday)
            for name, attribute in _TABLES.items():
                write_csv(getattr(self, attribute), stage / name, intraday)
            write_networks(self.findings.walked.networks, stage)
            if tensorboard:
                write_tensorboard(self.findings.walked.trainings, stage / "tensorboard")
            stale = earlier - scaler_files(stage)
        remove_networks(folder, stale)
        return folder / "report.html"

    def _repr_html_(self) -> str:
        return notebook_frame(self.html())

    def __repr__(self) -> str:
        lines = [f"{name}: {m['verdict']}. {m['reason']}" for name, m in self.summary["models"].items() if m["verdict"]]
        return "\n".join([f"<Result of {self.summary['name']}>", *lines])


def check_output_folder(folder: Path, scenario: Scenario) -> None:
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"Cannot write to {folder}: {blocker} is a file. Choose another --out.")
    inputs = [*scenario.data.files, *(model.path for model in scenario.candidates if isinstance(model, FileSettings))]
    outputs = {(folder / name).resolve() for name in (*_TABLES, "equity.csv")}
    if clash := next((path for path in inputs if Path(path).resolve() in outputs), None):
        raise InputError(f"Writing to {folder} would overwrite {clash}, which this run reads. Choose another --out.")
