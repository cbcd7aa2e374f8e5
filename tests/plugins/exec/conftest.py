import os
import sys

import pytest

from support.system import require


@pytest.fixture(autouse=True)
def bwrap(monkeypatch):
    """Real bubblewrap, this Python first on PATH, and none of the user's own settings for commands."""
    for name in [name for name in os.environ if name.startswith("GIT_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("SANDBOX_TIMEOUT", raising=False)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    return require("bwrap")


@pytest.fixture
def outside(root):
    """A folder beside the project, with one file."""
    folder = root.parent / "outside"
    folder.mkdir()
    (folder / "data.txt").write_text("outside\n")
    return folder
