"""A pytest plugin, active wherever scouthost is installed.

In a scouthost project it lets tests write `from tasks.<file> import ...`, `from helpers.<file> import ...` and
`from workflow import ...`, for drafts and promoted files alike.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from scouthost.projects.naming import WORKFLOW_FILE, is_ours

if TYPE_CHECKING:
    from scouthost.host import Host

__all__ = ["project_host", "scratch_host"]

_HOST = pytest.StashKey["Host"]()


@pytest.fixture
def project_host(pytestconfig: pytest.Config) -> Host:
    """Return a host whose tasks run in the test's own process, where they see mocks. They never replay elsewhere."""
    from scouthost.host import Host

    return pytestconfig.stash.get(_HOST, None) or Host(pytestconfig.invocation_params.dir)


@pytest.fixture
def scratch_host(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Host:
    """A host for an empty project, with every installed plugin, and a home folder that holds no settings or stores."""
    from scouthost.host import Host

    home, root = tmp_path / "home", tmp_path / "project"
    home.mkdir(exist_ok=True)
    root.mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(home))
    for variable in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(variable, raising=False)
    return Host(root)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    start = early_config.invocation_params.dir
    root = next(filter(_is_project, (start, *start.parents)), None)
    if root is None:
        return
    from scouthost.host import Host

    host = early_config.stash[_HOST] = Host(root)
    host.project.run_here()
    importer = host.project.importer(None)
    importer.take_turn()
    early_config.add_cleanup(importer.withdraw)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """Load the whole project once a test has imported a part, since a draft may add to another's entity type."""
    if host := item.config.stash.get(_HOST, None):
        importer = host.project.importer(None)
        if not importer.top_names.isdisjoint({"workflow", *importer.packages}):
            host.project.load()


def _is_project(folder: Path) -> bool:
    if (file := folder / WORKFLOW_FILE).is_file() and is_ours(file.read_bytes()):
        return True
    return any(any(folder.glob(f"share/{name}/**/*.py")) for name in ("tasks", "helpers", "entities", "test"))
