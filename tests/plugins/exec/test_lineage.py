"""What the files that a command writes are recorded to rest on."""

import shlex

import pytest

from scouthost import Host
from support.files import write_files

pytestmark = pytest.mark.slow


def lineage(host, cmd):
    """The record of a command, all of whose facts must hold once it has ended."""
    job = host.job("ComputerUse", "bash", cmd=cmd)
    assert job.run()["exit_status"] == 0
    assert list(host.facts.changed(job.record.info["seen"])) == []
    return job.record.info


def python(code):
    return "python -c " + shlex.quote(f"import os; from pathlib import Path; data = Path('data'); {code}")


@pytest.mark.parametrize(
    ("code", "added"),
    [
        ("assert data.exists(); print([file.read_text() for file in data.glob('*.csv')])", "data/b.csv"),
        ("print([file.read_text() for file in data.glob('years/*/*.csv')])", "data/years/2025/a.csv"),
        ("print(os.listdir(data))", "data/b.csv"),
    ],
)
def test_a_folder_that_python_searched_counts_with_its_names(code, added, root, host):
    write_files(root, {"data/a.csv": "1", "data/years/2024/a.csv": "2"})
    seen = lineage(host, f"{python(code)} > out")["seen"]
    write_files(root, {added: "3"})
    assert not host.facts.hold(seen)


def test_a_search_for_modules_is_no_source(root, host):
    write_files(root, {"src/pack/__init__.py": "", "src/pack/m.py": "", "raw.csv": "1"})
    code = "import pack.m, importlib.metadata as m; list(m.distributions()); print(open('raw.csv').read())"
    seen = lineage(host, f"PYTHONPATH=src {python(code)} > out")["seen"]
    write_files(root, {"notes.md": "", "src/notes.md": "", "src/pack/n.py": ""})
    assert host.facts.hold(seen)


@pytest.mark.parametrize(
    "cmd", ["rm -rf out; mkdir out; sort a > out/new", "ls out > names; mkdir out/more", "rm -r out; sort a > b"]
)
def test_a_commands_own_changes_to_a_folder_that_it_listed_leave_its_files_current(cmd, root, host):
    write_files(root, {"a": "1", "out/old": "", "out/sub/old": ""})
    assert lineage(host, cmd)["wrote"]


@pytest.mark.parametrize(
    ("cmd", "unseen"),
    [
        ("mv /tmp/left out", ["/tmp/left"]),
        ("echo 2 >> /tmp/left; cat /tmp/left > out", ["/tmp/left"]),
        ("echo 2 >> /tmp/left; echo 2 >> /tmp/own; mv /tmp/own out", []),
    ],
)
def test_what_an_earlier_command_left_in_tmp_cannot_be_checked(cmd, unseen, host):
    lineage(host, "echo 1 > /tmp/left")
    assert lineage(host, cmd)["unseen"] == unseen


def test_a_project_may_lie_below_a_folder_with_a_tools_name(root):
    write_files(project := root / "venv/project", {"a": "1", "node_modules/b": "2"})
    seen = lineage(Host(project), "cat a node_modules/b > out")["seen"]
    assert ("file a" in seen, "file node_modules/b" in seen) == (True, False)
