"""What each term on a page means. The manual's glossary has the same entries."""

import re

from markupsafe import Markup, escape

TERMS = {
    "alpha": "Return a year beyond what passive exposure to the benchmark explains, after costs.",
    "bar": "One period's prices: a day, a week or a minute, as the data comes.",
    "baseline": "A simple rule that is always run beside your models. A model that cannot beat it adds nothing.",
    "basis point": "A hundredth of a percent, written bp.",
    "benchmark": "What alpha and beta are measured against: holding the symbols, unless the scenario names another.",
    "beta": "How much the portfolio moves when the benchmark moves by 1%, in percent.",
    "break-even cost": "The cost on each trade at which the profit falls to zero.",
    "CAGR": "Compound annual growth rate: the steady yearly return that gives the same total.",
    "Calmar": "CAGR divided by the size of the max drawdown.",
    "candidate": "A model that you listed. Only candidates get a verdict.",
    "capacity": "The capital at which the market impact of its own orders uses up a strategy's edge.",
    "Clark-West": "A test of whether a forecast improves on a simpler one that it contains, here the past mean.",
    "costs paid": "Everything paid to trade and to hold positions, in the account's currency.",
    "decay": "How the rank IC changes as the return is measured further from the signal's date.",
    "deflated Sharpe": "The confidence that the Sharpe ratio beats the best that luck would give in as many trials.",
    "Diebold-Mariano": "A test of whether one forecast's squared errors are smaller than another's.",
    "drawdown": "How far equity stands below its highest value so far. The max drawdown is the deepest.",
    "edge": "The verdict when a model shows skill and trading it pays after costs, allowing for every trial.",
    "epoch": "One pass of a network over its training data.",
    "equity": "The account's value: cash plus positions, after all costs.",
    "exposure": "The size of all positions, long and short, as a share of equity.",
    "factor": "A known source of return, such as the market, value or momentum, that is cheap to hold.",
    "fill": "The execution of an order, or the price at which it is assumed to execute.",
    "hit rate": "The share of forecasts that had the direction right.",
    "holding": "Buying every symbol in equal shares and keeping them. The tables call it buy_and_hold.",
    "horizon": "How many bars ahead a forecast looks.",
    "impact": "The cost of moving the price with one's own order. It grows with the order's share of volume.",
    "inconclusive": "The verdict when the data can neither show an edge nor rule one out.",
    "information coefficient": "The rank correlation of all forecasts with their outcomes, pooled over dates.",
    "information ratio": "Alpha divided by its own volatility, a year. About 0.5 is worth trading and 1 is very good.",
    "loading": "How much the portfolio moves when a factor moves by 1%, with the other factors still.",
    "lookahead": "Using, in a forecast, anything that was not yet known at its origin.",
    "MAE": "Mean absolute error of the forecast price, in the price's units.",
    "member": "A symbol that belongs to the universe on a date. Only members are trained on, scored and bought.",
    "no edge": "The verdict when a model shows no skill, and an edge worth trading is ruled out.",
    "origin": "The bar that has just closed when a forecast is made.",
    "out of sample": "Forecast by a model that had been trained only on earlier bars.",
    "p-value": "The chance of a result at least this good if there were nothing to find. Below 0.05 counts here.",
    "persistence": "The rank correlation of a signal with its own last values. Near 1, it seldom changes its mind.",
    "Pesaran-Timmermann": "A test of whether forecasts call the direction more often than chance would.",
    "PnL": "Profit and loss: final equity less the starting capital.",
    "prediction interval": "A range that should hold the outcome as often as stated, judged from earlier errors.",
    "probabilistic Sharpe": "The confidence that the true Sharpe ratio is above zero, allowing for skew and fat tails.",
    "probability of backtest overfitting": (
        "How often the best candidate on half of the bars is below the median on the other half."
    ),
    "quantile": "One of several equal groups into which each date's symbols are sorted by the signal.",
    "R²": (
        "The share of squared error that the forecast returns save against forecasting no change, at the traded "
        "horizon. Below zero is worse than no forecast; 1% on daily returns is a lot."
    ),
    "rank IC": (
        "On each date, the rank correlation across symbols between the signal and the return that followed; then the "
        "mean over dates. Good daily signals reach 0.02 to 0.06."
    ),
    "repair": "A change made before the test to a price that was certainly a vendor's error.",
    "RMSE": "Root mean squared error of the forecast price, in the price's units.",
    "round trip": "A position that was opened and later closed or reversed.",
    "score": "A signal that only orders outcomes, in any units. It has no forecast price and no R².",
    "seed": "The number that fixes a model's random choices, such as a network's starting weights.",
    "selection": "Skill at saying which symbols will do better than others on the same date.",
    "Sharpe": "Mean return above the risk-free rate divided by its volatility, a year.",
    "skill": "Forecasting better than chance, in timing or in selection, whether or not trading it pays.",
    "skill only": "The verdict when a model shows skill, but trading it is not shown to pay.",
    "slippage": "How much worse than the quoted price an order is assumed to fill.",
    "Sortino": "Like the Sharpe ratio, but only losses count as risk.",
    "step": "One round of the walk: train on the past, then forecast the bars up to the next round.",
    "suspect": "The verdict when a result is too good to be true, or rests on a price that may be wrong.",
    "t-statistic": "An estimate divided by its standard error. Beyond about 2 it is unlikely to be chance.",
    "timing": "Skill at saying when a symbol, or the market as a whole, will do better than usual.",
    "total return": "What the account gained or lost over the whole test, after costs.",
    "trial": "A model or setting tried on this data, in this run or an earlier one. More trials need more evidence.",
    "trough": "The date on which a drawdown was deepest.",
    "turnover": "How much is traded. For an account, the value bought and sold in a year as a multiple of equity.",
    "validation": "The latest part of the training data, held back to decide when training stops.",
    "volatility": "The standard deviation of returns, scaled to a year.",
}
# Other ways in which the pages write a term.
_ALSO_WRITTEN = {
    "bp": "basis point",
    "IC": "rank IC",
    "interval coverage": "prediction interval",
    "max drawdown": "drawdown",
    "Sharpe ratio": "Sharpe",
}
# A chart's bars are not bars of prices, so this term is explained only where a page asks for it.
_ONLY_ON_REQUEST = ("bar",)
_SPELLINGS = {term.lower(): term for term in TERMS if term not in _ONLY_ON_REQUEST} | {
    spelling.lower(): term for spelling, term in _ALSO_WRITTEN.items()
}
_ANY_TERM = re.compile(
    rf"(?<![\w=\[-])({'|'.join(map(re.escape, sorted(_SPELLINGS, key=len, reverse=True)))})s?(?![\w=\[-])",
    re.IGNORECASE | re.ASCII,
)
_NUMBERS = {term: number for number, term in enumerate(TERMS)}


def explained(text: str, term: str | None = None) -> Markup:
    """`text` as HTML in which the first use of each term opens its meaning. With `term`, all of `text` opens that."""
    if term:
        return Markup('<dfn tabindex="0" data-term="{}">{}</dfn>').format(_NUMBERS[term], text)
    pieces, seen, done = [], set(), 0
    for match in _ANY_TERM.finditer(text):
        if (found := _SPELLINGS[match[1].lower()]) not in seen:
            seen.add(found)
            pieces += [escape(text[done : match.start()]), explained(match[0], found)]
            done = match.end()
    return Markup().join([*pieces, text[done:]])


def terms_in(page: str) -> list[tuple[int, str, str]]:
    """The number, name and meaning of each term that a page explains."""
    used = set(map(int, re.findall(r'<dfn tabindex="0" data-term="(\d+)">', page)))
    return [(number, term, TERMS[term]) for term, number in _NUMBERS.items() if number in used]
