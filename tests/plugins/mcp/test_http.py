"""`scouthost mcp --http`, on a loopback port of its own choosing."""

import json
import os
import re
import subprocess

import httpx2
import pytest
from mcp import types
from mcp.client.streamable_http import streamable_http_client

from support.cli import SCOUTHOST
from support.files import write_files
from support.mcp import connect
from support.system import wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("served").resolve()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("home"))}
    command = [SCOUTHOST, "mcp", "--all", "--http", "--port", "0"]
    with subprocess.Popen(command, cwd=root, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = next(line for line in process.stderr if line.startswith("Serving"))
            url, token = re.fullmatch(
                r"Serving (http://127\.0\.0\.1:\d+/mcp) with the bearer token (\S+)\n", announced
            ).groups()
            yield root, url, {"Authorization": f"Bearer {token}"}
        finally:
            process.terminate()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_with_the_token_calls_tools_and_sees_drafts(server, mode):
    root, url, headers = server
    heard = []

    async def hear(message):
        heard.append(message)

    transport = streamable_http_client(
        url, http_client=httpx2.AsyncClient(headers=headers, trust_env=False, timeout=100)
    )
    with connect(
        transport, mode=mode, message_handler=hear, client_info=types.Implementation(name="tester", version="1")
    ) as session:
        job = session.reply("write", path="a", content="é")["job"]
        assert session.call("read", path="a") == "é"
        assert json.loads((root / f"var/jobs/{job}.info").read_text())["client"] == "tester"
        write_files(root, {f"share/tasks/{mode}.py": f"from scouthost import task\n@task\ndef {mode}():\n    return 1"})
        if mode == "legacy":
            wait_until(lambda: any(isinstance(message, types.ToolListChangedNotification) for message in heard))
        assert session.call(mode) == 1


@pytest.mark.parametrize(
    ("changed", "status"),
    [
        ({}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Origin": "https://pages.example"}, 403),
        ({"Origin": "http://localhost.pages.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 200),
        ({"Origin": "http://localhost:3000"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "https://localhost:3000"}, 200),
        ({"Origin": "http://localhost:3000", "Authorization": ""}, 401),
        ({"Host": "rebound.example"}, 421),
    ],
)
def test_the_token_origin_and_host_are_checked(server, changed, status):
    _, url, headers = server
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "tester", "version": "1"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    headers = headers | {"Accept": "application/json, text/event-stream"} | changed
    assert httpx2.post(url, json=request, headers=headers, trust_env=False, timeout=100).status_code == status


@pytest.mark.parametrize(
    ("origin", "may"), [("http://localhost:3000", True), ("http://localhost.pages.example", False)]
)
def test_a_browser_is_told_whether_its_page_may_connect(server, origin, may):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    answer = httpx2.options(server[1], headers={"Origin": origin} | asking, trust_env=False, timeout=100)
    assert answer.headers.get("Access-Control-Allow-Origin") == (origin if may else None)
