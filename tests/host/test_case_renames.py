"""A rename that changes only case. To try a file system that ignores case on Linux, give pytest's --basetemp one."""

import pytest

from scouthost import ParameterError
from support.files import tree, write_files
from support.patches import apply, envelope

FILES = {"docs/readme": b"old\n", "notes": b"old\n"}


def move(host, source, target):
    with host.change("move") as change:
        change.move(source, target)


def patch(host, source, target):
    assert apply(host, envelope(f"*** Update File: {source}\n*** Move to: {target}\n@@\n-old\n+new\n"))["applied"]


@pytest.mark.parametrize(
    ("rename", "source", "target", "after"),
    [
        (move, "notes", "NOTES", {"docs/readme": b"old\n", "NOTES": b"old\n"}),
        (move, "docs", "Docs", {"Docs/readme": b"old\n", "notes": b"old\n"}),
        (patch, "docs/readme", "docs/README", {"docs/README": b"new\n", "notes": b"old\n"}),
    ],
)
def test_it_is_made_and_undone(host, root, rename, source, target, after):
    write_files(root, FILES)
    rename(host, source, target)
    assert tree(root) == after
    host.undo()
    assert tree(root) == FILES


def test_a_later_edit_is_kept(host, root):
    write_files(root, FILES)
    move(host, "notes", "NOTES")
    (root / "NOTES").write_text("edited")
    with pytest.raises(ParameterError, match="changed since"):
        host.undo()
    assert tree(root)["NOTES"] == b"edited"
