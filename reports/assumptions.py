"""What a run took for granted, in sentences that follow its settings."""

from outsample.engine.results.findings import Findings
from outsample.engine.settings.trading import TradingSettings
from outsample.reports import wording

_UPDATES = {"retrain": "retrained", "finetune": "fine-tuned", "rescale": "rescaled"}
_RULES = {
    "long_flat": "A symbol is held while its forecast is above the threshold, and otherwise its share is cash.",
    "long_short": "A symbol is held long while its forecast is above the threshold, and short below minus that.",
    "proportional": "Each symbol is held long or short in proportion to its forecast, measured in volatilities.",
}


def _trains_candidates(findings: Findings) -> bool:
    """False where every candidate's forecasts were supplied."""
    kinds = [model["kind"] for model in findings.summary["models"].values() if model["candidate"]]
    return not kinds or set(kinds) != {"file"}


def most_bars_trained_on(findings: Findings) -> dict[str, int]:
    """For the models that set `max_train`."""
    models = findings.summary["settings"]["models"]
    return {name: model["max_train"] for name, model in models.items() if model.get("max_train")}


def assumptions(findings: Findings) -> list[str]:
    settings, summary = findings.evaluation.backtester.settings, findings.summary
    rates, benchmark = findings.evaluation.backtester.rates, findings.evaluation.benchmark
    cap = settings.max_participation
    size = f"up to {cap:.1%} of the usual daily volume" if cap else "in any size"
    impact = f"impact of {settings.impact:g} x daily volatility x √(order / usual daily volume)"
    spread = settings.borrow_bps if settings.financing_bps is None else settings.financing_bps
    return [
        _walk(findings),
        " ".join([_rule(settings), *_limits(settings)]),
        f"Each decision restores the target weights. Orders fill {wording.FILLS[summary['fill']]}, {size}, but never "
        "on a bar where nobody could have traded. One that could not fill is sent again while it is still wanted.",
        f"Each trade pays a fee of {settings.fee_bps:g} bp, slippage of {settings.slippage_bps:g} bp and "
        f"{impact if settings.impact else 'no impact, whatever its size'}. "
        f"Shorts pay {settings.borrow_bps:g} bp a year. There are no taxes.",
        f"On average the risk-free rate is {rates.mean_risk_free:.2%} a year and cash earns {rates.mean_cash:.2%}. "
        f"Borrowed cash costs the risk-free rate plus {spread:g} bp. A year has {summary['bars_per_year']:,.1f} bars.",
        f"Alpha is measured against {benchmark.name if benchmark else 'holding every symbol in equal shares'}.",
        "Symbols chosen with hindsight flatter long positions, and no test here can see that."
        if findings.table.panel.member is None
        else "Only members are trained on, scored and bought, and a symbol that leaves is sold.",
        "A weak leak in the input itself, such as a figure dated before it was published, passes every test here.",
    ]


def _walk(findings: Findings) -> str:
    if not _trains_candidates(findings):
        return "Each supplied signal is taken to be known at the close of its date, and holds until the next one."
    settings = findings.summary["settings"]
    walk, price = settings["walk"], settings["data"]["price"]
    past = "all earlier bars" if walk["window"] == "expanding" else "a rolling window of earlier bars"
    again = (
        "once"
        if walk["step"] == "all"
        else f"and {_UPDATES[walk['update']]} every {wording.counted(walk['step'], 'bar')}"
    )
    limited = (
        f" {name} learns from the last {bars:,} at most." for name, bars in most_bars_trained_on(findings).items()
    )
    known = f"Each forecast of the {price} uses bars up to its origin's close."
    return f"{known} Models are trained on {past}, {again}.{''.join(limited)}"


def _rule(settings: TradingSettings) -> str:
    if settings.rule != "rank":
        return _RULES.get(str(settings.rule), "Your own rule sets the positions.")
    side = wording.counted(settings.top, "symbol") if settings.top else f"{settings.quantile:.0%} of the symbols"
    return f"The best {side} are held long and the worst short."


def _limits(settings: TradingSettings) -> list[str]:
    every = (
        f"every {wording.counted(settings.rebalance, 'bar')}"
        if isinstance(settings.rebalance, int)
        else settings.rebalance
    )
    limit = settings.leverage_limit
    sentences = {
        f"The threshold is {settings.threshold_bps:g} bp for returns, and a score's neutral value.": str(settings.rule)
        in _RULES,
        f"Positions are decided {every}.": every,
        f"The weights are multiplied by {settings.gross:g}.": settings.gross != 1,
        f"They are {settings.neutral}-neutral.": settings.neutral,
        f"They aim at a volatility of {wording.percent(settings.target_volatility)}.": settings.target_volatility,
        f"Their sizes add up to at most {wording.percent(limit, 0)} of equity.": limit,
        f"No symbol's weight is set above {wording.percent(settings.max_weight)}.": settings.max_weight,
        f"A symbol is kept until it falls out of a list {settings.buffer:.0%} longer.": settings.buffer,
        f"A position within {settings.band:.0%} of its target is left alone.": settings.band,
    }
    return [sentence for sentence, applies in sentences.items() if applies]
