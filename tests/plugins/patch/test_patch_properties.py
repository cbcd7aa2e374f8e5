"""Seeded properties, with the real git as the author of diffs."""

import os
import random
import re
import shutil
import subprocess

import pytest

from scouthost import Host, ParameterError
from support.files import write_files
from support.patches import apply, update
from support.system import require

SEEDS = range(int(os.environ.get("PATCH_SEEDS", "21")))
NAMES = ["f", "f/g", "a/f", "b/f", "b/a/f", "two words", "d/pâte", 'q"t\\x', "tab\there", "x.orig", "d/e/deep"]
LINES = [
    *(b"", b"same", b"same", b"same ", b"\tsame", b"-- a/f", b"++ b/f", b"@@ -1 +1 @@", b"- ", b"```", b"EOF"),
    *(b"*** End Patch", b"diff --git a/f b/f", b"\\ No newline at end of file", b"caf\xe9", b"\xef\xbb\xbfbom"),
    *("“é”\u2028\x85".encode(), b"cr\rinside", b"\x0c"),
]
OPTIONS = [[], ["-U0"], ["-U1"], ["--no-renames"], ["-C", "--find-copies-harder"], ["--no-prefix"], ["--full-index"]]


def some_lines(rng, most):
    endings = rng.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    texts = (rng.choice([rng.choice(LINES), b"line %d" % rng.randrange(99)]) for _ in range(rng.randrange(most)))
    return [text + rng.choice(endings) for text in texts]


def edited(rng, content):
    lines = re.findall(rb"[^\n]*\n|[^\n]+", content)
    for _ in range(rng.randrange(4)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randrange(3)] = some_lines(rng, 4)
    return b"".join(lines).removesuffix(b"\n" if rng.random() < 0.2 else b"")


def two_trees(rng):
    """Each is `{path: (content, is_executable)}`."""
    first = {name: (edited(rng, b"".join(some_lines(rng, 30))), rng.random() < 0.2) for name in rng.sample(NAMES, 5)}
    second = {}
    for name, (content, is_executable) in first.items():
        for new_name in rng.choice([[name], [name], [], [rng.choice(NAMES)], [name, rng.choice(NAMES)]]):
            second[new_name] = edited(rng, content), is_executable ^ (rng.random() < 0.1)
    second["always new"] = b"".join(some_lines(rng, 5)), False
    for files in (first, second):
        if "f" in files:
            files.pop("f/g", None)
    return first, second


def lay_out(root, files):
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    write_files(root, {name: content for name, (content, _) in files.items()})
    for name, (_, is_executable) in files.items():
        (root / name).chmod(0o755 if is_executable else 0o644)


def state(root):
    paths = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {
        name: (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for name, path in paths.items()
        if not name.startswith("var/")
    }


@pytest.fixture(scope="module")
def git_diff(tmp_path_factory):
    store, work = tmp_path_factory.mktemp("store"), tmp_path_factory.mktemp("work")

    def git(*arguments):
        command = [require("git"), f"--git-dir={store}", f"--work-tree={work}", *arguments]
        return subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="surrogateescape")

    def diff(first, second, options):
        trees = []
        for files in (first, second):
            lay_out(work, files)
            (store / "index").unlink(missing_ok=True)
            git("add", "--all")
            trees.append(git("write-tree").strip())
        return git("diff", *options, *trees)

    git("init")
    return diff


@pytest.mark.parametrize("seed", SEEDS)
def test_a_git_diff_gives_exactly_the_second_tree(seed, git_diff, root):
    first, second = two_trees(random.Random(seed))
    lay_out(root, first)
    assert apply(Host(root), git_diff(first, second, OPTIONS[seed % len(OPTIONS)]))["suggestion"] == ""
    assert state(root) == second


def mutated(rng, patch):
    lines = patch.split("\n")
    at, cut = rng.randrange(len(lines)), rng.randrange(len(patch))
    return rng.choice(
        [
            patch[:cut],
            patch[:cut] + rng.choice(' -+@\\\n"/') + patch[cut + 1 :],
            "\n".join(lines[:at] + lines[at + 1 :]),
            "\n".join([*lines[:at], rng.choice(lines), *lines[at:]]),
        ]
    )


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_a_mutated_patch_changes_all_that_it_reports_or_nothing(seed, git_diff, root):
    rng = random.Random(seed)
    first, second = two_trees(rng)
    patch = git_diff(first, second, ["--no-renames"])
    for _ in range(6):
        lay_out(root, first)
        text = mutated(rng, patch)
        try:
            result = apply(Host(root), text)
        except ParameterError:
            result = {"applied": False}
        after = state(root)
        changed = {name for name in first | after if first.get(name) != after.get(name)}
        if result["applied"]:
            assert changed == set(re.findall(r"^\w+ (.+?)(?: at lines? [\d, .-]+)?$", result["stdout"], re.MULTILINE))
            assert len(changed) >= len(set(re.findall(r"^diff --git .*", text, re.MULTILINE)))
        else:
            assert not changed


@pytest.mark.parametrize("seed", SEEDS)
def test_hunks_without_numbers_give_the_right_file_or_none(seed, git_diff, root):
    """The same goes for the diff that we report, which git must be able to take back."""
    rng = random.Random(seed)
    lines = [b"%d\n" % rng.randrange(rng.choice([3, 30])) for _ in range(40)]
    first = {"f": (b"".join(lines), False)}
    for _ in range(3):
        at = rng.randrange(len(lines))
        lines[at : at + rng.randrange(3)] = [b"new %d\n" % at] * rng.randint(1, 2)
    second = {"f": (b"".join(lines), False)}
    hunks = git_diff(first, second, [f"-U{rng.randint(1, 3)}"]).split("\n", 4)[4]
    lay_out(root, first)

    result = apply(Host(root), update(re.sub(r"(?m)^@@.*", "@@", hunks)))

    if result["applied"]:
        assert state(root) == second
        subprocess.run(["git", "apply", "-R"], input=result["generated_patch"].encode(), cwd=root, check=True)
    else:
        assert result["suggestion"].startswith("Ambiguous")
    assert state(root) == first
