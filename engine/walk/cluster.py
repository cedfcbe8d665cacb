"""Tasks run on a Dask cluster, which is sent each dataset once."""

import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from outsample.engine.base.errors import InputError
from outsample.engine.dataset.dataset import Dataset
from outsample.engine.walk.workers import Workers


@dataclass(frozen=True)
class _OnTheWorker:
    name: str

    def open(self) -> Dataset:
        import distributed

        dataset: Dataset = distributed.get_worker().plugins[self.name].dataset
        return dataset


@contextmanager
def _shared(client: Any, dataset: Dataset) -> Iterator[_OnTheWorker]:
    """As a plugin, unlike scattered data, it also reaches a worker that joins or restarts later."""
    import distributed

    plugin, name = distributed.WorkerPlugin(), f"outsample-{uuid.uuid4().hex}"
    plugin.dataset = dataset
    client.register_plugin(plugin, name)
    try:
        yield _OnTheWorker(name)
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.unregister_worker_plugin(name)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install Outsample with its [cluster] extra.") from error
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()), partial(_shared, client))
        except (TimeoutError, distributed.KilledWorker) as error:
            raise InputError(f"The cluster at {address} could not do the work: {error}") from error
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | distributed.comm.CommClosedError):
                raise
            raise InputError(
                f"The Dask scheduler at {address} was lost. Start it again and rerun; finished fits are kept."
            ) from error
