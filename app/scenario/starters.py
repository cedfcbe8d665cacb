"""The scenarios that `outsample init` writes, with their prices."""

from pathlib import Path

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import staged_folder
from outsample.scenario.sources import shipped


def write_starter(path: Path, market: bool) -> tuple[str, ...]:
    """Gives the names of the files beside it. A file that is there already is never replaced."""
    if path.exists():
        raise InputError(f"{path} already exists. Name another file.")
    with staged_folder(path.parent) as stage:
        if market:
            from outsample.scenario.demo_market import write_demo_market

            write_demo_market(stage)
        else:
            (stage / "AAPL.csv").write_bytes(shipped("prices/AAPL.csv").read_bytes())
        beside = tuple(sorted(file.name for file in stage.iterdir() if file.name[0] != "."))
        for name in beside:
            if (present := path.with_name(name)).exists():
                # A user's own AAPL.csv serves as well as ours, but the market's files belong together.
                if market and present.read_bytes() != (stage / name).read_bytes():
                    raise InputError(f"{present} already exists. Write the scenario in another folder.")
                (stage / name).unlink()
        (stage / path.name).write_bytes(shipped("market.toml" if market else "starter.toml").read_bytes())
    return beside
