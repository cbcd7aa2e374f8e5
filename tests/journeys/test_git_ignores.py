"""In a repository with Python's usual .gitignore, what is meant to be committed does not vanish without a word."""

import re
import subprocess

import pytest

from support.files import write_files
from support.system import require

CALLS = [
    ("ScoutCoder", "path_promote", {"kind": "task", "path": "a"}),
    ("Cortex", "cortex_write", {"path": "a.md", "content": "A"}),
    ("ComputerUse", "kb_register", {"name": "k", "source_file": "t.tsv", "source": "A", "target": "B"}),
]


@pytest.fixture(autouse=True)
def repository(root):
    require("git")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    write_files(root, {"share/tasks/a.py": "", "t.tsv": "#A\tB\nx\ty\n"})


def warnings_of(host, workflow, task, inputs):
    (job := host.job(workflow, task, **inputs)).run()
    return [each for each in job.warnings if "git" in each]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[1])
def test_the_line_that_a_warning_gives_cures_it(root, host, call):
    def untracked():
        return set(
            subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=root, text=True).split()
        )

    (root / ".gitignore").write_text("lib/\nvar/\n")
    (warning,) = warnings_of(host, *call)
    before = untracked()
    (root / ".gitignore").write_text("lib/\nvar/\n" + re.search(r"line (\S+) to", warning)[1])
    shown = untracked() - before
    assert shown
    assert not [path for path in shown if path.startswith(("var/jobs", "var/cache", "var/journal"))]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[1])
def test_nothing_is_said_of_what_git_sees(host, call):
    assert warnings_of(host, *call) == []


def test_doctor_names_an_ignored_workflow_folder(root, cli):
    write_files(root, {".gitignore": "lib/\n", "lib/project/tasks/a.py": ""})
    assert "git ignores lib, so lib/project will not be committed" in cli("doctor", status=None).stdout
