import subprocess
import sys
from pathlib import Path

import pytest

from support.system import require

DEMO = Path(__file__).parents[2] / "examples/demo.py"


def tour(root):
    done = subprocess.run([sys.executable, DEMO], cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Reproduced cortex:artifacts/zones.md" in done.stdout
    assert list(root.iterdir()) == []
    return done.stdout


def test_the_demo_runs_without_a_sandbox(root, monkeypatch):
    # No bubblewrap is on this PATH, and nobody has chosen to do without one.
    monkeypatch.setenv("PATH", str(root.parent / "nothing"))
    assert "ran: most_zones()" in tour(root)


@pytest.mark.slow
def test_the_demo_uses_commands_where_it_can(root):
    require("bwrap")
    assert "ran: python count.py" in tour(root)
