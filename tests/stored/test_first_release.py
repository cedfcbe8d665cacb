"""What release 0.1.0 stored opens whole, and where a correction changes it, `check` says which."""

import json

import pytest

import outsample
from outsample.regression.settings import changed_settings


def checked(folder, **options):
    return outsample.check(folder, jobs=1, **options)[0]


def ours(comparison):
    return " ".join(line for line in comparison.context if line.startswith("Outsample 0.2.0 changed this result: "))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_clean_scenario_of_one_symbol_passes(old):
    comparison = checked(old("saved/clean"))
    assert (comparison.differences, comparison.figures, ours(comparison)) == ([], [], "")


@pytest.mark.parametrize(
    ("name", "correction"),
    [
        ("small_edge", "skill is tested as timing or selection"),
        ("ranked", "each decision restores the target weights"),
        ("pence", "errors in the prices are repaired"),
        ("network", "the default `lstm` is a new network"),
    ],
)
def test_a_correction_is_named_and_the_user_is_not_blamed(old, networks_here, name, correction):
    comparison = checked(old(f"saved/{name}"))
    assert not comparison.passed
    assert correction in ours(comparison)
    assert all(difference.startswith("Stage ") for difference in comparison.differences)
    assert ("repaired" in ours(comparison), "lstm" in ours(comparison)) == (name == "pence", name == "network")


def test_a_users_own_change_is_not_put_down_to_us(old):
    edit(old("saved/clean") / "scenario.toml", "fee_bps = 2", "fee_bps = 2\nrebalance = 5")
    comparison = checked("clean")
    assert (comparison.differences[0], ours(comparison)) == (
        "Settings changed: trading.rebalance from nothing to 5.",
        "",
    )


def test_accepting_moves_it_to_the_new_format(old):
    folder = old("saved/ranked")
    assert checked(folder, worse=True).passed
    assert checked(folder, update=True).passed
    assert json.loads((folder / "expected.json").read_text())["format"] == 2
    assert (checked(folder).outcome, ours(checked(folder))) == ("same", "")


def test_its_output_is_compared_with_todays(old):
    old("ONE.csv"), old("output")
    outsample.run(old("one_symbol.toml"), jobs=1).write("today")
    for folders in (("output", "today"), ("today", "output")):
        comparison = outsample.compare(*folders)
        assert all(difference.startswith("Stage statistics") for difference in comparison.differences)
    assert [change.figure for change in outsample.compare("output", "today").figures] == ["verdict"]


def test_any_setting_that_did_not_exist_changes_nothing_at_its_default(old):
    summary = outsample.run(old("ONE.csv"), models=["ridge"], walk={"train": 120}, jobs=1).summary
    chosen, settings = {"files", "train", "kind", "name"}, summary["settings"]
    for table in (*(settings[name] for name in ("data", "walk", "trading", "verdict")), settings["models"]["ridge"]):
        for key in set(table) - chosen:
            value = table.pop(key)
            earlier = json.loads(json.dumps(summary))
            table[key] = value
            assert changed_settings(earlier, summary) == ([], []), key
    earlier["settings"]["walk"].pop("train")
    assert changed_settings(earlier, summary).by_the_user == ["Settings changed: walk.train from 756 to 120."]
