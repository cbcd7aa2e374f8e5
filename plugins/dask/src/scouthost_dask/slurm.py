"""Workers that are SLURM jobs."""

# dask is only partly annotated.
# mypy: disable-error-code="no-untyped-call"

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from distributed.core import Status
from tornado.ioloop import PeriodicCallback

from scouthost import ParameterError, TaskError
from scouthost_dask.tls import IsolatingSecurity

# Importing dask-jobqueue would make Ctrl-C exit with 0, and would fail on any thread but the main one.
with mock.patch("signal.signal"):
    from dask_jobqueue.slurm import SLURMCluster, SLURMJob

_REPLACE_EVERY_MS = 2000


class _Submission(SLURMJob):
    """dask-jobqueue only logs a refusal by `sbatch`, and the run would then wait for ever."""

    refusal: Exception | None = None

    async def start(self) -> None:
        try:
            await super().start()
        except (RuntimeError, OSError, ValueError) as error:
            self.refusal, self.status = error, Status.running

    async def close(self) -> None:
        """distributed asserts that a closed job says so, which dask-jobqueue's do not."""
        await super().close()
        self.status = Status.closed


@contextmanager
def slurm_cluster(given: Mapping[str, Any], resources: Mapping[str, float], cores: int) -> Iterator[SLURMCluster]:
    # The workers' keys wait outside the project, whose files tools may read.
    (keys := Path.home() / ".cache/scouthost/dask").mkdir(parents=True, exist_ok=True, mode=0o700)
    options: dict[str, Any] = {"processes": 1, "security": True, "shared_temp_directory": str(keys), **given}
    if options["security"] is True:
        options["security"] = IsolatingSecurity.temporary()
    offered = ",".join(f"{name}={amount}" for name, amount in resources.items())
    extra = ["--no-dashboard", *(["--resources", offered] if offered else [])]
    options |= {"job_cls": _Submission, "worker_extra_args": [*extra, *given.get("worker_extra_args", ())]}
    try:
        cluster = SLURMCluster(**options)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ParameterError(f"The table [plugins.dask.slurm] cannot be used: {error}") from None
    with cluster:
        if "n_workers" not in options:
            cluster.scale(cores=cores)
        cluster.sync(_submit_and_keep_up, cluster)
        if refusal := next((worker.refusal for worker in cluster.workers.values() if worker.refusal), None):
            raise TaskError(f"SLURM did not take the workers. Check [plugins.dask.slurm].\n{refusal}")
        yield cluster


async def _submit_and_keep_up(cluster: SLURMCluster) -> None:
    """Scaling to the same size submits a new job for each worker that was lost, as happens at its walltime."""
    await cluster
    jobs = len(cluster.worker_spec)
    cluster.periodic_callbacks["replace"] = timer = PeriodicCallback(
        lambda: cluster.scale(jobs=jobs), _REPLACE_EVERY_MS
    )
    timer.start()
