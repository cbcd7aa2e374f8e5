"""Programs that tests need, and processes that they watch."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest


def require(program):
    """The program's path. Without it a test is skipped on a user's machine, and fails in CI."""
    if path := shutil.which(program):
        return path
    return _missing(f"{program} is not installed")


def require_npm(program):
    """As `require`, for a program of tests/package.json."""
    path = Path(__file__).parents[1] / "node_modules/.bin" / program
    return path if path.exists() else _missing(f"{program} is not installed: run `make npm`")


def _missing(reason):
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def is_alive(pid):
    """Whether a process exists and is not a zombie."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")
