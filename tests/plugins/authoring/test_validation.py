import codecs

import pytest

from support.files import write_files
from support.scoutcoder import task_file

HEAD = "from scouthost import task\n"
SCRIPT = '"""Doc."""\nimport scout\ndef f(x: int): ...\n'
TEST = "def test_a(): ...\n"


@pytest.fixture
def validate(coder):
    def run(kind, content, path="x", location="tmp"):
        coder.path_write(kind=kind, path=path, location=location, content=content)
        return coder.path_validate(kind=kind, path=path, location=location)

    return run


@pytest.mark.parametrize(
    ("kind", "path", "content", "reason"),
    [
        ("task", "x", HEAD + "def f(): ...", "Put @task above a top-level function"),
        ("task", "x", "@task\ndef f(): ...", "Add `from scouthost import task`"),
        ("task", "x", HEAD + "def g():\n  @task\n  def f(): ...", "declares no task"),
        ("task", "x", HEAD + "# @task\n'@task'", "declares no task"),
        ("task", "x", HEAD + "@task\ndef f(a, b=1): ...", "x.py:3: f gives its input a no type. Annotate it"),
        ("task", "x", HEAD + "@task\ndef f(*, a=None): ...", "gives its input a no type"),
        ("task", "x", HEAD + "@task\ndef f(*a: int): ...", "Give each input its own named parameter"),
        ("task", "x", HEAD + "@task\nasync def f(): ...", "Remove `async`"),
        ("python_task", "My-Task", SCRIPT + "scout.task(f)", "must match [a-z][a-z0-9_]*"),
        ("python_task", "a/b", SCRIPT + "scout.task(f)", "must match [a-z][a-z0-9_]*"),
        ("python_task", "x", " \n", "is empty. Start from the template"),
        ("python_task", "x", SCRIPT + "# scout.task(f)", "`scout.task(<function>)` at the top level"),
        ("python_task", "x", SCRIPT + "def g(): scout.task(f)", "registers no task"),
        ("python_task", "x", "def f(): ...\nscout.task(f)", "Add `import scout`"),
        ("probe", "Probe", "# why\n1", "must match [a-z][a-z0-9_]*"),
        ("probe", "x", "", "is empty"),
    ],
)
def test_a_fault_is_named_with_its_cure(validate, kind, path, content, reason):
    verdict = validate(kind, content, path)
    assert not verdict["ok"]
    assert len(verdict["reasons"]) == 1
    assert reason in verdict["reasons"][0]


@pytest.mark.parametrize("kind", ["task", "python_task", "test_file", "probe"])
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"x = 1\ndef f(:\n", "x.py:2: SyntaxError"),
        (b"x = 1\n\nreturn x\n", "x.py:3: SyntaxError: 'return' outside function"),
        ("x = 'é'\n".encode("latin-1"), "Save the file as UTF-8"),
        ("x = 1\n".encode("utf-16"), "Save the file as UTF-8"),
    ],
)
def test_what_python_would_refuse_is_refused(coder, root, kind, content, reason):
    write_files(root, {coder.path_write(kind=kind, path="x", content="")["target_file"]: content})
    (found,) = coder.path_validate(kind=kind, path="x")["reasons"]
    assert reason in found


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("task", "import scouthost as s\n@s.task(effect='read')\ndef f(n=1):\n  'Doc.'"),
        ("task", "from scouthost import task as t\nif True:\n  f = t(name='x')(len)"),
        ("task", "from scouthost import Dep, alias\nf = alias('f', Dep('g'))"),
        ("python_task", '"""Doc."""\nfrom scout import task\n@task\ndef f(): ...'),
        ("python_task", SCRIPT + "if __name__ == '__main__':\n  scout.task(f)"),
        ("python_task", SCRIPT + "for each in [f]:\n  scout.task(each)"),
        ("test_file", "import unittest\nclass Mine(unittest.TestCase):\n  def test_a(self): ..."),
        ("probe", "# why\nimport not_installed\nundefined()"),
    ],
)
@pytest.mark.parametrize("saved", [str.encode, lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()])
def test_other_spellings_are_valid_however_they_are_saved(coder, root, kind, content, saved):
    write_files(root, {coder.path_write(kind=kind, path="x", content="")["target_file"]: saved(content)})
    verdict = coder.path_validate(kind=kind, path="x")
    assert (verdict["reasons"], verdict["warnings"]) == ([], [])


@pytest.mark.parametrize(
    ("kind", "path", "location", "content", "warning"),
    [
        ("task", "x", "tmp", HEAD + "@task\ndef f(): ...", "f has no docstring"),
        ("task", "my-task", "tmp", task_file("f"), "Tests cannot import"),
        ("task", "x", "tmp", task_file("f") * 2, "replaces the task of that name on line 5"),
        ("python_task", "x", "tmp", "import scout\ndef f(): ...\nscout.task(f)", "has no docstring"),
        ("python_task", "x", "project", "import scout\ndef f(): ...\nscout.task(f)", "has no docstring"),
        ("python_task", "x", "tmp", SCRIPT + "def g(n): ...\nscout.task(g)", "g will get n as text"),
        ("test_file", "task/x", "tmp", "import pytest", "holds no test"),
        ("test_file", "task/test_x", "tmp", TEST, "call it task/x"),
        ("test_file", "tasks/x", "tmp", TEST, "Call the test task/x"),
        ("test_file", "python_task/x", "tmp", TEST, "Only at the location python"),
        ("probe", "x", "tmp", "print(1)", "Start it with a comment"),
    ],
)
def test_a_convention_is_only_a_warning(validate, kind, path, location, content, warning):
    verdict = validate(kind, content, path, location)
    assert verdict["ok"]
    assert len(verdict["warnings"]) == 1
    assert warning in verdict["warnings"][0]


def test_a_promoted_task_needs_no_docstring(validate):
    assert validate("task", HEAD + "@task\ndef f(): ...", location="project")["warnings"] == []


def test_a_promoted_test_without_the_prefix_is_warned_of(validate, root):
    write_files(root, {"test/Demo/tasks/plain.py": TEST, "test/Demo/tasks/data.py": "ROWS = []"})
    (warning,) = validate("test_file", TEST, "task/x", "project")["warnings"]
    assert "passes over tasks/plain.py" in warning


def test_a_missing_file_is_a_verdict_not_an_error(coder):
    assert coder.path_validate(kind="task", path="x")["reasons"] == [
        "share/tasks/x.py does not exist. Create it with path_write."
    ]
