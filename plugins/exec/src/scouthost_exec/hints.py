"""Telling from a command's messages that the sandbox stopped it, and which flag would let it through."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import islice

from scouthost import AccessDenied, ParameterError
from scouthost_exec.sandbox.git import named_folder
from scouthost_exec.sandbox.git_settings import FILTER_WITHHELD
from scouthost_exec.sandbox.grants import Grants
from scouthost_exec.sandbox.launch import Sandbox
from scouthost_exec.sandbox.paths import is_within, parents
from scouthost_exec.sandbox.plan import TMP, Plan

_READ_ONLY = re.compile("read-only file system|resource busy|readonly database|EROFS|EBUSY", re.IGNORECASE)
_MISSING = re.compile(
    "no such file|not found|cannot (?:open|find|load)|does not exist|nonexistent|ENOENT", re.IGNORECASE
)
_NETWORK = re.compile(
    "network is unreachable|could(?: not|n't) (?:resolve|connect)|name resolution|name or service not known"
    "|failed to (?:connect|lookup address)|connection refused|ENETUNREACH|EAI_AGAIN|ECONNREFUSED|ENOTFOUND",
    re.IGNORECASE,
)
# A path is quoted, or stands between colons as in `cat: my file: No such file`, or is a word with a slash.
_PATHS = (
    re.compile(r"""(?<!\w)['"‘`]([^'"‘’`]+)['"’]"""),
    re.compile(r"(?:^|(?<=: )|(?<= - ))((?:(?!: | - | \().)+)"),
    re.compile(r"""(?<!\S)([\w.~]*/[^\s'":,;()]*)"""),
)
_SEARCHED_CHARS, _LONGEST_LINE, _MOST_LINES = 20_000, 1000, 20

_START = "Start scouthost with"
_OWN_FILTER = (
    "git stopped rather than skip a filter. The user can permit it by setting its commands in the repository's own "
    "configuration too, with `git config filter.NAME.clean COMMAND`."
)


def hint_for(sandbox: Sandbox, stdout: str, stderr: str, *, failed: bool) -> str | None:
    """The rules that probably got in the way. A script may go on after a refusal, so stderr counts even on success."""
    if not sandbox.plan or not sandbox.grants:
        return None
    printed = "\n".join(map(_ends, (stderr, stdout) if failed else (stderr,)))
    finder = _Finder(sandbox, sandbox.plan, sandbox.grants)
    hints = [
        finder.refused_write(printed),
        finder.hidden_path(printed),
        finder.hidden_repository() if "not a git repository" in printed else None,
        _OWN_FILTER if FILTER_WITHHELD in printed else None,
        _no_network(printed) if not sandbox.network else None,
        _withheld_variable(_ends(stderr), sandbox) if failed else None,
    ]
    return " ".join(filter(None, hints)) or None


class _Finder:
    """Checks the paths in messages against the plan, so that a hint never blames the sandbox for a typing error."""

    def __init__(self, sandbox: Sandbox, plan: Plan, grants: Grants) -> None:
        self._access = sandbox.host.access
        self._root = str(sandbox.host.root)
        self._plan = plan
        self._grants = grants

    def refused_write(self, printed: str) -> str | None:
        lines = _lines_with(_READ_ONLY, printed)
        for path in (path for line in lines for path in self._paths_in(line)):
            if hint := self._write_rule(path):
                return hint
        if not any("read-only file system" in line.lower() for line in lines):
            return None
        return (
            "The sandbox lets commands write only the project and /tmp, and not git's, scouthost's, clients' or "
            f"editors' own files. {_START} --allow-write PATH for another folder or such a file, or --allow-git; "
            "sandbox_paths lists the rules."
        )

    def hidden_path(self, printed: str) -> str | None:
        for path in (path for line in _lines_with(_MISSING, printed) for path in self._paths_in(line)):
            if self._is_hidden(path):
                parent = os.path.dirname(path)
                folder = shlex.quote(path if os.path.isdir(path) or parent in ("/", TMP) else parent)
                aside = ", whose /tmp is the project's own scratch folder" if is_within(path, TMP) else ""
                return (
                    f"{path} lies outside the sandbox{aside}. "
                    f"{_START} --allow-read {folder} to show it, or --allow-write {folder} to change it."
                )
        return None

    def hidden_repository(self) -> str | None:
        above = (folder for folder in parents(self._root) if os.path.exists(f"{folder}/.git"))
        folder = named_folder(f"{self._root}/.git") or next(above, None)
        if folder is None or self._plan.shows(folder):
            return None
        return (
            f"The project's git repository, {folder}, lies outside the sandbox. {_START} --allow-read "
            f"{shlex.quote(folder)} to show it; a commit needs --allow-write for it, and --allow-git."
        )

    def _paths_in(self, line: str) -> Iterator[str]:
        # In `/bin/sh: 1: x: Read-only file system` the first path is the speaker's.
        line = re.sub(r"^/\S+: (?=.*: )", "", line)
        for pattern in _PATHS:
            for found in pattern.findall(line):
                try:
                    yield self._access.resolve(found)
                except ParameterError:
                    continue

    def _write_rule(self, path: str) -> str | None:
        mount = self._plan.covering(path)
        if mount and mount.mode == "rw":
            if mount.destination != path or path in (self._root, TMP):
                return None
            return f"{self._access.relative(path)} cannot be moved or removed, because it holds read-only files."
        if not self._access.git and (".git" in path.split("/") or is_within(path, *self._grants.repositories)):
            return (
                f"{self._access.relative(path)} is read-only because it belongs to git, which runs code that it finds "
                f"there. {_START} --allow-git to permit this."
            )
        try:
            self._access.check_write(path)
        except AccessDenied as refusal:
            return str(refusal)
        return None

    def _is_hidden(self, path: str) -> bool:
        if self._plan.shows(path) or is_within(path, "/proc", "/dev", self._grants.scratch):
            return False
        # A file to be created counts if its folder is hidden. The folders that hold mounts are not.
        existing = path if os.path.exists(path) else os.path.dirname(path)
        holds_mounts = any(is_within(mount.destination, existing) for mount in self._plan.mounts)
        return os.path.exists(existing) and not holds_mounts


def _no_network(printed: str) -> str | None:
    if not _NETWORK.search(printed):
        return None
    return (
        "The sandbox has no network, and its localhost has only the servers that bash started with background=true. "
        f"{_START} --allow-network to permit more."
    )


def _withheld_variable(stderr: str, sandbox: Sandbox) -> str | None:
    named = re.findall(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b", stderr)
    withheld = (name for name in named if name in os.environ and name not in sandbox.env and name[:3] != "LD_")
    if name := next(withheld, None):
        return f'Commands do not get the variable {name}. Grant it with pass_env = ["{name}"] under [plugins.exec].'
    return None


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _SEARCHED_CHARS else f"{text[:_SEARCHED_CHARS]}\n{text[-_SEARCHED_CHARS:]}"


def _lines_with(message: re.Pattern[str], printed: str) -> list[str]:
    lines = (line[:_LONGEST_LINE] for line in dict.fromkeys(printed.split("\n")) if message.search(line))
    return list(islice(lines, _MOST_LINES))
