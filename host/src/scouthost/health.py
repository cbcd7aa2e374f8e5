"""The host's own part of `scouthost doctor`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost.processes.git_ignores import git_ignore_warning
from scouthost.projects.interpreter import project_environment, site_of
from scouthost.projects.naming import WORKFLOW_FILE, is_ours
from scouthost_hookspecs import Check

if TYPE_CHECKING:
    from scouthost.host import Host


def check_host(host: Host) -> Iterator[Check]:
    yield Check("ok", f"Python {sys.version.split()[0]} in {sys.prefix}")
    if os.access(host.root, os.W_OK):
        yield Check("ok", f"The project {host.root} holds the workflow {host.project.name}")
    else:
        yield Check("error", f"The project {host.root} is not writable, so no job can be recorded. Work in a copy.")
    if (file := host.root / WORKFLOW_FILE).is_file() and not is_ours(file.read_bytes()):
        yield Check("warning", f"{WORKFLOW_FILE} does not import scouthost, so it is left alone.")
    if (environment := project_environment(host.root)) and site_of(environment):
        yield Check("ok", f"Project code runs in the project's {environment.name}")
    elif environment:
        yield Check(
            "warning",
            f"The project's {environment.name} has no Python 3.11 or later, so tasks run in {sys.prefix} and cannot "
            f"import what only {environment.name} has. Upgrade it, or use the python_task kind.",
        )
    for folder in filter(Path.is_dir, (host.root / "share", host.root / "lib" / host.project.name)):
        if warning := git_ignore_warning(host.root, folder):
            yield Check("warning", warning)
    yield from (Check("warning", notice) for notice in (*host.notices, *host.journal.recover()))
    for plugin in host.plugins.loaded:
        for hook, is_declared in host.plugins.hooks_of(plugin.name).items():
            if not is_declared:
                message = f"Plugin {plugin.name} implements {hook}, which nothing declares. Check its spelling."
                yield Check("warning", message)
    for workflow in host.catalog.installed.values():
        yield from (Check("error", fault) for fault in workflow.task_faults())
