"""A pytest plugin, active wherever scouthost is installed.

In a scouthost project it lets tests write `from tasks.<file> import ...`, `from helpers.<file> import ...` and
`from workflow import ...`, for drafts and promoted files alike.
"""

from __future__ import annotations

import sys
from collections.abc import Collection
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from scouthost._project import Alias
from scouthost.access import is_within
from scouthost.projects.naming import WORKFLOW_FILE, is_ours

if TYPE_CHECKING:
    from scouthost.host import Host

__all__ = ["project_host", "scratch_host"]

_HOST = pytest.StashKey["Host"]()


@pytest.fixture
def project_host(pytestconfig: pytest.Config) -> Host:
    """A host for the project under test. Its jobs are the project's real ones: `run(clean=True)` computes afresh."""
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
    if (root := next((folder for folder in (start, *start.parents) if _is_project(folder)), None)) is None:
        return
    from scouthost.host import Host

    host = early_config.stash[_HOST] = Host(root)
    packages = {"workflow", "tasks", "helpers", *(folder.package for folder in host.catalog.draft_folders())}
    # The project's other modules come last, so that pytest still imports and rewrites the tests themselves.
    first, last = _ProjectImporter(host, packages), _ProjectImporter(host, None)
    sys.meta_path[:] = [first, *sys.meta_path, last]
    early_config.add_cleanup(lambda: sys.meta_path.remove(first))
    early_config.add_cleanup(lambda: sys.meta_path.remove(last))


def _is_project(folder: Path) -> bool:
    if (file := folder / WORKFLOW_FILE).is_file() and is_ours(file.read_bytes()):
        return True
    return any(any(folder.glob(f"share/{name}/**/*.py")) for name in ("tasks", "helpers", "entities", "test"))


def _is_free(top: str) -> bool:
    """Whether no module of the repository's own has this name."""
    if top in sys.modules:
        return getattr(sys.modules[top], "__name__", "").startswith("scouthost._project.")
    found = PathFinder.find_spec(top)
    return found is None or not found.has_location or is_within(found.origin or "", sys.prefix)


class _ProjectImporter:
    """Answers Python's own imports with the modules that the host has loaded."""

    def __init__(self, host: Host, packages: Collection[str] | None) -> None:
        self._host = host
        self._packages = packages
        self._is_loading = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        top = name.partition(".")[0]
        is_beside = (self._host.root / f"{top}.py").is_file() or (self._host.root / top / "__init__.py").is_file()
        if self._is_loading or not (is_beside if self._packages is None else top in self._packages):
            return None
        # What Python would find by itself stays as it is, or the project's existing tests would change.
        if self._packages is not None and not _is_free(top):
            return None
        self._is_loading = True
        try:
            module = self._host.project.load().import_module(name)
        finally:
            self._is_loading = False
        return ModuleSpec(name, Alias(), loader_state=module) if module else None
