"""`outsample.forecast`."""

from datetime import date
from pathlib import Path
from typing import Any

from outsample.engine.base.errors import InputError
from outsample.engine.base.progress import Progress
from outsample.engine.prices.load import load_quotes
from outsample.engine.trading.market import Market
from outsample.engine.walk.schedule import Resources
from outsample.live import record as live_record
from outsample.live.as_of import walk_to
from outsample.live.book import next_book
from outsample.live.holdings import orders_from, read_holdings
from outsample.live.outlook import Outlook, next_bars
from outsample.output.ownership import input_paths
from outsample.reports.wording import counted
from outsample.scenario.sources import scenario_and_frames


def forecast(
    source: Any = None,
    *,
    as_of: str | date | None = None,
    horizon: int | None = None,
    holdings: Any = None,
    record: str | Path | None = None,
    prices: Any = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    refresh: bool = False,
    progress: Progress | None = None,
    **keys: Any,
) -> Outlook:
    """Forecast the next bars, trained on nothing later, and say what the tested rule would hold.

    Args:
        source: A scenario or prices, as for `run`, which also describes the arguments not named here.
        as_of: Forecast from the last bar on or before this date. By default, from the last bar.
        horizon: How many bars. By default four, or the scenario's own for models that give scores.
        holdings: A file or DataFrame with `symbol` and `shares` (or `weight`), or a Series or dict of shares by
            symbol. The row `$CASH` gives the cash. With it, the result has the orders that lead to the next positions.
        record: A CSV file to which the forecasts are added, stamped with the time. See `review`.

    Example:
        outlook = outsample.forecast("scenario.toml", holdings="holdings.csv", record="record.csv")
        outlook.positions, outlook.orders
    """
    scenario, frames = scenario_and_frames(source, prices, keys)
    if horizon is not None and (not isinstance(horizon, int) or horizon < 1):
        raise InputError(f"The horizon is {horizon!r}: expected a whole number of bars, from 1.")
    held = None if holdings is None else read_holdings(holdings, scenario.data)
    if record:
        live_record.check_record(Path(record))
    quotes = load_quotes(scenario.data, frames, refresh)
    walked = walk_to(scenario, quotes, as_of, horizon, Resources(jobs, cache, scheduler, progress))
    scenario, past = walked.scenario, walked.tested.panel
    book, orders = next_book(scenario, walked.tested), None
    notes = list(book.notes)
    if held:
        orders, sized = orders_from(held, book.positions, past, scenario.trading)
        notes.append(sized)
    if record:
        entries = live_record.entries_of(walked.tested, book, walked.whole, scenario.trading.horizon)
        added = live_record.append(Path(record), entries)
        late = " They are marked late, since the next bar has begun, and will not count as live." * (
            not added["live"].all()
        )
        notes.append(f"Added {counted(len(added), 'row')} to {Path(record).name}.{late}")
    return Outlook(
        forecasts=next_bars(walked, Market(walked.shown).eligible[-1]),
        positions=book.positions,
        orders=orders,
        notes=notes,
        candidates=[model.name for model in scenario.candidates],
        coverage=scenario.walk.coverage,
        past=past,
        whole=walked.whole,
        inputs=[*input_paths(scenario), *(Path(one) for one in (holdings, record) if isinstance(one, str | Path))],
    )
