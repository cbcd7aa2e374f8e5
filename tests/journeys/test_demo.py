import subprocess
import sys
from pathlib import Path


def test_the_demo_runs_without_a_sandbox(root, monkeypatch):
    # No bubblewrap is on this PATH, and nobody has chosen to do without one.
    monkeypatch.setenv("PATH", str(root.parent / "nothing"))
    demo = Path(__file__).parents[2] / "examples/demo.py"
    done = subprocess.run([sys.executable, demo], cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "The tour is over" in done.stdout
    assert list(root.iterdir()) == []
