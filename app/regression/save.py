"""Freezes a scenario with its prices and results."""

import os
import shutil
from pathlib import Path
from typing import Any

import tomli_w

from outsample.api.running import Progress, run_and_record
from outsample.engine.base.errors import InputError
from outsample.engine.base.files import file_name, staged_folder
from outsample.engine.prices.load import load_quotes
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.base import Reading
from outsample.engine.walk.schedule import Resources
from outsample.output.result import Result
from outsample.output.tables import write_csv
from outsample.regression import saved
from outsample.regression.bands import measure_bands
from outsample.scenario.keys import storable, with_paths
from outsample.scenario.scenario import Scenario
from outsample.scenario.sources import scenario_and_frames
from outsample.study import stages as study

# Names that tell the reader, as the source's own did, whether the closes allow for dividends.
_ACTION_NAMES = {"included": {"splits": "stock splits"}, "excluded": {"dividends": "dividend amount"}}


def save(
    source: Any,
    folder: str | Path,
    *,
    prices: Any = None,
    jobs: int | None = None,
    progress: Progress = None,
    **keys: Any,
) -> Result:
    """Run a scenario and freeze it into `folder`, for `check` to replay with no network. See `run`."""
    scenario, frames = scenario_and_frames(source, prices, keys)
    folder = Path(folder).absolute()
    _refuse_unsaveable(scenario, folder)
    quotes = load_quotes(scenario.data, frames)
    with staged_folder(folder) as stage:
        given = _freeze_inputs(scenario, quotes, stage)
        # The results come from the frozen copy, so that a replay reads exactly what this run read.
        frozen = Scenario.of(given, stage)
        resources = Resources(jobs, cache=False, progress=progress)
        loaded = study.load_panel(frozen, load_quotes(frozen.data))
        findings, table, earlier = run_and_record(frozen, loaded, resources, exports=False)
        saved.write_results(
            stage, findings, table, earlier, measure_bands(frozen, table, findings.walked.network_names, resources)
        )
        relative = with_paths(given, lambda path: Path(os.path.relpath(folder / path, folder)).as_posix())
        (stage / saved.SCENARIO).write_text(tomli_w.dumps(storable(relative)), encoding="utf-8")
    return Result(findings, frozen)


def _refuse_unsaveable(scenario: Scenario, folder: Path) -> None:
    code = [scenario.trading.rule]
    for model in scenario.candidates:
        code += [*getattr(model, "features", ()), getattr(model, "factory", None), getattr(model, "model", None)]
    if not all(part is None or isinstance(part, str) for part in code):
        raise InputError(
            'A saved scenario holds no Python objects. Name models, features and rules as "file.py:function".'
        )
    ours = (saved.SCENARIO, saved.EXPECTED, saved.FORECASTS, saved.EQUITY, "prices", "inputs")
    is_saved = all((folder / name).exists() for name in ours[:2])
    if not is_saved and (taken := [name for name in ours if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {taken[0]} and is not a saved scenario. Choose a new folder.")


def _freeze_inputs(scenario: Scenario, quotes: list[Quotes], stage: Path) -> dict[str, Any]:
    """Write prices and forecast files into the stage, and give the scenario's keys pointing at them."""
    prices = prepare_prices(quotes, scenario.data)
    (stage / "prices").mkdir()
    files = []
    for one in quotes:
        if history := prices.histories.get(one.symbol):
            frame = (
                one.frame[~one.frame.index.duplicated()]
                .loc[history.times]
                .dropna(axis=1, how="all")
                .rename(columns=_ACTION_NAMES.get(one.dividends or "", {}))
            )
            if one.dividends == "included" and "dividends" in frame and "stock splits" not in frame:
                frame["stock splits"] = 0.0
            frame = frame.rename_axis("date").reset_index(allow_duplicates=True)
            if file_name(one.symbol) != one.symbol or "." in one.symbol:
                frame.insert(1, "symbol", one.symbol, allow_duplicates=True)
            files.append(f"prices/{file_name(one.symbol)}.csv")
            write_csv(frame, stage / files[-1], prices.intraday)

    def frozen(path: str) -> str:
        source = (scenario.folder / Path(path).expanduser()).absolute()
        if source.suffix == ".py" or not source.is_file():
            return str(source)  # code stays live, since it is what is under test
        copy = stage / "inputs" / source.name
        if copy.exists() and copy.read_bytes() != source.read_bytes():
            raise InputError(f"Two forecast files are both named {source.name}. Rename one.")
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(source, copy)
        return f"inputs/{source.name}"

    settled = {*Reading.model_fields, "files", "tickers", "symbols"}
    data = {key: value for key, value in scenario.given.get("data", {}).items() if key not in settled}
    keys = with_paths({key: value for key, value in scenario.given.items() if key != "data"}, frozen)
    return keys | {"data": {"files": files, "decimal": ".", **data}}
