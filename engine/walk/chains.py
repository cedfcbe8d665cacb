"""Steps become chains of tasks. A chain asks only for the work that the store does not hold."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from outsample.engine.base.files import digest
from outsample.engine.walk import entries
from outsample.engine.walk.protocol import Fit, Forecaster
from outsample.engine.walk.steps import Step
from outsample.engine.walk.store import Store
from outsample.engine.walk.task import Outcome, Span, Task
from outsample.engine.walk.track import Track

# Steps that only rescale travel together, since each is far cheaper than a task's overhead.
_RESCALES_IN_A_TASK = 256

# Yields work to be done anywhere, and is sent each result.
Work: TypeAlias = Generator[Callable[[], Any], Any, None]


@dataclass
class Segment:
    """The steps of one task."""

    spans: list[Span]
    fit_key: str = ""
    forecast_key: str = ""
    outcome: Outcome | None = None

    @property
    def trains(self) -> bool:
        return self.spans[0].action != "rescale"


@dataclass
class Chain:
    """A retrain and the steps that follow from it."""

    model: str
    forecaster: Forecaster
    tracks: list[Track]
    horizon: int
    seed: int
    store: Store | None
    segments: list[Segment] = field(default_factory=list)
    exports: bool = False
    network: bytes | None = None

    def work(self, finished: Callable[[Segment], None]) -> Work:
        for segment in self.segments:
            if entry := self._stored(segment.forecast_key):
                segment.outcome = entries.unpack_outcome(entry)
        export_key = digest("export", self.segments[-1].fit_key)
        exported = self._stored(export_key) if self.exports else None
        missing = [at for at, segment in enumerate(self.segments) if segment.outcome is None]
        needs_fits_until = len(self.segments) if self.exports and not exported else max(missing, default=-1) + 1
        fits: list[Fit] | None = None
        for at, segment in enumerate(self.segments):
            if at < needs_fits_until:
                fits = yield from self._advance(segment, fits)
            finished(segment)
        if self.exports and not exported:
            exported = {"keras": np.frombuffer((yield partial(self.forecaster.export, fits or [])) or b"", np.uint8)}
            if self.store:
                self.store.put(export_key, exported)
        self.network = exported["keras"].tobytes() if exported else None

    def _stored(self, key: str) -> dict[str, Any] | None:
        return self.store.get(key) if self.store else None

    def _advance(self, segment: Segment, fits: list[Fit] | None) -> Generator[Task, Outcome, list[Fit] | None]:
        trains = segment.trains
        if trains and (entry := self._stored(segment.fit_key)):
            fits, trains = entries.unpack_fits(entry), False
        if segment.outcome and not trains:
            return fits
        tracks = [self._needed_rows(track, segment) for track in self.tracks]
        outcome = yield Task(self.model, self.forecaster, tracks, segment.spans, self.horizon, self.seed, fits, trains)
        if self.store:
            if trains and all(isinstance(fit.state, dict) for fit in outcome.fits):
                self.store.put(segment.fit_key, entries.pack_fits(outcome.fits))
            self.store.put(segment.forecast_key, entries.pack_outcome(outcome))
        # Weights are dropped here, or a long walk would hold every network that it ever trained.
        diagnostics = [Fit(None, fit.diagnostics) for fit in outcome.fits]
        segment.outcome = Outcome(diagnostics, outcome.forecasts, outcome.scalings, outcome.trained)
        return outcome.fits

    def _needed_rows(self, track: Track, segment: Segment) -> Track:
        inputs = self.forecaster.inputs
        start = track.rows_before(segment.spans[0].train_from) - inputs.lookback - inputs.warm_up - 2
        return track.between(max(start, 0), track.rows_until(segment.spans[-1].last_origin))


def make_chains(template: Chain, times: Any, steps: list[Step]) -> list[Chain]:
    """`template` has no segments yet. `times` are the bars that the steps count."""
    groups: list[list[Segment]] = []
    for step in steps:
        span = Span(step.action, *times[[step.train_from, step.first_origin, step.last_origin]])
        if step.action == "retrain":
            groups.append([])
        if step.action != "rescale" or len(groups[-1][-1].spans) == _RESCALES_IN_A_TASK:
            groups[-1].append(Segment([]))
        groups[-1][-1].spans.append(span)
    if template.store:
        _give_keys(template, [segment for group in groups for segment in group])
    return [Chain(**{**vars(template), "segments": group}) for group in groups]


def _give_keys(chain: Chain, segments: list[Segment]) -> None:
    """A fit is named by the bars that it could see, its settings and the fit that it continues."""
    moments = [time for segment in segments for time in (segment.spans[0].first_origin, segment.spans[-1].last_origin)]
    digests = {track.symbol: track.digests(map(track.rows_until, moments)) for track in chain.tracks}

    def seen(time: np.datetime64) -> list[tuple[str, str]]:
        rows = {track.symbol: track.rows_until(time) for track in chain.tracks}
        return [(symbol, digests[symbol][count]) for symbol, count in rows.items() if count]

    first = chain.tracks[0]
    outputs = None if first.feeds_back else chain.horizon
    fit_key = ""
    for segment in segments:
        span, last = segment.spans[0], segment.spans[-1].last_origin
        if segment.trains:
            continues = fit_key if span.action == "finetune" else None
            settings = chain.forecaster.identity, chain.seed, outputs, first.feature_names
            fit_key = digest("fit", settings, span.train_from, seen(span.first_origin), continues)
        joins = [
            (track.symbol, max(track.first_origin, track.rows_before(span.first_origin)))
            for track in chain.tracks
            if track.first_origin < track.rows_until(last)
        ]
        schedule = [(str(step.train_from), str(step.first_origin)) for step in segment.spans]
        segment.fit_key = fit_key
        segment.forecast_key = digest("forecasts", fit_key, chain.horizon, schedule, joins, seen(last))
