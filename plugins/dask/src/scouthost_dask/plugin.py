"""Declares the executor and its settings. dask loads only when a run needs it."""

from typing import TYPE_CHECKING, Any

from scouthost import Executor, Setting, hookimpl

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from scouthost import Host, Submit


@hookimpl
def scouthost_executors() -> list[Executor]:
    def start(host: "Host", workers: int) -> "AbstractContextManager[Submit]":
        from scouthost_dask.executor import dask_executor

        return dask_executor(host, workers)

    return [Executor("dask", start)]


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting(
            "scheduler",
            str,
            "",
            "The address of a running dask scheduler.",
            variable="SCOUTHOST_DASK_SCHEDULER",
            needs_trust=True,
        ),
        Setting("slurm", dict[str, Any], {}, "Keywords of dask-jobqueue's SLURMCluster.", needs_trust=True),
        Setting("resources", dict[str, float], {}, "What this machine, or each SLURM worker, has for tasks to claim."),
        Setting("connect_timeout", float, 30.0, "Seconds to wait for the scheduler to answer."),
    ]
