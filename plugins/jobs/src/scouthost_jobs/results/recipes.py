"""A recipe: the calls that make a result from its sources, in a form that means the same in any clone of the project.

So nothing in it names the project's folder. In a step's inputs, `{scouthost:project}` stands for that folder, and
`{job:DIGEST}` for the id of the job whose result had that digest.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from scouthost import ParameterError
from scouthost_jobs.results.portable import PROJECT, job_placeholder
from scouthost_jobs.results.typed_secrets import inputs_without_typed_secrets
from scouthost_jobs.text import one_line

FORMAT = 1
OWN_WORKFLOW = "."
MISSING = "missing"
COMMANDS = ("bash", "python", "ruby", "r")
NETWORK = "the network"

Version = tuple[str, str]
"""A path with a digest. Lineage goes by content, so an undo brings a file's earlier maker back with it."""


@attrs.frozen(eq=False, kw_only=True, slots=False)
class Step:
    """One call of a task, with what it used and what it gave.

    Attributes:
        workflow: Its name, or `.` for the project's own.
        task: Its name.
        inputs: As JSON.
        job_inputs: The inputs that were given as jobs, not as their ids or paths.
        reads: Facts about files with their states, as `host.facts` tells them. Those of its dependencies are included.
            That of a `.env` file is of the kind `private`, and can be checked only where it was recorded.
        uses: The digest of each job's result that it used, with that job's id if only its code names it.
        writes: The digest of each file that it wrote, or None for one that it removed.
        result: The digest of its result, if that is used. For a command it is that of what it printed.
        versions: Those of Python and of the packages that it used.
        unpinned: What else it used, which a rerun may find otherwise.
        is_blind: Whether it may have read files that are not listed.
        one_off: Why a refresh must not run it again, if it must not.
        job: The id of the job, where its record is at hand. This is not stored.
    """

    workflow: str
    task: str
    inputs: Mapping[str, Any]
    job_inputs: Sequence[str] = ()
    reads: Mapping[str, str] = attrs.field(factory=dict)
    uses: Mapping[str, str | None] = attrs.field(factory=dict)
    writes: Mapping[str, str | None] = attrs.field(factory=dict)
    result: str | None = None
    versions: Mapping[str, str] = attrs.field(factory=dict)
    unpinned: Sequence[str] = ()
    is_blind: bool = False
    one_off: str | None = None
    job: str | None = None

    def __str__(self) -> str:
        if self.is_command:
            text = self.inputs.get("cmd") or f"{self.task} {self.inputs.get('file') or self.inputs.get('code')}"
            return " ".join(str(text).replace(PROJECT, ".").split())
        given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self._values().items())
        return f"{self.task}({', '.join(given)})"

    def label(self, width: int = 100) -> str:
        """Return the call for a message. It is cut between words, so that a secret in it stays whole and is found."""
        text = str(self)
        return text if len(text) <= width else f"{text[:width].rpartition(' ')[0] or self.task} ..."

    @property
    def is_command(self) -> bool:
        return self.workflow == "ComputerUse" and self.task in COMMANDS

    @cached_property
    def call(self) -> str:
        """What all the runs of this step have in common, also when a job that it uses gave another result."""
        text = json.dumps([self.workflow, self.task, self._values()], sort_keys=True)
        for digest in self.uses:
            text = text.replace(job_placeholder(digest), "{job}")
        return text

    def _values(self) -> dict[str, Any]:
        """Return the inputs that are not None. A stored recipe may or may not list the others."""
        return {name: value for name, value in self.inputs.items() if value is not None}

    def files_read(self) -> Iterator[Version]:
        """Yield the path and the digest of each file or folder whose content it used."""
        for fact, state in self.reads.items():
            if fact.startswith("file ") and state != MISSING:
                yield fact.removeprefix("file "), state

    def files_consumed(self) -> list[Version]:
        """Return those of the files read that it then changed in place or removed."""
        return [(path, digest) for path, digest in self.files_read() if self.writes.get(path, digest) != digest]


@attrs.frozen(eq=False)
class Recipe:
    """How one result is made.

    Attributes:
        path: The result's file, which may lie in a job's folder; None for the last step's own result.
        digest: Of that.
        steps: Each comes after those whose outputs it uses. A source has none.
        value: The result itself, if it is short text.
    """

    path: str | None
    digest: str
    steps: Sequence[Step]
    value: str | None = None

    @property
    def is_in_store(self) -> bool:
        """Whether the result is a job's, and no file of the project."""
        return self.path is None or "{job:" in self.path

    @property
    def is_derived(self) -> bool:
        """Whether the result is made from other files or jobs, and not merely written down by a command."""
        return any(step.reads or step.uses for step in self.steps)

    def final_digests(self) -> dict[str, str]:
        """Return the digest with which it leaves each path that it writes or removes."""
        return {path: digest or MISSING for step in self.steps for path, digest in step.writes.items()}

    def maker_of(self, version: Version, before: Step | None = None) -> Step | None:
        """Return the last step that gives a path this content; with `before`, the last one before that step."""
        steps = self.steps[: self.steps.index(before)] if before else self.steps
        path, digest = version
        return next((step for step in reversed(steps) if step.writes.get(path) == digest), None)

    def to_text(self, redact: Callable[[Any], Any]) -> str:
        """Return it as indented JSON, without what is empty and without secrets."""
        steps = []
        for step in self.steps:
            fields = attrs.asdict(step, recurse=False)
            fields["inputs"] = inputs_without_typed_secrets(dict(step.inputs))
            steps.append({key: value for key, value in fields.items() if key == "inputs" or (value and key != "job")})
        data = {"format": FORMAT, "path": self.path, "digest": self.digest, "value": self.value, "steps": steps}
        return json.dumps(redact(json.loads(json.dumps(data))), indent=1) + "\n"

    @classmethod
    def from_text(cls, text: str | bytes) -> Recipe:
        """Read a stored recipe. It may have been merged or edited by hand, so its shape is checked."""
        try:
            data = json.loads(text)
            if data["format"] != FORMAT:
                raise ParameterError("its recipe is from a newer scouthost. Upgrade it.")
            recipe = cls(data["path"], data["digest"], [Step(**step) for step in data["steps"]], data["value"])
            texts = [recipe.path or "", recipe.digest]
            for step in recipe.steps:
                texts += [step.workflow, step.task, *step.inputs.keys(), *step.reads.values(), *step.uses.keys()]
                texts += [*step.unpinned, *step.job_inputs, *step.versions.values(), step.one_off or ""]
                texts += [digest or "" for digest in step.writes.values()]
                texts += [*step.reads, *step.writes]
            if "\0" in "".join(texts) or not recipe.steps:
                raise ValueError("it has no steps, or holds a NUL")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise ParameterError(f"its recipe is damaged ({one_line(repr(error))}). Cite the evidence again.") from None
        return recipe


def path_in(fact: str) -> str:
    """Return the path that a fact is about, as in `file raw.csv` or `code main,split tasks.py`."""
    return fact.split(" ", 2 if fact.startswith("code ") else 1)[-1]
