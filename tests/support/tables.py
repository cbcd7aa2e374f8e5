"""Running the tsv tasks on small files."""

import shutil
from functools import cached_property
from typing import Any, NamedTuple

from scouthost import Host
from support.files import write_files


class ReusedProject:
    """One folder and one host for many tests, since starting a host takes longer than a task on a small table."""

    def __init__(self, tmp_path_factory):
        self.root = tmp_path_factory.mktemp("reused").resolve() / "project"

    def emptied(self):
        """The root, with nothing in it or beside it."""
        shutil.rmtree(self.root.parent)
        self.root.mkdir(parents=True)
        return self.root

    @cached_property
    def host(self):
        return Host(self.root)


class Outcome(NamedTuple):
    result: Any
    warnings: list[str]

    @property
    def lines(self):
        """A table's text below its preamble."""
        return str(self.result).split("\n")[1:-1]

    def warned(self, *parts):
        return any(all(part in warning for part in parts) for warning in self.warnings)


def run_tsv(host, task, files=None, /, **inputs):
    """Write the files, and run tsv_<task>. A text or bytes stands for the input `file`."""
    if isinstance(files, str | bytes):
        inputs.setdefault("file", "t.tsv")
        files = {inputs["file"]: files}
    write_files(
        host.root, {name: each.encode() if isinstance(each, str) else each for name, each in (files or {}).items()}
    )
    job = host.job("ComputerUse", f"tsv_{task}", **inputs)
    return Outcome(job.run(), job.warnings)
