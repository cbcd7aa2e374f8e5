"""Claims, as the plugin that stores them describes them to this one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import attrs

from scouthost import Context
from scouthost_jobs.results.recipes import Recipe

State = Literal["current", "stale", "uncheckable", "without evidence"]


@attrs.frozen(eq=False, kw_only=True)
class Evidence:
    """A file or a job that a claim cites.

    Attributes:
        project: The folder of the project that it belongs to.
        file: Its path there, if it is a file or a folder.
        job: Its id there, if it is a job.
        digest: That of its content or its result, when it was cited.
        recipe: How it was made. A source has none, nor has what was cited before recipes were kept.
        files: For a job without a recipe, the digest of each file that went into it.
        fault: Why its recipe cannot be read.
    """

    project: Path
    file: str | None = None
    job: str | None = None
    digest: str
    recipe: Recipe | None = None
    files: Mapping[str, str] = attrs.field(factory=dict)
    fault: str | None = None

    def __str__(self) -> str:
        return f"job {self.job}" if self.job else f"file {self.file}"

    @property
    def path(self) -> str:
        """Where its content lies in its project: the file itself, or the job's result."""
        return self.file or f"var/jobs/{self.job}"


@attrs.frozen(eq=False, kw_only=True)
class Claim:
    """A statement that rests on evidence.

    Attributes:
        name: Such as `cortex:artifacts/claims/C42.md`.
        file: Where its text lies. Another claim cites it by this path.
        home: The project that holds its store, whose files may be looked at for any caller.
        evidence: What its present version cites.
        fault: Why that cannot be told.
        confirm: Stores that some of its evidence was made again with the same bytes, given each item and its successor.
    """

    name: str
    file: Path
    home: Path
    evidence: Sequence[Evidence] = ()
    fault: str | None = None
    confirm: Callable[[Context, Mapping[Evidence, Evidence]], object] | None = None


class Verdict(NamedTuple):
    """Whether something still holds.

    Attributes:
        state: The answer.
        causes: Why it is not current, the root causes first, each such as `raw.csv has changed`.
    """

    state: State
    causes: Sequence[str] = ()

    @classmethod
    def stale(cls, *causes: str) -> Verdict:
        return cls("stale", list(dict.fromkeys(causes)))

    @classmethod
    def uncheckable(cls, *causes: str) -> Verdict:
        return cls("uncheckable", list(causes))
