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
# falls with each further lag, as in Litterman (1986), "Forecasting with Bayesian vector autoregressions".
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
        forecast = np.tile(self.intercept, (len(features), 1))
        for lag, slopes in enumerate(self.slopes[::-1]):
            forecast[lag:] += features[: len(features) - lag] @ slopes
        return np.nan_to_num(forecast, copy=False)


def fit_linear_path(past: Past, lags: int) -> LinearPath:
    """The posterior mean over a few priors, each weighted by how likely it makes the labels."""
    features, outputs = past.features.shape[1], past.labels.shape[1]
    width = lags * features
    means, products = _moments(past, lags)
    squares = np.diag(products)
    # A column that never moves gets no slope.
    sizes = np.sqrt(np.where(squares > 1e-12 * len(past.ends) * means**2, squares, np.inf))
    correlations = products / np.outer(sizes, sizes)
    falls = np.arange(lags)[::-1].repeat(features)
    priors = np.sqrt([share * fall**falls for share, fall in product(_SHARES, _FALLS)])
    slopes = np.zeros((width, outputs))
    for output in range(outputs):
        # Labels that span several bars overlap, and count as that many times fewer.
        count = len(past.ends) / (output + 1)
        standard = _averaged_over(priors, correlations[:width, :width], correlations[:width, width + output], count)
        slopes[:, output] = standard * np.sqrt(squares[width + output]) / sizes[:width]
    # The labels' own mean is left to the LSTM's bias, which has to prove itself on validation.
    intercept = -means[:width] @ slopes + _certain_part(means[width:] - 0.5 * past.binary, squares[width:], past)
    scale = _LOGIT_PER_CHANCE if past.binary else 1
    return LinearPath(*((scale * part).astype(np.float32) for part in (slopes.reshape(lags, features, -1), intercept)))


def _certain_part(mean: Array, squares: Array, past: Past) -> Array:
    """Each mean, shrunk to nothing where it is within two standard errors of that (Breiman's garrote, 1995)."""
    doubt = 4 * squares / len(past.ends) ** 2 * np.arange(1, len(mean) + 1)
    shrunk: Array = mean * np.maximum(1 - doubt / np.maximum(mean**2, np.finfo(float).tiny), 0)
    return shrunk


def _moments(past: Past, lags: int) -> tuple[Array, Array]:
    """The means, and the sums of centred products, of each window's values followed by its labels."""
    width = lags * past.features.shape[1] + past.labels.shape[1]
    sums, products, origin = np.zeros(width), np.zeros((width, width)), None
    for ends in np.array_split(past.ends, -(-len(past.ends) * width // _VALUES_AT_ONCE)):
        rows = np.hstack([past.windows(lags, ends).reshape(len(ends), -1), past.labels[ends]], dtype=float)
        origin = rows.mean(axis=0) if origin is None else origin  # so that large levels do not cancel
        rows -= origin
        sums += rows.sum(axis=0)
        products += rows.T @ rows
    return origin + sums / len(past.ends), products - np.outer(sums, sums) / len(past.ends)


def _averaged_over(priors: Array, among: Array, with_label: Array, count: float) -> Array:
    """Standardised slopes. `priors` is [priors, slopes] of standard deviations; the others are correlations."""
    precisions = count * among * priors[:, :, None] * priors[:, None, :] + np.eye(len(among))
    slopes = priors * np.linalg.solve(precisions, (count * priors * with_label)[..., None])[..., 0]
    unexplained = np.maximum(1 - slopes @ with_label, 1e-12)
    evidence = -0.5 * (np.linalg.slogdet(precisions)[1] + count * np.log(unexplained))
    odds = np.append(evidence + np.log((1 - _CHANCE_OF_NO_SLOPES) / len(priors)), np.log(_CHANCE_OF_NO_SLOPES))
    weights = np.exp(odds - odds.max())
    averaged: Array = weights[:-1] @ slopes / weights.sum()
    return averaged
