import hashlib
import os
import random
import re
import subprocess

import pytest

from scouthost import ParameterError
from scouthost_files import matching
from support.files import write_files
from support.system import require


@pytest.fixture
def call(host):
    return lambda task, **inputs: host.job("ComputerUse", task, **inputs).run()


def hits(result):
    return [(match["path"], match["line"], match["snippet"]) for match in result["matches"]]


def test_matches_have_lines_and_paths_that_read_takes(root, call):
    write_files(
        root, {"src/a.py": "\ufeffx = a.b\r\n\f\r\ny = axb + a.b + a.b", "src/b.txt": "A.B\n", "src/c.bin": b"\0a.b"}
    )
    os.mkfifo(root / "src/pipe")
    found = hits(call("search", path="src", query="a.b"))
    assert found == [("src/a.py", 1, "x = a.b"), ("src/a.py", 3, "y = axb + a.b + a.b")]
    assert all(call("read", path=path, start=line - 1, limit=1) == snippet for path, line, snippet in found)
    assert hits(call("search", query=r"^\w = a.b$", regex=True)) == found[:1]
    assert hits(call("search", query="a.b", ignore_case=True, glob="*.txt")) == [("src/b.txt", 1, "A.B")]
    assert hits(call("search", query="c.b", filenames_only=True)) == [("src/c.bin", None, "src/c.bin")]


def test_queries_and_globs_as_models_write_them(root, call):
    write_files(root, {"a.py": "x = 1\n\n\n  def f():", "b.md": "def cafe\u0301", "c.txt": b"def caf\xe9"})
    assert hits(call("search", query=r"^\s*def f", regex=True)) == [("a.py", 4, "  def f():")]
    assert [hits(call("search", query="def", glob=glob))[-1][0] for glob in ("*.{py,md}", "!*.{md,txt}")] == [
        "b.md",
        "a.py",
    ]
    accented = call("search", query="caf\xe9")
    assert (hits(accented)[0][0], accented["truncated_reasons"]) == ("b.md", ["encoding"])


def test_a_class_that_matches_newlines_does_not_run_through_a_long_file(root, call):
    write_files(root, {"log": "an ordinary line of text in a log file\n" * 40_000 + "key = 1\n# key = 2\n"})
    assert hits(call("search", query="^[^#]*key", regex=True)) == [("log", 40_001, "key = 1")]


@pytest.mark.parametrize("query", ["^$", r"a\s+b", "^[^b]*$", "b$", r"^\s*ab", "a[^a]*a"])
def test_a_search_finds_what_a_search_of_each_line_does(root, call, query):
    lines = "".join(random.Random(query).choices("ab \n", k=9000)).split("\n")
    (root / "f").write_text("\n".join(lines) + "\n")
    expected = [("f", number, line) for number, line in enumerate(lines, 1) if re.search(query, line)]
    assert hits(call("search", query=query, regex=True, max_results=0)) == expected


def test_a_query_that_names_line_breaks_or_the_end(root, call):
    write_files(root, {"f": "a\r\nb\r\n" + "c\r\n" * 3000 + "c"})
    assert hits(call("search", query="a\r\nb")) == hits(call("search", query=r"a\nb", regex=True)) == [("f", 1, "a")]
    assert hits(call("search", query=r"c\Z", regex=True)) == [("f", 3003, "c")]


def test_the_time_limit_is_for_a_whole_file(root, call, monkeypatch):
    monkeypatch.setattr(matching, "_SECONDS_A_FILE", 0.05)
    write_files(root, {"f": ("a" * 14 + "b" * 2000 + "\n") * 3000})
    with pytest.raises(ParameterError, match="took over"):
        call("search", query=r"(a|aa)+\1$", regex=True)


def test_gitignore_is_honoured_as_git_does(root, call):
    names = [
        "a.log",
        "keep.log",
        "build/x",
        "src/build/x",
        "src/a.tmp",
        "src/deep/a.tmp",
        "src/b.log",
        ".github/ci",
        "own",
    ]
    write_files(
        root,
        dict.fromkeys(names, "needle")
        | {".gitignore": "*.log\r\n!keep.log\r\n/build/\r\n", "src/.gitignore": "/*.tmp\n!b.log"},
    )
    subprocess.run([require("git"), "init", "-q"], cwd=root, check=True)
    (root / ".git/info/exclude").write_text("own\n")
    untracked = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=root, text=True).split()

    def found(**inputs):
        return {path for path, _, _ in hits(call("search", query="needle", **inputs))}

    assert found() == set(untracked) & set(names)
    assert found(path="src") == {"src/build/x", "src/deep/a.tmp", "src/b.log"}
    assert found(path="build") == {"build/x"}
    assert found(include_ignored=True) == set(names)


def test_a_cut_search_says_why(root, call):
    write_files(root, {"a": "x\n" * 10, "b": "y" * 999 + "x" + "z" * 999, "c": "x" * (9 << 20)})
    assert call("search", query="x", path="a")["truncated"] is False
    assert call("search", query="x")["truncated_reasons"] == ["max_results"]
    assert call("search", query="x", max_results=0, max_files=1)["truncated_reasons"] == ["max_files"]
    everything = call("search", query="x", max_results=0)
    assert (everything["match_count"], everything["truncated_reasons"]) == (11, ["oversize"])
    assert everything["matches"][-1]["snippet"] == f"...{'y' * 80}x{'z' * 159}..."


@pytest.mark.parametrize("inputs", [{"query": ""}, {"query": "(", "regex": True}, {"query": "a", "max_files": -1}])
def test_a_wrong_search_is_refused(call, inputs):
    with pytest.raises(ParameterError):
        call("search", **inputs)


def test_list_directory(root, call):
    write_files(root, {"b": "12", "d/a": "", ".hidden/x": ""})
    assert call("list_directory", directory=".") == {"files": ["b", "d/a"], "directories": ["d"]}
    flat = call("list_directory", directory=".", recursive=False, stats=True)
    assert (flat["files"], flat["stats"]["b"]["size"]) == (["b"], 2)


def test_a_long_listing_comes_in_pages(root, call):
    write_files(root, dict.fromkeys(names := [f"{n:04}" for n in range(1500)], ""))
    first, second = call("list_directory", directory="."), call("list_directory", directory=".", offset=1000)
    assert "offset=1000" in first["truncated"]
    assert (first["files"] + second["files"], "truncated" in second) == (names, False)


def test_file_stats(root, call):
    write_files(root, {"text": "a\nb", "binary": b"\0\n"})
    text = call("file_stats", file="text")
    assert [text[key] for key in ("type", "size", "lines", "binary")] == ["file", 3, 2, False]
    assert text["sha256"] == hashlib.sha256(b"a\nb").hexdigest()
    assert (call("file_stats", file="binary")["binary"], call("file_stats", file=".")["type"]) == (True, "directory")
