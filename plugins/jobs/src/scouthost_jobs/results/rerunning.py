"""Calling a recipe's step again. It is an ordinary call by whoever asks: a recipe grants nothing."""

from __future__ import annotations

import json
import os
import re
from typing import Any, NamedTuple

import attrs

from scouthost import Grant, Host, Job, JobRecord, ScouthostError, TaskError
from scouthost_jobs.results.portable import PROJECT, command_in_folder, job_placeholder, map_text
from scouthost_jobs.results.recipes import MISSING, OWN_WORKFLOW, Recipe, Step
from scouthost_jobs.results.steps import file_value, result_digest, result_value
from scouthost_secrets import Secrets

_COMMAND_INPUTS = ("cmd", "code", "file")
_END_OF_ERROR = 500


class Rerun(NamedTuple):
    """A step that has run again."""

    job: Job
    record: JobRecord


class Rerunner:
    """Runs the steps of recipes in one project, and remembers the jobs that later steps name.

    Args:
        host: Of the project, acting for whoever asked.
    """

    def __init__(self, host: Host) -> None:
        # A recipe may have come with a clone, so like a model it reaches the network only if that was granted.
        self.host = host.acting_for(attrs.evolve(host.caller, client=host.caller.client or "recipe"))
        self._is_for_client = host.caller.client is not None
        # By the digest that each one's result has in the recipe.
        self.jobs: dict[str, Rerun] = {}
        self.last_job: Job | None = None

    def run(self, step: Step) -> Rerun:
        """Call a step. It raises `TaskError` if that fails, which for a command is a status other than 0."""
        self.last_job = None
        self._check_may_repeat(step)
        try:
            job = self.last_job = self._job(step)
            job.execute()
            _ = job.path  # which records a `read` job
        except ScouthostError as error:
            raise TaskError(str(error)) from error
        assert job.record
        if job.failure:
            raise TaskError(job.failure)
        rerun = Rerun(job, job.record)
        if step.result:
            self.jobs[step.result] = rerun
        if step.is_command:
            _check_command(step, rerun.record)
        return rerun

    def make_lacking_folders(self, step: Step, error: TaskError) -> bool:
        """Make the absent folders of a failed step's outputs if its error names one, and return whether it did.

        No record tells whether a step makes its own folders, and `mkdir` or `cp -r` must not find them there.
        """
        folders = {os.path.dirname(path) for path, digest in step.writes.items() if digest}
        absent = [folder for folder in folders if not os.path.lexists(self.host.root / folder)]
        if not any(re.search(rf"(?<!\w){re.escape(folder)}(?!\w)", str(error)) for folder in absent):
            return False
        try:
            for folder in absent:
                self.host.access.check_write(folder).mkdir(parents=True, exist_ok=True)
        except (ScouthostError, OSError):
            return False
        return True

    def outcome(self, recipe: Recipe) -> tuple[str, str | None]:
        """Return the digest of a recipe's result as it is now, and the result itself if it is short text."""
        if recipe.path is not None:
            path = self._resolve(recipe.path)
            if not self.host.access.may_read(path):
                return MISSING, None
            return self.host.digests.of(path), file_value(self.host, path)
        rerun = self.jobs.get(recipe.digest)
        return (result_digest(rerun.record), result_value(self.host, rerun.record)) if rerun else (MISSING, None)

    def _check_may_repeat(self, step: Step) -> None:
        if Secrets.MARK in json.dumps(step.inputs):
            raise TaskError(
                "its recipe held a secret, which was taken out. Run it yourself with the secret in a .env file, and "
                "cite the result again."
            )
        if step.workflow == "Results":
            raise TaskError("a recipe may not refresh, reproduce or export. Cite the result itself instead.")
        if step.is_command and _is_sandbox_off(self.host):
            raise TaskError("recorded commands run only in the sandbox, which is off. Turn it on, or run it yourself.")

    def _job(self, step: Step) -> Job:
        host, workflow = self.host, step.workflow
        if workflow == OWN_WORKFLOW:
            workflow = host.project.name
            host.access.check_code(host.root)
            # A server that lets its clients have the project's code run need not also offer the tasks as tools.
            if self._is_for_client and not host.caller.grant.covers(workflow, step.task):
                host = host.acting_for(attrs.evolve(host.caller, grant=Grant()))
        inputs = self._inputs(step)
        if step.writes and "overwrite" in host.task(workflow, step.task).inputs:
            inputs["overwrite"] = True
        return host.job(workflow, step.task, **inputs)

    def _inputs(self, step: Step) -> dict[str, Any]:
        """Return a step's inputs with this project's folder, and the jobs that have just run, in their places."""
        inputs = dict(step.inputs)
        if step.is_command:
            inputs = {name: value for name, value in inputs.items() if name in _COMMAND_INPUTS}
            if "cmd" in inputs:
                inputs["cmd"] = command_in_folder(str(inputs["cmd"]), str(self.host.root))
        inputs = dict(map_text(inputs, self._resolve))
        jobs = {rerun.record.id: rerun.job for rerun in self.jobs.values()}
        for name in step.job_inputs:
            inputs[name] = jobs.get(str(inputs.get(name)))
        return inputs

    def _resolve(self, text: str) -> str:
        for digest, rerun in self.jobs.items():
            text = text.replace(job_placeholder(digest), rerun.record.id)
        return text.replace(PROJECT, str(self.host.root))


def _is_sandbox_off(host: Host) -> bool:
    settings = host.settings("exec") if "exec" in host.plugins else {}
    return settings.get("sandbox") == "off" or settings.get("bwrap_path", "").lower() in ("false", "none")


def _check_command(step: Step, record: JobRecord) -> None:
    """A command such as `diff` may have failed the first time too, so what counts is whether it did its work."""
    result = json.loads(record.path.read_bytes())
    wrote = record.details.wrote
    is_as_before = all(wrote.get(path) == digest for path, digest in step.writes.items())
    if result["exit_status"] and not (is_as_before and step.result in (None, result_digest(record))):
        said = " ".join(filter(None, (result["stderr"].strip()[-_END_OF_ERROR:], result.get("hint"))))
        raise TaskError(f"it exited with status {result['exit_status']}. {said}".strip())
