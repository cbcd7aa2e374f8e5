import pytest

from scouthost import ParameterError
from support.files import tree, write_files
from support.scoutcoder import TRIPWIRE, task_file


def test_a_probe_is_saved_checked_and_run_with_the_project_loaded(coder, root):
    write_files(root, {"share/tasks/one.py": task_file("one"), "../outside.txt": "far"})
    source = (
        "from tasks.one import one\nif __name__ == '__main__':\n"
        "    print(one(), host.job('Demo', 'one').run(), open('../outside.txt').read())\n    raise SystemExit\n"
    )
    result = coder.run_probe(path="look", source=source)
    execution = result.pop("execution")
    assert result == {
        "kind": "probe",
        "op": "run",
        "path": "look",
        "location": "tmp",
        "target": "share/probes/look.py",
        "saved": True,
        "syntax_ok": True,
        "executed": True,
    }
    assert (execution["exit_class"], execution["exit_status"], execution["stdout"]) == ("completed", 0, "1 1 far\n")
    assert (execution["workflow_loaded"], execution["timeout_seconds"]) == (str(root / "workflow.py"), 120)
    assert (root / "share/probes/look.py").read_text() == source
    assert coder.job.failure is None


def test_without_source_the_saved_probe_runs_unchanged(coder, root):
    write_files(root, {"share/probes/look.py": coder.path_kinds()["probe"]["template"]})
    write_files(root, {"share/tasks/one.py": task_file("one")})
    before = tree(root)
    result = coder.run_probe(path="look")
    assert (result["executed"], result["exit_class"], result["stdout"]) == (True, "completed", "['one']\n")
    assert not {"saved", "execution"} & result.keys()
    assert tree(root) == before


def test_bad_syntax_is_saved_but_not_run(coder, root):
    result = coder.run_probe(path="look", source=TRIPWIRE + "(")
    assert (result["saved"], result["syntax_ok"], result["executed"]) == (True, False, False)
    assert result["syntax_error"].startswith("share/probes/look.py:2: SyntaxError")
    assert result["execution"]["exit_class"] == "skipped_syntax_error"
    assert tree(root).keys() == {"workflow.py", "share/probes/look.py"}
    assert coder.job.failure == result["syntax_error"]


@pytest.mark.parametrize(
    ("source", "status", "exception"),
    [
        ("x = 1\n{}['k']", 1, {"class": "KeyError", "message": "'k'", "line": 2}),
        ("raise SystemExit(3)", 3, {"class": "SystemExit", "message": "3", "line": 1}),
        ("import os\nos.kill(os.getpid(), 9)", -9, None),
    ],
)
def test_a_failure_is_reported_and_the_source_stays(coder, root, source, status, exception):
    execution = coder.run_probe(path="look", source=source)["execution"]
    assert (execution["exit_class"], execution["exit_status"], execution["exception"]) == ("raised", status, exception)
    assert ("look.py" in execution["stderr"]) == bool(exception)
    assert "scouthost_authoring" not in execution["stderr"]
    assert (root / "share/probes/look.py").read_text() == source
    assert coder.job.failure


def test_a_timeout(coder):
    result = coder.run_probe(path="look", source="import time\ntime.sleep(600)", timeout_seconds=1)
    assert result["execution"]["exit_class"] == "timeout"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"path": "a/b", "source": "1"}, "must match"),
        ({"path": ".", "source": "1"}, "must name one probe"),
        ({"path": "share/probes/a", "source": "1"}, "leave out share/probes/"),
        ({"path": "a", "source": "1", "timeout_seconds": 3601}, "from 1 to 3600"),
        ({"path": "a"}, "There is no probe a"),
    ],
)
def test_a_wrong_request_saves_nothing(coder, root, inputs, message):
    with pytest.raises(ParameterError, match=message):
        coder.run_probe(**inputs)
    assert tree(root).keys() == {"workflow.py"}
