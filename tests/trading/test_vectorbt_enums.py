import subprocess
import sys

import pytest
from simulated import random_walk

SCRIPT = """
import sys, outsample
def run():
    return outsample.run("X.csv", models=["ridge"], walk={"train": 100})
lean = run()
print([name for name in sys.modules if name.partition(".")[0] == "vectorbt"])
print(lean.portfolio("ridge").final_value(), lean.equity["ridge"].iloc[-1], run().equity.equals(lean.equity))
"""


def test_a_run_needs_only_the_engine_and_leaves_the_whole_of_vectorbt_importable():
    random_walk(0, 300).to_csv("X.csv")
    imported, figures = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).splitlines()
    theirs, ours, same_afterwards = figures.split()
    assert (imported, same_afterwards) == ("[]", "True")
    assert float(theirs) == pytest.approx(float(ours), rel=1e-9)
