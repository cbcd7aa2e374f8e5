"""Random edits to a project, after each of which every task must give what plain Python gives."""

import json
import subprocess
import sys
from random import Random

import pytest

from scouthost import Host
from support.files import write_files

pytestmark = pytest.mark.slow

TASKS = ("first", "second", "third")
# Each may stand for any number in the code. `{}` is filled with a small number, so that edits often come back.
EXPRESSIONS = (
    "{}",
    "LIMIT",
    "AT_LOAD",
    "rules.rule_{}()",
    "getattr(rules, 'rule_' + str({}))()",
    "len(rules.STEPS)",
    "remembered({})",
    "number('data/{}.txt')",
    "len(os.listdir('data'))",
    "int(os.path.exists('data/{}.txt'))",
    "int(os.environ.get('CASE_{}', 0))",
    "len(subprocess.run(['cat', 'data/{}.txt'], capture_output=True).stdout)",
    "__import__('late').N",
)
WORKFLOW = """\
import functools, os, subprocess
from typing import Annotated
from scouthost import Dep, Workflow, task
import rules

def number(path):
    return int(open(path).read()) if os.path.exists(path) else 0

@functools.cache
def remembered(n):
    return number(f"data/{{n}}.txt")

LIMIT = {limit}
AT_LOAD = number("at_load.txt")
{statement}

@task
def first() -> int:
    return {first}

@task
def second() -> int:
    return {second} + {second_too}

@task
def third(below: Annotated[int, Dep(first)]) -> int:
    return below * 10 + {third}

workflow = Workflow("W", [first, second, third])
"""
RULES = "STEPS = []\n" + "".join(f"def rule_{n}():\n    return {{rule_{n}}}\n" for n in range(3))
PLAIN = "from workflow import *; print([first(), second(), third(first())])"


class Project:
    def __init__(self, root, random, monkeypatch):
        self.root, self.random, self.monkeypatch = root, random, monkeypatch
        self.numbers = dict.fromkeys(["limit", "rule_0", "rule_1", "rule_2"], 1)
        self.code = {name: self.expression() for name in ("second_too", *TASKS)} | {"statement": ""}
        write_files(root, {"data/keep": "", "late.py": "N = 0"})
        self.save()

    def expression(self):
        return self.random.choice(EXPRESSIONS).format(self.random.randrange(3))

    def save(self):
        values = self.code | self.numbers
        write_files(self.root, {"workflow.py": WORKFLOW.format(**values), "rules.py": RULES.format(**values)})

    def edit(self):
        random = self.random
        which, value = random.randrange(3), random.choice([1, 2, 33])
        match random.randrange(10):
            case 0 | 1:
                self.code[random.choice(["second_too", *TASKS])] = self.expression()
            case 2:
                self.numbers[random.choice(list(self.numbers))] = value
            case 3:
                self.code["statement"] = random.choice(["", "rules.STEPS.append(1)", "LIMIT += 1", "# a comment"])
            case 4 | 5:
                write_files(self.root, {f"data/{which}.txt": str(value)})
            case 6:
                (self.root / f"data/{which}.txt").unlink(missing_ok=True)
            case 7:
                self.monkeypatch.setenv(f"CASE_{which}", str(value))
            case 8:
                write_files(self.root, {"at_load.txt": str(value)})
            case 9:
                write_files(self.root, {"late.py": f"N = {value}"})
        self.save()


@pytest.mark.parametrize(
    ("seed", "edits"), [(0, 12), *(pytest.param(seed, 40, marks=pytest.mark.slow) for seed in (1, 2))]
)
@pytest.mark.parametrize("observe", ["true", "false"])
def test_each_result_is_that_of_plain_python(observe, seed, edits, root, home, monkeypatch):
    write_files(home, {".config/scouthost/plugins.toml": f"[plugins.observe]\nenabled = {observe}\n"})
    project, host, replays = Project(root, Random(f"{seed} {observe}"), monkeypatch), Host(root), 0
    for _ in range(edits):
        jobs = [host.job("W", name) for name in TASKS]
        plain = subprocess.check_output([sys.executable, "-B", "-c", PLAIN], cwd=root)
        assert [job.run() for job in jobs] == json.loads(plain), (root / "workflow.py").read_text()
        replays += sum(job.replayed for job in jobs)
        project.edit()
    assert replays > 0
