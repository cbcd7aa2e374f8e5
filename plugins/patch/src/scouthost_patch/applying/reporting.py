"""What was done to a file, as a line for people and as a git diff."""

import re
from dataclasses import dataclass
from functools import cached_property

from scouthost_patch.applying.revision import Revision, Span

_MOST_SPANS = 10
_NEEDS_ESCAPE = re.compile('["\\\\\x00-\x1f\udc80-\udcff]')


@dataclass
class Outcome:
    old: str | None
    new: str | None
    is_copy: bool
    old_mode: int | None
    new_mode: int | None
    revision: Revision

    @cached_property
    def _spans(self) -> list[Span]:
        return self.revision.spans()

    @property
    def is_change(self) -> bool:
        return self.old != self.new or self.old_mode != self.new_mode or bool(self._spans)

    def summary(self) -> str:
        if self.old is None or self.new is None:
            return f"add {self.new}" if self.new else f"delete {self.old}"
        action = "update" if self.old == self.new else f"{'copy' if self.is_copy else 'move'} {self.old} to"
        return f"{action} {self.new}{_places(self._spans)}"

    def diff(self) -> str:
        old, new = _quoted(f"a/{self.old or self.new}"), _quoted(f"b/{self.new or self.old}")
        old_mode, new_mode = ("100755" if (mode or 0) & 0o100 else "100644" for mode in (self.old_mode, self.new_mode))
        lines = [f"diff --git {old} {new}"]
        if self.old is None or self.new is None:
            lines.append(f"new file mode {new_mode}" if self.new else f"deleted file mode {old_mode}")
        else:
            if old_mode != new_mode:
                lines += [f"old mode {old_mode}", f"new mode {new_mode}"]
            if self.old != self.new:
                verb = "copy" if self.is_copy else "rename"
                lines += [f"{verb} from {_quoted(self.old)}", f"{verb} to {_quoted(self.new)}"]
        if self._spans:
            lines += [f"--- {old if self.old else '/dev/null'}", f"+++ {new if self.new else '/dev/null'}"]
        return "\n".join(lines) + "\n" + "".join(self.revision.hunks(self._spans))


def _places(spans: list[Span]) -> str:
    if not spans:
        return ""
    places = [f"{new.start + 1}-{new.stop}" if len(new) > 1 else str(new.start + 1) for _, new in spans[:_MOST_SPANS]]
    text = ", ".join(places) + ", ..." * (len(spans) > _MOST_SPANS)
    return f" at line {text}" if text.isdigit() else f" at lines {text}"


def _quoted(name: str) -> str:
    """Return a path as git writes it."""
    escaped = _NEEDS_ESCAPE.sub(lambda match: f"\\{ord(match[0]) & 0xFF:03o}", name)
    return name if escaped == name and name == name.strip() else f'"{escaped}"'
