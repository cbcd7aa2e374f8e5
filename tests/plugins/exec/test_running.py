"""Results, interpreters, timeouts and large output."""

import json
import threading
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from scouthost import AccessDenied, Caller, Cancelled, Host, ParameterError, TaskError
from support.files import tree, write_files
from support.sandbox import bash, output, user_settings
from support.system import require, wait_until


@pytest.fixture(params=["sandboxed", "unconfined"])
def either_way(request, monkeypatch):
    if request.param == "unconfined":
        monkeypatch.setenv("BWRAP_PATH", "false")


def running(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [""])[0] == mark]


def test_a_failure_keeps_its_status_and_both_streams(root):
    result = bash(root, "printf ' out\\r\\n'; printf 'err\\n\\n' >&2; exit 7")
    assert result == {"stdout": " out\r\n", "stderr": "err\n\n", "exit_status": 7}


def test_a_signal_gives_the_status_that_a_shell_would(root, either_way):
    assert bash(root, "kill -KILL $$")["exit_status"] == 137


def test_a_command_may_print_what_bubblewrap_would(root):
    assert bash(root, "echo 'bwrap: No permissions' >&2; exit 1")["exit_status"] == 1


def test_each_call_runs_afresh_in_the_root_with_no_input(root):
    for _ in range(2):
        assert output(root, 'echo "$PWD[$X]$(cat)"; export X=1; echo run >> log') == f"{root}[]\n"
    assert tree(root) == {"log": b"run\nrun\n"}


def test_a_command_longer_than_an_argument_may_be(root):
    assert output(root, f"wc -c <<'END'\n{'é' * 100_000}\nEND").strip() == "200001"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"cmd": " "}, "empty"),
        ({"cmd": "a\0"}, "NUL"),
        ({"cmd": "echo \ud800"}, "Unicode"),
        ({"cmd": "true", "timeout": -1}, "0 for no limit"),
    ],
)
def test_bad_input_is_refused(root, inputs, message):
    with pytest.raises(ParameterError, match=message):
        bash(root, **inputs)


@pytest.mark.parametrize(
    ("task", "program", "code"),
    [
        ("python", "python3", "print('é', 6 * 7)\nraise SystemExit(3)"),
        ("ruby", "ruby", 'puts "é #{6 * 7}"\nexit 3'),
        ("r", "Rscript", 'cat("é", 6 * 7, fill = TRUE)\nquit(status = 3)'),
    ],
)
def test_code_and_files(host, root, monkeypatch, task, program, code):
    require(program)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    expected = {"stdout": "é 42\n", "stderr": "", "exit_status": 3}
    assert host.job("ComputerUse", task, code=code).run() == expected
    write_files(root, {"-my script": code})
    job = host.job("ComputerUse", task, file="-my script", code="ignored")
    assert job.run() == expected
    assert "code was ignored" in job.warnings[0]
    with pytest.raises(ParameterError, match="Give code or file"):
        host.job("ComputerUse", task).run()


@pytest.mark.parametrize("file", ["mine.py", "script.py", "script/__init__.py", "inline.py"])
def test_inline_python_imports_the_projects_modules(host, root, file):
    write_files(root, {file: "VALUE = 5"})
    code = f"from {file.split('/')[0].removesuffix('.py')} import VALUE\nprint(VALUE)\n1 / 0"
    job = host.job("ComputerUse", "python", code=code)
    result, saved = job.run(), job.record.files / "script.py"
    assert result["stdout"] == "5\n"
    assert result["stderr"].splitlines()[1:3] == [f'  File "{saved}", line 3, in <module>', "    1 / 0"]
    assert host.job("ComputerUse", "read", path=saved).run() == code


def test_a_script_outside_the_policy_is_refused(host, outside):
    with pytest.raises(AccessDenied, match="--allow-read"):
        host.job("ComputerUse", "python", file=outside / "data.txt")


def test_a_missing_interpreter_is_named(host, outside, monkeypatch):
    monkeypatch.setenv("PATH", str(outside))
    with pytest.raises(TaskError, match=r"Rscript is not on PATH.*r-base-core"):
        host.job("ComputerUse", "r", code="1").run()


def test_a_timeout_ends_the_whole_tree_and_keeps_the_output(root, either_way, monkeypatch):
    monkeypatch.setattr("scouthost_exec.running._GRACE", 0.4)
    mark = f"sleeper-{uuid.uuid4().hex}"
    cmd = f"""
        (trap '' TERM; exec -a {mark} sleep 600) &
        setsid bash -c 'exec -a {mark} sleep 600' &
        trap 'echo tidied; exit' TERM
        echo before; wait
    """
    # On a busy machine the shell may not get that far in time.
    results = (bash(root, cmd, timeout=seconds) for seconds in (0.15, 0.5, 3, 30))
    result = next(each for each in results if "before" in each["stdout"])
    assert (result["stdout"], result["exit_status"], result["timed_out"]) == ("before\ntidied\n", 124, True)
    assert "larger timeout" in result["hint"]
    wait_until(lambda: not running(mark))
    assert output(root, "echo again") == "again\n"


@pytest.mark.parametrize(
    ("task", "code"), [("python", "print(1); import time; time.sleep(600)"), ("ruby", "puts 1; sleep 600")]
)
def test_a_timeout_loses_nothing_to_an_interpreters_buffer(host, task, code):
    require(task)
    results = (host.job("ComputerUse", task, code=code, timeout=seconds).run() for seconds in (0.25, 0.8, 3, 20))
    assert any(each["stdout"] == "1\n" and each["timed_out"] for each in results)


def test_the_default_timeout_is_a_setting_that_zero_lifts(root, home, monkeypatch):
    user_settings(home, "timeout = 0.05")
    assert bash(root, "sleep 600")["timed_out"]
    assert bash(root, "sleep 0.1", timeout=0)["exit_status"] == 0
    for text in ("0", "none"):
        monkeypatch.setenv("SANDBOX_TIMEOUT", text)
        assert bash(root, "sleep 0.1")["exit_status"] == 0


def test_background_processes_end_with_the_command(root, either_way):
    mark = f"sleeper-{uuid.uuid4().hex}"
    assert output(root, f"(exec -a {mark} sleep 600) & echo done") == "done\n"
    wait_until(lambda: not running(mark))


def test_a_child_of_the_shell_has_its_time_to_clean_up(root, either_way):
    write_files(root, {"job.sh": "trap 'sleep 0.1; touch tidied; exit' TERM; touch ready; sleep 600 & wait"})
    cancel = threading.Event()
    job = Host(root, caller=Caller(cancel=cancel)).job("ComputerUse", "bash", cmd="bash job.sh; touch next")
    with ThreadPoolExecutor() as pool:
        pool.submit(job.run)
        wait_until((root / "ready").exists)
        cancel.set()
    assert sorted(tree(root)) == ["job.sh", "ready", "tidied"]


def test_cancelling_ends_the_command(root):
    mark, cancel = f"sleeper-{uuid.uuid4().hex}", threading.Event()
    job = Host(root, caller=Caller(cancel=cancel)).job("ComputerUse", "bash", cmd=f"exec -a {mark} sleep 600")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(job.run)
        wait_until(lambda: running(mark))
        cancel.set()
        assert isinstance(future.exception(), Cancelled)
    wait_until(lambda: not running(mark))


def test_long_streams_are_cut_and_kept_whole_on_disk(root):
    result = bash(root, "seq 20000; echo 'fatal: the cause' >&2; seq 5000 >&2; exit 1")
    numbers = [f"{number}\n" for number in range(1, 20001)]
    assert (root / result["stdout_full"]).read_text() == "".join(numbers)
    assert (root / result["stderr_full"]).read_text() == "fatal: the cause\n" + "".join(numbers[:5000])
    assert result["stderr"] == "fatal: the cause\n... [4934 lines omitted] ...\n" + "".join(numbers[4934:5000])
    assert result["stdout"].startswith("1\n2\n")
    assert result["stdout"].endswith("19999\n20000\n")
    assert len(result["stdout"]) <= 30_000


def test_an_error_in_the_middle_of_megabytes_is_found(root):
    result = bash(root, "{ seq -f %099.0f 12000; echo 'Error: the cause'; seq -f %029.0f 40000; } >&2")
    assert result["stderr"].startswith("Error: the cause\n... [51934 lines omitted] ...\n")


def test_bytes_that_are_not_text_are_kept(root):
    result = bash(root, r"printf 'caf\xe9'")
    assert result["stdout"] == "caf\ufffd"
    assert (root / result["stdout_full"]).read_bytes() == b"caf\xe9"


def test_a_flood_takes_constant_memory_and_bounded_disk(root):
    output(root, "true")
    tracemalloc.start()
    try:
        result = bash(root, "head -c 100M /dev/zero; echo; echo the end")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 16 << 20
    assert result["stdout"].endswith("the end\n")
    assert (root / result["stdout_full"]).stat().st_size < 65 << 20


def test_the_command_line_prints_the_result_of_a_failed_command(cli):
    done = cli("workflow", "task", "--json", "ComputerUse", "bash", "--cmd", "-", input="echo hi; exit 4")
    assert json.loads(done.stdout) == {"stdout": "hi\n", "stderr": "", "exit_status": 4}
