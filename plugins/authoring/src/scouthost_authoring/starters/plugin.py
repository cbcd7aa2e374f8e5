"""`scouthost plugins new`."""

from __future__ import annotations

import os
import re
import shlex
import sys
from importlib.metadata import version

import click

from scouthost import Host, ParameterError, install_command
from scouthost.cli import pass_host, print_text

_FILES = {
    "pyproject.toml": """\
[project]
name = "scouthost-{name}"
version = "0.1.0"
description = "A scouthost plugin"
readme = "README.md"
requires-python = ">=3.11"
# Pinned exactly, or pip could take an unrelated package of that name from PyPI.
dependencies = ["scouthost=={version}"]

[project.entry-points.scouthost]
{name} = "scouthost_{module}.plugin"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
""",
    "README.md": """\
# scouthost-{name}

In the environment that holds scouthost:

    pip install -e . pytest
    pytest
    scouthost workflow task {workflow} {module}_greet --name World
""",
    "src/scouthost_{module}/__init__.py": '"""A scouthost plugin."""\n',
    "src/scouthost_{module}/plugin.py": '''\
"""Every scouthost command imports this module, so import heavy libraries inside the tasks."""

from scouthost import Workflow, hookimpl, task


@task
def {module}_greet(name: str) -> str:
    """Greet someone.

    Args:
        name: Whom to greet.
    """
    return f"Hello, {{name}}!"


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    return [Workflow("{workflow}", [{module}_greet], description="The tasks of the plugin {name}.")]
''',
    "tests/test_{module}.py": """\
def test_greet(scratch_host):
    job = scratch_host.job("{workflow}", "{module}_greet", name="World")
    assert job.run() == "Hello, World!"
""",
}


@click.command("new")
@click.argument("name")
@pass_host
def new_plugin(host: Host, name: str) -> None:
    """Write the distribution scouthost-NAME, with one task and its test, into a new folder of that name."""
    name = name.removeprefix("scouthost-")
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name) or len(name) > 40:
        raise ParameterError(f"{name!r} cannot name a plugin. Use up to 40 lower-case letters, digits and single -.")
    folder = f"scouthost-{name}"
    if name in (*host.plugins.installed, "hookspecs", "all", "scouthost") or os.path.lexists(host.root / folder):
        raise ParameterError(f"{folder} is already installed or is already a folder here. Choose another name.")
    module = name.replace("-", "_")
    names = {
        "name": name,
        "module": module,
        "workflow": module.title().replace("_", ""),
        "version": version("scouthost"),
    }
    with host.change(f"plugins new {name}") as change:
        for path, content in _FILES.items():
            change.write(f"{folder}/{path.format_map(names)}", content.format_map(names))
    install, test = f"{install_command()} -e {folder} pytest", f"{shlex.quote(sys.executable)} -m pytest {folder}"
    print_text(f"Wrote {folder}/. Install and test it with:\n  {install}\n  {test}")
