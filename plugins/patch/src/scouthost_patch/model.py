"""What a patch says, whatever its dialect, and how it is refused."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

BOM = "\ufeff"

Fault = Literal["ambiguous", "absent", "cut off", "already applied", "conflict", "malformed", "unsupported"]


class Refusal(Exception):
    """The patch cannot be applied with certainty. The message starts with the kind of fault."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(f"{fault.capitalize()}: {detail}")


def quoted(line: str) -> str:
    """Return a line as a message shows it: short, and with its white space visible."""
    return repr(line[:160]) + "..." * (len(line) > 160)


class Line(NamedTuple):
    """A line of a hunk. Its `tag` is a space, `-` or `+`, and its `ending` is empty if a marker says it has none."""

    tag: str
    text: str
    ending: str


class Numbers(NamedTuple):
    """What an `@@` line claims. Starts count from 0."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int


@dataclass
class Hunk:
    """One run of changes with the lines around them.

    Attributes:
        anchors: Text after `@@` that names lines above the hunk, outermost first.
        ends_file: Whether the hunk says that it reaches the end of the file.
        ends_text: Whether the patch stops with this hunk, with nothing after it to show that it is whole.
    """

    lines: list[Line]
    numbers: Numbers | None = None
    anchors: tuple[str, ...] = ()
    ends_file: bool = False
    ends_text: bool = False

    @cached_property
    def old(self) -> list[Line]:
        return [line for line in self.lines if line.tag != "+"]

    @cached_property
    def new(self) -> list[Line]:
        return [line for line in self.lines if line.tag != "-"]

    @cached_property
    def reach(self) -> int:
        """How many of the old lines come before the context that closes the hunk."""
        closing = next((count for count, line in enumerate(reversed(self.lines)) if line.tag != " "), 0)
        return len(self.old) - closing

    @property
    def shortfall(self) -> tuple[int, int]:
        """How many old and new lines the counts promise beyond those present, if a cut could explain that."""
        if self.numbers is None:
            return 0, 0
        old, new = self.numbers.old_count - len(self.old), self.numbers.new_count - len(self.new)
        return (old, new) if min(old, new) >= 0 else (0, 0)

    @property
    def has_context(self) -> bool:
        """Whether the hunk shows an unchanged line that is not blank."""
        return any(line.tag == " " and line.text.strip() for line in self.lines)

    def has(self, tag: str) -> bool:
        return any(line.tag == tag for line in self.lines)


@dataclass
class FilePatch:
    """What a patch asks of one file.

    Attributes:
        old: The path before, or None for a new file.
        new: The path after, or None for a deleted one.
        transfer: What two different paths mean. In a plain diff they are only two names for one file.
        content: The whole new text, where plain lines stand in place of hunks.
        mode: The permissions that a git diff asks for.
        blobs: Git's abbreviated hashes of the content before and after.
        git_prefix: How many folders git put before the paths, as its `diff --git` line shows.
    """

    dialect: Literal["envelope", "unified", "git"]
    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    transfer: Literal["move", "copy"] | None = None
    content: list[str] | None = None
    mode: int | None = None
    blobs: tuple[str, str] | None = None
    git_prefix: int | None = None

    @property
    def name(self) -> str:
        return self.old or self.new or ""
