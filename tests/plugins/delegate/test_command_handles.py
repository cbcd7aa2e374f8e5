import asyncio
import dataclasses
import json
import signal
import subprocess
import sys
import textwrap
import threading

import pytest

from scouthost import AccessDenied, ParameterError
from scouthost_delegate import bash, using
from scouthost_delegate.commands import handle as handle_module
from support.delegation import delegate, granted
from support.files import write_files
from support.system import is_alive, require, wait_until

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture(autouse=True)
def sandbox():
    require("bwrap")


def started(command):
    handle = bash(f"{command} echo ready; while :; do sleep 0.05; done")
    wait_until(lambda: "ready" in handle.output())
    return handle


def test_the_launch_context_is_a_snapshot(root):
    write_files(root, {"site/tool.sh": "cd ..; pwd; echo $NO_COLOR$TERM >&2; cat; exit 3"})
    (root / "current").symlink_to("site")

    async def run():
        handle = bash(". ./tool.sh", cwd=root / "current", mode="shell-script")
        return handle, handle.context, await handle

    handle, launch, result = asyncio.run(run())
    assert dataclasses.astuple(launch) == (". ./tool.sh", str(root / "site"), require("bash"), "shell-script")
    assert (result.context, result.exit_code, result.output) == (launch, 3, f"{root}\n1dumb\n")
    assert (handle.poll(), handle.running, handle.tail(1), handle.tail(0)) == (result, False, "1dumb\n", "")
    with pytest.raises(AttributeError):
        launch.cwd = "/"
    with pytest.raises(AttributeError):
        handle.context = launch


def test_it_has_the_sandbox_and_the_policy_of_the_bash_task(root, home):
    write_files(home, {"private.txt": "unseen"})
    result = bash(f"cat {home}/private.txt; echo x > var/delegate/planted; echo x > allowed").wait()
    assert "unseen" not in result.output
    assert result.warning is None
    assert not (root / "var/delegate/planted").exists()
    assert (root / "allowed").exists()
    with pytest.raises(AccessDenied, match="--allow-read"):
        bash("true", cwd=home)
    with using(granted(root, "ComputerUse", "Delegate delegate_watch")), pytest.raises(AccessDenied):
        bash("true")


def test_what_a_handle_planted_is_set_aside_when_python_ends_first(root):
    script = """
        import time
        from scouthost_delegate import bash
        handle = bash("touch .mcp.json; echo ready; sleep 60")
        while not handle.output():
            time.sleep(0.01)
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], cwd=root, check=True, timeout=60)
    assert not (root / ".mcp.json").exists()
    assert len(list(root.glob("var/set_aside/*/.mcp.json.set-aside"))) == 1


def test_without_a_sandbox_the_result_says_so(root, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "false")
    with using(granted(root, "Delegate")):
        handle = started("")
    handle.kill()
    assert (handle.wait().exit_code, "unconfined" in handle.wait().warning) == (143, True)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"command": " "}, TypeError),
        ({"command": None}, TypeError),
        ({"mode": 1}, TypeError),
        ({"cwd": "absent"}, ParameterError),
        ({"command": "a\0"}, ValueError),
        ({"command": "echo \ud800"}, ValueError),
    ],
)
def test_refusals(arguments, error):
    with pytest.raises(error):
        bash(**{"command": "true"} | arguments)


def test_long_output_keeps_both_ends_and_bad_bytes_are_replaced():
    output = bash(r"printf 'first\xff'; head -c 3000000 /dev/zero; echo last").wait().output
    assert output.startswith("first\ufffd")
    assert output.endswith("last\n")
    assert f"... [{3_000_011 - 2 * 1024 * 1024} bytes dropped] ..." in output


def test_term_lets_a_command_clean_up_and_turns_into_kill():
    polite, stubborn = started("trap 'echo tidied; exit 7' TERM;"), started("trap '' TERM;")
    polite.kill(grace=60)
    with pytest.raises(ValueError, match="signal's number"):
        stubborn.kill(999)
    with pytest.raises(TypeError, match="seconds"):
        stubborn.kill(grace="1s")
    stubborn.kill(grace=0.1)
    assert (polite.wait().exit_code, polite.tail(1)) == (7, "tidied\n")
    assert stubborn.wait().exit_code == 128 + signal.SIGKILL
    assert not is_alive(stubborn.pid)


@pytest.mark.parametrize("bwrap", ["bwrap", "false"])
def test_a_child_of_the_shell_has_its_time_to_clean_up_even_in_another_group(root, monkeypatch, bwrap):
    monkeypatch.setenv("BWRAP_PATH", bwrap)
    write_files(root, {"job.sh": "trap 'sleep 0.1; echo tidied; exit' TERM; sleep 60 & echo ready; wait"})
    with using(granted(root, "Delegate")):
        handle = bash("setsid bash job.sh; echo next")
    wait_until(handle.output)
    handle.kill(grace=60)
    assert (handle.wait().exit_code, handle.output()) == (143, "ready\ntidied\n")


def test_other_signals_reach_the_command_and_kill_cuts_a_grace_short():
    handle = started("trap 'echo hup' HUP; trap 'echo term' TERM;")
    handle.kill(signal.SIGHUP)
    wait_until(lambda: "hup" in handle.output())
    handle.kill(grace=600)
    wait_until(lambda: "term" in handle.output())
    handle.kill(signal.SIGKILL)
    assert handle.wait().exit_code == 137


def test_giving_up_a_wait_leaves_it_running_and_callbacks_can_unsubscribe(monkeypatch):
    handle, called, unwanted = started(""), threading.Event(), []
    handle.add_done_callback(unwanted.append)()
    handle.add_done_callback(lambda _: called.set())

    async def wait_briefly():
        await asyncio.wait_for(handle, 0.01)

    with pytest.raises(TimeoutError):
        asyncio.run(wait_briefly())
    assert (handle.running, handle.poll()) == (True, None)
    monkeypatch.setattr(handle_module, "MOST_LIVE", 1)
    with pytest.raises(ValueError, match="running already"):
        bash("true")
    handle.kill()
    assert called.wait(60)
    assert unwanted == []
    assert bash("true").wait().exit_code == 0


def test_a_background_job_outlives_the_cli_and_can_be_watched(root, host, cli, clock):
    clock.step = 0
    command = "echo begun; until [ -e go ]; do sleep 0.05; done; mkdir .git; echo ended; exit 4"
    launch = json.loads(cli("delegate", "bash", "--json", "--command", command, "--mode", "build").stdout)
    job = launch["job"]
    wait_until(lambda: delegate(host, "bash_result", job=job)["output"] == "begun\n")
    assert delegate(host, "watch", job=f"var/jobs/{job}")["state"] == "running"
    (root / "go").touch()

    (event,) = json.loads(cli("delegate", "watch_wait", "--json", "--timeout", "100").stdout)["events"]
    assert (event["state"], event["reasons"], event["progress"]["exit_code"]) == ("failed", ["failure"], 4)
    result = delegate(host, "bash_result", job=job, tail=1)
    assert (result["exit_code"], result["output"], result["context"]) == (4, "ended\n", launch["context"])
    assert (root / result["output_file"]).read_text() == "begun\nended\n"
    assert ".git was set aside" in result["warning"]


def test_a_background_job_can_be_followed_and_killed_with_var_elsewhere(root, host):
    (store := root.with_name("store")).mkdir()
    (root / "var").symlink_to(store)
    job = delegate(host, "bash", command="mkdir .git; printf '%030000d\\nlast\\n' 1; sleep 600")["job"]
    wait_until(lambda: delegate(host, "bash_result", job=job, tail=1)["output"] == "last\n")
    assert delegate(host, "bash_result", job=job)["output"] == f"... [10006 bytes dropped] ...\n{1:019994}\nlast\n"
    watch = delegate(host, "watch", job=job)
    assert delegate(host, "bash_result", job=job, timeout=30)["running"]
    killed = delegate(host, "bash_kill", job=job)
    assert killed["status"] == "aborted"
    assert ".git was set aside" in killed["warning"]
    assert delegate(host, "watch_status", id=watch["id"])["state"] == "cancelled"

    log = root / delegate(host, "bash_result", job=job)["output_file"]
    log.unlink()
    assert delegate(host, "bash_result", job=job)["output"] == ""
    log.symlink_to(store.parent / "private.txt")
    with pytest.raises(AccessDenied):
        delegate(host, "bash_result", job=job)


@pytest.mark.parametrize("name", [".git", "plugins.toml"])
def test_a_protected_path_that_it_planted_is_set_aside(name):
    assert f"{name} was set aside" in bash(f"touch {name}").wait().warning
    assert bash("true").wait().warning is None
