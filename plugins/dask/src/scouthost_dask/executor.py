"""Handing work orders to a cluster, and their outcomes back."""

# dask is only partly annotated.
# mypy: disable-error-code="no-untyped-call"

import json
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

import distributed

from scouthost import Host, ParameterError, Submit, TaskError
from scouthost_dask.clusters import connected
from scouthost_dask.remote import EndWithClient, JobProcesses, perform_order


@contextmanager
def dask_executor(host: Host, workers: int) -> Iterator[Submit]:
    settings = host.settings("dask")
    with connected(settings, workers) as client:
        run = _Run(host, client, settings)
        if settings["slurm"]:
            host.caller.observer.log("", "Waiting for SLURM to start the workers; `squeue` shows them.")
        try:
            yield run.submit
        finally:
            run.end()


class _Run:
    def __init__(self, host: Host, client: distributed.Client, settings: Mapping[str, Any]) -> None:
        self._observer = host.caller.observer
        self._client = client
        self._settings = settings
        self._name = f"scouthost-{uuid.uuid4().hex}"
        # dask forgets a task as soon as nobody holds its future.
        self._pending: dict[distributed.Future[str], Future[dict[str, Any]]] = {}
        self._claims_seen: set[str] = set()
        client.subscribe_topic(self._name, self._relay)
        try:
            client.register_plugin(EndWithClient(self._name, client.id))
            client.register_plugin(JobProcesses(self._name, host.to_json()))
        except ImportError as error:
            raise TaskError(
                f"The cluster cannot run jobs: {error}. Install scouthost-dask on all its machines."
            ) from None

    def submit(self, order: dict[str, Any]) -> Future[dict[str, Any]]:
        outcome: Future[dict[str, Any]] = Future()
        outcome.set_running_or_notify_cancel()
        if refusal := self._refusal(order["task"], order["resources"]):
            outcome.set_exception(refusal)
            return outcome
        key = f"{order['task']}-{uuid.uuid4().hex}"
        remote = self._client.submit(
            perform_order, self._name, json.dumps(order), key=key, resources=order["resources"] or None
        )
        self._pending[remote] = outcome
        remote.add_done_callback(self._answer)
        return outcome

    def end(self) -> None:
        """Return once the unfinished jobs have been aborted."""
        if self._client.status == "running":
            with suppress(OSError):  # a cluster that is gone has ended them already
                self._client.cancel(list(self._pending))
                self._client.unregister_worker_plugin(self._name)

    def _refusal(self, task: str, claim: Mapping[str, float]) -> ParameterError | None:
        """dask would let a job wait for ever for resources that no worker has."""

        def covers(offer: Mapping[str, float]) -> bool:
            return all(offer.get(name, 0) >= amount for name, amount in claim.items())

        if not self._settings["scheduler"]:
            cure = "Declare them with `resources = {...}` under [plugins.dask] in plugins.toml."
            is_met = covers(self._settings["resources"])
            return None if is_met else ParameterError(f"{task} needs {json.dumps(claim)}, which no worker has. {cure}")
        # A cluster that others run may still grow.
        if (shown := json.dumps(claim)) not in self._claims_seen:
            self._claims_seen.add(shown)
            workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
            if not any(covers(worker["resources"]) for worker in workers):
                self._observer.warning(f"{task} waits for a dask worker{f' with {shown}' if claim else ''} to join.")
        return None

    def _answer(self, remote: "distributed.Future[str]") -> None:
        outcome = self._pending.pop(remote)
        try:
            outcome.set_result(json.loads(remote.result()))
        except Exception as error:
            outcome.set_exception(error)

    def _relay(self, event: tuple[float, str]) -> None:
        kind, *arguments = json.loads(event[1])
        (self._observer.log if kind == "log" else self._observer.progress)(*arguments)
