"""The page of a forecast from one date."""

import pandas as pd

from outsample.engine.panel.panel import Panel
from outsample.reports import candles
from outsample.reports.chart import Chart, model_styles, view
from outsample.reports.focus import MOST_MODELS, MOST_SYMBOLS
from outsample.reports.page import render


def outlook_page(forecasts: pd.DataFrame, candidates: list[str], coverage: float, past: Panel, whole: Panel) -> str:
    names = list(forecasts["model"].unique())
    models, styles = (candidates or ["ridge"])[:MOST_MODELS], model_styles(names)
    symbols = list(forecasts["symbol"].unique())[:MOST_SYMBOLS]
    tables = {symbol: forecasts[forecasts["symbol"] == symbol] for symbol in symbols}
    views = {}
    for column, (symbol, table) in enumerate(tables.items()):
        history = whole.histories[symbol]
        origin = history.times.get_loc(table["origin"].iloc[0])
        ahead = [past.label(time) for time in table["target"].drop_duplicates()]
        followed = min(len(ahead), len(history.times) - 1 - origin)
        traces = views[view(None, column)] = candles.candle_traces(history, origin, ahead, past.label, followed)
        for at, name in enumerate(model for model in models if model in table["model"].to_numpy()):
            path, lower, upper = (
                table.loc[table["model"] == name, ["forecast_price", "lower_price", "upper_price"]].to_numpy().T
            )
            drawn = candles.forecast_traces(
                name, styles[name]["color"], history.quoted_close[origin], path, lower, upper
            )
            traces += drawn if at == 0 else drawn[-1:]  # one band, or they would hide each other
    how = (
        f"The line is the forecast and the band is {models[0]}'s {coverage:.0%} interval, from errors already seen. "
        "Faint bars are what really followed, where that is known."
    )
    charts = {"candles": Chart("The next bars", how, views, candles.LAYOUT, height=440)}
    records = {symbol: table.to_dict("records") for symbol, table in tables.items()}
    return render("outlook.html", charts, tables=records, label=past.label, coverage=coverage, candidates=candidates)
