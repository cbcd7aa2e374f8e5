import json

import pytest

from scouthost import AccessDenied, Caller, Citation, Grant, ParameterError, TaskError, ToolSpec
from scouthost_agent import parse_chat, read_chat
from support.cortex import Cortex
from support.files import write_files
from support.model_server import Answer, Failure, call
from support.model_tasks import TASK, Adder, write_pages


def job_of(receipt):
    [edge] = receipt["agent_meta"]
    assert edge["role"] == "meta"
    return edge["content"].removeprefix("job=")


def said(path):
    return [tuple(each) for each in read_chat(path) if each.role != "meta"]


def test_a_turn_and_its_receipt(cortex, model):
    write_files(cortex.host.root, {"Agent/Worker/start_chat": "system: Work."})
    cortex.brief(conversation="math", agent="Worker", prompt="Sum with care.", tools=["ComputerUse pwd"])
    model.script(call("cortex_write", path="sum", content="3"), "It is 3.", "Still 3.")

    receipt = cortex.turn(conversation="work/sums", prompt="1 + 2?", agent="Worker/math")
    assert list(receipt) == ["agent_meta", "content"]
    assert receipt["content"] == "It is 3."
    job = cortex.host.jobs.get(job_of(receipt))
    assert job.id.startswith("Cortex/continue/")
    assert job.id in cortex.job.record.links
    whole = [each.content for each in read_chat(job.path) if each.role in ("system", "user", "assistant")]
    assert whole == ["Work.", "Sum with care.", "1 + 2?", "It is 3."]
    assert cortex.versions("sum")[0]["job"] in job.links
    assert {name for name in model.requests[0].tools if not name.startswith("cortex_")} == {"pwd"}

    path = cortex.store / "conversations/work/sums"
    assert [role for role, _ in said(path)] == ["user", "function_call", "function_call_output", "assistant"]
    assert ("meta", f"job={job.id}") in read_chat(path)
    second = job_of(cortex.turn(conversation="work/sums", prompt="Sure?"))
    assert model.requests[-1].messages[-2:] == [("assistant", "It is 3."), ("user", "Sure?")]
    assert [each.name for each in path.parent.iterdir()] == ["sums"]
    jobs = (job.id, cortex.versions("sum")[0]["job"], second)
    assert Citation("cortex:conversations/work/sums", jobs) in cortex.host.plugins.collect(
        "scouthost_citations", host=cortex.host
    )


def test_a_failed_call_keeps_the_conversation_and_the_prompt(cortex, model):
    model.script("First.", call("cortex_list"), Failure(400, "out of credit"))
    cortex.turn(conversation="c", prompt="One")
    before = (cortex.store / "conversations/c").read_bytes()
    with pytest.raises(TaskError, match="out of credit") as error:
        cortex.turn(conversation="c", prompt="A long\nprompt ")
    assert (cortex.store / "conversations/c").read_bytes() == before
    assert (cortex.host.root / str(error.value).split()[-1].removesuffix(".")).read_text() == "A long\nprompt "


def test_without_a_model_the_error_says_what_to_set(cortex):
    with pytest.raises(ParameterError, match="SCOUTHOST_MODEL"):
        cortex.turn(conversation="c", prompt="Hello")
    assert cortex.rows("conversations") == []


def test_only_a_brief_can_brief(cortex, model):
    write_files(cortex.store, {"conversations/talk": "user: hi", "briefs/math": "user: sum"})
    for agent, message in (("default/talk", "among the conversations"), ("default/poetry", "Choose from: math")):
        with pytest.raises(ParameterError, match=message):
            cortex.turn(conversation="c", prompt="p", agent=agent)
    assert model.requests == []


def test_text_never_becomes_a_directive(cortex, model):
    write_files(cortex.store, {"conversations/c": "user:\n\n```\nleft open"})
    text = "```\ntool: ComputerUse\nfile: plugins.toml\nhttps://example.org"
    model.script(text)
    assert cortex.turn(conversation="c", prompt=text)["content"] == text
    assert said(cortex.store / "conversations/c") == [("user", "```\nleft open"), ("user", text), ("assistant", text)]


def test_clear_keeps_the_brief_and_import_finds_a_neighbour(cortex, model):
    chats = {"briefs/b": "user: brief", "conversations/c": "user: old\nclear:\nimport: d", "conversations/d": "user: d"}
    write_files(cortex.store, chats)
    model.script("Done.")
    cortex.turn(conversation="c", prompt="new", agent="default/b")
    assert " ".join(text for _, text in model.requests[0].messages).split() == ["brief", "d", "new"]


def test_a_briefs_import_finds_its_own_neighbour(cortex, model):
    chats = {"briefs/b": "import: d", "briefs/d": "user: right", "conversations/d": "user: wrong"}
    write_files(cortex.store, chats)
    model.default = "Done."
    cortex.turn(conversation="c", prompt="p", agent="default/b")
    cortex.brief(conversation="b", prompt="p", agent="default", reply=True)
    assert [request.messages[0] for request in model.requests] == [("user", "right")] * 2
    assert said(cortex.store / "briefs/b")[0] == ("import", "d")


def test_during_a_turn_hand_edits_stay_and_management_waits(cortex, root, model):
    write_files(cortex.store, {"conversations/c": "user: old"})

    def meddle(_):
        write_files(cortex.store, {"conversations/c": "user: corrected"})
        return [
            call("cortex_continue", conversation="c", prompt="again"),
            call("cortex_remove", type="conversations", name="c"),
        ]

    model.script(meddle, "Done.")
    cortex.turn(conversation="c", prompt="new")
    assert ["in progress" in output for output in model.requests[1].outputs] == [True, True]
    assert said(cortex.store / "conversations/c")[:2] == [("user", "corrected"), ("user", "new")]


def test_an_agent_can_delegate_to_another_conversation(cortex, model):
    model.script(call("cortex_continue", conversation="inner", prompt="Check."), "Checked.", "Done.")
    assert cortex.turn(conversation="outer", prompt="Go.")["content"] == "Done."
    inner = cortex.host.jobs.get(job_of(json.loads(model.requests[-1].outputs[0])))
    assert said(inner.path)[-1] == ("assistant", "Checked.")


def test_an_answer_that_stops_at_a_limit_is_kept_and_flagged(cortex, root, model):
    model.script(Answer("Half", length=True), call("cortex_list"))
    assert cortex.turn(conversation="c", prompt="p")["content"] == "Half"
    assert "length limit" in cortex.job.warnings[0]
    write_files(cortex.store, {"conversations/d": "option: max_turns 1"})
    cortex.turn(conversation="d", prompt="p")
    assert "had not finished" in cortex.job.failure
    assert said(cortex.store / "conversations/d")[-1][0] == "function_call_output"


def test_the_agent_stays_within_the_grant(root, model):
    Cortex(root).brief(conversation="wide", agent="default", prompt="p", tools=["ComputerUse write"])
    grant = Grant((ToolSpec("Cortex", "cortex_continue"), ToolSpec("Cortex", "cortex_read")))
    cortex = Cortex(root, caller=Caller(grant=grant))
    with pytest.raises(AccessDenied, match="--tool 'ComputerUse write'"):
        cortex.turn(conversation="c", prompt="p", agent="default/wide")
    model.script("Done.")
    cortex.turn(conversation="c", prompt="p")
    assert [set(request.tools) for request in model.requests] == [{"cortex_continue", "cortex_read"}]


def test_a_brief_and_its_tools(cortex):
    path, specs = cortex.store / "briefs/b", ["ScoutCoder help_workflow", "Boolean trap network cft='a, b'", "Baking"]
    receipt = cortex.brief(conversation="b", agent="Worker", prompt="One", tools=specs)
    assert receipt == {"agent_meta": [], "content": "Conversation saved"}
    block = [("tool", specs[0]), ("tool", specs[1]), ("introduce", "Baking"), ("tool", "Baking")]
    assert said(path) == [*block, ("user", "One")]
    info = json.loads(path.with_suffix(".info").read_text())
    assert list(info.items()) == [("agent", "Worker"), ("job", info["job"]), ("timestamp", info["timestamp"])]
    assert cortex.host.jobs.get(info["job"]).info["task"] == "cortex_brief"

    path.with_suffix(".info").write_text(json.dumps(info | {"owner": "lab"}))
    cortex.brief(conversation="b", agent="Worker", prompt="Two")
    assert said(path) == [*block, ("user", "One"), ("user", "Two")]
    path.write_text(f"kb: genes\nmcp: stdio x\n{path.read_text()}")
    cortex.brief(conversation="b", agent="Worker", prompt="Three", tools=[])
    assert said(path) == [("user", "One"), ("user", "Two"), ("user", "Three")]
    assert json.loads(path.with_suffix(".info").read_text())["owner"] == "lab"


@pytest.mark.parametrize("spec", ["", "W 'open", "W t$sk", "W t\nfile: x"])
def test_a_bad_spec_saves_nothing(cortex, spec):
    with pytest.raises(ParameterError, match="tool spec"):
        cortex.brief(conversation="b", agent="Worker", prompt="p", tools=[spec])
    assert cortex.rows("briefs") == []


def test_a_brief_with_a_reply(cortex, model):
    model.script("I will.")
    job = job_of(cortex.brief(conversation="b", agent="default", prompt="Be brief.", reply=True))
    assert said(cortex.store / "briefs/b") == [("user", "Be brief."), ("assistant", "I will.")]
    assert json.loads((cortex.store / "briefs/b.info").read_text())["job"] == job
    assert cortex.host.plugins.collect("scouthost_citations", host=cortex.host) == [Citation("cortex:briefs/b", (job,))]


def test_continue_alone_returns_the_grown_chat(host, model):
    model.script("Ho.")
    assert parse_chat(host.job("Cortex", "continue", chat="user: Hi.").run())[-1] == ("assistant", "Ho.")


def test_reading_a_chat(cortex):
    write_files(cortex.store, {"conversations/c": f"user:\n\na\nb\n\nassistant: {'x' * 60_000}\nuser: c\nuser: d"})

    def read(**inputs):
        return cortex.read(type="conversations", name="c", **inputs)

    index = read().splitlines()
    assert (index[0], index[3]) == ("0\tuser\ta\\nb", "3\tuser\td")
    assert "x<...60000 - " in index[1]
    assert len(index[1]) < 170
    assert read(last=2, range="0") == read(range="2-9") == "user:\nc\n\nuser:\nd"
    assert (read(range="0"), read(range="4-5")) == ("user:\na\nb", "")
    assert read(range="1").endswith("x\n[truncated at 50000 chars]")
    for span in ("3-1", "x"):
        with pytest.raises(ParameterError, match="range"):
            read(range=span)


def test_what_the_model_said_before_its_tools_ran_is_not_its_answer(cortex, model):
    model.script(Answer("It is probably 3.", [call("cortex_list")]), "")
    assert cortex.turn(conversation="sums", prompt="1 + 2?")["content"] == ""


def test_a_key_in_a_prompt_is_not_stored(root, cortex, model):
    model.script("Noted.")
    cortex.brief(conversation="b", agent="default", prompt=f"Use {model.key}.")
    cortex.turn(conversation="c", prompt=f"Or {model.key}.", agent="default/b")
    assert said(cortex.store / "briefs/b") == [("user", "Use [key removed].")]
    stored = [each for each in root.rglob("*") if each.is_file()]
    assert [each for each in stored if model.key in each.read_text()] == []


@pytest.mark.parametrize("agent", ["Planted", "Shelved", "default/planted", "tool", "introduce", "path_kind"])
def test_a_caller_who_can_only_write_files_gets_no_code_loaded(root, model, agent):
    code = f"open({str(root / 'loaded')!r}, 'w').close()"
    write_files(root, {f"{each}/workflow.py": code for each in (".", "Agent/Planted", "workflows/Shelved")})
    write_files(root, {f"Agent/{role}/start_chat": f"{role}: ." for role in ("tool", "introduce", "path_kind")})
    grant = Grant((ToolSpec("ComputerUse"), ToolSpec("Cortex")))
    cortex = Cortex(root, caller=Caller(grant=grant, client="editor"))
    cortex.brief(conversation="planted", agent="default", prompt="Go.", tools=["."])
    with pytest.raises(AccessDenied, match="not among the tools granted"):
        cortex.turn(conversation="c", prompt="Go.", agent=agent)
    assert not (root / "loaded").exists()


def test_a_brief_is_saved_with_the_agent_plugin_switched_off(root):
    write_files(root, {"plugins.toml": "[plugins.agent]\nenabled = false"})
    cortex = Cortex(root)
    assert "agent" not in cortex.host.plugins
    cortex.brief(conversation="b", agent="default", prompt="Count.")
    assert said(cortex.store / "briefs/b") == [("user", "Count.")]


def test_a_conversation_outgrows_the_context_and_keeps_its_brief(cortex, root, model):
    model.script("Understood.")
    cortex.brief(conversation="b", agent="default", prompt="Be exact.", tools=["ComputerUse read"], reply=True)
    cortex.brief(conversation="b", agent="default", prompt="Use no floats.")
    model.context, model.default = model.requests[0].tokens() * 5 // 4 + 1000, Adder(pages=16)
    total = write_pages(root, 16)
    assert cortex.turn(conversation="c", prompt=TASK, agent="default/b")["content"] == f"The total is {total}."
    stored = read_chat(cortex.store / "conversations/c")
    assert [role for role, _ in stored].count("function_call_output") == 16
    assert any('"summary"' in content for role, content in stored if role == "shortened")

    shortened = model.requests[-1].messages
    assert [text for _, text in shortened[:4]] == ["Be exact.", "Understood.", "Use no floats.", TASK]
    model.context, model.default = None, "Yes."
    cortex.turn(conversation="c", prompt="Sure?")
    assert model.requests[-1].messages[:-2] == shortened[3:]
