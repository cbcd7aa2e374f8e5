"""Which files a patch means, and what it may do to them."""

import os

import pytest

from scouthost import AccessDenied, ParameterError
from support.files import tree, write_files
from support.patches import apply, envelope, unified, update

OLD, NEW = b"old\n", b"new\n"
EDIT = "@@ -1 +1 @@\n-old\n+new\n"
ADD = "@@ -0,0 +1 @@\n+new\n"
REMOVE = "@@ -1 +0,0 @@\n-old\n"
NULL = "/dev/null"
RENAME = "diff --git a/f b/g\nsimilarity index 100%\nrename from f\nrename to g\n"

# The files that exist, each holding OLD; the patch; and what it changes.
APPLIED = {
    "folder named a": (["a/f", "f"], unified(EDIT), {"f": NEW}),
    "inside a folder named a": (["a/f", "f"], unified(EDIT, "a/a/f", "b/a/f"), {"a/f": NEW}),
    "no prefix, folder named a": (["a/f", "f"], unified(EDIT, "a/f", "a/f"), {"a/f": NEW}),
    "same prefix twice": (["f"], unified(EDIT, "a/f", "a/f"), {"f": NEW}),
    "prefix on one side": (["d/f"], unified(EDIT, "d/f", "b/d/f"), {"d/f": NEW}),
    "git without prefixes": (["b/k"], f"diff --git b/f b/f\n{unified(ADD, NULL, 'b/f')}", {"b/f": NEW}),
    "new file beside folder b": (["b/k"], f"diff --git a/f b/f\n{unified(ADD, NULL)}", {"f": NEW}),
    "new file in a new folder": ([], unified(ADD, NULL, "d/e/f"), {"d/e/f": NEW}),
    "new file follows the level": (
        ["d/f"],
        unified(EDIT, "a/x/d/f", "b/x/d/f") + unified(ADD, NULL, "b/x/d/g"),
        {"d/f": NEW, "d/g": NEW},
    ),
    "below the project's own name": (["f"], unified(EDIT, "a/project/f", "b/project/f"), {"f": NEW}),
    "two copies of the project": (["f"], unified(EDIT, "old/f", "new/f"), {"f": NEW}),
    "prefix on the old side": (["d/f", "f"], unified(EDIT, "a/d/f", "d/f"), {"d/f": NEW}),
    "new folder among prefixes": (["f"], unified(EDIT) + unified(ADD, NULL, "d/g"), {"f": NEW, "d/g": NEW}),
    "new file by its numbers": ([], unified(ADD), {"f": NEW}),
    "new file by its date": ([], unified(ADD, "a/f\t1969-12-31 19:00:00.000000000 -0500"), {"f": NEW}),
    "backup name": (["f", "f.orig"], unified(EDIT, "f.orig", "f"), {"f": NEW}),
    "draft name": (["f"], unified(EDIT, "f", "f.new"), {"f": NEW}),
    "spaces": (["m n/o p"], unified(EDIT, "a/m n/o p\t", "b/m n/o p\t"), {"m n/o p": NEW}),
    "date after spaces": (["f"], unified(EDIT, "f  2025-01-02 03:04:05", "f  2025-01-02 03:04:06"), {"f": NEW}),
    "folder named tilde": (["~/f"], update(EDIT, "~/f"), {"~/f": NEW}),
    "deletion": (["f"], unified(REMOVE, new=NULL), {"f": None}),
    "empty new file": ([], "diff --git a/e f b/e f\nnew file mode 100644\nindex 0000000..e69de29\n", {"e f": b""}),
    "pure rename": (["f"], RENAME, {"f": None, "g": OLD}),
    "copy of a changed file": (
        ["f"],
        f"diff --git a/f b/f\n{unified(EDIT)}{RENAME.replace('rename', 'copy')}",
        {"f": NEW, "g": OLD},
    ),
    "move with an edit": (["f"], update(f"*** Move to: d/g\n{EDIT}"), {"f": None, "d/g": NEW}),
    "move onto itself": (["f"], update(f"*** Move to: ./f\n{EDIT}"), {"f": NEW}),
    "file becomes a folder": (["f"], update("*** Move to: f/g\n"), {"f": None, "f/g": OLD}),
    "folder becomes a file": (["f/g"], update("*** Move to: f\n", "f/g"), {"f/g": None, "f": OLD}),
    "added, then updated": ([], envelope(f"*** Add File: f\n+old\n*** Update File: ./f\n{EDIT}"), {"f": NEW}),
    "counts that swallow a header": (
        ["f", "g"],
        unified("@@ -1,2 +1,2 @@\n-old\n+new\n") + unified(EDIT, "a/g", "b/g"),
        {"f": NEW, "g": NEW},
    ),
    "no @@ in two files": (["f", "g"], unified("-old\n+new\n") + unified("-old\n", "a/g", "b/g"), {"f": NEW, "g": b""}),
}

REFUSED = {
    "namesake at the root": (["f", "d/k"], unified(EDIT, "a/d/f", "b/d/f"), "Absent: there is no file d/f"),
    "namesake of a vendored file": (
        ["setup.py"],
        unified(EDIT, "a/vendor/lib/setup.py", "b/vendor/lib/setup.py"),
        "Absent: the project has no vendor/lib/setup.py. Check that the patch is for this project. If it means the "
        "setup.py at the project's top, pass strip=3.",
    ),
    "namesake without prefixes": (["f"], unified(EDIT, "d/f", "d/f"), "Absent: the project has no d/f"),
    "namesake, one prefix": (["f"], unified(EDIT, "a/d/f", "d/f"), "Absent: the project has no d/f"),
    "namesake in a vendored copy": (["f"], unified(EDIT, "a/v/project/f", "b/v/project/f"), "Absent"),
    "namesake of two folders": (["f", "d/f"], unified(EDIT, "d.orig/f", "d/f"), "Ambiguous: the headers name d.orig/f"),
    "other foreign folders": (
        ["d/f"],
        unified(EDIT, "a/x/d/f", "b/x/d/f") + unified(ADD, NULL, "b/y/d/g"),
        "Ambiguous: the project lacks folders",
    ),
    "namesake of a deleted file": (["f"], unified(REMOVE, "a/d/f", NULL), "Absent"),
    "envelope paths are whole": (["f"], update(EDIT, "d/f"), "Absent"),
    "near name": (["file"], update(EDIT, "flie"), "Absent: there is no file flie. Did you mean file?"),
    "prefix or folder": (["b/k"], unified(ADD, NULL), "Ambiguous: b/f may mean f"),
    "two names": (["f", "g"], unified(EDIT, new="b/g"), "Ambiguous: the headers name both"),
    "move over a file": (["f", "g"], update("*** Move to: g\n"), "Conflict: g already exists"),
    "rename over a file": (["f", "g"], RENAME, "Conflict: g already exists"),
    "renamed before": (["g"], RENAME, "Already applied"),
    "added before": (["f"], envelope("*** Add File: f\n+old\n"), "Already applied"),
    "added twice": ([], envelope("*** Add File: f\n+a\n*** Add File: f\n+b\n"), "Conflict"),
    "added over a folder": (["f/g"], envelope("*** Add File: f\n+a\n"), "Conflict: f is a folder"),
    "added below a new file": ([], envelope("*** Add File: f\n+a\n*** Add File: f/g\n+b\n"), "Conflict: f is a file"),
    "folder deleted": (["d/f"], envelope("*** Delete File: d\n"), "Conflict: d is a folder"),
    "deleted before": ([], envelope("*** Delete File: f\n"), "Absent"),
    "deletion of other lines": (["f"], unified("-other\n", new=NULL), "Absent"),
    "deletion of an empty file": (["f"], "diff --git a/f b/f\ndeleted file mode 100644\nindex e69de29..0000\n", "Conf"),
    "updated after deletion": (["f"], envelope(f"*** Delete File: f\n*** Update File: f\n{EDIT}"), "Absent"),
    "new link": ([], f"diff --git a/f b/f\nnew file mode 120000\n{unified(ADD, NULL)}", "Unsupported"),
}


@pytest.mark.parametrize(("names", "patch", "changes"), APPLIED.values(), ids=APPLIED)
def test_applied(names, patch, changes, host, root):
    write_files(root, before := dict.fromkeys(names, OLD))
    assert apply(host, patch)["suggestion"] == ""
    assert tree(root) == {name: content for name, content in (before | changes).items() if content is not None}


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(("names", "patch", "suggestion"), REFUSED.values(), ids=REFUSED)
def test_refused(names, patch, suggestion, dry_run, host, root):
    write_files(root, before := dict.fromkeys(names, OLD))
    assert apply(host, patch, dry_run=dry_run)["suggestion"].startswith(suggestion)
    assert tree(root) == before


def test_the_level_is_not_retried_where_the_hunk_would_fit(host, root):
    write_files(root, before := {"d/f": b"other\n", "f": OLD})
    result = apply(host, patch := unified(EDIT, "a/d/f", "b/d/f"))
    assert (result["used_strip"], [each["strip"] for each in result["tried_strips"]]) == (None, [1])
    assert tree(root) == before
    assert apply(host, patch, strip=2)["used_strip"] == 2
    assert tree(root) == before | {"f": NEW}


def test_an_absolute_path_inside_the_project(host, root):
    write_files(root, {"f": OLD})
    assert apply(host, unified(EDIT, root / "f", root / "f"))["stdout"] == "update f at line 1\n"


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("path", [".git/hooks/x", "plugins.toml", "out/x", "{parent}/x", "d/../x"])
def test_paths_that_may_not_be_written(path, dry_run, host, root):
    (root / "out").symlink_to(root.parent)
    patch = envelope(f"*** Add File: f\n+a\n*** Add File: {path.format(parent=root.parent)}\n+a\n")
    with pytest.raises(ParameterError if ".." in path else AccessDenied):
        apply(host, patch, dry_run=dry_run)
    assert not (root / "f").exists()
    assert list(root.parent.iterdir()) == [root]


def test_an_update_goes_through_a_link_but_a_deletion_does_not(host, root):
    write_files(root, {"real": OLD})
    (root / "f").symlink_to("real")
    assert apply(host, update(EDIT))["applied"]
    assert apply(host, envelope("*** Delete File: f\n"))["suggestion"].startswith("Unsupported")
    assert ((root / "f").is_symlink(), (root / "real").read_bytes()) == (True, NEW)


def test_modes_survive_edits_and_moves_and_follow_git(host, root):
    write_files(root, {"f": OLD})
    (root / "f").chmod(0o750)
    apply(host, update(f"*** Move to: g\n{EDIT}"))
    assert (root / "g").stat().st_mode & 0o777 == 0o750
    apply(host, "diff --git a/g b/g\nold mode 100755\nnew mode 100644\n")
    assert (root / "g").stat().st_mode & 0o777 == 0o640


def test_a_pipe_is_not_read(host, root):
    os.mkfifo(root / "f")
    assert not apply(host, update(EDIT))["applied"]


def test_whole_text_replaces_a_file_with_apply_direct(host, root):
    write_files(root, {"f": b"\xef\xbb\xbfold\r\n"})
    result = apply(host, update("# Title\n\n- item\n"), apply_direct=True)
    assert (result["applied"], result["applied_directly"]) == (True, True)
    assert tree(root) == {"f": b"\xef\xbb\xbf# Title\r\n\r\n- item\r\n"}


@pytest.mark.parametrize("body", ["top\n-old\n+new\n", "-missing\n+new\n", "@@\n missing\n+new\n", " top\n old\n"])
def test_apply_direct_never_writes_a_failed_hunk_as_text(body, host, root):
    write_files(root, before := {"f": b"top\nold\n"})
    assert not apply(host, update(body), apply_direct=True)["applied"]
    assert tree(root) == before


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"patch": ""}, "names no file"),
        ({"patch": "just prose"}, "It reads 'just prose'. Send a unified diff"),
        ({"patch": unified(EDIT).replace("\n", "\r")}, "lone carriage return"),
        ({"patch": update(EDIT, "d/")}, "cannot be a file's path"),
        ({"patch": update(EDIT, "x" * 256)}, "at most 255 bytes"),
        ({"patch": EDIT}, "names no file"),
        ({"patch": unified(EDIT), "strip": -1}, "negative"),
        ({"patch": unified(EDIT), "strip": 2}, "leaves nothing of a/f"),
    ],
)
def test_bad_input(inputs, message, host):
    with pytest.raises(ParameterError, match=message):
        apply(host, **inputs)


def test_a_file_past_the_limit_is_refused_unread(host, root):
    with open(root / "f", "wb") as file:
        file.truncate(65 << 20)
    assert "over 64 MiB" in apply(host, update(EDIT))["suggestion"]


def test_whole_text_without_outer_lines_gains_no_blank_line(host, root):
    write_files(root, {"f": OLD})
    assert apply(host, "*** Add File: g\nnew\n*** Update File: f\nnew\n", apply_direct=True)["applied"]
    assert tree(root) == {"f": NEW, "g": NEW}
