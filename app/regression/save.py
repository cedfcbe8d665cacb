"""Freezes a scenario with its inputs and results."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from outsample.api.running import run_and_record
from outsample.engine.base.errors import InputError
from outsample.engine.base.files import files_below, staged_folder
from outsample.engine.base.progress import Progress
from outsample.engine.prices.load import load_quotes
from outsample.engine.walk.schedule import Resources
from outsample.output.ownership import input_paths, refuse_strangers, refuse_unwritable, remove_files
from outsample.output.result import Result
from outsample.regression import saved
from outsample.regression.freeze import freeze_inputs
from outsample.regression.noise import Noise
from outsample.scenario.keys import storable, with_paths
from outsample.scenario.scenario import Scenario
from outsample.scenario.sources import scenario_and_frames
from outsample.study import stages as study


def save(
    source: Any,
    folder: str | Path,
    *,
    prices: Any = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    **keys: Any,
) -> Result:
    """Run a scenario and freeze it into `folder`, for `check` to replay with no network.

    Args:
        source, prices, jobs, progress, keys: as for `run`. Code must be named as "file.py:function".
        folder: where it goes. An earlier saved scenario there is replaced, and no other file ever is.

    Example:
        outsample.save("study.toml", "tests/study")
    """
    scenario, frames = scenario_and_frames(source, prices, keys)
    folder = Path(folder).absolute()
    saved.refuse_clashing_names(scenario)
    refuse_unwritable(folder)
    own = saved.own_files(folder)
    _refuse_to_lose_inputs(scenario, folder, own)
    refuse_strangers(folder, [saved.SCENARIO, saved.EXPECTED, *saved.TABLES, *[saved.PRICES] * (not own)], own)
    with staged_folder(folder) as stage:
        given = freeze_inputs(scenario, frames, stage)
        relative = with_paths(given, lambda path: Path(os.path.relpath(folder / path, folder)).as_posix())
        (stage / saved.SCENARIO).write_text(tomli_w.dumps(storable(relative)), encoding="utf-8")
        inputs = {name: stage / name for name in files_below(stage)}
        refuse_strangers(folder, inputs, own)
        # The results come from the frozen copy, so that a replay reads exactly what this run read.
        frozen, resources = Scenario.of(given, stage), Resources(jobs, cache=False, progress=progress)
        try:
            panel = study.load_panel(frozen, load_quotes(frozen.data))
            findings, table, earlier = run_and_record(frozen, panel, resources, exports=False)
        except InputError as error:  # the user knows these files by their names, and the copies are about to go
            raise InputError(_without_stage(str(error), stage)) from error
        saved.write_results(stage, frozen, findings, table, earlier, Noise(frozen, table, findings, resources), inputs)
        written = files_below(stage)
    remove_files(folder, own - set(written))
    return Result(findings, study.settled(Scenario.of(given, folder), table))


def _refuse_to_lose_inputs(scenario: Scenario, folder: Path, own: set[str]) -> None:
    read = {path.resolve() for path in input_paths(scenario)}
    if folder.resolve() in read:
        raise InputError(f"This scenario reads the files in {folder}, so it cannot be saved there. Choose another.")
    for path in sorted((folder / name).resolve() for name in own):
        if read & {path, path.parent}:
            raise InputError(
                f"Saving to {folder} would overwrite {path.name}, which this scenario reads. Choose another folder, "
                f"or accept its new results with: outsample check --update {folder}"
            )


def _without_stage(message: str, stage: Path) -> str:
    for inside in (saved.PRICES, saved.INPUTS):
        message = message.replace(f"{stage / inside}{os.sep}", "")
    return message
