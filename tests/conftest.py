import os
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["YF_DISABLE_CURL_CFFI"] = "1"  # so that the guard below sees yfinance's connections too
# The tests already run on every core, so a second worker would only import TensorFlow again. Some ask for two.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
# Compiled networks are shared between tests, but kept out of the user's own cache folder.
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / "build" / "cache")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test has its own current folder, cache and record of trials."""
    monkeypatch.setenv("OUTSAMPLE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in (None, "localhost", "127.0.0.1"), f"a test tried to reach {host}"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(scope="session")
def vendor_data():
    if not os.environ.get("OUTSAMPLE_TEST_DATA"):
        pytest.skip("OUTSAMPLE_TEST_DATA does not name the folder of vendors' files")
    return Path(os.environ["OUTSAMPLE_TEST_DATA"])


@pytest.fixture
def networks_here(monkeypatch):
    """Networks train in the test's own process, where a planted fault can reach them."""
    from dataclasses import replace

    from outsample.study import forecasting as study

    make = study.make_forecaster
    monkeypatch.setattr(study, "make_forecaster", lambda model: replace(make(model), runs="anywhere"))


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line in this process. Gives its status, output and errors."""
    from outsample.cli import run_command

    def run(*arguments):
        status = run_command([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
