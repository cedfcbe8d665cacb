"""Tells what we wrote by its content. Light to import, since the pytest plugin uses it."""

import re
from contextlib import suppress
from pathlib import Path

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import first_text, read_stored

# Any one of these may be lost from a saved scenario, so each of them leads to it.
SAVED_FILES = ("scenario.toml", "expected.json", "forecasts.csv", "forecasts.parquet")
# As release 0.1.0 wrote them. It kept no list of its files.
_FORECASTS = "model,symbol,origin,target,horizon,forecast_price,forecast_return,actual_return,lower_price,upper_price"
_HEADERS = {
    "forecasts.csv": _FORECASTS,
    "seeds.csv": "model,symbol,seed,origin,horizon,forecast_return",
    "orders.csv": "model,symbol,date,side,size,price,fee,slippage,target",
    "losses.csv": "model,symbol,origin,seed,epoch,loss,validation_loss,learning_rate,kept",
}
SCALER_ENDING = ".scaler.json"


def is_page(path: Path, title: str = "") -> bool:
    """Whether the file is a page of ours whose title ends so."""
    return f"{title} · Outsample</title>" in first_text(path)


def is_saved_scenario(folder: Path) -> bool:
    """True of a damaged one too, and false of a project that merely has a scenario and prices."""
    if re.match(r'\{\s*"format": \d+,\s*"results": \{', first_text(folder / "expected.json", 100)):
        return True
    has_equity = (folder / "equity.csv").is_file()
    if has_equity and _header(folder / "forecasts.csv").startswith("origin,symbol,horizon,"):
        return True
    parts = has_equity + sum((folder / name).exists() for name in (*SAVED_FILES, "prices"))
    return parts >= 4 and not (folder / "results.json").exists()


def unlisted_output(folder: Path) -> list[str]:
    """The files of a run or a forecast that release 0.1.0 wrote here."""
    names = []
    if is_page(folder / "forecast.html", "Forecast"):
        names += [
            "forecast.html",
            *["forecast.csv"] * (_header(folder / "forecast.csv") == f"{_FORECASTS},actual_price"),
        ]
    with suppress(InputError):
        if "outsample" in read_stored(folder / "results.json", 1).get("versions", ()):
            names += ["results.json", *_beside_results(folder)]
    return names


def _beside_results(folder: Path) -> list[str]:
    names = [name for name, header in _HEADERS.items() if _header(folder / name) == header]
    if is_page(folder / "report.html"):
        names.append("report.html")
    if re.fullmatch("date,.+,buy_and_hold", _header(folder / "equity.csv")):
        names.append("equity.csv")
    for scaler in folder.glob(f"networks/*/*{SCALER_ENDING}"):
        name = scaler.relative_to(folder).as_posix()
        names += [name, name.removesuffix(SCALER_ENDING) + ".keras"]
    return names


def _header(path: Path) -> str:
    return first_text(path).partition("\n")[0]
