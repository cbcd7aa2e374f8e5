"""Running a model's tool calls, each as a recorded job."""

from __future__ import annotations

import contextvars
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import attrs

from scouthost import Grant, Host, Job, ParameterError, ScouthostError, suggest
from scouthost_agent.chats.history import parse_arguments
from scouthost_agent.listener import Listener
from scouthost_agent.offers import Offer
from scouthost_agent.providers.api import ToolCall
from scouthost_agent.secrets import Secrets

_MOST_AT_ONCE = 8
# Read this far past the limit, so that a secret which straddles it is still recognised.
_LONGEST_SECRET = 10_000
# The workflows whose tools write their arguments into the user's files.
_FILE_WORKFLOWS = ("ComputerUse", "ScoutCoder")


class Output(NamedTuple):
    text: str
    failed: bool
    job: str | None = None


class Toolbox:
    """An agent's tools. Whatever they start in turn is confined to these same tools."""

    def __init__(self, host: Host, offers: Sequence[Offer], output_limit: int, secrets: Secrets) -> None:
        grant = Grant(tuple(spec for offer in offers for spec in offer.specs()))
        self._host = host.acting_for(attrs.evolve(host.caller, grant=grant))
        self._offers = {offer.tool.name: offer for offer in offers}
        self._limit = output_limit
        self._secrets = secrets
        self._redact = secrets.redact
        self.definitions = [offer.definition() for offer in offers]

    def run(self, calls: Sequence[ToolCall], listener: Listener) -> Iterator[Output]:
        """The calls' outputs, in order. Neighbours that only read run together; any other call runs alone."""
        for only_read, neighbours in itertools.groupby(calls, self._only_reads):
            group = list(neighbours)
            if only_read and len(group) > 1:
                yield from self._run_together(group, listener)
            else:
                yield from (self._run_one(call, listener) for call in group)

    def _only_reads(self, call: ToolCall) -> bool:
        return call.name not in self._offers or self._offers[call.name].tool.task.read_only

    def _run_together(self, calls: Sequence[ToolCall], listener: Listener) -> list[Output]:
        with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
            futures = [pool.submit(contextvars.copy_context().run, self._run_one, call, listener) for call in calls]
            try:
                return [future.result() for future in futures]
            except KeyboardInterrupt:
                # Only this thread hears of Ctrl-C, and the pool waits for the others.
                self._host.caller.cancel.set()
                raise

    def _run_one(self, call: ToolCall, listener: Listener) -> Output:
        self._host.caller.check_cancelled()
        listener.tool_called(call.name, self._redact(call.arguments))
        try:
            output = self._output_of(self._job_for(call), self._only_reads(call))
        except Exception as error:
            said = error if isinstance(error, ScouthostError | OSError) else repr(error)
            output = Output(self._fit(f"Error: {said}", None), True)
        listener.tool_finished(call.name, output.text, output.failed)
        return output

    def _job_for(self, call: ToolCall) -> Job:
        if (offer := self._offers.get(call.name)) is None:
            raise ParameterError(f"There is no tool {call.name[:80]}. {suggest(call.name, self._offers)}")
        arguments = parse_arguments(call.arguments)
        offer.check(arguments)
        writes_files = offer.tool.spec.workflow in _FILE_WORKFLOWS and not self._only_reads(call)
        if writes_files and Secrets.MARK in call.arguments:
            raise ParameterError(
                f"{Secrets.MARK} stands for a secret that you were not shown, so this call could overwrite the real "
                "value. Change only the text around it, or have a command read it from its file or variable."
            )
        return self._host.job(offer.tool.spec.workflow, call.name, **arguments)

    def _output_of(self, job: Job, only_reads: bool) -> Output:
        try:
            try:
                job.run()
            finally:
                if not only_reads:
                    self._secrets.reread()  # it may have made a password, and put it into `.env`
        except ScouthostError as error:
            # Without a failure of its own the job never began, and there is nothing to record.
            id = self._record(job, str(error)) if job.failure else None
            return Output(self._fit(f"Error: {error}", None), True, id)
        # A result that is not yet on disk is searched whole for secrets.
        text = job.text(self._limit + _LONGEST_SECRET if job.record else None)
        id = self._record(job, text or "")
        if text is None:
            text = f"The result is not text. It is in {self._host.access.relative(job.path)}."
        parts = [self._fit(text, job if id else None), *(f"Warning: {each}" for each in job.warnings)]
        if job.failure:
            parts.insert(0, self._fit(f"Error: {job.failure}", None))
        return Output(self._redact("\n\n".join(filter(None, parts))) or "(no output)", bool(job.failure), id)

    def _record(self, job: Job, text: str) -> str | None:
        """Keep a job that only read, too, as a child of the caller's job, unless it read a secret.

        A recorded job loses the models' keys. Other secrets stay in its result, which is the user's data.
        """
        if job.record is None and self._redact(text) == text:
            _ = job.path  # asking for its path makes the host record it
        if job.record is None:
            return None
        self._host.jobs.scrub(job.id, self._secrets.redact_keys)
        self._host.caller.observer.finished(job.id)
        return job.id

    def _fit(self, text: str, job: Job | None) -> str:
        safe = self._redact(text)
        if len(text) <= self._limit:
            return safe
        whole = f" The whole result is in {self._host.access.relative(job.path)}." if job else ""
        return f"{safe[: self._limit]}\n[Cut at {self._limit} characters.{whole} Ask for a smaller part.]"
