"""Small projects for tests."""

import re
import textwrap

from scouthost import Host
from support.files import write_files

_HEADER = """\
import enum, os, signal, subprocess, sys, time
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs

from scouthost import *
"""


def write_workflow(root, source, name="W"):
    """Write a workflow.py with the usual imports, which offers every task and alias in the source."""
    source = textwrap.dedent(source)
    tasks = re.findall(r"(?m)^@task.*\ndef (\w+)", source) + re.findall(r"(?m)^(\w+) = (?:alias|make)\(", source)
    write_files(root, {"workflow.py": f"{_HEADER}{source}\nworkflow = Workflow({name!r}, [{', '.join(tasks)}])\n"})


def run_value(root, **inputs):
    """Run the task `W#value` as a new command would, and return its result and whether it replayed."""
    job = Host(root).job("W", "value", **inputs)
    return job.run(), job.replayed
