"""Letting ripgrep, where it is installed, walk the tree and rule out the files that cannot match.

What is a match stays for `matching` to say, so a search finds the same lines with ripgrep and without.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scouthost import Access, Context, Process
from scouthost_files.search.ignoring import Rules, inherited_rules
from scouthost_files.search.matching import MAX_FILE_SIZE, Query
from scouthost_files.search.walking import Entry, Scope, entry_of_pruned, place_in_walk

_WALK = ["--no-config", "--hidden", "--null", "--debug", "--no-require-git", "--no-ignore-messages"]
_WALK += ["--no-ignore-dot", "--no-ignore-exclude", "--no-ignore-global", "--no-ignore-parent"]
# Without --text, ripgrep gives up on a log at its first NUL. With it, it would read these whole.
_USUALLY_BINARY = "a,bam,class,dylib,gif,gz,h5,jar,jpeg,jpg,mp3,mp4,npy,o,parquet,png,pyc,so,tif,webp,whl,xz,zip,zst"
_SIFT = ["--count", "--include-zero", "--max-count=1", "--text", "--crlf", f"--max-filesize={MAX_FILE_SIZE}"]
_SIFT += [f"--type-add=packed:*.{{{_USUALLY_BINARY}}}", "--type-not=packed"]
# Only --debug tells what was passed over, and why.
_PASSED_OVER = re.compile(
    r"DEBUG\|.*?: ignoring (?P<path>.*?): "
    r"(?:Ignore\(IgnoreMatch\((?P<rule>\w+)|\d+ bytes$|failed to pass)",
    re.MULTILINE,
)


class Survey(NamedTuple):
    """What is left to look at, in the order of a walk, and how many further files hold no match."""

    entries: list[Entry]
    cleared: int


def find_program(access: Access) -> str | None:
    """Return the first `rg` on PATH that tools cannot replace. It runs outside the sandbox."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if program := shutil.which("rg", path=folder):
            places = [Path(folder).resolve(), Path(folder), Path(program).resolve()]
            if not any(place.is_relative_to(writable) for place in places for writable in access.writable):
                return program
    return None


def survey(context: Context, scope: Scope, query: Query | None, max_files: int) -> Survey | None:
    """Return None where ripgrep cannot help. Without a query, no file is ruled out."""
    program = find_program(scope.access)
    if not program or not scope.top.is_dir():
        return None
    walk = _Walk(context, program, scope)
    sieve = query.sieve() if query else None
    if query and sieve and walk.run([*_SIFT, *_options_for(query), f"--regexp={sieve}"]):
        candidates, cleared = walk.matched(), walk.count_cleared()
    elif walk.run(["--files"]):  # ripgrep refuses some expressions, such as those that look ahead.
        candidates, cleared = walk.listed(), 0
    else:
        return None
    entries = [Entry(path, "file") for path in candidates if scope.wants(path)]
    entries += walk.passed_over()
    # Naming and sorting the files without a match would take a good part of the time, so mostly they are just counted.
    if cleared and 0 < max_files < len(entries) + cleared:
        entries += [Entry(path, "cleared") for path in walk.cleared() if scope.wants(path)]
        cleared = 0
    elif cleared and scope.glob:
        cleared = sum(map(scope.glob.matches, walk.cleared()))
    return Survey(sorted(entries, key=place_in_walk), cleared)


def _options_for(query: Query) -> list[str]:
    options = ["--ignore-case"] if query.ignore_case else []
    if not query.text.isascii():
        options.append("--encoding=utf-8")  # Other bytes then read as U+FFFD, as they do for us.
    return options


class _Walk:
    """One run of ripgrep over a scope, and what it printed."""

    def __init__(self, context: Context, program: str, scope: Scope) -> None:
        self._context = context
        self._program = program
        self._scope = scope
        self._inherited = [] if scope.include_ignored else inherited_rules(scope.top, scope.access.root)
        # ripgrep reads the patterns of an --ignore-file from its working directory, and prints paths from there too.
        self._base = self._inherited[0].folder if self._inherited else str(scope.top)
        self._prefix = f"{self._base.rstrip('/')}/"
        self._output = self._messages = ""

    def run(self, options: list[str]) -> bool:
        """Return whether ripgrep took the options and came to its end."""
        command = [self._program, *_WALK, *options, *(f"--glob=!{name}/" for name in self._scope.pruned_names)]
        if self._scope.include_ignored:
            command.append("--no-ignore")
        with (
            tempfile.NamedTemporaryFile() as ignore_file,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as messages,
        ):
            ignore_file.write("\n".join(_rebased(self._inherited, self._base)).encode(errors="replace"))
            ignore_file.flush()
            command += [f"--ignore-file={ignore_file.name}", "--", os.path.relpath(self._scope.top, self._base)]
            process = Process(command, cwd=self._base, stdout=output.fileno(), stderr=messages.fileno())
            status = process.wait(cancel=self._context.cancel).exit_status
            output.seek(0)
            messages.seek(0)
            self._output, self._messages = os.fsdecode(output.read()), os.fsdecode(messages.read())
        # 1 means that nothing matched, and 2 any error, be it only one unreadable file.
        return status in (0, 1) or (status == 2 and bool(self._output))

    def listed(self) -> list[str]:
        return [self._absolute(path) for path in self._output.split("\0")[:-1]]

    def matched(self) -> list[str]:
        """Return the files with a match. Each file that was searched is printed with a NUL, its count and a newline."""
        ends = [mark.start() for mark in re.finditer("\0[^0]", self._output)]
        return [self._path_ending_at(end) for end in ends]

    def count_cleared(self) -> int:
        return self._output.count("\x000")

    def cleared(self) -> list[str]:
        return [self._absolute(path) for path, count in re.findall("([^\0]*)\0(.).*\n", self._output) if count == "0"]

    def _path_ending_at(self, end: int) -> str:
        # A name may hold newlines itself, so its start is found from the NUL before it.
        before = self._output.rfind("\0", 0, end)
        start = self._output.index("\n", before) + 1 if before >= 0 else 0
        return self._absolute(self._output[start:end])

    def passed_over(self) -> Iterator[Entry]:
        """Yield what ripgrep left out. Links, large files and packed ones are for us to judge."""
        for message in _PASSED_OVER.finditer(self._messages):
            path = self._absolute(message["path"])
            is_by_rule = message["rule"] in ("Gitignore", "Override")
            if is_by_rule and os.path.isdir(path) and not os.path.islink(path):
                yield entry_of_pruned(path)
            elif self._scope.wants(path):
                yield Entry(path, "ignored_file") if is_by_rule else self._scope.entry_of_file(path)
        if "(os error " in self._messages:
            yield Entry(str(self._scope.top), "denied")

    def _absolute(self, printed: str) -> str:
        return self._prefix + printed.removeprefix("./")


def _rebased(inherited: list[Rules], base: str) -> Iterator[str]:
    """Yield the patterns of several ignore files as those of one in `base`, for a walk that starts below them all."""
    for rules in inherited:
        folder = re.sub(r"[][*?{}\\]", r"\\\g<0>", rules.folder[len(base.rstrip("/")) :].rstrip("/"))
        for line in rules.lines:
            pattern = line.removeprefix("!")
            is_anchored = "/" in pattern.rstrip().rstrip("/")
            sign = "!" if line.startswith("!") else ""
            yield f"{sign}{folder}/{pattern.lstrip('/')}" if is_anchored else line
