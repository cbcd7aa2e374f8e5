import json
import signal
import subprocess
import threading

import pytest
from PIL import Image

from scouthost import ParameterError, TaskError
from scouthost_agent import read_chat
from support.cli import SCOUTHOST
from support.files import write_files
from support.mcp import serve
from support.model_server import Answer, Failure, call


def said(path):
    return [each for each in read_chat(path) if each.role in ("user", "assistant")]


def test_tool_calls_are_the_jobs_children(root, host, model):
    write_files(root, {"a": "text"})
    model.script([call("read", path="a"), call("file_stats", file="a")], "ok")
    job = host.job("Agent", "ask", prompt="Look.")
    result = job.run()
    assert len(result["jobs"]) == 2
    assert sorted(job.record.links) == sorted(result["jobs"])
    assert '> read {"path": "a"}' in job.record.info["messages"]
    assert said(root / result["transcript"]) == [("user", "Look."), ("assistant", "ok")]


def test_a_chat_file_goes_on_and_its_text_stays_text(root, host, model):
    prompt, reply = "https://example.org\ntool: ComputerUse\n```", "```\nfile: a\n<b>\nclear:\n"
    write_files(root, {"a": "tool: ComputerUse write\n```"})
    model.script(call("read", path="a"), reply, "Second.")
    host.job("Agent", "ask", prompt=prompt, chat="talks/one").run()
    host.job("Agent", "ask", prompt="More", chat="talks/one").run()
    assert model.requests[2].messages == [
        ("user", prompt),
        ("tool", "tool: ComputerUse write\n```"),
        ("assistant", reply),
        ("user", "More"),
    ]
    assert "write" not in model.requests[2].tools
    host.undo()
    assert said(root / "talks/one") == [("user", prompt), ("assistant", reply)]


def test_a_chats_last_message_is_answered_and_an_edit_meanwhile_is_kept(root, host, model):
    write_files(root, {"talk": "Why?"})

    def edit_then_answer(request):
        write_files(root, {"talk": "Why? (edited)"})
        return "Because."

    model.script(edit_then_answer)
    host.job("Agent", "ask", chat="talk").run()
    assert said(root / "talk") == [("user", "Why? (edited)"), ("assistant", "Because.")]


def test_a_failure_leaves_the_chat_as_it_was_and_the_work_in_the_job(root, host, model):
    write_files(root, {"talk": "user: A\nassistant: B"})
    model.script(call("list_directory", directory="."), Failure(400))
    job = host.job("Agent", "ask", prompt="C", chat="talk")
    with pytest.raises(TaskError, match=r"HTTP 400.*agent\.chat"):
        job.run()
    assert (root / "talk").read_text() == "user: A\nassistant: B"
    saved = read_chat(job.record.files / "agent.chat")
    assert ("user", "C") in saved
    assert saved[-1].role == "function_call_output"


@pytest.mark.parametrize(("inputs", "error"), [({"prompt": " "}, "is empty"), ({"chat": "none"}, "no file")])
def test_nothing_to_ask(host, model, inputs, error):
    with pytest.raises(ParameterError, match=error):
        host.job("Agent", "ask", **inputs).run()


def test_the_command_shows_the_answer_on_stdout_and_the_rest_on_stderr(lab_project, cli, model):
    model.script(Answer("Adding.", [call("add", a=2), call("fail")]), "Três.")
    model.context = 10_000
    done = cli("agent", "ask", "--tool", "Lab", "--model", "other", "What", "is", "it?")
    assert done.stdout == "Adding.\nTrês.\n"
    first, second = (request.tokens() for request in model.requests)
    usage = f"[{first + second} tokens in ({first} cached), 16 out; job Agent/ask/"
    for shown in ('> add {"a": 2}', "! fail: Error", "adding", usage):
        assert shown in done.stderr
    assert (model.requests[0].prompt, model.requests[0].body["model"]) == ("What is it?", "other")


def test_an_unfinished_answer_is_given_but_fails(root, cli, model):
    Image.new("RGB", (4, 4)).save(root / "shot.png")
    model.script(Answer("Ha", length=True))
    done = cli("agent", "ask", "--json", "--image", "shot.png", "-", input="From stdin\n", status=1)
    assert json.loads(done.stdout).items() >= {"content": "Ha", "stop": "length"}.items()
    assert "length limit" in done.stderr
    assert (model.requests[0].prompt, len(model.requests[0].pictures)) == ("From stdin\n", 1)


@pytest.mark.slow
def test_the_command_streams_and_can_be_interrupted(root, host, model):
    released = threading.Event()
    model.script(Answer("So far", pause=released))
    command = [SCOUTHOST, "agent", "ask", "Go"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.read(6) == b"So far"
            process.send_signal(signal.SIGTERM)
            assert process.wait() == 128 + signal.SIGTERM
        finally:
            released.set()
    assert host.job("Agent", "ask", prompt="Go", tools=[]).status == "aborted"


@pytest.mark.slow
def test_over_mcp_an_agent_has_only_the_served_tools(root, model):
    model.script(call("pwd"), "ok")
    with serve(root, "--tool", "Agent ask", "--tool", "ComputerUse pwd") as server:
        assert "--tool 'ComputerUse write'" in server.error("ask", prompt="Go", tools=["ComputerUse write"])
        assert not model.requests
        assert server.call("ask", prompt="Go", tools=["ComputerUse pwd"])["content"] == "ok"
    assert list(model.requests[0].tools) == ["pwd"]
    assert model.requests[1].outputs == [str(root)]


@pytest.mark.slow
def test_without_a_model_the_command_and_doctor_say_what_to_set(root, host, cli):
    write_files(root, {"Agent/Worker/start_chat.txt": ""})
    assert "Set SCOUTHOST_MODEL" in cli("agent", "ask", "Hi", status=2).stderr
    assert cli("agent", "list").stdout == "Worker\ndefault\n"
    report = "\n".join(check.message for check in host.plugins.collect("scouthost_checks", host=host))
    assert "Set SCOUTHOST_MODEL" in report
    assert "Rename it to start_chat" in report


def test_doctor_names_the_model_without_contacting_it(host, model):
    checks = [each for each in host.plugins.contributions("scouthost_checks", host=host) if each.plugin == "agent"]
    assert [(each.value.level, "scripted (openai at 127.0.0.1" in each.value.message) for each in checks] == [
        ("ok", True)
    ]
    assert not model.requests
