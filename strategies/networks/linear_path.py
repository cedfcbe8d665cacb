"""The linear path beside the LSTM: a Bayesian regression on the last few bars, solved exactly.

Gradient descent with early stopping is a wasteful way to find a weak linear edge: a fifth of the bars only validate,
and they are too few to confirm it. So that part is fitted first, on every bar, and the LSTM learns what it leaves.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.walk.protocol import Past

# Each prior is a share of the label's variance that a feature's last bar may explain, and the factor by which that
# falls with each further lag, as in Litterman's (1986) prior for vector autoregressions.
_SHARES = 0.003, 0.03, 1.0
_FALLS = 0.01, 0.3, 1.0
_CHANCE_OF_NO_SLOPES = 0.8
_VALUES_AT_ONCE = 1 << 21
_LOGIT_PER_CHANCE = 4  # the logistic curve's inverse slope at an even chance


class LinearPath(NamedTuple):
    slopes: Array  # [lags, features, outputs], oldest bar first, as in Keras's Conv1D
    intercept: Array  # [outputs]

    def along(self, features: Array) -> Array:
        """The forecast at each bar of [bars, features]. It is zero where one of the last few bars is missing."""
        forecast: Array = np.tile(self.intercept, (len(features), 1))
        for lag, slopes in enumerate(self.slopes[::-1]):
            forecast[lag:] += features[: len(features) - lag] @ slopes
        forecast[np.isnan(forecast)] = 0
        return forecast


def fit_linear_path(past: Past, lags: int) -> LinearPath:
    """The posterior mean over a few priors, each weighted by how likely it makes the labels."""
    features, outputs = past.features.shape[1], past.labels.shape[1]
    width = lags * features
    means, products = _moments(past, lags)
    spreads = np.sqrt(np.maximum(np.diag(products), 0) / len(past.ends))
    divisors = np.where(spreads > 1e-6 * np.abs(means), spreads, np.inf)  # a column that never moves gets no slope
    correlations = products / np.outer(divisors, divisors) / len(past.ends)
    lag = np.arange(lags)[::-1].repeat(features)
    priors = [np.sqrt(share * fall**lag) for share, fall in product(_SHARES, _FALLS)]
    slopes, levels = np.zeros((width, outputs)), means[width:] - 0.5 * past.binary
    for output in range(outputs):
        # Labels that span several bars overlap, and count as that many times fewer.
        count, with_label = len(past.ends) / (output + 1), correlations[:width, width + output]
        standard = _averaged_over(priors, correlations[:width, :width], with_label, count)
        slopes[:, output] = standard * spreads[width + output] / divisors[:width]
        # The labels' mean shrinks to nothing within two standard errors of that, as in Breiman's garrote (1995).
        doubt = 4 * spreads[width + output] ** 2 * (1 - standard @ with_label) / count
        levels[output] *= 1 - doubt / levels[output] ** 2 if levels[output] ** 2 > abs(doubt) else 0
    parts = slopes.reshape(lags, features, outputs), levels - means[:width] @ slopes
    return LinearPath(*((part * (_LOGIT_PER_CHANCE if past.binary else 1)).astype(np.float32) for part in parts))


def _moments(past: Past, lags: int) -> tuple[Array, Array]:
    """The means, and the sums of centred products, of each window's values followed by its labels."""
    width = lags * past.features.shape[1] + past.labels.shape[1]

    def rows_at(ends: Array) -> Array:
        return np.hstack([past.windows(lags, ends).reshape(len(ends), -1), past.labels[ends]], dtype=float)

    origin = rows_at(past.ends[:1])[0]  # sums about it keep their digits, whatever a column's level
    sums, products = np.zeros(width), np.zeros((width, width))
    for ends in np.array_split(past.ends, -(-len(past.ends) * width // _VALUES_AT_ONCE)):
        rows = rows_at(ends) - origin
        sums += rows.sum(axis=0)
        products += rows.T @ rows
    return origin + sums / len(past.ends), products - np.outer(sums, sums) / len(past.ends)


def _averaged_over(priors: list[Array], among: Array, with_label: Array, count: float) -> Array:
    """Standardised slopes, from correlations. A prior is each slope's standard deviation."""
    slopes, log_odds = [np.zeros(len(among))], [np.log(_CHANCE_OF_NO_SLOPES)]
    for prior in priors:
        precision = count * among * np.outer(prior, prior) + np.eye(len(among))
        slopes.append(prior * np.linalg.solve(precision, count * prior * with_label))
        unexplained = max(1 - float(slopes[-1] @ with_label), 1e-12)
        evidence = -0.5 * (np.linalg.slogdet(precision)[1] + count * np.log(unexplained))
        log_odds.append(evidence + np.log((1 - _CHANCE_OF_NO_SLOPES) / len(priors)))
    averaged: Array = np.average(slopes, axis=0, weights=np.exp(log_odds - np.max(log_odds)))
    return averaged
