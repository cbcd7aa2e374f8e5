"""Carrying out the directives that bring in or drop messages: `file`, `image`, `import`, `introduce` and `clear`."""

from __future__ import annotations

import html
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import ParameterError, ToolSpec, suggest
from scouthost_agent.chats.reading import MAX_CHAT_BYTES, Message, read_chat, read_text
from scouthost_agent.chats.records import JSON_ROLES
from scouthost_agent.chats.syntax import TEXT_ROLES
from scouthost_agent.pictures import is_data_url, read_picture

if TYPE_CHECKING:
    from scouthost import Host, WorkflowInfo

MAX_FILE_BYTES = 4 << 20
MAX_IMPORTS = 100

_KEPT = (
    *TEXT_ROLES,
    *("tool", "path_kind", "option", "sticky_option", "endpoint", "model", "meta"),
    *JSON_ROLES,
)
_SUPPORTED = (*_KEPT, "file", "image", "import", "introduce", "clear")
# Where Scout looks for a workflow's documentation, in order.
_DOCUMENTATION_FILES = ("workflow.md", "README.md")


class NoSuchFile(ParameterError):
    """A directive names a file that is not there."""


class Expander:
    """Expands the chats of one turn into messages that need no other file.

    Args:
        host: Its access policy covers the files, and its grant the workflows.
        redact: Takes keys out of what files hold.
    """

    def __init__(self, host: Host, redact: Callable[[str], str]) -> None:
        self._host = host
        self._redact = redact
        self._introduced: set[str] = set()
        self._importing: list[Path] = []
        self._imports = 0
        self._size = 0

    def expand(self, messages: Sequence[Message], folder: Path | None, own: Path | None = None) -> list[Message]:
        """Expand one chat. Its files are looked for in `folder` first; those inside `own` are always readable."""
        expanded: list[Message] = []
        messages = _after_last_clear(messages)
        last_answer = max((at for at, message in enumerate(messages) if message.role == "assistant"), default=-1)
        for position, (role, content) in enumerate(messages):
            if role in _KEPT or (role == "image" and is_data_url(content)):
                expanded.append(Message(role, content))
            elif role == "file":
                expanded.append(self._file(content, self._locate(role, content, folder, own)))
            elif role == "image":
                expanded.append(self._image(content, folder, own, is_answered=position < last_answer))
            elif role == "import":
                expanded += self._import(self._locate(role, content, folder, own), own)
            elif role == "introduce":
                expanded += self._introduce(content)
            else:
                raise ParameterError(
                    f"The chat directive `{role[:80]}:` is not supported. {suggest(role, _SUPPORTED)} "
                    f"If that line is text, put a backslash before it: \\{role[:80]}:"
                )
        return expanded

    def instructions(self, name: str) -> list[Message]:
        """Return the project's instructions to agents as a system message, if it has that file."""
        if not name or not os.path.isfile(self._host.root / name):
            return []
        text = self._read(self._host.access.check_read(name)).strip()
        return [Message("system", f"The project's own instructions, from {name}:\n\n{text}")] if text else []

    def _locate(self, role: str, name: str, folder: Path | None, own: Path | None) -> Path:
        if "\n" in name:
            raise ParameterError(f"`{role}:` takes one path, on its own line. Start the text after it with `user:`.")
        access = self._host.access
        places = [name] if folder is None or name.startswith("~") else [str(folder / name), name]
        for place in places:
            if os.path.exists(path := Path(access.resolve(place))):
                found = path if own and path.is_relative_to(own.resolve()) else access.check_read(place)
                self._size += found.stat().st_size
                if self._size > MAX_CHAT_BYTES:
                    raise ParameterError(f"The chat brings in over {MAX_CHAT_BYTES >> 20} MiB. Name fewer files.")
                return found
        raise NoSuchFile(f"`{role}: {name[:200]}` names no file beside the chat or in the project. Check the path.")

    def _file(self, name: str, path: Path) -> Message:
        return Message("user", f'<file name="{html.escape(name)}">\n{self._read(path)}\n</file>')

    def _read(self, path: Path) -> str:
        return self._redact(read_text(path, MAX_FILE_BYTES).removeprefix("\ufeff"))

    def _image(self, name: str, folder: Path | None, own: Path | None, *, is_answered: bool) -> Message:
        try:
            path = self._locate("image", name, folder, own)
        except NoSuchFile:
            # A screenshot is soon deleted, which must not end the chat that once showed it.
            if is_answered:
                return Message("user", f"[The picture {name} is no longer there.]")
            raise
        return Message("image", read_picture(path, name).url)

    def _import(self, path: Path, own: Path | None) -> list[Message]:
        if path in self._importing:
            trail = " -> ".join(map(self._host.access.relative, (*self._importing, path)))
            raise ParameterError(f"Chats import each other in a circle: {trail}. Remove one `import:`.")
        self._imports += 1
        if self._imports > MAX_IMPORTS:
            raise ParameterError(f"The chat has over {MAX_IMPORTS} imports. Join some of the files.")
        self._importing.append(path)
        with blaming(self._host.access.relative(path)):
            imported = self.expand(read_chat(path), path.parent, own)
        self._importing.pop()
        return imported

    def _introduce(self, line: str) -> Iterable[Message]:
        name = " ".join(split_words("introduce", line))
        if name in self._introduced:
            return []
        self._introduced.add(name)
        workflow = granted_workflow(self._host, name)
        parts = [f"# The workflow {workflow.name}", workflow.description, self._documentation(workflow)]
        parts += workflow.instructions.values()
        parts.append("\n".join(f"- {task.name}: {task.summary}" for task in workflow.usable_tasks()))
        return [Message("user", "\n\n".join(filter(None, parts)))]

    def _documentation(self, workflow: WorkflowInfo) -> str:
        if (folder := workflow.directory) is None:
            return ""
        for name in _DOCUMENTATION_FILES:
            if (path := folder / name).is_file():
                # The workflow's code has been read from this folder, but a link in it could lead anywhere.
                return self._read(self._host.access.check_read(path) if path.is_symlink() else path).strip()
        return ""


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Say which chat a fault lies in, since one turn joins several."""
    try:
        yield
    except ParameterError as error:
        raise type(error)(f"In {source}: {error}") from None


def granted_workflow(host: Host, name: str) -> WorkflowInfo:
    """Loading a workflow runs its code, so a chat can do it only for a caller who holds it."""
    if not host.caller.grant.covers(name):
        host.tools([ToolSpec(name)])  # raises the refusal, with its cure
    return host.workflow(name)


def split_words(role: str, line: str) -> list[str]:
    try:
        first, *others = shlex.split(line)
    except ValueError:
        raise ParameterError(f"`{role}: {line[:100]}` is empty or has an unclosed quote. Name a workflow.") from None
    return [first, *others]


def _after_last_clear(messages: Sequence[Message]) -> Sequence[Message]:
    for index in reversed(range(len(messages))):
        role, content = messages[index]
        if role == "clear":
            if content not in ("", "true", "all"):
                raise ParameterError(f"`clear:` takes no text. Put `user:` before {content[:60]!r}.")
            return messages[index + 1 :]
    return messages
