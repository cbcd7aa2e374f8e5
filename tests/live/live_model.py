"""The loop against llama.cpp and a real model, through each API. It proves the plumbing, not the answers.

`make test-live` runs it. The file's name keeps it out of the default run.
"""

import json
import os
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from scouthost_agent import Message, format_chat, read_chat
from support.files import write_files

pytestmark = pytest.mark.timeout(900)

CONTEXT = 1536
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SETUPS = {
    "openai": ("OPENAI_BASE_URL", "/v1"),
    "openai-responses": ("OPENAI_BASE_URL", "/v1"),
    "anthropic": ("ANTHROPIC_BASE_URL", ""),
}

WORKFLOW = '''
    from scouthost import Workflow, task

    @task
    def shelf(sample: str) -> str:
        """Give the shelf of a sample."""
        return "shelf 42"

    workflow = Workflow("Freezer", [shelf])
'''

TRAIL = '''
    from scouthost import InputFile, Workflow, task

    @task
    def look(room: InputFile) -> str:
        """Look into a room."""
        return room.read_text()

    workflow = Workflow("House", [look])
'''
ROOMS = [
    *("hall", "attic", "cellar", "garage", "library", "office", "porch"),
    *("studio", "pantry", "garden", "chapel", "tower", "stable", "gallery"),
]
CLUTTER = "There are old chairs, a lamp, some boxes and a lot of dust. "


def example(sample, place):
    """So small a model calls a tool only after it has seen that done twice."""
    call = {"name": "shelf", "id": f"example_{sample}"}
    return [
        Message("user", f"Where is the sample {sample}?"),
        Message("function_call", json.dumps(call | {"arguments": {"sample": sample}})),
        Message("function_call_output", json.dumps(call | {"content": place})),
        Message("assistant", f"The sample {sample} is on {place}."),
    ]


@pytest.fixture(scope="module")
def server_url(tmp_path_factory):
    folder = Path(os.environ["LIVE_DIR"])
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("llama") / "log"
    command = [
        *(folder / "llama/bin/llama-server", "--model", folder / "model.gguf", "--offline"),
        *("--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(CONTEXT), "--threads", "1", "--parallel", "1"),
        *("--temp", "0", "--jinja", "--chat-template-file", Path(__file__).with_name("chat_template.jinja")),
    ]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as server:
        try:
            while not is_ready(url):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()


def is_ready(url):
    try:
        with DIRECT.open(f"{url}/health"):
            return True
    except OSError:
        return False


@pytest.fixture(autouse=True, params=SETUPS)
def real_model(request, server_url, monkeypatch):
    variable, path = SETUPS[request.param]
    monkeypatch.setenv("SCOUTHOST_PROVIDER", request.param)
    monkeypatch.setenv(variable, server_url + path)
    monkeypatch.setenv("SCOUTHOST_MODEL", "SmolLM2-135M-Instruct")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_the_model_calls_a_tool_and_answers_from_its_output(root, host, cli):
    start_chat = [
        Message("system", "You find samples. Always call the tool shelf."),
        Message("tool", "Freezer shelf"),
        Message("option", "max_tokens 80"),
        *example("lung", "shelf 7"),
        *example("colon", "shelf 19"),
    ]
    write_files(root, {"workflow.py": WORKFLOW, "Agent/Finder/start_chat": format_chat(start_chat).encode()})
    done = cli("agent", "ask", "--agent", "Finder", "--chat", "talk", "Where is the sample skin?")
    assert "> shelf" in done.stderr
    assert "42" in done.stdout
    (output,) = (json.loads(text) for role, text in read_chat(root / "talk") if role == "function_call_output")
    assert host.jobs.read(output["step"]).info["inputs"] == {"sample": "skin"}


def test_a_length_stop_and_the_token_counts(root, host):
    write_files(root, {"Agent/Terse/start_chat": "option: max_tokens 5"})
    result = host.job("Agent", "ask", agent="Terse", prompt="Tell a long story about a lighthouse.").run()
    assert (result["stop"], result["usage"]["ct"]) == ("length", 5)
    assert result["usage"]["pt"] > 5


def trail(rooms, place, clutter):
    """Return what each room holds: clutter and the way to the next one, or in the last one the place."""
    # With a milder ending, so small a model goes on calling the tool out of habit.
    ending = f"Found: {place}.\nStop looking, and say what you found."
    texts = [f"{CLUTTER * clutter}\nGo to the {room}." for room in rooms[1:]]
    return dict(zip(rooms, [*texts, ending], strict=True))


def example_search(thing, rooms, place):
    messages = [Message("user", f"Find the {thing}.\nGo to the {rooms[0]}.")]
    for room, text in trail(rooms, place, clutter=1).items():
        call = {"name": "look", "id": f"example_{room}"}
        messages.append(Message("function_call", json.dumps(call | {"arguments": {"room": room}})))
        messages.append(Message("function_call_output", json.dumps(call | {"content": text})))
    return [*messages, Message("assistant", f"I found {place}.")]


def count_tokens(server_url, text):
    with DIRECT.open(f"{server_url}/tokenize", json.dumps({"content": text}).encode()) as answer:
        return len(json.load(answer)["tokens"])


@pytest.mark.parametrize("real_model", ["openai"], indirect=True)
def test_one_prompt_is_worked_on_past_the_context(root, host, server_url):
    """Each room names the next, so the model gets to the last one only if it goes on through every shortening."""
    start_chat = [
        Message("system", "You find things. Call the tool look for each room that you are sent to."),
        Message("tool", "House look"),
        Message("option", "max_tokens 60"),
        Message("option", f"max_turns {len(ROOMS) + 2}"),
        *example_search("hat", ["kitchen", "shed"], "shelf 7"),
        *example_search("cup", ["barn", "lobby", "nursery"], "shelf 19"),
    ]
    rooms = trail(ROOMS, "shelf 42", clutter=16)
    write_files(root, {**rooms, "workflow.py": TRAIL, "Agent/Seeker/start_chat": format_chat(start_chat).encode()})
    result = host.job("Agent", "ask", agent="Seeker", chat="talk", prompt="Find the key.\nGo to the hall.").run()

    chat = read_chat(root / "talk")
    outputs = [json.loads(text)["content"] for role, text in chat if role == "function_call_output"]
    drops = Counter(json.loads(text)["drop"] for role, text in chat if role == "shortened")
    tokens = count_tokens(server_url, "".join(outputs))
    print(f"\n{len(outputs)} outputs of {tokens} tokens; dropped: {dict(drops)}; answer: {result['content']!r}")
    assert outputs == list(rooms.values())
    assert (result["stop"], "42" in result["content"]) == ("done", True)
    assert tokens > 2 * CONTEXT
    assert set(drops) == {"outputs", "messages"}
