"""From the settings to a client of a cluster."""

# dask is only partly annotated.
# mypy: disable-error-code="no-untyped-call"

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster, SpecCluster

from scouthost import ParameterError, TaskError
from scouthost_dask.tls import IsolatingSecurity

# dask always opens an HTTP port. This leaves it on loopback, with nothing to serve.
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_CONFIGURATION = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The default is to read the sources of the calling frames at each submission.
    "distributed.diagnostics.computations.nframes": 0,
}


@contextmanager
def connected(settings: Mapping[str, Any], workers: int) -> Iterator[Client]:
    """Yield a client of the cluster that the settings describe.

    A cluster that is started here ends with the context. Whoever can reach one can run code, so it uses TLS.
    """
    address = settings["scheduler"]
    if address and settings["slurm"]:
        raise ParameterError("[plugins.dask] sets both scheduler and slurm. Keep one.")
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIGURATION))
        start = _slurm if settings["slurm"] else _local
        cluster = address or stack.enter_context(start(settings, workers))
        try:
            client = Client(cluster, timeout=settings["connect_timeout"], set_as_default=False)
        except (OSError, ValueError) as error:
            raise TaskError(
                f"The dask scheduler {address} cannot be reached: {error}. Start it, or mend [plugins.dask]."
            ) from None
        yield stack.enter_context(client)


def _local(settings: Mapping[str, Any], workers: int) -> AbstractContextManager[SpecCluster]:
    """Start a cluster on this machine.

    It has one worker, so that `resources` are the machine's. Its threads only wait for the jobs' own processes.
    """
    return LocalCluster(
        n_workers=1,
        threads_per_worker=workers,
        processes=False,
        host="127.0.0.1",
        protocol="tls",
        security=IsolatingSecurity.temporary(),
        resources=settings["resources"],
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs=_NO_DASHBOARD,
    )


def _slurm(settings: Mapping[str, Any], workers: int) -> AbstractContextManager[SpecCluster]:
    from scouthost_dask.slurm import slurm_cluster

    options = dict(settings["slurm"])
    options["scheduler_options"] = _NO_DASHBOARD | options.get("scheduler_options", {})
    return slurm_cluster(options, settings["resources"], workers)
