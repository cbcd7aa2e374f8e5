"""What sets a job apart from an earlier one of its task."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from scouthost.jobs.record import UsedJob
from scouthost.observations.facts import describe_change

Kind = Literal["name", "input", "file", "code", "seen", "dependency"]
NOT_YET_KNOWN = "not yet known"
"""Stands in a planned job for the digest of a dependency's result."""

_FACTS = ("file ", "metadata ", "listing ", "variable ", "tree ", "hidden ")


class Difference(NamedTuple):
    """One part of a job's hash that is not as it was.

    Attributes:
        kind: What sort of part it is.
        name: The input, the path, the function or package, the fact that was seen, or the dependency's parameter.
        before: Its earlier value: JSON text for an input, an id for a dependency, else a digest or a version.
            None if it was not there.
        after: Its later value, likewise.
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
            value = f" ({_brief(self.before or self.after)})" if self.kind in ("input", "dependency") else ""
            return f"{subject} was {'added' if self.before is None else 'removed'}{value}"
        if self.kind in ("name", "input") or (
            self.kind == "code" and self.name.startswith(("package ", "version", "python"))
        ):
            return f"{subject} changed from {_brief(self.before)} to {_brief(self.after)}"
        return f"{subject} {'gave another result' if self.before == self.after else 'changed'}"


def differences(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> list[Difference]:
    """Return how two records differ."""
    old, new = _parts(earlier), _parts(later)
    changed = [Difference(*key, old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)]
    # The path of a file is an input, and to name it as a file too would say the same twice.
    has_new_input = any(difference.kind == "input" for difference in changed)
    own = [
        difference
        for difference in changed
        if not (has_new_input and difference.kind == "file" and None in difference[2:])
    ]
    # Two runs go the same way until they find something different, so the cause is among what both looked at.
    was, now = earlier.get("seen", {}), later.get("seen", {})
    own += [Difference("seen", fact, was[fact], now[fact]) for fact in was if now.get(fact, was[fact]) != was[fact]]
    return [*own, *_among_dependencies(UsedJob.all_in(earlier), UsedJob.all_in(later))]


def _parts(info: Mapping[str, Any]) -> dict[tuple[Kind, str], str]:
    parts: dict[tuple[Kind, str], str] = {("name", ""): info["id"].rpartition("/")[2].rpartition("_")[0]}
    parts |= {("input", name): json.dumps(value, ensure_ascii=False) for name, value in info["inputs"].items()}
    parts |= {("file", path): digest for path, digest in info["files"].items()}
    return parts | {("code", name): digest for name, digest in info["code"].items()}


def _among_dependencies(earlier: list[UsedJob], later: list[UsedJob]) -> Iterator[Difference]:
    for parameter in dict.fromkeys(used.parameter for used in (*later, *earlier)):
        old, new = ([used for used in side if used.parameter == parameter] for side in (earlier, later))
        old_names, new_names = list(map(_name, old)), list(map(_name, new))
        if old_names != new_names and Counter(old_names) == Counter(new_names):
            yield Difference("dependency", f"{parameter} (its order)", "", "reordered")
        digests = {_name(used): used.digest for used in old}
        for name, used in zip(new_names, new, strict=True):
            if name in digests and used.digest not in (NOT_YET_KNOWN, digests[name]):
                yield Difference("dependency", parameter, name, name)
        # One more item in a list must not make all that follow it look changed.
        gone = list((Counter(old_names) - Counter(new_names)).elements())
        come = list((Counter(new_names) - Counter(old_names)).elements())
        if len(gone) == len(come):
            yield from (Difference("dependency", parameter, *pair) for pair in zip(gone, come, strict=True))
        else:
            yield from (Difference("dependency", parameter, name, None) for name in gone)
            yield from (Difference("dependency", parameter, None, name) for name in come)


def _name(dependency: UsedJob) -> str:
    """Return a dependency's id, or its call if it was a `read` job that left no record."""
    return dependency.id or f"{dependency.task}({json.dumps(dependency.inputs, ensure_ascii=False)})"


def _brief(text: str | None) -> str | None:
    return text if text is None or len(text) <= 100 else f"{text[:100]}..."
