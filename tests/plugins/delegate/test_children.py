import os
import signal
import threading
from asyncio import run
from pathlib import Path

import pytest

from scouthost import AccessDenied, Host, ParameterError, TaskError
from scouthost_delegate import agent_message, rlm, using
from support.delegation import PROBE, delegate, granted, set_status
from support.files import write_files
from support.model_server import Failure, call, serve_model
from support.model_tasks import TASK, Adder, write_pages
from support.system import is_alive, require, wait_until


def finish(child):
    return run(rlm.wait(child, timeout=150))


def texts(waited):
    return [(each["kind"], each["text"]) for each in waited["messages"]]


def park_on_last_watch(request):
    return call("delegate_park", ids=[request.outputs[-1].split('"')[3]])


@pytest.mark.slow
class TestInTheirOwnProcesses:
    @pytest.fixture(autouse=True)
    def project(self, host):
        with using(host):
            yield

    @pytest.fixture
    def held_answer(self):
        """A reply that the model holds back until `release` is set."""

        def reply(_):
            reply.release.wait(150)
            return "First answer."

        reply.release = threading.Event()
        yield reply
        reply.release.set()

    def test_a_child_is_admitted_at_once_and_goes_on_after_a_kill(self, host, model, held_answer):
        model.script(held_answer, "Second answer.")
        child = run(rlm("Count the crates.", name="counter"))
        record = host.jobs.get(child.job)
        assert (child.name, child.model, record.status) == ("counter", "scripted", "running")
        assert child.job in host.jobs.get(host.jobs.newest("Delegate", "delegate_start")[0]).links
        assert run(rlm.wait(child, timeout=0))["timed_out"]

        wait_until(lambda: model.requests)
        os.kill(record.info["pid"], signal.SIGKILL)
        waited = finish(child)
        assert (waited["children"][0]["status"], waited["messages"][0]["kind"]) == ("error", "error")
        assert finish(child)["messages"] == []

        assert run(agent_message.send("And the pallets.", "child", "counter"))["deliveryStatus"] == "delivered"
        waited = finish("counter")
        assert (waited["children"][0]["status"], texts(waited)) == ("completed", [("answer", "Second answer.")])
        assert model.requests[1].messages[0] == ("user", "Count the crates.")
        assert model.requests[1].prompt == "[message from root (root)]\nAnd the pallets."
        assert model.requests[1].tools == model.requests[0].tools
        assert "Second answer." in Path(child.session_dir, "agent.chat").read_text()

    def test_a_parent_sleeps_until_its_child_answers_and_cancelling_ends_all_below(self, root, host, model):
        require("bwrap")
        answer_now = threading.Event()

        def reply(request):
            if "You are helper" in request.system:
                answer_now.wait(150)
                return "Nine."
            if "Nine." in request.prompt:
                return call("delegate_bash", command="sleep 600") if len(request.outputs) == 1 else stuck(request)
            if not request.outputs:
                return call("delegate_start", prompt="Count.", name="helper", tools=[])
            answer_now.set()
            return "Waiting for the helper."

        def stuck(_):
            (root / "busy").touch()
            wait_until(lambda: not (root / "busy").exists(), 150)
            return "Too late."

        model.default = reply
        boss = run(rlm("Plan.", name="boss", tools=["Delegate"]))
        wait_until((root / "busy").exists, 150)
        assert run(agent_message.messages()) == []
        assert run(rlm.delete_subagent(boss))["status"] == "cancelled"
        (root / "busy").unlink()
        records = [host.jobs.get(id) for task in ("_child", "_command") for id in host.jobs.ids("Delegate", task)]
        assert sorted(each.status for each in records) == ["aborted", "aborted", "done"]
        wait_until(lambda: not any(is_alive(each.info["pid"]) for each in records))

    def test_a_parked_child_resumes_on_its_event_and_counts_toward_the_limit(self, root, host, model):
        require("bwrap")
        job = delegate(host, "bash", command="until [ -e go ]; do sleep 0.05; done")["job"]
        model.script(call("delegate_watch", job=job), park_on_last_watch, "Parked.", "The build is through.")
        child = run(rlm("Wait for the build."))
        wait_until(lambda: len(model.requests) == 3, 150)
        assert '"parked": true' in model.requests[2].outputs[-1]
        write_files(root, {"plugins.toml": "[plugins.delegate]\nmax_children = 1\n"})
        with pytest.raises(ParameterError, match="max_children"):
            delegate(Host(root), "start", prompt="One more.")
        assert run(rlm.wait(child, timeout=0.3))["timed_out"]

        (root / "go").touch()
        assert texts(finish(child)) == [("answer", "The build is through.")]
        assert '"state":"succeeded"' in model.requests[3].prompt


def test_a_deadline_wakes_a_parked_child_once_and_a_failure_wakes_it_unparked(root, host, model, nursery, clock):
    require("bwrap")
    set_status(root, "running")
    clock.step = 300
    clock.on_sleep = lambda: set_status(root, "failed" if clock.elapsed >= 1800 else "running")
    woken_at = []

    def note(answer):
        return lambda _: woken_at.append(clock.elapsed) or answer

    probe = call("delegate_probe", job_id="render-7", probe_command=PROBE)
    model.script(probe, park_on_last_watch, "Parked.", note("Still rendering."), note("It failed."))
    nursery.live(delegate(host, "start", prompt="Follow the render.", tools=["Delegate"]))
    assert woken_at == [900, 1800]
    assert '"reasons":["deadline"]' in model.requests[3].prompt
    assert texts(delegate(host, "wait")) == [("answer", "Still rendering."), ("answer", "It failed.")]


def test_an_agent_that_is_no_child_is_held_in_its_call_to_park(root, host, model, clock):
    require("bwrap")
    set_status(root, "running")
    clock.on_sleep = lambda: set_status(root, "succeeded" if clock.elapsed >= 50 else "running")
    probe = call("delegate_probe", job_id="render-7", probe_command=PROBE, interval="30s")
    model.script(probe, park_on_last_watch, call("delegate_consume"), "Rendered.")
    host.job("Agent", "ask", prompt="Follow the render.", tools=["Delegate"]).run()
    _, parked, consumed = model.requests[-1].outputs
    assert ("event_available" in parked, "succeeded" in consumed, clock.elapsed) == (True, True, 60)


def test_a_message_joins_a_turn_and_a_long_answer_is_kept_whole(host, model, nursery):
    child = delegate(host, "start", prompt="List the crates.", name="lister")
    delegate(host, "send", message="In kilograms.", receiver_role="child", receiver_name="lister")
    model.script("crate " * 1000)
    nursery.live(child)
    assert model.requests[0].prompt.endswith("In kilograms.")
    (answer,) = delegate(host, "wait", child="lister")["messages"]
    assert (len(answer["text"]), delegate(host, "findings", ref=answer["id"])) == (2000, "crate " * 1000)


def test_a_models_failure_reaches_the_parent(host, model, nursery):
    model.script(Failure(400, "no such model"))
    with pytest.raises(TaskError):
        nursery.live(delegate(host, "start", prompt="Count."))
    waited = delegate(host, "wait")
    assert waited["children"][0]["status"] == "error"
    assert "no such model" in waited["messages"][0]["text"]


def test_a_childs_tools_never_exceed_its_parents(root, model, nursery):
    parent = granted(root, "Delegate delegate_start", "ComputerUse read", "ComputerUse write path=out.txt content")
    write_files(root, {"Agent/greedy/start_chat": "tool: ComputerUse bash\n"})
    for inputs in ({"tools": ["ComputerUse bash"]}, {"tools": ["ComputerUse write path=x"]}, {"agent": "greedy"}):
        with pytest.raises(AccessDenied):
            delegate(parent, "start", prompt="Work.", **inputs)
    assert nursery.launches == []

    model.script([call("write", content="a"), call("bash", cmd="touch ran")], "Done.")
    nursery.live(delegate(parent, "start", prompt="Work."))
    assert sorted(model.requests[0].tools) == ["delegate_start", "read", "write"]
    assert ((root / "out.txt").read_text(), (root / "ran").exists()) == ("a", False)


def test_a_start_chat_edited_after_admission_widens_nothing(root, host, nursery):
    write_files(root, {"Agent/clerk/start_chat": "system: Count.\n"})
    child = delegate(host, "start", prompt="Work.", agent="clerk", tools=[])
    write_files(root, {"Agent/clerk/start_chat": "tool: ComputerUse bash\n"})
    with pytest.raises(AccessDenied):
        nursery.live(child)


def test_commands_are_not_among_the_default_delegation_tools(host, nursery):
    delegate(host, "start", prompt="Work.")
    tools = {spec.split()[1] for spec in nursery.launches[0][1]["grant"]}
    assert tools >= {"write", "delegate_start", "delegate_watch"}
    assert not tools & {"delegate_bash", "delegate_probe"}


def test_depth_is_limited_and_a_project_cannot_raise_it_untrusted(root, host, nursery):
    write_files(root, {"plugins.toml": "[plugins.delegate]\nmax_depth = 9\n"})
    with nursery.acting_as(delegate(host, "start", prompt="One.")) as child:
        second = delegate(child, "start", prompt="Two.")
    with nursery.acting_as(second) as grandchild, pytest.raises(ParameterError, match="nested 2 deep"):
        delegate(grandchild, "start", prompt="Three.")


def test_a_child_that_is_being_cancelled_leaves_no_orphan(host, nursery):
    first = delegate(host, "start", prompt="One.")
    delegate(host, "cancel", child=first["rlm_child_id"])
    with nursery.acting_as(first) as child, pytest.raises(ParameterError, match="been cancelled"):
        delegate(child, "start", prompt="Two.")
    assert len(nursery.launches) == 1


def test_a_name_is_taken_until_its_child_is_cancelled(host, nursery):
    first = delegate(host, "start", prompt="Work.", name="clerk")
    for name, message in [("clerk", "You have a child named"), ("all", "cannot name"), ("a\n]", "cannot name")]:
        with pytest.raises(ParameterError, match=message):
            delegate(host, "start", prompt="Work.", name=name)
    delegate(host, "cancel", child="clerk")
    assert delegate(host, "start", prompt="Work.", name="clerk")["rlm_child_id"] != first["rlm_child_id"]


@pytest.mark.parametrize(
    ("provider", "option"),
    [("openai", {"reasoning_effort": "low"}), ("anthropic", {"output_config": {"effort": "low"}})],
)
def test_the_model_and_its_thinking_are_inherited(host, nursery, monkeypatch, provider, option):
    monkeypatch.setenv("SCOUTHOST_PROVIDER", provider)
    with serve_model(monkeypatch, provider) as model:
        first = delegate(host, "start", prompt="One.", model=f"{provider}/small", thinking="low")
        with nursery.acting_as(first) as child:
            second = delegate(child, "start", prompt="Two.")
        model.script("Done.")
        nursery.live(second)
    assert model.requests[0].body.items() >= ({"model": "small"} | option).items()


def test_without_a_model_nobody_is_admitted(host):
    with pytest.raises(ParameterError, match="SCOUTHOST_MODEL"):
        delegate(host, "start", prompt="Work.")
    assert delegate(host, "list")["children"] == []


def test_a_child_outgrows_its_context_and_goes_on_from_the_shortened_view(root, host, model, nursery):
    total = write_pages(root, 14)
    model.context, model.default = 3000, Adder(pages=14)
    child = delegate(host, "start", prompt=TASK, name="adder", tools=["ComputerUse read path"])
    transcript = nursery.live(child)["transcript"]
    assert texts(delegate(host, "wait")) == [("answer", f"The total is {total}.")]
    assert (root / transcript).read_text().count("Amount: ") == 14

    shortened = model.requests[-1].messages
    assert "Dropped to save room" in str(shortened)
    model.context, model.default = None, "Yes."
    delegate(host, "send", message="Sure?", receiver_role="child", receiver_name="adder")
    nursery.live(child)
    assert model.requests[-1].messages[: len(shortened)] == shortened
