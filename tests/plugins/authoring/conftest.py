import pytest

from support.scoutcoder import WORKFLOW, Coder, load_only_our_pytest_plugin


@pytest.fixture
def coder(root, host, monkeypatch):
    """ScoutCoder in a project whose workflow is Demo. It runs in the project, so a stray `open` lands there."""
    load_only_our_pytest_plugin(monkeypatch)
    monkeypatch.delenv("PYTHON", raising=False)
    monkeypatch.chdir(root)
    (root / "workflow.py").write_text(WORKFLOW)
    return Coder(host)


@pytest.fixture
def own_environment(root):
    """A virtual environment in the project, without scouthost or pytest. Gives its site-packages."""
    import venv

    venv.create(root / ".venv", symlinks=True)
    return next(root.glob(".venv/lib/*/site-packages"))
