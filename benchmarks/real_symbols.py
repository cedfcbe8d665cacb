"""Verdicts on real funds and shares, refitted yearly, each in a workspace of its own. Lists every credited model.

OUTSAMPLE_TEST_DATA=FOLDER python benchmarks/real_symbols.py [KIND...]
"""

import os
import sys
from collections import Counter
from pathlib import Path

from measure import heading, row, scratch

import outsample
from outsample.reports.wording import VERDICTS

MODELS = {"ridge": {"kind": "ridge"}, "ridge on prices": {"kind": "ridge", "target": "price"}} | {
    kind: {"kind": kind} for kind in ("moving_average", "lstm")
}


def main() -> None:
    universe = Path(os.environ["OUTSAMPLE_TEST_DATA"], "universe").absolute()
    paths = [path for folder in ("etf", "stocks") for path in sorted((universe / folder).glob("*.csv"))]
    heading("Model", *VERDICTS, "Pass Clark-West")
    credited = []
    for name in sys.argv[1:] or MODELS:
        found = {}
        for path in paths:
            with scratch():
                found[path.stem] = outsample.run(
                    path, models={"model": MODELS[name]}, walk={"step": 252}, jobs=1, cache=False
                ).summary["models"]["model"]
        skilled = {symbol: model for symbol, model in found.items() if model["verdict"] in ("edge", "skill_only")}
        counts = Counter(model["verdict"] for model in found.values())
        row(
            name,
            *(counts[verdict] for verdict in VERDICTS),
            sum((model["evidence"]["forecast"]["clark_west"]["p_value"] or 1) < 0.05 for model in found.values()),
        )
        credited += [f"{name} on {symbol}: {model['verdict']}. {model['reason']}" for symbol, model in skilled.items()]
    print("", *credited, sep="\n")


if __name__ == "__main__":
    main()
