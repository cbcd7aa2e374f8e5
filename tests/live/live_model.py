"""The loop against llama.cpp and a real model, through both SDKs. It proves the plumbing, not the answers.

`make test-live` runs it. The file's name keeps it out of the default run.
"""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from scouthost_agent import Message, format_chat, read_chat
from support.files import write_files

pytestmark = pytest.mark.timeout(900)

WORKFLOW = '''
    from scouthost import Workflow, task

    @task
    def shelf(sample: str) -> str:
        """Give the shelf of a sample."""
        return "shelf 42"

    workflow = Workflow("Freezer", [shelf])
'''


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
        *("--host", "127.0.0.1", "--port", str(port), "--ctx-size", "4096", "--threads", "1", "--parallel", "1"),
        *("--temp", "0", "--jinja", "--chat-template-file", Path(__file__).with_name("chat_template.jinja")),
    ]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not is_ready(url):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()


def is_ready(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health"):
            return True
    except OSError:
        return False


@pytest.fixture(autouse=True, params=[("OPENAI_BASE_URL", "/v1"), ("ANTHROPIC_BASE_URL", "")], ids=lambda it: it[0])
def real_model(request, server_url, monkeypatch):
    variable, path = request.param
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
