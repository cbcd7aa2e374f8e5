"""What each vendor's server demands, refuses, or does without a word."""

import json
import socket

import pytest

from scouthost import Host
from scouthost_agent import Listener, ModelError, Turn, parse_chat, read_chat
from scouthost_agent.providers.openai_service import is_openai
from support.files import write_files
from support.model_server import Answer, Failure, call, serve_model

THOUGHTFUL = Answer("Looking.", [call("pwd"), call("pwd")], thinking="Hmm.")


class Notices(Listener, list):
    def notice(self, message):
        self.append(message)


def ask(host, prompt="Go", **inputs):
    return host.job("Agent", "ask", prompt=prompt, chat="talk", tools=["ComputerUse pwd"], **inputs).run()


def reasoning_in(request):
    """Return the kinds of the parts of the first answer, or for Chat Completions the fields that it has."""
    if request.api == "responses":
        return [item["type"] for item in request.body["input"][1:7]]
    answer = next(message for message in request.body["messages"] if message["role"] == "assistant")
    if request.api == "anthropic":
        return [block["type"] for block in answer["content"]]
    signatures = ["extra_content" in each for each in answer["tool_calls"]]
    return {name: text for name, text in answer.items() if name.startswith("reasoning")} or signatures


SENT_BACK = {
    "openai": {"reasoning": "Hmm."},
    "ollama": {"reasoning": "Hmm."},
    "deepseek": {"reasoning_content": "Hmm."},
    "gemini": [True, False],
    "anthropic": ["thinking", "text", "thinking", "tool_use", "thinking", "tool_use"],
    "responses": ["reasoning", "message", "reasoning", "function_call", "reasoning", "function_call"],
    "gateway": ["reasoning", "message", "reasoning", "function_call", "reasoning", "function_call"],
}


def test_reasoning_goes_back_unchanged_and_in_order_also_from_a_saved_chat(root, each_vendor):
    each_vendor.script(THOUGHTFUL, Answer("Here.", thinking="So."), "Again.")
    ask(Host(root))
    ask(Host(root), "More")
    _, within_turn, reopened = each_vendor.requests
    assert reasoning_in(within_turn) == reasoning_in(reopened) == SENT_BACK[each_vendor.vendor]
    # A gateway has to say, once in each turn, which API it wants.
    assert len(each_vendor.refusals) == (2 if each_vendor.vendor == "gateway" else 0)
    if reopened.api == "responses":
        assert [item["phase"] for item in reopened.body["input"] if "phase" in item] == ["commentary", "final_answer"]
        assert reopened.body["store"] is False


@pytest.mark.parametrize("change", ["the answer", "the instructions", "the model", "the account"])
@pytest.mark.parametrize("vendor", ["anthropic", "responses"])
def test_reasoning_that_no_longer_holds_is_left_out(root, host, monkeypatch, vendor, change):
    with serve_model(monkeypatch, vendor) as model:
        model.script(THOUGHTFUL, "Here.", THOUGHTFUL, "Again.", "Once more.")
        ask(host)
        if change == "the answer":
            write_files(root, {"talk": (root / "talk").read_text().replace("Looking.", "Edited by hand.")})
        elif change == "the instructions":
            write_files(root, {"AGENTS.md": "Be brief."})
        elif change == "the account":
            model.account = "second"
        chosen = {"model": "other"} if change == "the model" else {}
        ask(host, "More", **chosen)
        ask(host, "And more", **chosen)
    # Only Anthropic binds reasoning to what came before it. The second turn's three blocks always hold.
    still_holds = (vendor, change) == ("responses", "the instructions")
    assert json.dumps(model.requests[-1].body).count("Hmm.") == (6 if still_holds else 3)
    assert len(model.refusals) == (change == "the account")


def test_a_server_that_gives_reasoning_but_refuses_it_back_is_not_sent_any(model, answer):
    def refuse(request):
        is_sent = any("reasoning" in message for message in request.body["messages"])
        return Failure(400, "'messages.1': property 'reasoning' is unsupported") if is_sent else THOUGHTFUL

    model.script(refuse, refuse, refuse, refuse, "ok")
    assert len(answer("tool: ComputerUse pwd\nGo").jobs) == 6


def test_openais_own_service_is_told_from_others():
    own = [None, "https://api.openai.com/v1", "https://eu.api.openai.com/v1/"]
    others = ["http://localhost:11434/v1", "https://api.openai.com.example/v1", "https://notapi.openai.com/v1"]
    assert [url for url in own + others if is_openai(url)] == own


@pytest.mark.parametrize(
    ("vendor", "ends"),
    [
        ("openai", ["abort", "error", "repetition", "insufficient_system_resource"]),
        ("responses", ["max_messages", "reasoning_deadline_exceeded"]),
        ("anthropic", ["pause_turn", "schema_enforcement_failed"]),
    ],
)
def test_every_abnormal_end_of_a_stream_is_an_error(root, home, monkeypatch, vendor, ends):
    write_files(home, {".config/scouthost/plugins.toml": "[plugins.agent]\nmax_retries = 0"})
    filtered = "refusal" if vendor == "anthropic" else "content_filter"
    faults = [({"end": end}, end) for end in ends] + [({"end": filtered}, "content filter")]
    with serve_model(monkeypatch, vendor) as model:
        for fault, named in [*faults, ({"error": "overloaded_error"}, "overloaded_error")]:
            model.script(Answer("Half", [call("write", path="a", content="x")], **fault))
            with pytest.raises(ModelError, match=named):
                Turn(Host(root), parse_chat("tool: ComputerUse write\nGo")).run()
    assert not (root / "a").exists()


def test_each_wait_is_longer_and_at_least_what_the_server_asks(host, each_model, monkeypatch):
    monkeypatch.setenv("SCOUTHOST_RETRY_DELAY", "1")
    waits = []
    monkeypatch.setattr(host.caller.cancel, "wait", waits.append)
    overloaded = Answer("Ha", error="overloaded_error")
    each_model.script(overloaded, Failure(529), overloaded, Failure(429, headers={"retry-after": 45}), "Whole.")
    assert Turn(host, parse_chat("Go")).run(notices := Notices()).content == "Whole."
    assert [least <= wait <= least * 1.25 for least, wait in zip([1, 2, 4, 45], waits, strict=True)] == [True] * 4
    assert notices[-1] == "The model's server answered with HTTP 429. Asking again in 45 s."


@pytest.mark.parametrize("failure", [Failure(429, "insufficient_quota"), Failure(429, headers={"retry-after": 3600})])
def test_what_will_not_pass_soon_is_not_waited_for(model, answer, failure):
    model.default = failure
    with pytest.raises(ModelError, match="quota"):
        answer("Go")
    assert len(model.requests) == 1


def test_a_server_that_is_off_is_reported_soon(host, model, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match="Check that its server is up"):
            Turn(host, parse_chat("Go")).run(notices := Notices())
    assert len(notices) == 2


@pytest.mark.parametrize(
    ("vendor", "limit"),
    [("responses", "max_output_tokens"), ("gateway", "max_completion_tokens"), ("anthropic", "max_tokens")],
)
def test_options_that_a_model_refuses_are_renamed_or_left_out(host, monkeypatch, vendor, limit):
    with serve_model(monkeypatch, vendor) as model:
        model.script("ok")
        chat = "option: temperature 0.2\noption: top_p 0.9\noption: max_tokens 50\nGo"
        Turn(host, parse_chat(chat)).run(notices := Notices())
        assert model.requests[0].body[limit] == 50
        assert [notice.split()[5].strip(",") for notice in notices] == ["temperature", "top_p"]
        with pytest.raises(ModelError, match="temprature"):
            Turn(host, parse_chat("option: temprature 0.2\nGo")).run()


def test_options_of_chat_completions_serve_the_responses_api(monkeypatch, answer):
    with serve_model(monkeypatch, "responses") as model:
        model.script("{}")
        shape = '{"type": "json_schema", "json_schema": {"name": "n", "schema": {}}}'
        answer(f"option: reasoning_effort low\noption: verbosity low\noption: response_format {shape}\nGo")
    body = model.requests[0].body
    assert body["reasoning"] == {"effort": "low"}
    assert body["text"] == {"verbosity": "low", "format": {"type": "json_schema", "name": "n", "schema": {}}}


def test_anthropics_limit_for_an_answer_leaves_room_to_think_where_the_model_has_it(monkeypatch, answer):
    with serve_model(monkeypatch, "anthropic") as model:
        model.script("ok", call("pwd"), "ok")
        answer("Go")
        model.most_output = 4096
        answer("tool: ComputerUse pwd\nGo")
    assert [request.body["max_tokens"] for request in model.requests] == [32000, 4096, 4096]
    assert len(model.refusals) == 1


def test_tools_past_the_limit_of_a_request_are_reached_through_one(root, model, answer):
    source = """
        from scouthost import Workflow, task

        {}
        workflow = Workflow("Many", [{}])
    """
    tasks = [
        f'@task\n        def t{n}(a: int) -> int:\n            "Add {n}."\n            return a + {n}'
        for n in range(130)
    ]
    names = ", ".join(f"t{n}" for n in range(130))
    write_files(root, {"workflow.py": source.format("\n        ".join(tasks), names)})

    def use_the_last(request):
        gateway = list(request.tools)[-1]
        assert request.descriptions[gateway].endswith("- t127: Add 127.\n- t128: Add 128.\n- t129: Add 129.")
        return [
            call(gateway, name="t129"),
            call(gateway, name="t129", arguments='{"a": 1}'),
            call(gateway, name="bash"),
        ]

    model.script(use_the_last, "ok")
    (job,) = answer("tool: Many\nGo").jobs
    described, result, unknown = model.requests[1].outputs
    assert json.loads(described)["parameters"]["required"] == ["a"]
    assert (result, job.split("/")[1], len(model.requests[1].tools)) == ("130", "t129", 128)
    assert unknown.startswith("Error: There is no tool bash.")


def test_each_request_starts_with_the_whole_of_the_one_before(root, host, each_model):
    each_model.context = 100_000
    write_files(root, {"AGENTS.md": "Be brief."})
    each_model.script(THOUGHTFUL, "Here.", "Again.")
    usage = ask(host)["usage"]
    ask(host, "More")
    first, second, third = (request.tokens() for request in each_model.requests)
    assert (usage["pt"], usage["cached"]) == (first + second, first)
    assert ("meta", f"pt={third} ct=3 tt={third + 3} cached={second}") in read_chat(root / "talk")
