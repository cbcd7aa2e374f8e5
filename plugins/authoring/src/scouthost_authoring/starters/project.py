"""`scouthost init`."""

from __future__ import annotations

import os
import re

import click

from scouthost import Host, ParameterError
from scouthost.cli import pass_host, print_text

WORKFLOW_FILE = "workflow.py"
_WORKFLOW_NAME = r"\w[\w-]{0,79}"

_WORKFLOW = '''\
"""The tasks of {name}."""

from typing import Annotated

from scouthost import Dep, InputFile, Workflow, task


@task
def word_count(file: InputFile) -> int:
    """Count the words in a file.

    Args:
        file: Text to count.
    """
    return len(file.read_text(encoding="utf-8").split())


@task
def minutes(words: Annotated[int, Dep(word_count)], speed: int = 200) -> float:
    """Estimate how long a file takes to read.

    Args:
        speed: Words a minute.
    """
    return words / speed


workflow = Workflow("{name}", [word_count, minutes])
'''

_TEST = """\
from workflow import word_count


def test_word_count(tmp_path):
    file = tmp_path / "sample.txt"
    file.write_text("one two\\nthree\\n")
    assert word_count(file) == 3
"""


@click.command()
@click.argument("name", required=False)
@pass_host
def init(host: Host, name: str | None) -> None:
    """Add a workflow called NAME, by default after the folder, with sample tasks and a test. It overwrites nothing."""
    name = name or host.project.name
    if not re.fullmatch(_WORKFLOW_NAME, name) or name in host.catalog.installed:
        raise ParameterError(f"{name!r} cannot name a workflow. Use letters, digits, _ and -, and no installed name.")
    if os.path.lexists(host.root / WORKFLOW_FILE):
        print_text(f"{WORKFLOW_FILE} is already there, so nothing was written.")
        return
    files = {WORKFLOW_FILE: _WORKFLOW.format(name=name), f"test/{name}/tasks/test_word_count.py": _TEST}
    with host.change(f"init {name}") as change:
        report = []
        for path, content in files.items():
            is_taken = os.path.lexists(host.root / path)
            report.append(f"Kept {path}" if is_taken else f"Wrote {path}")
            if not is_taken:
                change.write(path, content)
    print_text("\n".join([*report, f"\nTry: scouthost workflow task {name} minutes --file {WORKFLOW_FILE}"]))
