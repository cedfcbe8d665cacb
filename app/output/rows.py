"""Orders, losses and repairs as rows. Forecasts have their own in the engine."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from operator import attrgetter

import numpy as np
import pandas as pd

from outsample.engine.evidence.evaluate import Evaluation
from outsample.engine.panel.panel import Panel
from outsample.engine.panel.repairs import Repair
from outsample.engine.walk.protocol import CURVES
from outsample.engine.walk.walk import Training

ORDER_NUMBERS = ["size", "price", "fee", "slippage", "target"]
ORDER_COLUMNS = ["model", "symbol", "date", "side", *ORDER_NUMBERS]
LOSS_COLUMNS = ["model", "symbol", "origin", "seed", "epoch", *CURVES, "kept"]
REPAIR_COLUMNS = [field.name for field in fields(Repair)]
_ROWS_IN_A_PART = 1_000_000


def order_parts(evaluation: Evaluation, models: Iterable[str]) -> Iterator[pd.DataFrame]:
    market, names = evaluation.backtester.market, list(evaluation.portfolios)
    for name in models:
        orders = evaluation.portfolios[name].orders
        for first in range(0, len(orders), _ROWS_IN_A_PART):
            part = orders.where(slice(first, first + _ROWS_IN_A_PART))
            labels = {
                "model": pd.Categorical.from_codes(np.full(len(part), names.index(name)), names),
                "symbol": pd.Categorical.from_codes(part.column, market.symbols),
                "date": market.times[part.bar],
                "side": pd.Categorical.from_codes(part.is_buy.astype(np.int8), ["sell", "buy"]),
            }
            yield pd.DataFrame(labels | {key: getattr(part, key) for key in ORDER_NUMBERS})


def loss_frame(trainings: list[Training]) -> pd.DataFrame:
    fits = [(one, seed, fit) for one in trainings for seed, fit in enumerate(one.diagnostics)]
    if not fits:
        return pd.DataFrame(columns=LOSS_COLUMNS)
    lengths = [len(fit["curves"]) for _, _, fit in fits]
    labels = pd.DataFrame([(one.model, one.symbol, one.origin, seed) for one, seed, _ in fits])
    epochs = np.concatenate([np.arange(1, length + 1) for length in lengths])
    kept = epochs == np.repeat([fit["kept_epoch"] for _, _, fit in fits], lengths)
    curves = np.concatenate([fit["curves"] for _, _, fit in fits]).T
    columns = [*(labels[key].repeat(lengths).array for key in labels), epochs, *curves, kept.astype(int)]
    return pd.DataFrame(dict(zip(LOSS_COLUMNS, columns, strict=True)))


def repair_frame(panel: Panel) -> pd.DataFrame:
    frame = pd.DataFrame(map(attrgetter(*REPAIR_COLUMNS), panel.repairs), columns=REPAIR_COLUMNS)
    return frame.astype({"date": panel.times.dtype, "before": float, "after": float})
