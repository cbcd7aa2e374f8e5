import pytest

from support.cortex import Cortex
from support.model_server import serve_model


@pytest.fixture
def cortex(root):
    return Cortex(root)


@pytest.fixture
def other(root):
    """A second project, which the first attaches as the map `other`."""
    (root / "cortex_path_map.yaml").write_text("maps:\n  other:\n    dir: ../other\n")
    return Cortex(root.parent / "other")


@pytest.fixture
def model(monkeypatch):
    with serve_model(monkeypatch) as server:
        yield server
