"""What sets a job apart from an earlier one of its task."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from scouthost.jobs.details import JobDetails, UsedJob
from scouthost.observations.facts import describe_change

Kind = Literal["name", "input", "file", "code", "seen", "dependency"]

NOT_YET_KNOWN = "not yet known"
"""Stands in a planned job for the digest of a dependency's result."""

_FACTS = ("file ", "metadata ", "listing ", "time ", "variable ", "tree ", "place ", "hidden ")
_VERSIONS = ("package ", "version", "python")
_LONGEST_VALUE = 100


class Difference(NamedTuple):
    """One part of a job's hash that is not as it was.

    Attributes:
        kind: What sort of part it is.
        name: The input, the path, the function or package, the fact that was seen, or the dependency's parameter.
        before: Its earlier value: JSON text for an input, an id for a dependency, else a digest or a version.
            None if it was not there.
        after: Its later value, in the same form.
    """

    kind: Kind
    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        # What a project reads while it loads is kept with its code.
        if self.kind == "seen" or (self.kind == "code" and self.name.startswith(_FACTS)):
            return describe_change(self.name, self.before, self.after)

        subject = f"{self.kind} {self.name}".strip()
        if self.before is None or self.after is None:
            sentence = f"{subject} was {'added' if self.before is None else 'removed'}"
            if self.kind in ("input", "dependency"):
                return f"{sentence} ({_brief(self.before or self.after or '')})"
            return sentence

        # Digests would tell a reader nothing, so only names, inputs and versions are quoted.
        if self.kind in ("name", "input") or (self.kind == "code" and self.name.startswith(_VERSIONS)):
            return f"{subject} changed from {_brief(self.before)} to {_brief(self.after)}"
        if self.before == self.after:
            return f"{subject} gave another result"
        return f"{subject} changed"


def differences(earlier: JobDetails, later: JobDetails) -> list[Difference]:
    """Return how two jobs differ: first in what was known beforehand, then in what they saw, then in what they used."""
    old, new = _known_beforehand(earlier), _known_beforehand(later)
    found: list[Difference] = []
    has_other_input = False
    for kind, name in sorted(old | new, key=lambda part: get_args(Kind).index(part[0])):
        before, after = old.get((kind, name)), new.get((kind, name))
        # The path of a file is an input, and to name it as a file too would say the same twice.
        is_repeated = kind == "file" and has_other_input and None in (before, after)
        if before != after and not is_repeated:
            found.append(Difference(kind, name, before, after))
            has_other_input |= kind == "input"

    # Two runs go the same way until they find something different, so the cause is among what both looked at.
    seen_later = later.seen or {}
    for fact, state in (earlier.seen or {}).items():
        if seen_later.get(fact, state) != state:
            found.append(Difference("seen", fact, state, seen_later[fact]))

    for parameter in dict.fromkeys(used.parameter for used in (*later.dependencies, *earlier.dependencies)):
        found += _in_parameter(parameter, _filling(parameter, earlier), _filling(parameter, later))
    return found


def _known_beforehand(job: JobDetails) -> dict[tuple[Kind, str], str]:
    job_name = job.id.rpartition("/")[2].rpartition("_")[0]
    parts: dict[tuple[Kind, str], str] = {("name", ""): job_name}
    for name, value in job.inputs.items():
        parts["input", name] = json.dumps(value, ensure_ascii=False)
    for path, digest in job.files.items():
        parts["file", path] = digest
    for name, digest in job.code.items():
        parts["code", name] = digest
    return parts


def _filling(parameter: str, job: JobDetails) -> list[UsedJob]:
    return [used for used in job.dependencies if used.parameter == parameter]


def _in_parameter(parameter: str, old: Sequence[UsedJob], new: Sequence[UsedJob]) -> Iterator[Difference]:
    """Yield how the jobs that fill one parameter differ."""
    old_names, new_names = list(map(_name_of, old)), list(map(_name_of, new))
    # The lists are compared as sets, or one more item would make all that follow it look changed.
    gone = list((Counter(old_names) - Counter(new_names)).elements())
    come = list((Counter(new_names) - Counter(old_names)).elements())
    if old_names != new_names and not (gone or come):
        yield Difference("dependency", f"{parameter} (its order)", "", "reordered")

    old_digests = {_name_of(used): used.digest for used in old}
    for name, used in zip(new_names, new, strict=True):
        if name in old_digests and used.digest not in (NOT_YET_KNOWN, old_digests[name]):
            yield Difference("dependency", parameter, name, name)

    if len(gone) == len(come):
        for before, after in zip(gone, come, strict=True):
            yield Difference("dependency", parameter, before, after)
        return
    for name in gone:
        yield Difference("dependency", parameter, name, None)
    for name in come:
        yield Difference("dependency", parameter, None, name)


def _name_of(used: UsedJob) -> str:
    """Return a dependency's id, or its call if it was a `read` job that left no record."""
    return used.id or f"{used.task}({json.dumps(used.inputs, ensure_ascii=False)})"


def _brief(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
