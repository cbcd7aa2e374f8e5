import sys
import threading

import pytest

from scouthost import Host, ParameterError, TaskError
from scouthost_agent import Message, ModelError, Turn, parse_chat
from support.files import write_files
from support.model_server import Answer, Call, Failure, call, serve_model
from support.plugins import install_plugin

GO = [Message("user", "Go")]


def set_up(home, settings):
    write_files(home, {".config/scouthost/plugins.toml": settings})


def test_passing_refusals_are_retried(each_model, answer):
    each_model.script(Failure(429), Failure(500), "At last.")
    assert answer("Go").content == "At last."


@pytest.mark.parametrize(("status", "requests", "cure"), [(500, 7, "server's log"), (401, 1, "Check the key")])
def test_a_lasting_refusal_is_explained(each_model, answer, status, requests, cure):
    each_model.default = Failure(status, "no luck")
    with pytest.raises(ModelError, match=rf"scripted .* HTTP {status}.*no luck.*{cure}"):
        answer("Go")
    assert len(each_model.requests) == requests


@pytest.mark.parametrize("cut", [True, "quietly"])
def test_a_cut_stream_is_never_taken_for_an_answer(root, each_model, answer, cut):
    each_model.default = Answer("Half", [call("write", path="a", content="x")], cut=cut)
    each_model.script(each_model.default, "Whole.")
    assert answer("tool: ComputerUse write\nGo").content == "Whole."
    with pytest.raises(ModelError, match="broke off"):
        answer("tool: ComputerUse write\nGo")
    assert len(each_model.requests) == 2 + 7
    assert not (root / "a").exists()


def test_a_length_stop_keeps_the_text_and_says_so(each_model, answer):
    each_model.script(Answer("The first ha", length=True))
    reply = answer("Go")
    assert (reply.content, reply.stop) == ("The first ha", "length")
    assert "max_tokens" in reply.problem
    assert reply.messages[0] == ("meta", "pt=11 ct=7 tt=18 stop=length")


def test_calls_that_were_cut_by_length_are_not_run(root, each_model, answer):
    calls = [call("write", path="a", content="x"), Call("write", '{"path": "b", "content": "ha')]
    each_model.script(Answer(calls=calls, length=True), "ok")
    answer("tool: ComputerUse write\nGo")
    assert ["length limit" in each for each in each_model.requests[1].outputs] == [True, True]
    assert not list(root.glob("[ab]"))


def test_a_silent_server_times_out(root, home, each_model):
    set_up(home, "[plugins.agent]\ntimeout = 0.05\nmax_retries = 0")
    released = threading.Event()
    each_model.script(lambda _: released.wait() and "late")
    try:
        with pytest.raises(ModelError, match="timed out"):
            Turn(Host(root), GO).run()
    finally:
        released.set()


def test_keys_reach_no_record_chat_or_log(root, host, each_model, caplog):
    key = each_model.key
    write_files(root, {".env": f"KEY={key}", "talk": "file: .env\noption: max_tool_output 20"})
    each_model.script([call("read", path=".env"), call("read", path=key)], f"It is {key}", Failure(401, f"Bad {key}"))
    result = host.job("Agent", "ask", prompt="Go", chat="talk").run()
    with pytest.raises(TaskError, match=r"Bad \[key removed\]") as failure:
        host.job("Agent", "ask", prompt="Go", chat="talk").run()
    assert key in str(each_model.requests[0].headers)
    assert each_model.requests[1].outputs[0].startswith("KEY=[key removed]")
    stored = [each.read_text() for each in root.rglob("*") if each.is_file() and each.name != ".env"]
    sent = [str(each.body) for each in each_model.requests]
    assert key[:14] not in "".join([*stored, *sent, str(result), str(failure.value), caplog.text])


def test_a_key_in_a_prompt_or_printed_by_a_recorded_tool_is_taken_out_of_the_record(root, host, model):
    workflow = '''
        from scouthost import Context, InputFile, Workflow, task

        @task
        def show(context: Context, file: InputFile) -> str:
            """Print a file everywhere."""
            context.log(text := file.read_text())
            (context.files / "copy.txt").write_text(text)
            return text

        workflow = Workflow("Lab", [show])
    '''
    write_files(root, {".env": f"KEY={model.key}", "workflow.py": workflow})
    model.script(call("show", file=".env"), "Seen.")
    (id,) = host.job("Agent", "ask", prompt=f"Is it {model.key}?", tools=["Lab"]).run()["jobs"]
    assert [each for each in root.glob("var/**/*") if each.is_file() and model.key.encode() in each.read_bytes()] == []
    record = host.jobs.get(id)
    assert (record.status, record.path.read_text()) == ("done", "KEY=[key removed]")
    assert host.job("Lab", "show", file=".env").run() == f"KEY={model.key}"


def test_a_placeholder_key_is_left_in_text(model, monkeypatch, answer):
    monkeypatch.setenv("OPENAI_API_KEY", "placeholder")
    model.script("A placeholder.")
    assert answer("Go").content == "A placeholder."


@pytest.mark.parametrize(
    ("variables", "error"),
    [
        ({}, "SCOUTHOST_MODEL.*OPENAI_API_KEY.*ANTHROPIC_API_KEY.*OPENAI_BASE_URL"),
        ({"OPENAI_API_KEY": "k"}, "No model is set up. Set SCOUTHOST_MODEL"),
        ({"SCOUTHOST_MODEL": "m"}, "not where to reach it. Set OPENAI_API_KEY"),
        ({"SCOUTHOST_MODEL": "m", "SCOUTHOST_PROVIDER": "anthropic"}, "Set ANTHROPIC_API_KEY"),
        ({"SCOUTHOST_MODEL": "m", "SCOUTHOST_PROVIDER": "opnai"}, "Did you mean openai"),
        ({"SCOUTHOST_MODEL": "m", "OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}, "Set SCOUTHOST_PROVIDER"),
        ({"SCOUTHOST_MODEL": "m", "OPENAI_BASE_URL": "localhost:11434"}, "OPENAI_BASE_URL is not a URL"),
        ({"SCOUTHOST_MODEL": "m", "OPENAI_API_KEY": "two\nlines"}, "OPENAI_API_KEY holds a space"),
    ],
)
def test_a_missing_set_up_says_what_to_set(host, monkeypatch, variables, error):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ParameterError, match=error):
        Turn(host, GO)


def test_a_missing_sdk_is_named(host, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(ParameterError, match=r"pip install (--python .* )?openai`"):
        Turn(host, GO)


def test_an_endpoint_gets_only_the_key_that_it_names(root, home, each_model, monkeypatch):
    provider = "openai" if "OPENAI_API_KEY" in each_model.env else "anthropic"
    common = f'provider = "{provider}"\nbase_url = "{each_model.url}"\nmodel = "small"\n'
    tables = f"[plugins.agent.endpoints.open]\n{common}[plugins.agent.endpoints.keyed]\n{common}"
    set_up(home, tables + 'key_variable = "LAB_KEY"')
    monkeypatch.setenv("LAB_KEY", "lab-key-0123456789\n")
    each_model.default = "ok"
    for name in ("open", "keyed"):
        Turn(Host(root), parse_chat(f"endpoint: {name}\nGo")).run()
    without, keyed = each_model.requests
    assert without.body["model"] == "small"
    assert each_model.key not in str([without.headers, keyed.headers])
    assert "lab-key-0123456789" in str(keyed.headers)


def test_a_projects_endpoint_counts_only_after_trust(root, cli, model):
    write_files(root, {"plugins.toml": f'[plugins.agent.endpoints.lab]\nbase_url = "{model.url}"'})
    with pytest.raises(ParameterError, match="scouthost trust"):
        Turn(Host(root), parse_chat("endpoint: lab\nGo"))
    cli("trust")
    model.script("ok")
    assert Turn(Host(root), parse_chat("endpoint: lab\nGo")).run().content == "ok"


def test_anthropics_token_is_sent_as_a_token(monkeypatch, answer):
    with serve_model(monkeypatch, "anthropic") as model:
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token")
        model.script("ok")
        answer("Go")
    assert model.requests[0].headers["authorization"] == "Bearer token"


def test_a_plugin_adds_a_provider(root, tmp_path, monkeypatch):
    source = """
        from scouthost import hookimpl

        @hookimpl(optionalhook=True)
        def scouthost_model_providers():
            from scouthost_agent import Completion, Provider

            return [Provider("echo", lambda request, on_text: Completion(request.entries[-1].text * 2))]
    """
    install_plugin(tmp_path, monkeypatch, "echo", source)
    monkeypatch.setenv("SCOUTHOST_MODEL", "any")
    monkeypatch.setenv("SCOUTHOST_PROVIDER", "echo")
    assert Turn(Host(root), GO).run().content == "GoGo"
