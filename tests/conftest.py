import functools
import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from scouthost import Host
from support.cli import run_cli

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests get an empty home, but downloads are worth keeping between runs.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
os.environ.setdefault("UV_CACHE_DIR", str(Path.home() / ".cache/uv"))
os.environ.setdefault("npm_config_cache", str(Path.home() / ".npm"))
# Most tests start processes, which would otherwise compile every module again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_make_parametrize_id(val, argname):
    # Workers must collect the same ids, and bytes such as an archive's hold the time at which they were made.
    return argname if isinstance(val, bytes) else None


def pytest_collection_finish():
    # By now dozens of libraries are loaded, and each garbage collection would walk through all their objects.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home folder, so that no test reads or writes the user's settings, stores or keys."""
    folder = tmp_path_factory.mktemp(f"home-{os.urandom(6).hex()}", numbered=False)
    monkeypatch.setenv("HOME", str(folder))
    for name in list(os.environ):
        if name.startswith(("SCOUT", "XDG_", "OPENAI_", "ANTHROPIC_", "BWRAP_")):
            monkeypatch.delenv(name)
    return folder


@pytest.fixture(scope="session")
def lasting_children():
    return set()


@pytest.fixture(autouse=True)
def _no_idle_workers(lasting_children):
    """A worker ends when its host is collected, which the thresholds above would put off for hundreds of tests."""
    listing = Path(f"/proc/self/task/{os.getpid()}/children")
    if listing.exists() and len(set(listing.read_text().split()) - lasting_children) >= 4:
        gc.collect()
        lasting_children.update(listing.read_text().split())


@pytest.fixture
def root(tmp_path):
    """An empty project. Its parent is the test's own too, for what must lie outside the project."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def host(root):
    return Host(root)


@pytest.fixture
def cli(root):
    """Runs the real `scouthost` command in the project."""
    return functools.partial(run_cli, root)
