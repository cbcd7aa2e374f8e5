"""Running a model's tool calls, each as a recorded job."""

from __future__ import annotations

import contextvars
import itertools
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import attrs

from scouthost import Cancelled, Grant, Host, Job, ParameterError, ScouthostError, suggest
from scouthost_agent import gateway
from scouthost_agent.chats.history import Output
from scouthost_agent.chats.records import parse_arguments
from scouthost_agent.listener import Listener
from scouthost_agent.offers import Offer
from scouthost_agent.pictures import digest_of, read_picture
from scouthost_agent.providers.api import ToolCall
from scouthost_agent.secrets import Secrets
from scouthost_pictures import is_picture

_MOST_AT_ONCE = 8
# Read this far past the limit, so that a secret which straddles it is still recognised.
_LONGEST_SECRET = 10_000
# The workflows whose tools write their arguments into the user's files.
_FILE_WORKFLOWS = ("ComputerUse", "ScoutCoder")
_TEXT_TYPES = ("text", "lines", "json")


class Toolbox:
    """An agent's tools. Whatever they start in turn is confined to these same tools."""

    def __init__(self, host: Host, offers: Sequence[Offer], output_limit: int, secrets: Secrets) -> None:
        grant = Grant(tuple(spec for offer in offers for spec in offer.specs()))
        self._host = host.acting_for(attrs.evolve(host.caller, grant=grant))
        self._offers = {offer.tool.name: offer for offer in offers}
        self._limit = output_limit
        self._secrets = secrets
        self._redact = secrets.redact

    def definitions(self, most: int | None) -> list[dict[str, Any]]:
        """Return the tools as a request holds them, for an API that takes only so many."""
        return gateway.within_limit([offer.definition() for offer in self._offers.values()], most)

    def run(self, calls: Sequence[ToolCall], listeners: Sequence[Listener]) -> Iterator[Output]:
        """Yield the calls' outputs, in order. Neighbours that only read run together; any other call runs alone.

        The listeners are those of the enclosing turns, and last that of this turn.
        """
        for only_read, neighbours in itertools.groupby(map(gateway.unwrapped, calls), self._only_reads):
            group = list(neighbours)
            if only_read and len(group) > 1:
                yield from self._run_together(group, listeners)
            else:
                yield from (self._run_one(call, listeners) for call in group)

    def _only_reads(self, call: ToolCall) -> bool:
        return call.name not in self._offers or self._offers[call.name].tool.task.read_only

    def _run_together(self, calls: Sequence[ToolCall], listeners: Sequence[Listener]) -> list[Output]:
        with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
            futures = [pool.submit(contextvars.copy_context().run, self._run_one, call, listeners) for call in calls]
            try:
                return [future.result() for future in futures]
            except KeyboardInterrupt:
                # Only this thread hears of Ctrl-C, and the pool waits for the others.
                self._host.caller.cancel.set()
                raise

    def _run_one(self, call: ToolCall, listeners: Sequence[Listener]) -> Output:
        self._host.caller.check_cancelled()
        listener = listeners[-1]
        listener.tool_called(call.name, self._redact(call.arguments))
        try:
            if call.name == gateway.NAME:
                output = Output(json.dumps(self._offer(gateway.asked_about(call)).definition(), ensure_ascii=False))
            else:
                job = self._job_for(call, listeners)
                output = self._picture_read_by(call) or self._output_of(job, self._only_reads(call))
                if str(self._offers[call.name].tool.task) == "ComputerUse#python_repl":
                    output = self._with_first_figure(output, job)
        except Exception as error:
            said = error if isinstance(error, ScouthostError | OSError) else repr(error)
            output = Output(self._fit(f"Error: {said}", None), True)
        listener.tool_finished(call.name, output.text, output.failed)
        return output

    def _offer(self, name: str) -> Offer:
        if name not in self._offers:
            raise ParameterError(f"There is no tool {name[:80]}. {suggest(name, self._offers)}")
        return self._offers[name]

    def _job_for(self, call: ToolCall, listeners: Sequence[Listener]) -> Job:
        offer = self._offer(call.name)
        arguments = parse_arguments(call.arguments)
        offer.check(arguments)
        writes_files = offer.tool.spec.workflow in _FILE_WORKFLOWS and not self._only_reads(call)
        if writes_files and Secrets.MARK in call.arguments:
            raise ParameterError(
                f"{Secrets.MARK} stands for a secret that you were not shown, so this call could overwrite the real "
                "value. Change only the text around it, or have a command read it from its file or variable."
            )
        # The inputs are checked first, so that nobody is asked about a call that could not run.
        job = self._host.job(offer.tool.spec.workflow, call.name, **arguments)
        if not self._only_reads(call):
            for listener in listeners:
                if (objection := listener.objection(offer.tool, offer.tool.fill(arguments))) is not None:
                    raise ParameterError(f"The call was not run. {objection}")
        return job

    def _picture_read_by(self, call: ToolCall) -> Output | None:
        """Return the picture that a call of `read` names, if it names one. That task itself gives only text."""
        tool = self._offers[call.name].tool
        if (tool.task.workflow, tool.name) != ("ComputerUse", "read"):
            return None
        path = tool.fill(parse_arguments(call.arguments)).get("path")
        if not isinstance(path, str) or not is_picture(file := self._host.access.check_read(path)):
            return None
        return self._shown(file)

    def _with_first_figure(self, output: Output, job: Job) -> Output:
        """Add a session's figure to its output. An output holds one picture, and the model can read the others."""
        if not (figures := json.loads(job.text() or "{}").get("figures")):
            return output
        shown = self._shown(self._host.access.check_read(figures[0]))
        return attrs.evolve(output, image=shown.image, image_digest=shown.image_digest)

    def _shown(self, picture_file: Path) -> Output:
        where = self._host.access.relative(picture_file)
        try:
            read_picture(picture_file, where)
        except ParameterError as fault:
            return Output(self._redact(f"Error: {fault}"), failed=True)
        return Output(self._redact(f"This is the picture {where}."), image=where, image_digest=digest_of(picture_file))

    def _output_of(self, job: Job, only_reads: bool) -> Output:
        try:
            try:
                job.execute()
            finally:
                if not only_reads:
                    self._secrets.reread()  # it may have made a password, and put it into `.env`
        except ScouthostError as error:
            # Without a failure of its own the job never began, and there is nothing to record.
            id = self._record(job, str(error)) if job.failure else None
            return Output(self._fit(f"Error: {error}", None), True, id)
        except (KeyboardInterrupt, Cancelled):
            # What a stopped job has changed so far belongs to this turn, and is taken back with it.
            if job.status == "aborted":
                self._record(job, "")
            raise
        # A result that is not yet on disk is searched whole for secrets.
        text = job.text(self._limit + _LONGEST_SECRET if job.record else None)
        id = self._record(job, text or "")
        result = self._result_of(job, text, is_recorded=id is not None)
        parts = [result.text, *(f"Warning: {warning}" for warning in job.warnings)]
        if job.failure:
            parts.insert(0, self._fit(f"Error: {job.failure}", None))
        said = self._redact("\n\n".join(filter(None, parts))) or "(no output)"
        return attrs.evolve(result, text=said, failed=result.failed or bool(job.failure), job=id)

    def _result_of(self, job: Job, text: str | None, *, is_recorded: bool) -> Output:
        """Return a job's result as a model can take it: as a picture, as text, or as the name of its file."""
        if is_recorded and job.result_type not in _TEXT_TYPES and is_picture(job.path):
            return self._shown(job.path)
        if text is None:
            return Output(f"The result is not text. It is in {self._host.access.relative(job.path)}.")
        return Output(self._fit(text, job if is_recorded else None))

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
