"""What a person is shown of a call before it runs."""

import difflib
import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scouthost import Caller, Host, ScouthostError, Tool

# The tools that change the files named by these inputs and nothing else, so that they can be tried on copies.
_FILE_INPUTS = {
    "write": ("path",),
    "precise_edit": ("path",),
    "tsv_edit": ("file",),
    "delete": ("file",),
    "copy": ("source", "target"),
    "move": ("source", "target"),
}
_LARGEST_FILE = 2 << 20


def preview(host: Host, tool: Tool, inputs: Mapping[str, Any]) -> list[str]:
    """Return lines that show all that a call would do: the diff of an edit, or else its inputs in full."""
    if tool.task.workflow == "ComputerUse" and tool.name in _FILE_INPUTS:
        try:
            if diff := _rehearsed_diff(host, tool, inputs):
                return diff
        except (ScouthostError, OSError, UnicodeDecodeError):
            pass  # the call will fail too, or its files are not text
    lines = []
    for name, value in inputs.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        lines += [f"{name}:", *text.removesuffix("\n").split("\n")] if "\n" in text else [f"{name}: {text}"]
    return lines


def _rehearsed_diff(host: Host, tool: Tool, inputs: Mapping[str, Any]) -> list[str]:
    """Run the tool itself on copies of its files, so that the diff is exactly what it would do."""
    files = {name: host.access.check_read(inputs[name]) for name in _FILE_INPUTS[tool.name] if name in inputs}
    for name, file in files.items():
        # For a link or a folder, a copy's diff would not tell the whole story.
        is_link = Path(host.access.resolve(inputs[name], follow=False)).is_symlink()
        if is_link or (file.exists() and (not file.is_file() or file.stat().st_size > _LARGEST_FILE)):
            return []
    with tempfile.TemporaryDirectory() as folder:
        copies = {name: Path(folder, name, file.name) for name, file in files.items()}
        for name, copy in copies.items():
            copy.parent.mkdir()
            if files[name].exists():
                shutil.copyfile(files[name], copy)
        scratch = Host(folder, caller=Caller(observer=host.caller.observer))
        job = scratch.job("ComputerUse", tool.name, **{**inputs, **{name: str(copy) for name, copy in copies.items()}})
        job.run()
        lines = []
        for name, file in files.items():
            lines += _diff(file, copies[name], host.access.relative(file))
        return lines


def _diff(before: Path, after: Path, name: str) -> list[str]:
    def lines_of(file: Path) -> list[str]:
        # Only a line feed ends a line here, so that any other control character is shown.
        with file.open(encoding="utf-8", newline="\n") as text:
            return list(text)

    old, new = (lines_of(file) if file.exists() else [] for file in (before, after))
    old_name, new_name = (name if file.exists() else "/dev/null" for file in (before, after))
    return [line.removesuffix("\n") for line in difflib.unified_diff(old, new, old_name, new_name)]
