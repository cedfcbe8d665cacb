"""Ridge regression for a whole walk at once. Each bar's products are summed once, however many steps train on it."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.dataset.dataset import Dataset
from outsample.engine.dataset.inputs import Inputs
from outsample.engine.dataset.scaling import first_values
from outsample.engine.walk.plan import LEAST_WINDOWS, Plan, too_few_windows
from outsample.engine.walk.predicting import every_horizon
from outsample.engine.walk.steps import Steps

_VALUES_AT_ONCE = 1 << 23


def _block_length(width: int) -> int:
    return max(width, 64)


@dataclass(frozen=True)
class Ridge:
    inputs: Inputs
    identity: str | None
    alpha: float

    def forecast(self, dataset: Dataset, plan: Plan, horizon: int) -> Array:
        width = self.inputs.lookback * len(dataset.feature_names) + dataset.labels.shape[1] + 1
        trains = plan.steps.action != "rescale"
        fitted, together = plan.steps[trains], max(_VALUES_AT_ONCE // (width * _block_length(width)), 1)
        weights = np.concatenate(
            [self._solved(dataset, plan.symbols, fitted[at : at + together]) for at in range(0, len(fitted), together)]
        )
        origins, scaling = plan.origins(dataset), plan.scaling(dataset, self.inputs)
        fit_of, labels = (trains.cumsum() - 1)[origins.step], np.empty((len(origins.row), horizon))
        rounds, size = horizon if dataset.recursive else 1, max(_VALUES_AT_ONCE // 8 // weights[0].size, 1)
        for part in (slice(start, start + size) for start in range(0, len(labels), size)):
            own = weights[fit_of[part]]

            def predict(windows: Array, own: Array = own) -> Array:
                scaled: Array = np.einsum("rw,rwo->ro", windows.reshape(len(own), -1), own[:, :-1]) + own[:, -1]
                return scaled

            raw = dataset.windows(origins.symbol[part], origins.row[part], self.inputs.lookback - 1)
            labels[part] = every_horizon(predict, raw, scaling[origins.span[part]], rounds)
        return labels

    def _solved(self, dataset: Dataset, symbols: Array, steps: Steps) -> Array:
        """[steps, window + 1, outputs]: the slopes, then the intercept, which bears no penalty."""
        products = np.asarray(sum(self._scaled_products(dataset, symbol, steps) for symbol in symbols.tolist()))
        width, count = self.inputs.lookback * len(dataset.feature_names), products[:, -1:, -1]
        if not count.all():
            raise too_few_windows()
        means = products[:, -1] / count
        centred = products - means[:, :, None] * products[:, None, -1]
        slopes = np.linalg.solve(centred[:, :width, :width] + self.alpha * np.eye(width), centred[:, :width, width:-1])
        return np.concatenate([slopes, means[:, None, width:-1] - means[:, None, :width] @ slopes], axis=1)

    def _scaled_products(self, dataset: Dataset, symbol: int, steps: Steps) -> Array:
        """For each step, Z'Z of the symbol's training rows Z = [scaled window, scaled labels, 1]."""
        lookback, outputs = self.inputs.lookback, dataset.labels.shape[1]
        starts = dataset.rows_before(symbol, steps.train_from)
        stops = dataset.rows_closed_by(symbol, steps.first_origin, outputs)
        firsts = np.minimum(np.maximum(starts, dataset.first_whole[symbol]) + lookback - 1, stops)
        scaling = dataset.scaling(symbol, starts, steps.first_origin, self.inputs.scaler)

        def laid_out(values: Array, last: float) -> Array:
            parts = np.tile(values[:, :-1], lookback), values[:, -1:].repeat(outputs, axis=1)
            return np.concatenate([*parts, np.full((len(values), 1), last)], axis=1)

        own = dataset.rows(symbol)
        level = np.append(first_values(dataset.features[own]), first_values(dataset.labels[own, :1]))
        edges, places = np.unique(np.concatenate([firsts, stops]), return_inverse=True)
        running = self._running_products(dataset, symbol, edges, laid_out(level[None], 0)[0])
        raw = running[places[len(steps) :]] - running[places[: len(steps)]]
        raw[raw[:, -1, -1] < LEAST_WINDOWS] = 0
        shift, spread = laid_out(scaling.offset - level, 0), laid_out(scaling.spread, 1)
        moved = raw - shift[:, :, None] * raw[:, None, -1]
        moved -= moved[:, :, -1:] * shift[:, None]
        scaled: Array = moved / (spread[:, :, None] * spread[:, None])
        return scaled

    def _running_products(self, dataset: Dataset, symbol: int, edges: Array, level: Array) -> Array:
        """Z'Z from the first edge to each, where Z = [window, labels, 1] - level.

        Rows are summed in blocks of one size, so that a sum's bits do not depend on which later ones are wanted.
        """
        width, block = len(level), _block_length(len(level))
        size = max(_VALUES_AT_ONCE // (block * width), 1) * block
        sums, carried = np.empty((len(edges), width, width)), np.zeros((1, width, width))
        for start in range(edges[0], edges[-1] + 1, size):
            rows = np.arange(start, min(start + size, edges[-1]))
            design = np.zeros((min(len(rows) + block, size) // block, block, width))
            design.reshape(-1, width)[: len(rows)] = self._design(dataset, symbol, rows, level)
            running = np.concatenate([carried, design.transpose(0, 2, 1) @ design]).cumsum(axis=0)
            here = (start <= edges) & (edges < start + size)
            blocks, within = np.divmod(edges[here] - start, block)
            begun = design[blocks] * (np.arange(block) < within[:, None])[:, :, None]
            sums[here], carried = running[blocks] + begun.transpose(0, 2, 1) @ begun, running[-1:]
        return sums

    def _design(self, dataset: Dataset, symbol: int, rows: Array, level: Array) -> Array:
        lookback = self.inputs.lookback
        windows = dataset.windows(np.array([symbol]), rows, lookback - 1).reshape(
            -1, lookback * dataset.features.shape[1]
        )
        design: Array = np.concatenate([windows, dataset.labels[rows], np.ones((len(rows), 1))], axis=1) - level
        unusable = np.isnan(dataset.labels[rows]).any(axis=1) | (rows < dataset.first_whole[symbol] + lookback - 1)
        design[unusable | (self.inputs.pooled & ~dataset.is_member[rows])] = 0
        return design
