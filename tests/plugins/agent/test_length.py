"""Conversations that outgrow the model's context."""

import functools
import json
import random

import pytest

from scouthost import Host, ParameterError
from scouthost_agent import Listener, Message, ModelError, Turn, format_chat, parse_chat, read_chat
from support.files import write_files
from support.model_server import Answer, Failure, call, serve_model
from support.model_tasks import TASK, Adder, write_pages

READ = "ComputerUse read path"


def shortenings(messages):
    return [json.loads(content) for role, content in messages if role == "shortened"]


def small_talk(turns, words=30):
    messages = []
    for number in range(turns):
        said = [f"Question {number}.", "pt=1 ct=1 tt=2", f"Answer {number}. " + "more " * words]
        messages += map(Message, ("user", "meta", "assistant"), said)
    return messages


def test_a_task_of_several_contexts_is_finished(root, host, each_vendor):
    each_vendor.context, each_vendor.default = 1500, Adder(pages=16)
    total = write_pages(root, 16)
    write_files(root, {"Agent/Adder/start_chat": f"system: Be exact.\ntool: {READ}", "AGENTS.md": "Use no floats."})
    result = host.job("Agent", "ask", agent="Adder", prompt=TASK, chat="talk").run()
    assert result["content"] == f"The total is {total}."

    chat = read_chat(root / "talk")
    outputs = [json.loads(content)["content"] for role, content in chat if role == "function_call_output"]
    assert outputs == [(root / f"pages/{number}").read_text() for number in range(1, 17)]
    assert each_vendor.default.tokens_seen > 4 * each_vendor.context
    drops = [record["drop"] for record in shortenings(chat)]
    assert drops[0] == "outputs"
    assert "messages" in drops

    steps = [request for request in each_vendor.requests if request.tools]
    assert all(step.messages[0] == ("user", TASK) and step.system == steps[0].system for step in steps)
    assert [step.outputs[-1] for step in steps[1:]] == outputs
    dropped = f"[Dropped to save room. The whole result is in var/jobs/{result['jobs'][0]}.]"
    assert any(dropped in step.outputs for step in steps)
    assert each_vendor.truncated == 0
    assert [refusal for refusal in each_vendor.refusals if "signature" in refusal or "reasoning" in refusal] == []
    assert result["usage"]["pt"] == sum(request.tokens() for request in each_vendor.requests)


@pytest.mark.parametrize("source", ["server", "variable", "endpoint", "option"])
def test_a_known_context_is_never_exceeded(root, home, model, monkeypatch, source):
    model.context, model.default, model.tells_context = 1500, Adder(pages=5), source == "server"
    total = write_pages(root, 5)
    if source == "variable":
        monkeypatch.setenv("SCOUTHOST_CONTEXT_TOKENS", "1500")
    table = f'[plugins.agent.endpoints.lab]\nbase_url = "{model.url}"\ncontext_tokens = 1500'
    write_files(home, {".config/scouthost/plugins.toml": table})
    line = {"endpoint": "endpoint: lab", "option": "option: context_tokens 1500"}.get(source, "")
    reply = Turn(Host(root), parse_chat(f"{line}\ntool: {READ}\n{TASK}")).run()
    assert (reply.content, model.refusals) == (f"The total is {total}.", [])
    assert "context_tokens" not in model.requests[0].body


def test_ollama_is_not_left_to_cut_a_text_that_is_dearer_than_it_looks(root, monkeypatch, answer):
    write_files(root, {"dense": "A C " * 700})
    with serve_model(monkeypatch, "ollama") as model:
        model.context = 1500
        model.script(call("read", path="dense"), "ok")
        answer(f"tool: {READ}\nGo")
    assert model.truncated == 0
    assert "to save room" in model.requests[1].outputs[0]


def test_a_reopened_chat_shows_the_model_the_same_view_whatever_goes_before_it(root, host, model):
    model.context, model.default = 1000, "Notes."
    write_files(
        root,
        {
            "talk": format_chat(small_talk(40)).encode(),
            "Agent/default/start_chat": "",
            "Agent/A/start_chat": "user: Rules.\nassistant: Yes.",
        },
    )
    host.job("Agent", "ask", prompt="Last", chat="talk").run()
    *summarising, shortened = model.requests
    # Every old message reached a summary, though they did not fit into one request.
    assert len(summarising) > 1
    assert all(
        f"Answer {number}." in str([each.prompt for each in model.requests] + shortened.messages)
        for number in range(40)
    )
    assert shortened.messages[0] == ("user", "Question 0.")
    assert shortened.messages[-3:] == [*small_talk(40)[-3::2], ("user", "Last")]

    host.job("Agent", "ask", agent="A", prompt="Again", chat="talk").run()
    start, end = [("user", "Rules."), ("assistant", "Yes.")], [("assistant", "Notes."), ("user", "Again")]
    assert model.requests[-1].messages == [*start, *shortened.messages, *end]
    assert read_chat(root / "talk")[:120] == small_talk(40)


def test_examples_and_a_prompt_in_mid_conversation_stay_word_for_word(root, host, model):
    model.context, model.default = 1500, Adder(pages=14)
    total = write_pages(root, 14)
    example = [Message("user", "For example?"), Message("assistant", "Like this.")]
    reply = Turn(host, [*example, *small_talk(2), Message("user", TASK)], tools=[READ]).run()
    assert reply.content == f"The total is {total}."
    last = model.requests[-1].messages
    assert last[:3] == [*example, ("user", "Question 0.")]
    assert ("user", TASK) in last
    assert "Answer 0." not in str(last)


@pytest.mark.parametrize(("words", "is_kept"), [(40, True), (1200, False)])
def test_the_outputs_in_a_start_chat_stay_unless_they_leave_no_room(root, host, model, words, is_kept):
    model.context, model.default = 1500, Adder(pages=6)
    total, sample = write_pages(root, 6), "word " * words + "end"
    example = f'function_call: {{"id": "1"}}\nfunction_call_output: {{"id": "1", "content": "{sample}"}}'
    write_files(root, {"Agent/A/start_chat": f"tool: {READ}\nuser: For example?\n{example}\nassistant: Like this."})
    reply = Turn(host, [Message("user", TASK)], agent="A").run()
    assert (reply.content, bool(shortenings(reply.messages))) == (f"The total is {total}.", True)
    assert (model.requests[-1].outputs[0] == sample) == is_kept


def test_a_message_that_arrives_as_the_turn_begins_is_its_prompt(root, host, model):
    model.context, model.default = 1500, Adder(pages=14)
    total, message = write_pages(root, 14), TASK + " Take care." * 50
    inbox = Listener()
    inbox.incoming = functools.partial(next, iter([[message]]), [])
    reply = Turn(host, [*small_talk(2), Message("user", "[Go on.]")], tools=[READ]).run(inbox)
    assert reply.content == f"The total is {total}."
    assert "messages" in [record["drop"] for record in shortenings(reply.messages)]
    assert ("user", message) in model.requests[-1].messages


def test_outputs_that_alone_overfill_the_context_are_cut(root, each_model, answer):
    each_model.context = 1200
    write_files(root, {"big": "word " * 3000, "small": "tiny"})
    each_model.script([call("read", path="big"), call("read", path="small"), call("read", path="big")], "ok")
    reply = answer(f"tool: {READ}\nGo")
    big, small, _ = each_model.requests[1].outputs
    assert big.startswith("word " * 100)
    assert big.endswith(f"to save room. The whole result is in var/jobs/{reply.jobs[0]}.]")
    assert (small, reply.content) == ("tiny", "ok")


def test_a_call_that_is_itself_too_long_is_summarised_with_its_output(host, model):
    model.context, model.default = 1000, "Wrote it."
    written = {"name": "write", "id": "1", "arguments": {"content": "word " * 2000}}
    chat = [Message("user", "Go"), Message("function_call", json.dumps(written))]
    Turn(host, [*chat, Message("function_call_output", '{"id": "1", "content": "done"}')]).run()
    assert [role for role, _ in model.requests[-1].events] == ["user", "user"]
    assert "output: done" in model.requests[-2].prompt


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_an_answer_that_runs_out_of_context_is_asked_for_again(host, monkeypatch, vendor):
    long = "word " * 520
    with serve_model(monkeypatch, vendor) as model:
        model.context, model.tells_context = 1000, vendor == "openai"
        model.default = lambda request: long if request.prompt == "Last" else "Notes."
        reply = Turn(host, [*small_talk(11), Message("user", "Last")]).run()
    assert (reply.content, reply.stop) == (long, "done")
    assert any(content.endswith("stop=context") for role, content in reply.messages if role == "meta")


def test_what_must_stay_and_cannot_fit_is_explained_and_never_cut(host, each_vendor):
    each_vendor.context, each_vendor.default = 500, "Notes."
    with pytest.raises(ModelError, match=r"does not fit the context.*Offer fewer tools"):
        Turn(host, [*small_talk(3), Message("user", "word " * 2000)]).run()
    assert not any(request.tokens() > 500 for request in each_vendor.requests)
    assert len(each_vendor.refusals) <= 3


def test_a_rate_limit_is_not_taken_for_a_full_context(host, model):
    model.script(Failure(429, "Too many tokens per minute. Reduce the length of your requests."), "ok")
    assert shortenings(Turn(host, [*small_talk(9), Message("user", "Go")]).run().messages) == []


def test_a_model_that_writes_no_summary_or_an_endless_one_goes_on(host, model):
    model.context = 1000
    for notes in ("", "Notes. " + "more " * 400):
        model.default = lambda request, notes=notes: "ok" if request.prompt == "Last" else Answer(notes)
        chat = [Message("option", "stop [1]"), Message("user", "Last")]
        reply = Turn(host, [*small_talk(30), *chat]).run()
        assert reply.content == "ok"
        assert "more more" in shortenings(reply.messages)[0]["summary"]
        assert "stop" not in model.requests[-2].body


@pytest.mark.parametrize("seed", [0, 5, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_any_history_is_made_to_fit_with_its_calls_whole(host, model, seed):
    chance = random.Random(seed)
    model.context, model.default = chance.choice([600, 1500, 4000]), "Notes."

    def text():
        return chance.choice(["word ", "1\t2.5\n", "é漢 "]) * chance.choice([1, 10, 60, 400])

    chat = [Message("user", "The task.")]
    for turn in range(3):
        for step in range(chance.randrange(1, 12)):
            ids = [f"{turn}_{step}_{number}" for number in range(chance.randrange(4))]
            chat += [Message("meta", "pt=1"), Message("assistant", text())]
            chat += [Message("function_call", json.dumps({"name": "f", "id": id})) for id in ids]
            chat += [Message("function_call_output", json.dumps({"id": id, "content": text()})) for id in ids]
        chat.append(Message("user", f"Prompt {turn}."))
        chat = parse_chat(format_chat([*chat, *Turn(host, chat).run().messages]))
        assert model.requests[-1].messages[0] == ("user", "The task.")
        assert model.requests[-1].prompt == f"Prompt {turn}."
    assert all("context size" in refusal for refusal in model.refusals)


@pytest.mark.parametrize(
    "line",
    ["shortened: for brevity", 'shortened: {"drop": "all"}', 'shortened: {"drop": "outputs", "from": -1, "kept": 0}'],
)
def test_a_damaged_record_is_named(model, answer, line):
    with pytest.raises(ParameterError, match=r"`shortened: .*[Rr]emove that line"):
        answer(f"{line}\nGo")
