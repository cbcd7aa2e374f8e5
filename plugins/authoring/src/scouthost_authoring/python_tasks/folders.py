"""Where scripts live, and which of them a project offers."""

from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scouthost import ProjectCode

DRAFTS = "share/python_tasks"
PROMOTED = "python/tasks"
IMPORT_PATH = (PROMOTED, "python")
"""What a script can import from, after its own folder."""

SMOKED: ContextVar[Path | None] = ContextVar("smoked", default=None)
"""A draft is never offered, except in the process of its own smoke check, which sets this."""


def offered_files(code: "ProjectCode") -> list[Path]:
    files = {file.name: file for file in code.files(PROMOTED, ".py") if file.parent == code.root / PROMOTED}
    if (smoked := SMOKED.get()) and smoked.is_relative_to(code.root):
        files[smoked.name] = smoked
    return list(files.values())
