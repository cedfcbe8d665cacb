"""One model's view of the panel: features and labels for every bar, built once."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.progress import tracked
from outsample.engine.dataset.features import feature_name, feature_values
from outsample.engine.dataset.formulas import compares_symbols, names_in
from outsample.engine.dataset.inputs import Feature, Inputs, PanelFunction
from outsample.engine.dataset.scaling import Scaling, fit_spans
from outsample.engine.dataset.targets import Target, make_labels
from outsample.engine.panel.panel import Panel
from outsample.engine.settings.base import OUTSIDE_SERIES, RETURN_TARGETS


@dataclass(frozen=True)
class Dataset:
    """Its R rows are the panel's. It holds later labels, so users' code gets only copies that are cut at an origin."""

    target: Target
    recursive: bool  # the only feature is the target's own series, so a forecast can be the next input
    feature_names: tuple[str, ...]
    symbols: tuple[str, ...]
    times: Array  # [T]
    offsets: Array  # [N + 1]
    first_whole: Array  # [N] each symbol's first row with every feature
    date: Array  # [R]
    is_member: Array  # [R]
    is_lapsed: Array  # [R] an outside series that a feature needs has run out, so nothing is learnt or forecast
    shared_scaling: Scaling  # [F] for features whose level tells symbols apart; NaN where each has its own
    features: Array  # [R, F]
    labels: Array  # [R, outputs]
    price: Array  # [R] where the label is scaled like the price; else empty

    def rows(self, symbol: int) -> slice:
        return slice(int(self.offsets[symbol]), int(self.offsets[symbol + 1]))

    def rows_before(self, symbol: int, dates: Array) -> Array:
        """For each date, the symbol's first row on or after it."""
        rows: Array = self.offsets[symbol] + self.date[self.rows(symbol)].searchsorted(dates)
        return rows

    def rows_closed_by(self, symbol: int, dates: Array, horizon: int) -> Array:
        """For each date, the symbol's first row whose label at `horizon` has not closed by then."""
        if self.target.across_symbols:
            return self.rows_before(symbol, dates + 1 - self._dates_to_close(horizon))
        rows: Array = np.maximum(self.rows_before(symbol, dates + 1) - horizon, self.rows(symbol).start)
        return rows

    def closing_dates(self, rows: Array, horizon: int) -> Array:
        """The date on which each row's label at `horizon` closes. Meaningless for a row that has none."""
        if self.target.across_symbols:
            dates: Array = np.minimum(self.date[rows] + self._dates_to_close(horizon), len(self.times) - 1)
            return dates
        return self.date.take(rows + horizon, mode="clip")

    def _dates_to_close(self, horizon: int) -> int:
        return int(self.labels.shape[1]) if self.target.closes_together else horizon

    def scaling(self, symbol: int, starts: Array, dates: Array, scaler: str) -> Scaling:
        """[spans, F + 1], each fitted on what was known of the symbol on a date, from a row on."""
        shape = len(starts), len(self.feature_names) + 1
        offset, spread = np.zeros(shape), np.ones(shape)
        if scaler == "none":
            return Scaling(offset, spread)
        stops = self.rows_before(symbol, dates + 1)
        of_features = fit_spans(self.features, starts, stops, scaler)
        is_own = np.isnan(self.shared_scaling.offset)
        offset[:, :-1] = np.where(is_own, of_features.offset, self.shared_scaling.offset)
        spread[:, :-1] = np.where(is_own, of_features.spread, self.shared_scaling.spread)
        if self.target.scaled_like == "label":
            # The offset stays zero, since an output of zero must mean "no change".
            spread[:, -1:] = fit_spans(self.labels[:, :1], starts, self.rows_closed_by(symbol, dates, 1), scaler).spread
        elif self.target.scaled_like == "price":
            of_price = fit_spans(self.price[:, None], starts, stops, scaler)
            offset[:, -1:], spread[:, -1:] = of_price.offset * (self.target.name == "price"), of_price.spread
            if "difference" in self.feature_names:
                column = self.feature_names.index("difference")
                offset[:, column], spread[:, column] = 0, spread[:, -1]  # differences of the scaled price
        return Scaling(offset, spread)

    def windows(self, symbols: Array, ends: Array, before: int, after: int = 0) -> Array:
        """[ends, before + 1 + after, F] as a copy. Places outside a symbol's rows repeat its first or last."""
        rows = ends[:, None] + np.arange(-before, after + 1)
        return self.features.take(rows.clip(self.offsets[symbols, None], self.offsets[symbols + 1, None] - 1), axis=0)


def _own_series(inputs: Inputs, price: str) -> str:
    return price if inputs.target == "price" else str(inputs.target) if inputs.target in RETURN_TARGETS else "return"


def is_recursive(inputs: Inputs, panel: Panel, price: str) -> bool:
    """Whether longer horizons feed each forecast back in, so that the fit does not depend on how many there are."""
    targets = RETURN_TARGETS if price == "close" else ("price", "difference")
    return inputs.target in targets and features_of(inputs, panel, price) == (_own_series(inputs, price),)


def features_of(inputs: Inputs, panel: Panel, price: str) -> tuple[Feature, ...]:
    own = _own_series(inputs, price)
    named = inputs.features or (own, OUTSIDE_SERIES)
    return tuple(one for feature in named for one in (panel.series if feature == OUTSIDE_SERIES else [feature])) or (
        own,
    )


def make_dataset(inputs: Inputs, panel: Panel, price: str, horizon: int, first_date: int) -> Dataset:
    """`first_date` is where the test starts, in the panel's times."""
    chosen = features_of(inputs, panel, price)
    features = np.empty((len(panel), len(chosen)), inputs.dtype)
    missing, is_lapsed = np.zeros((2, len(panel)), bool)
    shared = np.full((2, len(chosen)), np.nan)
    for at, feature in enumerate(tracked("Features", chosen)):
        values = feature_values(feature, panel, price)
        features[:, at] = values.clip(-1e38, 1e38)
        missing |= np.isnan(values)
        for name in names_in(feature) & set(panel.series) if isinstance(feature, str) else ():
            is_lapsed |= np.isnan(panel.long(panel.series[name]))
        if inputs.pooled and (
            isinstance(feature, PanelFunction) or (isinstance(feature, str) and compares_symbols(feature, panel))
        ):
            seen = values[(panel.date <= first_date) & ~np.isnan(values)]
            # Rounded, so that the order of the symbols changes no bit.
            shared[:, at] = np.array([seen.mean(), seen.std() or 1], np.float32) if len(seen) else (0, 1)
    on_prices = inputs.target in ("price", "difference")
    recursive = is_recursive(inputs, panel, price)
    target, labels = make_labels(inputs.target, panel, price, 1 if recursive else horizon, first_date)
    labels[is_lapsed] = np.nan
    return Dataset(
        target=target,
        recursive=recursive,
        feature_names=tuple(map(feature_name, chosen)),
        symbols=panel.symbols,
        times=panel.times.to_numpy("datetime64[us]"),
        offsets=panel.offsets,
        first_whole=panel.offsets[:-1] + np.add.reduceat(missing, panel.offsets[:-1], dtype=np.int64),
        date=panel.date,
        is_member=panel.is_member,
        is_lapsed=is_lapsed,
        shared_scaling=Scaling(*shared),
        features=features,
        labels=labels.astype(inputs.dtype, copy=False),
        price=panel.filled(panel.columns[price]) if on_prices else np.empty(0),
    )
