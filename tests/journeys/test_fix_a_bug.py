"""An agent fixes a bug, over MCP, in a git repository that has never heard of scouthost."""

import os
import sys

import pytest

from support.mcp import serve
from support.sandbox import git, make_repository
from support.system import require

pytestmark = pytest.mark.slow

PROJECT = {
    ".gitignore": "__pycache__/\n",
    "stats.py": """
        def median(values):
            ordered = sorted(values)
            return ordered[len(ordered) // 2]
    """.rstrip(" "),
    "test_stats.py": """
        from stats import median

        def test_even_count():
            assert median([4, 1, 3, 2]) == 2.5
    """.rstrip(" "),
}
FIX = """\
*** Begin Patch
*** Update File: stats.py
@@ def median(values):
     ordered = sorted(values)
-    return ordered[len(ordered) // 2]
+    middle = len(ordered) // 2
+    return (ordered[middle] + ordered[~middle]) / 2
*** End Patch
"""
# The project needs none of the pytest plugins that this environment happens to have, and they are slow to load.
TEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q"
COMMIT = "git commit -qam 'Average the middle pair'"


def test_fix_a_bug(root, home, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    make_repository(root, home, PROJECT)

    with serve(root) as agent:
        failing = agent.call("bash", cmd=TEST)
        assert failing["exit_status"] == 1
        assert "assert 3 == 2.5" in failing["stdout"]
        assert "warning" not in failing

        (match,) = agent.call("search", query="def median")["matches"]
        assert "len(ordered) // 2" in agent.call("read", path=match["path"])
        assert agent.call("patch", patch=FIX)["applied"]
        assert "1 passed" in agent.call("bash", cmd=TEST)["stdout"]

        assert agent.call("bash", cmd="git status --short")["stdout"] == " M stats.py\n"
        assert git(root, "status", "--short", "--untracked-files=all") == " M stats.py\n"
        assert "--allow-git" in agent.call("bash", cmd=COMMIT)["hint"]

    with serve(root, "--allow-git", "--plugin", "exec") as agent:
        assert agent.call("bash", cmd=COMMIT)["exit_status"] == 0

    shown = git(root, "show", "--name-only", "--format=%s, by %an <%ae>")
    assert shown.split("\n") == ["Average the middle pair, by Test User <user@example.org>", "", "stats.py", ""]
    assert git(root, "status", "--short", "--untracked-files=all") == ""
