"""The command line. Heavy modules are imported inside commands, so that help and scenario errors come at once."""

import gc
import os
import sys

from outsample.engine.base.errors import OutsampleError


def main() -> None:
    gc.set_threshold(100_000)  # large imports otherwise spend a quarter of their time collecting
    # Cores are for workers. Threads here would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["PYTHONSAFEPATH"] = "1"  # helper processes must not import from the current folder
    try:
        sys.exit(run_command(sys.argv[1:], owns_process=True))
    finally:
        if workers := sys.modules.get("outsample.engine.walk.workers"):
            workers.stop_workers()
        gc.freeze()  # or the interpreter walks every object once more on its way out


def run_command(arguments: list[str], owns_process: bool = False) -> int:
    """Gives the exit status."""
    from outsample.cli.commands import app
    from outsample.cli.terminal import print_error

    try:
        app(arguments, prog_name="outsample", obj=owns_process)
    except OutsampleError as error:
        print_error(str(error))
        return error.exit_status
    except SystemExit as finished:
        return int(finished.code or 0)
    return 0
