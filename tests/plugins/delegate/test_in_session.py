"""The Python API inside `python_repl`, for a root caller and for a child."""

import json
from textwrap import dedent

import pytest

from scouthost import Host
from support.delegation import PROBE, delegate, granted, set_status
from support.files import write_files
from support.model_server import call
from support.system import require


@pytest.fixture
def host(root):
    require("bwrap")
    yield (host := Host(root))
    repl(host, "", reset=True)


def repl(host, code, **inputs):
    return host.job("ComputerUse", "python_repl", code=dedent(code), **inputs).run()


def passes(host, code):
    result = repl(host, code)
    assert "error" not in result, result["error"]
    return result


STAGE_AND_RUN = """
from rlm import workflow
delivery = {"workspace": "workshop", "files": [{"path": "tally.sh", "dependencies": ["n"]}, {"path": "n"}]}
stage = workflow.stage_delivery(delivery, "kiosk")
assert (stage.files, dict(stage.dependencies)["tally.sh"]) == (("tally.sh", "n"), ("n",))
handle = bash("sh tally.sh", cwd=stage.destination, mode="script")
result = await handle
assert (result.exit_code, result.output, result.context) == (0, "7", handle.context)
best = rlm.workflow.bounded_search(
    [1], expand=lambda n: [n * 2], feasible=bool, complete=lambda n: n > 5, objective=lambda n: (n,), max_states=9
)
assert best.state == 8
"""
WORKSHOP = {"workshop/tally.sh": "cat n", "workshop/n": "7"}


def test_staging_commands_and_watches(root, host, capfd):
    write_files(root, WORKSHOP)
    passes(host, STAGE_AND_RUN)
    assert "Nothing is inferred" in passes(host, "help(rlm.workflow.stage_delivery)")["stdout"]
    code = """
        try:
            workflow.stage_delivery(delivery, "kiosk")
        except FileExistsError:
            watch = await job_watch.watch(slow := bash("until [ -e go ]; do sleep 0.02; done; exit 2"))
    """
    passes(host, code)
    assert repl(host, "await job_watch.wait([watch['id']])", timeout=0.2)["timed_out"]
    (root / "go").touch()
    code = """
        assert await job_watch.park([watch["id"]]) == {"parked": False, "reason": "event_available"}
        events = await job_watch.consume(watch["id"])
        assert (events["events"][0]["progress"]["exit_code"], slow.running) == (2, False)
    """
    assert passes(host, code)["stdout"].startswith('job_watch.consume: {"terminal_events"')
    assert capfd.readouterr().out == ""


def test_it_has_the_callers_grant_and_access_and_no_more(root):
    require("bwrap")
    limited = granted(root, "ComputerUse python_repl", "Delegate delegate_stage")
    write_files(root.parent, {"outside/a": ""})
    refusals = {
        "bash('touch ran')": "delegate_bash` is not among",
        "await rlm('Work.')": "delegate_start` is not among",
        "await job_watch.watch(job_id='j', probe_command='touch ran')": "delegate_probe` is not among",
        "rlm.workflow.stage_delivery('../outside', 'in', ['a'])": "--allow-read",
        "bash.__closure__[1].cell_contents.call('using')": "KeyError",
    }
    for code, message in refusals.items():
        assert message in repl(limited, code)["error"]
    repl(limited, "", reset=True)
    assert sorted(path.name for path in root.iterdir()) == ["var"]


def test_a_deadline_comes_on_time_with_nobody_waiting(root, host):
    set_status(root, "pending")
    code = f"""
        import asyncio
        watch = await job_watch.watch(job_id="render-7", probe_command={PROBE!r}, wait_budget=0.1)
        assert watch["state"] == "running" and "observed_at" not in watch
        while not (status := await job_watch.status(watch["id"]))["pending_events"]:
            await asyncio.sleep(0.1)
        assert (status["state"], status["active"]) == ("pending", True)
        assert (await job_watch.consume())["events"][0]["reasons"] == ["deadline"]
        await job_watch.unregister(watch["id"])
    """
    assert not {"error", "timed_out"} & set(repl(host, code, timeout=60))


@pytest.mark.slow
def test_a_child_has_a_session_of_its_own_that_lasts_while_it_is_parked(root, host, model):
    write_files(root, WORKSHOP)
    park = """
assert "child" not in dir()
watch = await job_watch.watch(bash("sleep 3"))
await job_watch.park([watch["id"]])
"""
    report = "await agent_message.send_result('Staged.', result.output, outcome={'interpretations': ['It counts.']})"
    model.script(call("python_repl", code=STAGE_AND_RUN + park), "Parked.", call("python_repl", code=report), "Done.")
    passes(host, "child = await rlm('Stage it.', name='stager', tools=['ComputerUse python_repl', 'Delegate'])")
    code = """
        report = (await rlm.wait(child, timeout=150))["messages"][0]
        print(child.name, await agent_message.findings(report["resultRef"]))
    """
    assert passes(host, code)["stdout"] == "stager 7\n"
    assert "'parked': True" in json.loads(model.requests[1].outputs[-1])["value"]
    assert delegate(host, "messages", sender="stager")["messages"]
