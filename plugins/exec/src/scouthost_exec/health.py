"""This plugin's part of `scouthost doctor`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scouthost import Check, ScouthostError
from scouthost_exec.browser import downloads_folder, find_chromium, find_modules
from scouthost_exec.packaging import check_builds
from scouthost_exec.sandbox import bubblewrap
from scouthost_exec.sandbox.paths import is_within
from scouthost_exec.scripts import BASH, PYTHON, RUBY, R, find_program

if TYPE_CHECKING:
    from scouthost import Host

# The release with bubblewrap's latest security fix, for GHSA-pxhw-h44j-8pfx.
_LATEST_FIX = (0, 12, 0)


def check_commands(host: Host) -> Iterator[Check]:
    for check in (_check_sandbox, _check_programs, check_builds):
        try:
            yield from check(host)
        except ScouthostError as error:
            yield Check("error", " ".join(str(error).splitlines()))
    if is_within(str(host.root), os.path.realpath("/tmp")):
        yield Check("warning", "The project lies under /tmp, so clearing /tmp deletes it. Move it to keep it.")
    if is_within(os.path.realpath(sys.prefix), str(host.root)):
        yield Check(
            "warning",
            f"scouthost runs from {sys.prefix}, which commands can change. To keep them from altering scouthost "
            "itself, install it outside the project.",
        )


def _check_sandbox(host: Host) -> Iterator[Check]:
    program, warning = bubblewrap.choose(host)
    if not program:
        yield Check("warning", str(warning))
        return
    # Not the project's own mounts: a check must not create its state folders.
    mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    bubblewrap.try_out([program, *bubblewrap.ISOLATION, *mounts, "--", *bubblewrap.TRIAL], host, {})
    yield Check("ok", f"Commands run in a sandbox, with {program}")
    if (version := bubblewrap.version_of(program, host)) and version < _LATEST_FIX:
        installed, fixed = (".".join(map(str, numbers)) for numbers in (version, _LATEST_FIX))
        yield Check(
            "warning",
            f"bubblewrap {installed} is older than {fixed}, which fixed a way to write outside the sandbox "
            "(GHSA-pxhw-h44j-8pfx). Upgrade it, unless your distribution has backported that fix.",
        )


def _check_programs(host: Host) -> Iterator[Check]:
    """Each is optional, so a missing one is no error."""
    languages = {"bash": BASH, "python": PYTHON, "ruby": RUBY, "r": R}
    lacking = [
        f"{task} needs {language.package}"
        for task, language in languages.items()
        if not find_program(host.root, *language.programs)
    ]
    if not find_program(host.root, "node") or not find_modules(host.root):
        lacking.append("playwright needs `npm install -D @playwright/test`")
    if not find_chromium(host) and not any(downloads_folder().glob("chromium*")):
        lacking.append("playwright needs Chromium")
    if lacking:
        yield Check("warning", f"Some optional tasks cannot run yet: {'; '.join(lacking)}.")
    else:
        yield Check("ok", "Every command task has its programs")
