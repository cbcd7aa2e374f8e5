import os

import pytest

from scouthost import ParameterError
from support.files import write_files
from support.scoutcoder import WORKFLOW, task_file
from support.system import is_alive, wait_until

pytestmark = pytest.mark.slow

PASS = "def test_a(): ...\n"


@pytest.fixture
def run_file(coder, root):
    def run(source, **inputs):
        write_files(root, {"share/test/task/x.py": source})
        (result,) = coder.run_test(path="task/x", **inputs)["results"]
        return result

    return run


def outcome(result):
    return result["exit_class"], result["passed"], result["ran"]


def test_a_pass_in_a_fresh_unsandboxed_process_that_sees_the_drafts(coder, root):
    write_files(root.parent, {"outside.txt": "far"})
    test = """
        import os
        from helpers.h import two
        from tasks.one import one

        def test_a(project_host):
            assert (one(), two(), project_host.job("Demo", "one").run()) == (1, 2, 1)
            assert open("../outside.txt").read() == "far"
            open("pid", "w").write(str(os.getpid()))
    """
    files = {"share/tasks/one.py": task_file("one"), "share/helpers/h.py": "two = lambda: 2", "share/tasks/z.py": "("}
    write_files(root, {**files, "share/test/entity_property/T/T.json.py": test})
    total = coder.run_test(path="entity_property/T/json")
    (result,) = total.pop("results")
    assert total == {
        "scope": "file",
        "target": "entity_property/T/json",
        "ok": True,
        "timeout_seconds": 120,
        "count": 1,
        "passed": 1,
        "failed": 0,
        "not_run": 0,
    }
    assert outcome(result) == ("clean_pass", True, True)
    assert (result["exit_status"], result["tests"], result["failures"]) == (0, 1, [])
    assert result["workflow_loaded"] == str(root / "workflow.py")
    assert int((root / "pid").read_text()) != os.getpid()
    assert coder.job.failure is None
    assert "share/tasks/z.py:1" in coder.job.warnings[0]
    assert not [*root.rglob("__pycache__"), *root.rglob(".pytest_cache")]
    # A job that ran inside a test may have seen mocks.
    assert coder.job_status(workflow="Demo", task="one")["status"] == "waiting"


def test_each_failure_has_its_test_line_and_message_though_the_project_asks_for_workers(coder, root, run_file):
    write_files(root, {"pytest.ini": "[pytest]\naddopts = -p xdist -n 1\n"})
    result = run_file("""
        import json, unittest
        import pytest

        @pytest.mark.parametrize("n", [1, 2])
        def test_n(n):
            assert n == 1

        def test_deep():
            json.loads("{")

        @pytest.fixture
        def broken():
            raise KeyError("k")

        def test_setup(broken): ...

        def test_unknown_fixture(nothing): ...

        @pytest.mark.skip
        def test_skipped(): ...

        class Old(unittest.TestCase):
            def test_style(self):
                self.assertEqual("a", "b")

            def test_parts(self):
                with self.subTest(part=1):
                    self.fail("part")
    """)
    assert outcome(result) == ("assertion_failure", False, True)
    assert (result["tests"], result["counts"]) == (8, {"passed": 1, "skipped": 1, "error": 2, "failed": 4})
    expected = {
        "test_n[2]": (6, "assert 2 == 1"),
        "test_deep": (9, "JSONDecodeError"),
        "test_setup": (13, "KeyError: 'k'"),
        "test_unknown_fixture": (17, "fixture 'nothing' not found"),
        "Old::test_style": (24, "'a' != 'b'"),
        "Old::test_parts": (28, "part"),
    }
    assert {each["test"]: each["line"] for each in result["failures"]} == {name: at[0] for name, at in expected.items()}
    assert all(expected[each["test"]][1] in each["message"] for each in result["failures"])
    assert "task/x (assertion_failure)" in coder.job.failure


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("x = 1\ndef test_a(:", 2, "SyntaxError"),
        ("from tasks.nowhere import x", 1, "ModuleNotFoundError"),
        ("x = 1", None, "No test was found"),
    ],
)
def test_a_file_that_cannot_load_or_has_no_test_neither_ran_nor_passed(run_file, source, line, message):
    result = run_file(source)
    assert outcome(result) == ("load_error", False, False)
    (failure,) = result["failures"]
    assert failure["line"] == line
    assert message in failure["message"]


def test_a_broken_workflow_file_is_a_load_error(root, run_file):
    write_files(root, {"workflow.py": WORKFLOW + "1 / 0"})
    result = run_file(PASS)
    assert outcome(result) == ("load_error", False, False)
    assert result["failures"][0]["message"].startswith("workflow.py:4: ZeroDivisionError")


@pytest.mark.parametrize(("ending", "said"), [("os._exit(0)", "status 0"), ("os.kill(os.getpid(), 9)", "signal 9")])
def test_a_process_that_dies_in_a_test_is_no_pass_and_no_timeout(run_file, ending, said):
    result = run_file(f"import os\n{PASS}def test_b(): {ending}")
    assert outcome(result) == ("assertion_failure", False, True)
    assert result["failures"][0]["test"] == "test_b"
    assert said in result["failures"][0]["message"]


def test_a_timeout_ends_the_whole_process_group(root, coder, own_environment):
    hang = "import subprocess\nchild = subprocess.Popen(['sleep', '600'])\nprint(child.pid)\nchild.wait()"
    write_files(root, {"python/test/test_x.py": hang})
    for seconds in (1, 4, 16, 64):  # a busy machine may not reach the `print` in time
        (result,) = coder.run_test(path="python_task/x", location="python", timeout_seconds=seconds)["results"]
        if result["stdout"]:
            break
    assert (*outcome(result), result["timed_out"]) == ("timeout", False, False, True)
    wait_until(lambda: not is_alive(int(result["stdout"])))


def test_large_output_is_cut_and_a_wholly_skipped_file_is_warned_of(coder, run_file):
    result = run_file("import pytest\ndef test_a(capsys):\n with capsys.disabled(): print('x' * 10**6)\n pytest.skip()")
    assert "bytes dropped" in result["stdout"]
    assert len(result["stdout"]) < 21_000
    assert coder.job.warnings == ["Every test in task/x was skipped, so its pass shows nothing."]


def test_scopes(coder, root):
    write_files(
        root,
        {
            "share/test/conftest.py": "import pytest\n@pytest.fixture\ndef one(): return 1",
            "share/test/task/a.py": "def test_a(one): assert one == 1",
            "share/test/task_more/b.py": "(",
            "test/Demo/tasks/test_a.py": "def test_a(): assert False",
            "test/Demo/tasks/stray.py": PASS,
            "python/test/test_p.py": "import scout\n" + PASS,
        },
    )
    directory = coder.run_test(path="task", scope="directory")
    assert ([each["file"] for each in directory["results"]], directory["ok"]) == (["share/test/task/a.py"], True)
    assert directory["timeout_seconds"] == 120
    suite = coder.run_test(path=".")
    assert [(each["location"], each["path"], each["exit_class"]) for each in suite.pop("results")] == [
        ("tmp", "task/a", "clean_pass"),
        ("tmp", "task_more/b", "load_error"),
        ("project", "task/a", "assertion_failure"),
        ("python", "python_task/p", "clean_pass"),
    ]
    assert suite == {
        "scope": "suite",
        "target": ".",
        "ok": False,
        "timeout_seconds": 300,
        "count": 4,
        "passed": 2,
        "failed": 1,
        "not_run": 1,
    }
    assert "passes over tasks/stray.py" in coder.job.warnings[0]
    assert not list(root.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"path": "helper", "scope": "directory"}, "an empty run is no pass"),
        ({"path": "helper", "scope": "suite"}, "an empty run is no pass"),
        ({"path": "task", "scope": "directory", "location": "project"}, "an empty run is no pass"),
        ({"path": "task"}, "Pass scope directory"),
        ({"path": "task/aa"}, "Did you mean task/a?"),
        ({"path": "task/a", "location": "project"}, "It is at the location tmp"),
        ({"path": "task/a", "timeout_seconds": 0}, "from 1 to 3600"),
        ({"path": "task/a", "timeout_seconds": 3601}, "from 1 to 3600"),
    ],
)
def test_a_wrong_request_is_an_error(coder, root, inputs, message):
    write_files(root, {"share/test/task/a.py": PASS})
    with pytest.raises(ParameterError, match=message):
        coder.run_test(**inputs)


UNITTEST = "import os, sys, unittest\nfrom mine import f\nclass T(unittest.TestCase):\n    def test_a(self):\n        "


@pytest.mark.parametrize(
    ("source", "expected", "failure"),
    [
        (UNITTEST + "assert f() == 1 and sys.prefix == os.path.abspath('.venv')", ("clean_pass", 0), None),
        (UNITTEST + "self.assertEqual(f(), 2)", ("assertion_failure", 1), ("T::test_a", 5, "1 != 2")),
        (UNITTEST + "with self.subTest(): 1 / 0", ("assertion_failure", 1), ("T::test_a", 5, "ZeroDivisionError")),
        ("import unittest", ("load_error", 5), (None, None, "No test was found")),
        ("import scouthost", ("load_error", 2), (None, 1, "No module named 'scouthost'")),
        (PASS, ("load_error", 2), (None, None, "Install pytest for")),
    ],
)
def test_the_python_location_uses_the_projects_interpreter(coder, root, own_environment, source, expected, failure):
    script = "import scout\n@scout.task\ndef f(): return 1"
    write_files(root, {"python/test/test_mine.py": source, "share/python_tasks/mine.py": script})
    (result,) = coder.run_test(path="python_task/mine", location="python")["results"]
    assert (result["exit_class"], result["exit_status"]) == expected
    assert (result["runner"], result["workflow_loaded"]) == ("unittest", str(root))
    assert [(each["test"], each["line"]) for each in result["failures"]] == ([failure[:2]] if failure else [])
    assert all(failure[2] in each["message"] for each in result["failures"])
    assert not [*root.glob("python/**/__pycache__"), *root.glob("share/**/__pycache__")]
