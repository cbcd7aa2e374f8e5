"""What a project's `Dep.each` and effect functions say as a graph is built, kept so that a replay needs no worker."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from scouthost.base.digests import digest_json
from scouthost.base.errors import DefinitionError
from scouthost.base.state import read_cached, write_cached
from scouthost.observations.facts import Seen
from scouthost.projects.as_data import dep_from
from scouthost.projects.revision import DescribedTask, Revision
from scouthost.startup.scouthost_remarks import remark
from scouthost.tasks.info import IS_A_JOB

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.projects.worker import Session


class Answers:
    """The answers of one revision for one graph.

    One fork gives them all, so one function may use what another has read. They are therefore kept or dropped together.
    """

    def __init__(self, host: Host, revision: Revision, closing: ExitStack) -> None:
        self._host = host
        self._revision = revision
        self._closing = closing
        self._name = ""
        self._known: dict[str, Any] = {}
        self._seen: Seen = {}
        self._session: Session | None = None

    def ask(self, task: DescribedTask, parameter: str | None, inputs: Mapping[str, Any]) -> Any:
        """Return what `TaskInfo.ask` would return in the worker."""
        question = {
            "task": task.name,
            "parameter": parameter,
            "inputs": {name: value for name, value in inputs.items() if value is not IS_A_JOB},
            "jobs": [name for name, value in inputs.items() if value is IS_A_JOB],
        }
        key = json.dumps(question)
        if not self._name:
            self._recall(key)
        if key not in self._known:
            self._known[key] = self._ask_worker(task, question)
        return self._known[key] if parameter is None else [dep_from(dep) for dep in self._known[key]]

    def keep(self) -> None:
        """Store the answers, if any is new, with what the functions were seen to read."""
        if self._host.catalog.is_in_worker and self._revision.data.with_times:
            remark("times")  # for an enclosing job, whose own code may not ask for any
        if self._session is None:
            return
        last = self._session.call_last("scouthost.projects.describing:nothing", {})
        data = self._revision.data
        summary = self._revision.summarize(last, self._session.worker, with_times=data.with_times)
        # An enclosing job rests on the same, which its observer sees as this process checks it.
        if self._host.catalog.is_in_worker and not self._host.facts.hold(summary.seen):
            remark("hidden it ran a job whose dependencies cannot be told again")

        # Nothing shows when an answer from the network or the clock has changed, so such a one is asked for each time.
        if data.is_lasting and not summary.network:
            kept = {"revision": data.id, "seen": self._seen | summary.seen, "answers": self._known}
            write_cached(self._host.root, self._name, kept)

    def _recall(self, first_question: str) -> None:
        self._name = f"answers/{digest_json([str(self._revision.project.root), first_question])[:32]}"
        kept = read_cached(self._host.root, self._name)
        if kept.get("revision") == self._revision.data.id and self._host.facts.hold(kept["seen"]):
            self._known, self._seen = kept["answers"], kept["seen"]

    def _ask_worker(self, task: DescribedTask, question: Mapping[str, Any]) -> Any:
        from scouthost.projects.worker import WorkerLost

        def ask(session: Session) -> Any:
            if session is not self._session:
                self._session = self._closing.enter_context(session)
            return session.call("scouthost.projects.describing:answer", question)

        try:
            return ask(self._session) if self._session else self._revision.begin(self._host, ask, watch="trace")
        except WorkerLost as error:
            raise DefinitionError(f"While a function of {task} looked at its inputs, its process {error}.") from None
