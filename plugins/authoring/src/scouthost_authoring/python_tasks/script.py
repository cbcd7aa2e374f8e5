"""A script as it was read, and the requests that the project's interpreter answers about it."""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import attrs

from scouthost import Capture, Context, Process, TaskError, parse_python
from scouthost_authoring.interpreter import STANDALONE, project_python
from scouthost_authoring.limits import GRACE_SECONDS, OUTPUT_BYTES
from scouthost_authoring.python_tasks.folders import IMPORT_PATH
from scouthost_authoring.standalone.scout import reading

_READING_SECONDS = 120


@attrs.frozen
class Script:
    """Its source goes to each child, so that what runs is what was hashed."""

    root: Path
    file: Path
    source: bytes

    @property
    def shown(self) -> str:
        return os.path.relpath(self.file, self.root)

    def read(self) -> dict[str, Any]:
        """Return what `reading.read` says of the script.

        It runs in the project's interpreter, whose syntax may be older or newer than ours.
        """
        is_ours = project_python(self.root) == sys.executable
        return reading.read(self.source, parse_python) if is_ours else self._ask("scout.reading:read", None)

    def describe_by_running(self) -> dict[str, Any]:
        return self._ask("scout.running:describe", None, file=self.file)

    def missing_imports(self) -> list[str]:
        return list(self._ask("scout.reading:missing_imports", None)["missing"])

    def call(self, context: Context, name: str, inputs: dict[str, Any], forms: dict[str, str]) -> dict[str, Any]:
        return self._ask("scout.running:call", context, file=self.file, name=name, inputs=inputs, forms=forms)

    def _ask(self, function: str, context: Context | None, **arguments: Any) -> dict[str, Any]:
        """Within a job, the request has no time limit, and what the child prints goes to the job's log."""
        python, output = project_python(self.root), Capture(OUTPUT_BYTES // 2, OUTPUT_BYTES // 2)
        with tempfile.TemporaryFile() as stream:
            request = {
                "function": function,
                "source": self.source.decode("latin-1"),
                "path": [self.file.parent, *(self.root / folder for folder in IMPORT_PATH)],
                "arguments": arguments,
                "descriptor": stream.fileno(),
            }
            process = Process(
                [python, "-B", "-u", STANDALONE / "scout_main.py"],
                cwd=context.root if context else self.root,
                input=json.dumps(request, default=os.fspath).encode(),
                stdout=output,
                stderr=output,
                pass_fds=[stream.fileno()],
            )
            timeout, cancel = (None, context.cancel) if context else (_READING_SECONDS, None)
            finished = process.wait(timeout, cancel=cancel, grace=GRACE_SECONDS)
            stream.seek(0)
            written = stream.read()
        if context and output.size:
            context.log(output.text().removesuffix("\n"))
        if not written.endswith(b"\n"):
            how = f"took over {timeout} s" if finished.timed_out else f"ended with status {finished.exit_status}"
            raise TaskError(f"{self.shown}: {python} {how} before it answered. {output.text()[-1000:]}".strip())
        answer: dict[str, Any] = json.loads(written)
        if "error" in answer:
            raise TaskError(f"{self._place(answer['places'])}: {answer['error']}{_cure(answer['error'], python)}")
        return answer

    def _place(self, frames: list[tuple[str, int]]) -> str:
        """Return the innermost line of the project's own code."""
        for file, line in reversed(frames):
            if Path(file).is_relative_to(self.root) and "/site-packages/" not in file:
                return f"{Path(file).relative_to(self.root)}:{line}"
        return self.shown


def _cure(error: str, python: str) -> str:
    return f". Install it for {python}." if error.startswith("ModuleNotFoundError") else ""
