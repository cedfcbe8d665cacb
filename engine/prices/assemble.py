"""Each symbol's history is laid end to end in one panel."""

import numpy as np
import pandas as pd

from outsample.engine.base.notes import Note
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.history import History


def assemble(histories: list[History], notes: list[Note]) -> Panel:
    stamps = np.concatenate([history.times.to_numpy("datetime64[us]") for history in histories])
    date, times = pd.factorize(stamps, sort=True)
    names = dict.fromkeys(name for history in histories for name in history.bars)
    return Panel(
        times=pd.DatetimeIndex(times),
        symbols=tuple(history.symbol for history in histories),
        offsets=np.cumsum([0, *(len(history.times) for history in histories)]),
        date=date.astype(np.int32),
        columns={
            name: np.concatenate([one.bars.get(name, np.full(len(one.times), np.nan)) for one in histories])
            for name in names
        },
        quoted_close=np.concatenate([history.quoted_close for history in histories]),
        can_buy=np.ones(len(date), bool),
        can_sell=np.ones(len(date), bool),
        bar_marks=np.concatenate([history.bar_hashes.astype(np.uint16) for history in histories]),
        digests={history.symbol: history.digest for history in histories},
        in_utc=frozenset(history.symbol for history in histories if history.in_utc),
        notes=tuple(notes),
    )
