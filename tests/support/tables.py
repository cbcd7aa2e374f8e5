"""Running the tsv tasks on small files."""

from typing import Any, NamedTuple

from support.files import write_files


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
