import pytest

from support.files import write_files
from support.scoutcoder import WORKFLOW, Coder


@pytest.fixture
def coder(root, host):
    (root / "workflow.py").write_text(WORKFLOW)
    return Coder(host)


@pytest.fixture
def gear(home):
    """A checkout in ~/git, each of whose files holds its own path."""
    paths = [
        "README.md",
        "NOTES.md",
        "doc/README.md",
        "doc/user/Cookbook.md",
        "doc/user/example.rb",
        "doc/same.md",
        "doc/.hidden.md",
        "docs/same.md",
        "docs/deep/both.md",
        "research/both.md",
        "research/old/idea.md",
        "lib/code.md",
    ]
    write_files(home / "git/scout-gear", {path: path for path in paths})
    return home / "git/scout-gear"
