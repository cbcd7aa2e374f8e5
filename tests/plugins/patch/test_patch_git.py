"""What the real git writes: mails and logs with their messages, hashes, and diffs without context."""

import re
import subprocess

import pytest

from support.files import tree, write_files
from support.patches import apply, envelope, unified
from support.system import require

BEFORE = {"f": b"one\ntwo\n", "other": b"old\n"}
AFTER = BEFORE | {"f": b"one\n2\n"}
QUOTED = unified("@@ -1 +1 @@\n-old\n+new\n", "a/other", "b/other")
QUOTED_GIT = f"diff --git a/other b/other\n{QUOTED}"
MESSAGES = {
    "diff": QUOTED,
    "git diff": QUOTED_GIT,
    "stat and diff": f"---\n other | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)\n\n{QUOTED_GIT}",
    "envelope": envelope("*** Delete File: other\n"),
    "stray lines": "@@ marks a hunk\n-old\n+1 to that\nBinary files are skipped\n```\ncat <<EOF\n",
}
CODE = b"def warm():\n    n = 1\n    go()\n\ndef cool():\n    n = 1\n    go()\n"


@pytest.fixture
def git(tmp_path_factory):
    """Runs git in a repository of its own. With `files`, it first writes and stages those."""
    work = tmp_path_factory.mktemp("work")

    def git(*arguments, files=None):
        if files:
            write_files(work, files)
            git("add", "--all")
        command = [require("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(command, cwd=work, check=True, capture_output=True).stdout.decode()

    git("init")
    return git


def diff(git, before, after, *options):
    git("commit", "-m", "First", files=before)
    return git("diff", "--cached", *options, files=after)


@pytest.mark.parametrize("message", MESSAGES.values(), ids=MESSAGES)
def test_a_commit_message_is_no_part_of_the_diff(message, git, host, root):
    git("commit", "-m", "First", files=BEFORE)
    git("commit", "-m", f"Use a digit\n\nNot this:\n\n{message}", files=AFTER)
    mail = git("format-patch", "-1", "--stdout")
    saved, stripped = mail.partition("\n")[2], re.sub(r"(?m) +$", "", mail)
    for patch in (mail, mail.replace("\n", "\r\n"), saved, stripped, git("show")):
        write_files(root, BEFORE)
        assert apply(host, patch)["suggestion"] == ""
        assert tree(root) == AFTER


def test_a_series_with_a_cover_letter(git, host, root):
    git("commit", "-m", "First", files=BEFORE)
    git("commit", "-m", f"Use a digit\n\n{QUOTED}", files=AFTER)
    git("commit", "-m", "Add a file\n\n-old\n+new\n@@ again", files={"f": b"1\n2\n", "g": b"g\n"})
    for options in (["--cover-letter", "--interdiff=HEAD~2"], ["--no-stat", "--no-signature"]):
        write_files(root, BEFORE)
        assert apply(host, git("format-patch", "-2", "--stdout", *options))["suggestion"] == ""
        assert tree(root) == BEFORE | {"f": b"1\n2\n", "g": b"g\n"}
        host.undo()


def test_without_a_stat_a_quoted_git_diff_is_ambiguous(git, host, root):
    git("commit", "-m", "First", files=BEFORE)
    git("commit", "-m", f"Use a digit\n\n{QUOTED_GIT}", files=AFTER)
    write_files(root, BEFORE)
    result = apply(host, git("format-patch", "-1", "--stdout", "--no-stat"))
    assert result["suggestion"].startswith("Ambiguous: the diff at line 6 of the patch may be part of a commit message")
    assert tree(root) == BEFORE


def test_a_mail_that_is_cut_between_its_files(git, host, root):
    git("commit", "-m", "First", files=BEFORE)
    git("commit", "-m", "Both", files=AFTER | {"other": b"new\n"})
    write_files(root, BEFORE)
    cut = git("format-patch", "-1", "--stdout").partition("diff --git a/other")[0]
    assert apply(host, cut)["suggestion"].startswith("Cut off: the mail's diffstat counts 2 files")
    assert tree(root) == BEFORE


@pytest.mark.parametrize(
    ("before", "after", "present", "expected"),
    [
        (b"1\n2\n3\n", b"1\n2\nnew\n3\n", b"0\n1\n2\n3\n", None),
        (b"1\n0\n2\n0\n", b"1\n0\n2\nnew\n", b"7\n8\n1\n0\n2\n0\n", None),
        (b"1\n2\n3\n", b"1\nnew\n3\n", b"0\n1\n2\n3\n", b"0\n1\nnew\n3\n"),
        (CODE, CODE[:-11] + b"2\n    go()\n", b"\n" * 4 + CODE, b"\n" * 4 + CODE[:-11] + b"2\n    go()\n"),
        (b"1\n2\n3\n", b"1\n2\nnew\n3\n", b"1\r\n2\r\n3\r\n", b"1\r\n2\r\nnew\r\n3\r\n"),
    ],
    ids=["insertion", "twin at the number", "unique line", "heading picks the twin", "checked out with CRLF"],
)
def test_a_diff_without_context_on_a_file_that_has_changed(before, after, present, expected, git, host, root):
    patch = diff(git, {"f": before}, {"f": after}, "-U0")
    write_files(root, {"f": present})
    result = apply(host, patch)
    assert result["suggestion"].partition(":")[0] == ("" if expected else "Ambiguous")
    assert tree(root) == {"f": expected or present}


@pytest.mark.parametrize(
    ("written", "altered"),
    [("@@ -2,0 +3 @@", "@@ -1,0 +2 @@"), ("+new", "+now"), ("@@ -4 +4,0 @@\n-4\n", "")],
    ids=["moved", "edited", "hunk lost"],
)
def test_the_result_must_have_the_second_hash(written, altered, git, host, root):
    before = {"f": b"1\n2\n3\n4\n"}
    patch = diff(git, before, {"f": b"1\n2\nnew\n3\n"}, "-U0").replace(written, altered)
    write_files(root, before)
    assert "drop the `index` line" in apply(host, patch)["suggestion"]
    assert tree(root) == before
    assert apply(host, re.sub(r"index .*\n", "", patch))["applied"]
