"""What results are measured against besides buying and holding: the user's benchmark and factors."""

from dataclasses import dataclass

from outsample.engine.base.notes import Note
from outsample.engine.evidence.benchmark import Benchmark, benchmark_closes, benchmark_over
from outsample.engine.evidence.factor_files import FactorReturns, factors_over, read_factors
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.settings.base import Reading
from outsample.engine.settings.data import DataSettings
from outsample.engine.settings.verdict import VerdictSettings


@dataclass(frozen=True)
class ReferenceData:
    benchmark: Benchmark | None = None
    factors: FactorReturns | None = None

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.factors.notes if self.factors else ()


def reference_data(table: ForecastTable, settings: VerdictSettings, data: DataSettings) -> ReferenceData:
    """Reads both onto the table's dates, or raises an InputError. It needs no forecasts, so call it before the walk."""
    times = table.times
    benchmark = factors = None
    if settings.benchmark is not None:
        benchmark = benchmark_over(benchmark_closes(settings.benchmark, table.panel, data), times)
    if settings.factors:
        factors = factors_over(read_factors(settings.factors, Reading(date_order=data.date_order)), times)
    return ReferenceData(benchmark, factors)
