"""Replays saved scenarios, and says what moved and whether that is for the worse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from outsample.engine.base.files import files_below, staged_folder
from outsample.engine.base.progress import Progress
from outsample.engine.prices.load import load_quotes, price_files
from outsample.engine.results import comparison as diff
from outsample.engine.results.findings import Findings
from outsample.engine.results.paired import SeedNoise
from outsample.engine.walk.schedule import Resources
from outsample.output.ownership import input_paths, refuse_strangers, refuse_unwritable, remove_files
from outsample.regression import corrections, differences
from outsample.regression import saved as layout
from outsample.regression.noise import Noise, scored_returns
from outsample.regression.saved import Saved
from outsample.regression.settings import changed_settings
from outsample.regression.worse import Grids, Record, as_grid, harms, model_pairs
from outsample.scenario.sources import shipped
from outsample.study import stages as study

_FLOOR_PARTS = {"r2_oos": "forecast", "hit_rate": "forecast", "rank_ic": "cross_section"}


def check(
    *folders: str | Path, worse: bool = False, update: bool = False, jobs: int | None = None
) -> list[diff.Comparison]:
    """Replay saved scenarios, and compare each with what was saved.

    Args:
        folders: saved scenarios, or folders with some below them. With none, the shipped ones.
        worse: ask "is it worse?" in place of "did it change?". A change then passes unless a paired test finds harm.
        update: save the new results. With `worse`, only if they pass.
        jobs: worker processes; one a core by default.

    Returns:
        A `Comparison` for each, with `passed`, `outcome`, `differences` and the paired tests in `pairs`.

    Raises:
        InputError: if any part of a saved scenario is missing or damaged.

    Example:
        assert all(one.passed for one in outsample.check("tests/study", worse=True))
    """
    return [check_folder(folder, update, jobs, worse=worse) for folder in folders_to_check(folders)]


def folders_to_check(folders: Sequence[str | Path] | None) -> list[Path]:
    return [found for folder in folders or [shipped("saved")] for found in layout.saved_folders(Path(folder))]


def check_folder(
    folder: Path, update: bool = False, jobs: int | None = None, progress: Progress | None = None, worse: bool = False
) -> diff.Comparison:
    saved = layout.read_saved(folder)
    if update:
        layout.refuse_clashing_names(saved.scenario)
        refuse_unwritable(folder)
    scenario, resources = saved.scenario, Resources(jobs, cache=False, progress=progress)
    panel = study.load_panel(scenario, load_quotes(scenario.data))
    table, walked = study.walk_forward(scenario, study.empty_table(scenario, panel), resources)
    noise = Noise(scenario, table, study.conclude(scenario, table, walked, saved.earlier_sharpes), resources)
    comparison = _compared(saved, noise, worse)
    floors = list(_broken_floors(saved, noise.findings.summary))
    if update and (comparison.passed or not worse):
        _update(saved, noise)
        accepted = [f"Accepted: {change}" for change in (*comparison.differences, *comparison.allowed)]
        comparison = replace(comparison, differences=[], allowed=accepted)
    return replace(comparison, differences=[*comparison.differences, *floors])


def _compared(saved: Saved, noise: Noise, worse: bool) -> diff.Comparison:
    before, replayed = saved.summary, noise.findings
    after, forecasts = replayed.summary, differences.SavedForecasts(saved, noise.table)
    inputs = list(differences.input_differences(saved, noise.table.panel))
    if saved.format == 1 and not inputs:
        forecasts.refuse_lost_rows()
    same_environment = all(before[key] == after[key] for key in ("versions", "machine"))
    bands = {name: band for name, band in saved.expected["bands"].items() if band and not same_environment}
    moved, tests = differences.forecast_differences(forecasts, bands, replayed)
    # Trading and statistics start from the saved forecasts, so that they are held tightly on any machine.
    downstream, goes_on = replayed, not (worse and moved)
    if goes_on and (from_saved := forecasts.as_table()):
        downstream = study.conclude(saved.scenario, from_saved, replayed.walked, saved.earlier_sharpes)
    redefined = corrections.redefined_figures(before, after)
    settings = changed_settings(before, after, saved.scenario)
    found = [
        *inputs,
        *differences.setting_differences(saved, after, settings.by_the_user),
        *moved,
        *(differences.downstream_differences(saved, downstream, redefined) if goes_on else ()),
    ]
    shown = replayed if moved else downstream
    records = _saved_record(saved), _replayed_record(shown)

    def seed_noise(old: str, new: str) -> SeedNoise | None:
        if saved.format > 1:
            return SeedNoise(**measured) if (measured := saved.expected["seed_noise"].get(old)) else None
        return noise.over_seeds.get(new)  # format 1 did not measure it

    pairs = model_pairs(*records, seed_noise)
    failing = [one for one in found if one.stage == "inputs" or not worse]
    return diff.Comparison(
        title=saved.folder.absolute().name,
        differences=[*(one.text for one in failing), *(harms(*records, pairs) if worse else ())],
        allowed=[one.text for one in found if one not in failing],
        context=[
            *corrections.explanations(before, replayed, found),
            *settings.by_a_release,
            *diff.changed_context(before, after),
        ],
        figures=diff.changed_figures(before, shown.summary, redefined),
        equity=(saved.equity, shown.equity),
        summaries=(before, shown.summary),
        tests=[] if worse else [*tests, *corrections.not_compared(before, after)],
        pairs=pairs,
    )


def _saved_record(saved: Saved) -> Record:
    def grids(model: str, horizon: int) -> Grids:
        rows = saved.forecasts.loc[saved.forecasts["horizon"] == horizon, ["origin", "symbol", model]]
        return Grids(as_grid(rows, rows[model]), model not in saved.expected.get("scores", ()))

    return Record(saved.summary, saved.equity, grids)


def _replayed_record(findings: Findings) -> Record:
    def grids(model: str, horizon: int) -> Grids:
        table, one = findings.table, findings.table.forecasts[model]
        forecasts, actual = (
            pd.DataFrame(grid, table.times, table.symbols, copy=False)
            for grid in (table.wide(one.at(horizon)), scored_returns(table, horizon))
        )
        return Grids(forecasts, one.kind == "return", actual)

    return Record(findings.summary, findings.equity, grids)


def _update(saved: Saved, noise: Noise) -> None:
    folder, scenario = saved.folder, saved.scenario
    read = [folder / layout.SCENARIO, *price_files(scenario.data.files), *input_paths(scenario)]
    inside = [path for path in read if path.is_file() and path.resolve().is_relative_to(folder.resolve())]
    inputs = {path.resolve().relative_to(folder.resolve()).as_posix(): path for path in inside if path.suffix != ".py"}
    own = layout.own_files(folder) & {layout.EXPECTED, *layout.TABLES}
    with staged_folder(folder) as stage:
        layout.write_results(stage, scenario, noise.findings, noise.table, saved.earlier_sharpes, noise, inputs)
        refuse_strangers(folder, written := files_below(stage), own)
    remove_files(folder, own - set(written))


def _broken_floors(saved: Saved, summary: dict[str, Any]) -> Iterator[str]:
    for name, floors in saved.scenario.floors.items():
        model = summary["models"][name]
        for key, least in floors.model_dump(exclude_none=True).items():
            found = model["verdict"] if key == "verdict" else (model[_FLOOR_PARTS.get(key, "trading")] or {}).get(key)
            if found != least if key == "verdict" else found is None or found < least:
                shown = "undefined" if found is None else found
                yield f"Floor broken: {name}'s {key} is {shown}, and the floor is {least}."
