"""The task through the command line and MCP."""

import json
import subprocess

from support.cli import SCOUTHOST
from support.files import tree, write_files
from support.mcp import serve
from support.patches import envelope, unified, update

PATCH = ("workflow", "task", "--json", "ComputerUse", "patch", "--patch", "-")


def test_dry_run_apply_repeat_and_undo(cli, root):
    write_files(root, before := {"f": b"a\r\nb", "gone": b"x\n"})
    patch = envelope("*** Update File: f\n-b\n+B\n*** Delete File: gone\n*** Add File: d/new\n+n\n")

    trial = json.loads(cli(*PATCH, "--dry-run", input=patch).stdout)
    assert (trial["applied"], trial["exit_status"], tree(root)) == (False, 0, before)

    result = json.loads(cli(*PATCH, input=patch).stdout)
    assert result["stdout"] == "update f at line 2\ndelete gone\nadd d/new\n"
    assert result["generated_patch"] == trial["generated_patch"]
    assert set(result) == {
        *("stdout", "stderr", "exit_status", "generated_patch", "used_strip", "tried_strips"),
        *("applied", "applied_directly", "suggestion"),
    }
    assert tree(root) == {"f": b"a\r\nB", "d/new": b"n\n"}

    repeated = json.loads(cli(*PATCH, input=patch, status=1).stdout)
    assert (repeated["applied"], repeated["exit_status"]) == (False, 1)
    assert repeated["suggestion"].startswith("Already applied")

    cli("undo")
    assert tree(root) == before


def test_bytes_that_are_not_utf8_pass_through_stdin(root):
    write_files(root, {"f": b"caf\xe9\r\n"})
    patch = unified("-caf\xe9\r\n+th\xe9\r\n").encode("latin-1")
    subprocess.run([SCOUTHOST, *PATCH], cwd=root, input=patch, check=True, capture_output=True)
    assert tree(root) == {"f": b"th\xe9\r\n"}


def test_over_mcp_a_refusal_is_an_error_that_names_the_lines(root):
    write_files(root, {"f": b"x\ny\nx\n"})
    with serve(root, "--plugin", "patch") as session:
        assert "fits at lines 1, 3" in session.error("patch", patch=update("-x\n+z\n"))
        assert session.call("patch", patch=update(" y\n-x\n+z\n"))["applied"]
    assert tree(root) == {"f": b"x\ny\nz\n"}
