"""The pooled `lstm`'s rank IC among an index's members, in all and by era, beside five-day reversal.

python benchmarks/whole_market.py PRICES MEMBERS [--studies defaults returns_only beats_median]

The test starts where the file of members does. Fits are cached in the current workspace.
"""

import argparse
from typing import Any

import numpy as np
from measure import heading, row

import outsample

ERAS = (1996, 2000), (2001, 2003), (2004, 2009), (2010, 2015)
_ROLLING = {"train": 750, "window": "rolling"}
# Each study's keys for the model and for the walk.
STUDIES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "defaults": ({}, {}),
    "returns_only": ({"target": "beats_median", "features": ["return"]}, _ROLLING),
    "beats_median": ({"target": "beats_median"}, _ROLLING),
}


def figures(model: dict[str, Any]) -> list[str]:
    found = model["cross_section"]
    yearly = {int(year): one["rank_ic"] for year, one in found["by_year"].items()}
    eras = [[value for year, value in yearly.items() if first <= year <= last] for first, last in ERAS]
    return [
        f"{found['rank_ic']:.4f}",
        f"{found['rank_ic_t']:.1f}",
        *(f"{np.mean(era):.4f}" if era else "" for era in eras),
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("prices")
    parser.add_argument("members")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    given = parser.parse_args()
    heading("Study", "Rank IC", "t", *(f"{first} to {last}" for first, last in ERAS))
    for study in given.studies:
        keys, walk = STUDIES[study]
        result = outsample.run(
            given.prices, data={"members": given.members}, models={"kind": "lstm", **keys}, walk=walk
        )
        models = result.summary["models"]
        row(study, *figures(models["lstm"]))
    row("reversal", *figures(models["reversal"]))


if __name__ == "__main__":
    main()
