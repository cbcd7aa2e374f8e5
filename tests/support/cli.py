"""Running the real `scouthost` command."""

import os
import subprocess
import sys
from pathlib import Path

SCOUTHOST = str(Path(sys.executable).with_name("scouthost"))


def run_cli(root, *arguments, status=0, input="", env=None):
    """Run it in a project, and check its exit status unless that is None."""
    done = subprocess.run(
        [SCOUTHOST, *map(str, arguments)],
        cwd=root,
        input=input,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done
