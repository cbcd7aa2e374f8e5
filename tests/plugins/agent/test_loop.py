import json
import threading

import pytest

from scouthost import AccessDenied, Caller, Cancelled, Grant, ToolSpec
from scouthost_agent import Listener, Message, Turn, parse_chat, read_chat
from support.files import write_files
from support.model_server import Answer, Call, call


def granted(host, *specs):
    return host.acting_for(Caller(grant=Grant(tuple(map(ToolSpec.parse, specs)))))


def test_a_turn_with_a_tool(lab, host, each_model, answer):
    each_model.script(Answer("Let me add.", [call("add", a=2, b=3)]), "It is 5.")
    reply = answer("system: Be exact.\ntool: Lab add\nSum?")
    (job,) = reply.jobs
    assert (reply.content, reply.stop) == ("It is 5.", "done")
    assert reply.usage == {"pt": 22, "ct": 14, "tt": 36, "cached": 0}
    assert reply.messages == [
        ("meta", "pt=11 ct=7 tt=18"),
        ("assistant", "Let me add."),
        ("function_call", '{"name":"add","arguments":{"a":2,"b":3},"id":"call_1"}'),
        ("function_call_output", f'{{"name":"add","content":"5","id":"call_1","step":"{job}"}}'),
        ("meta", "pt=11 ct=7 tt=18"),
        ("assistant", "It is 5."),
    ]
    assert host.jobs.read(job).path.read_text() == "5"
    assert each_model.requests[1].system == "Be exact."
    assert each_model.requests[1].messages == [("user", "Sum?"), ("assistant", "Let me add."), ("tool", "5")]


@pytest.mark.parametrize(
    ("spec", "offered", "arguments", "output"),
    [
        ("add", ["a", "b", "unit"], {"a": 1, "unit": "g"}, "2g"),
        ("add a", ["a"], {"a": 1}, "2"),
        ("add a", ["a"], {"a": 1, "b": 5}, "Error: add has no input b. Choose from: a."),
        ("add b=40 'unit= kg'", ["a"], {"a": 2}, "42 kg"),
        ("add a b=40", ["a"], {"a": 2, "b": 1}, "Error: add has no input b. Choose from: a."),
        ("add noinputs a=6", [], {}, "7"),
    ],
)
def test_restricted_prefilled_and_hidden_inputs(lab, model, answer, spec, offered, arguments, output):
    model.script(call("add", **arguments), "ok")
    answer(f"tool: Lab {spec}\nGo")
    assert list(model.requests[0].tools["add"]["properties"]) == offered
    assert model.requests[1].outputs == [output]


def test_calls_that_only_read_run_together(lab_project, tmp_path_factory, model, answer):
    place = str(tmp_path_factory.mktemp("meeting"))
    model.script([call("meet", name="first", place=place), call("meet", name="second", place=place)], "ok")
    assert len(answer("tool: Lab\nGo").jobs) == 2
    assert model.requests[1].outputs == ["first", "second"]


def test_calls_that_write_keep_their_order(model, answer):
    steps = [each for n in "123" for each in (call("write", path="a", content=n), call("read", path="a"))]
    model.script(steps, "ok")
    answer("tool: ComputerUse write\ntool: ComputerUse read\nGo")
    assert model.requests[1].outputs[1::2] == ["1", "2", "3"]


def test_every_kind_of_error_goes_back_to_the_model(lab, root, each_model, answer):
    cases = [
        (call("fail"), "the sample is empty"),
        (call("refuse"), "Error: hunk 1 does not apply\n\ndetails\n\nWarning: look twice"),
        (call("add", a="many"), "many"),
        (call("ad", a=1), "Did you mean add"),
        (call("write", path="a", content=""), "no tool write"),
        (call("read", path="../outside"), "--allow-read"),
        (Call("add", '{"a": 1'), "not valid JSON"),
        (Call("add", '{"a": NaN}'), "not valid JSON"),
        (Call("add", '{"a": 1e999}'), "not a finite number"),
        (Call("add", "[1]"), "one JSON object"),
    ]
    each_model.script([each for each, _ in cases], "Sorry.")
    reply = answer("tool: Lab\ntool: ComputerUse read\nGo")
    for (_, expected), output in zip(cases, each_model.requests[1].outputs, strict=True):
        assert output.startswith("Error: ")
        assert expected in output
    assert all(json.loads(text)["error"] for role, text in reply.messages if role == "function_call_output")
    assert [job.split("/")[1] for job in reply.jobs] == ["fail", "refuse"]
    assert not (root / "a").exists()


def test_missing_and_repeated_ids_are_replaced(lab, each_model, answer):
    each_model.script([Call("add", f'{{"a": {a}}}', id) for a, id in enumerate(["", "same", "same"])], "ok")
    answer("tool: Lab\nGo")
    assert each_model.requests[1].outputs == ["1", "2", "3"]


def test_long_and_binary_results_are_pointed_to(lab, root, host, model, answer):
    write_files(root, {"long": "x" * 500})
    model.script([call("read", path="long"), call("blob")], "ok")
    reply = answer("option: max_tool_output 100\ntool: ComputerUse read\ntool: Lab\nGo")
    long, binary = model.requests[1].outputs
    assert long.startswith("x" * 100 + f"\n[Cut at 100 characters. The whole result is in var/jobs/{reply.jobs[0]}")
    assert host.jobs.read(reply.jobs[0]).path.read_text() == "x" * 500
    assert binary == f"The result is not text. It is in var/jobs/{reply.jobs[1]}."


def test_the_turn_limit_leaves_a_chat_that_can_go_on(host, model, answer):
    model.default = call("pwd")
    reply = answer("option: max_turns 3\ntool: ComputerUse pwd\nGo")
    assert (reply.stop, len(model.requests), len(reply.jobs)) == ("turn_limit", 3, 3)
    assert "max_turns" in reply.problem
    model.script("Done.")
    assert Turn(host, [Message("user", "Go"), *reply.messages]).run().content == "Done."


@pytest.mark.parametrize("line", ["tool: ComputerUse write", "tool: ComputerUse", "tool: Lab", "introduce: Lab"])
def test_tools_beyond_the_grant_fail_before_any_model_call(root, host, model, line):
    write_files(
        root, {"workflow.py": "import scouthost\nopen(__file__ + '.ran', 'w')\nworkflow = scouthost.Workflow('Lab')"}
    )
    with pytest.raises(AccessDenied, match="--tool"):
        Turn(granted(host, "ComputerUse read"), parse_chat(f"{line}\nGo"))
    assert not model.requests
    assert not (root / "workflow.py.ran").exists()


def test_optional_tools_and_the_default_agent_shrink_to_the_grant(root, host, model):
    write_files(root, {"a": "granted"})
    narrow = granted(host, "ComputerUse read path=a", "ComputerUse pwd")
    assert Turn(narrow, parse_chat("Go"), agent="default").tools == ["read"]
    model.script(call("read"), "ok")
    Turn(narrow, parse_chat("Go"), tools_if_granted=["ComputerUse", "Agent"]).run()
    assert list(model.requests[0].tools) == ["read", "pwd"]
    assert model.requests[1].outputs == ["granted"]


def test_an_agent_cannot_give_another_a_tool_that_it_lacks(model, answer):
    model.script(call("ask", prompt="Write.", tools=["ComputerUse write"]), "ok")
    answer("tool: Agent ask\nGo")
    assert "not among the tools granted" in model.requests[1].outputs[0]


def test_agents_nest_only_so_deep(model, answer):
    model.default = lambda it: it.outputs[0] if it.outputs else call("ask", prompt="Again", tools=["Agent ask"])
    assert "nested 4 deep" in answer("tool: Agent ask\nGo").content
    assert len(model.requests) == 8


def test_messages_arrive_between_steps_and_keep_the_turn_going(host, model):
    class Inbox(Listener):
        def __init__(self):
            self.batches = iter([[], ["tool: ComputerUse"], ["And then?"]])

        def incoming(self):
            return next(self.batches, [])

    model.script(call("pwd"), "First.", "Second.")
    reply = Turn(host, parse_chat("tool: ComputerUse pwd\nGo")).run(Inbox())
    assert [each.prompt for each in model.requests] == ["Go", "tool: ComputerUse", "And then?"]
    assert (list(model.requests[2].tools), reply.content) == (["pwd"], "Second.")


def test_a_paused_turn_resumes_from_its_transcript_alone(root, tmp_path, host, each_model):
    class Parker(Listener):
        def should_pause(self):
            return True

    write_files(root, {"Agent/A/start_chat": "system: Wait.\nfile: notes\ntool: ComputerUse pwd", "notes": "```"})
    each_model.script(Answer("Waiting.", [call("pwd")]), "Awake.")
    turn = Turn(host, parse_chat("option: service_tier auto\nGo"), agent="A")
    assert turn.run(Parker(), transcript=tmp_path / "saved").stop == "paused"
    (root / "notes").unlink()
    assert Turn(host, read_chat(tmp_path / "saved")).run().content == "Awake."
    before, after = each_model.requests
    assert after.messages == [*before.messages, ("assistant", "Waiting."), ("tool", str(root))]
    assert (after.system, after.tools, after.body["service_tier"]) == ("Wait.", before.tools, "auto")


def test_cancelling_does_not_wait_for_a_silent_model(host, model):
    released = threading.Event()

    def stay_silent(request):
        host.caller.cancel.set()
        released.wait()
        return "late"

    model.script(stay_silent)
    try:
        with pytest.raises(Cancelled):
            Turn(host, parse_chat("Go")).run()
    finally:
        released.set()


def test_text_that_is_not_valid_unicode_is_sent_escaped(host, each_model):
    each_model.script("ok")
    Turn(host, [Message("user", "caf\udce9")]).run()
    assert each_model.requests[0].prompt == "caf\\udce9"


def test_a_listener_can_refuse_a_change_even_of_an_inner_agent(root, host, model):
    class Strict(Listener):
        def __init__(self):
            self.asked = []

        def objection(self, tool, inputs):
            self.asked.append((tool.name, inputs.get("path")))
            return "Not today." if tool.name == "write" else None

    inner = call("ask", prompt="Write.", tools=["ComputerUse write"])
    model.script([call("pwd"), inner], call("write", content="x"), "Refused.", "ok")
    chat = "tool: Agent ask\ntool: ComputerUse pwd\ntool: ComputerUse write path=a\nGo"
    Turn(host, parse_chat(chat)).run(strict := Strict())
    assert strict.asked == [("ask", None), ("write", "a")]
    assert model.requests[2].outputs == ["Error: The call was not run. Not today."]
    assert not (root / "a").exists()
