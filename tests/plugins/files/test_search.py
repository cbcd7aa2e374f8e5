import os
import random
import re
import subprocess

import pytest

from scouthost import ParameterError
from scouthost_files.search import matching, ripgrep
from support.files import write_files
from support.system import require


def hide_ripgrep(monkeypatch):
    monkeypatch.setattr(ripgrep, "find_program", lambda access: None)


@pytest.fixture(params=["ripgrep", "alone"])
def call(host, request, monkeypatch):
    if request.param == "alone":
        hide_ripgrep(monkeypatch)
    else:
        require("rg")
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
    write_files(root, {"a": "x\n" * 100, "b": "y" * 999 + "x" + "z" * 999, "c": "x" * (9 << 20)})
    assert call("search", query="x", path="a")["truncated"] is False
    assert call("search", query="x")["truncated_reasons"] == ["max_results"]
    assert call("search", query="x", max_results=0, max_files=1)["truncated_reasons"] == ["max_files"]
    everything = call("search", query="x", max_results=0)
    assert (everything["match_count"], everything["truncated_reasons"]) == (101, ["oversize"])
    assert everything["matches"][-1]["snippet"] == f"...{'y' * 80}x{'z' * 159}..."


def test_context_lines(root, call):
    write_files(root, {"f": "x\r\nb\r\n\r\nd\r\nx\r\n" + "f" * 300 + "\r\n"})
    found = call("search", query="x", context_lines=2)["matches"]
    assert [(match["before"], match["after"]) for match in found] == [([], ["b", ""]), (["", "d"], ["f" * 240 + "..."])]


def test_what_was_ignored_is_named(root, call):
    call("write", path="main.py", content="")
    assert "ignored" not in call("search", query="x")
    write_files(root, {".gitignore": "local/*\nout/\n", "local/a.py": "x", "out/b": "x", "node_modules/c": "x"})
    assert "local/a.py. Pass include_ignored" in call("search", query="x", path="local")["ignored"]
    assert ": node_modules/, out/, local/a.py. " in call("search", query="x")["ignored"]
    assert "ignored" not in call("search", query="x", include_ignored=True)


def test_a_name_may_have_wildcards(root, call):
    write_files(root, dict.fromkeys(["A.CSV", "b.csv", "b.csv.bak", "d/c.csv", "d/[id].tsx", "d/test_1.py"], ""))

    def names(query, **inputs):
        return [path for path, _, _ in hits(call("search", query=query, filenames_only=True, **inputs))]

    assert names("*.csv") == ["b.csv", "d/c.csv"]
    assert names("*.csv", ignore_case=True) == ["A.CSV", "b.csv", "d/c.csv"]
    assert names("d/*.{py,csv}") == ["d/c.csv", "d/test_1.py"]
    assert (names("test_?.py"), names("[id]")) == (["d/test_1.py"], ["d/[id].tsx"])


def test_text_is_found_however_it_is_stored(root, call):
    files = {"a": "500\u00a0g", "b": "500 g".encode("utf-16"), "c": "log\n" * 30_000 + "\0\0\n500 g", "d.gz": "500 g"}
    write_files(root, files)
    assert [path for path, _, _ in hits(call("search", query="500 g"))] == list(files)


def test_ripgrep_is_given_only_ascii_whatever_the_locale():
    assert matching.Query(r"\é\\é", is_regex=True, ignore_case=False).sieve() == r"\x{e9}\\\x{e9}|\x{fffd}"


def test_a_ripgrep_that_tools_could_replace_is_not_run(root, host, monkeypatch):
    write_files(root, {".venv/bin/rg": f"#!/bin/sh\n: > {root}/ran\n", "a": "needle"})
    (root / ".venv/bin/rg").chmod(0o755)
    monkeypatch.setenv("PATH", str(root / ".venv/bin"), prepend=os.pathsep)
    assert hits(host.job("ComputerUse", "search", query="needle").run()) == [("a", 1, "needle")]
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("rules", "path", "found"),
    [
        ("*\n!*/\n!*.py", ".", ["a.py", "data/b.py", "data/raw/d.py"]),
        ("*\n!*/\n!*.py", "data", ["data/b.py", "data/raw/d.py"]),
        ("data/**\n!data/b.py", ".", ["a.py", "data/b.py"]),
        ("data/**\n!data/**/\n!*.py", ".", ["a.py", "data/b.py", "data/raw/d.py"]),
        ("data/\n*.csv\n!raw", "data/raw", ["data/raw/d.py", "data/raw/e.csv"]),
    ],
)
def test_what_gitignore_takes_back_in_is_searched(root, call, rules, path, found):
    files = dict.fromkeys(["a.py", "data/b.py", "data/c.csv", "data/raw/d.py", "data/raw/e.csv"], "needle")
    write_files(root, files | {".gitignore": rules})
    assert [hit[0] for hit in hits(call("search", query="needle", path=path))] == found


def test_a_backward_range_is_passed_over_in_gitignore_and_refused_as_a_glob(root, call):
    write_files(root, {".gitignore": "[a-Z].tmp\n*.log", "a.py": "needle", "a.log": "needle"})
    assert hits(call("search", query="needle")) == [("a.py", 1, "needle")]
    with pytest.raises(ParameterError, match="not a glob"):
        call("search", query="needle", glob="[a-Z].py")


QUERIES = [
    r"a.b",
    r"^b+$",
    r"\<a",
    r"a(?=b)",
    r"[a&&b]$",
    r"a{,1}<",
    r"[[:alpha:]]<",
    r"é\b",
    r"(?s)b.",
    r"\Aa",
    r"\W$",
]


@pytest.mark.parametrize("seed", range(2))
def test_ripgrep_changes_no_answer(root, host, monkeypatch, seed):
    require("rg")
    draw = random.Random(seed)
    folders = ["", "s[1]/", "s[1]/-d/", "s[1]/-d/out/", "s[1]/out/", "node_modules/", "p.py/"]
    pieces = [b"a", b"b", b"B", b" ", b"<", b"&", b"\n", b"\r\n", "é".encode(), "e\u0301".encode(), b"\xe9"]
    for folder in folders:
        for name in ("a.py", "b: c.log", "é.md", "z.png", "z\n1"):
            write_files(root, {folder + name: b"".join(draw.choices(pieces, k=draw.randint(0, 12)))})
        rules = draw.sample(["*.log", "!b*", "/out/", "out", "-d/a.py", "/s*/-d/*.md", "**/out/a.py"], 2)
        write_files(root, {f"{folder}.gitignore": "\n".join(rules)})
        (root / folder / "link").symlink_to(draw.choice(["a.py", "none", ".", root.parent / "outside"]))
    (root.parent / "outside").write_text("a b")
    asked = [{"query": query, "regex": True} for query in QUERIES]
    asked += [{"query": query} for query in ("a b", "é", "\nb", "&", "-", "\n", "a\0")]
    asked += [{"query": "a", "max_files": 5}, {"query": "a", "filenames_only": True}]
    for inputs in asked:
        inputs |= {"path": draw.choice(folders[:4]) or ".", "glob": draw.choice([None, None, "*.{py,md}", "!out"])}
        inputs |= {"ignore_case": draw.random() < 0.3, "include_ignored": draw.random() < 0.2, "max_results": 0}
    with_ripgrep = [host.job("ComputerUse", "search", **inputs).run() for inputs in asked]
    hide_ripgrep(monkeypatch)
    for inputs, answer in zip(asked, with_ripgrep, strict=True):
        assert host.job("ComputerUse", "search", **inputs).run() == answer, inputs


@pytest.mark.parametrize("inputs", [{"query": ""}, {"regex": True}, {"max_files": -1}, {"context_lines": 51}])
def test_a_wrong_search_is_refused(host, inputs):
    with pytest.raises(ParameterError):
        host.job("ComputerUse", "search", **{"query": "("} | inputs).run()
