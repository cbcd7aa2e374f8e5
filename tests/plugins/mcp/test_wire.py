"""The bytes on stdin and stdout, without a client library in between."""

import json
import subprocess

import pytest

from support.cli import SCOUTHOST
from support.files import write_files

CLIENT = {"name": "tester", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
COMMAND = [SCOUTHOST, "mcp", "--plugin", "files"]


def line_of(**message):
    return json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False) + "\n"


def test_an_unreadable_message_is_answered_and_not_altered(root, tmp_path):
    write = line_of(id=2, method="tools/call", params={"name": "write", "arguments": {"path": "a", "content": "café"}})
    lines = [line_of(id=1, method="initialize", params=HELLO), write, "\n", "{oops\n"]
    lines += [line_of(id=3, method=7), line_of(id=[4], method="tools/list")]
    (tmp_path / "in").write_bytes("".join(lines).encode("latin-1"))
    with (tmp_path / "in").open() as incoming, (tmp_path / "out").open("w") as outgoing:
        subprocess.run(COMMAND, cwd=root, stdin=incoming, stdout=outgoing, check=True)
    answers = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert [answer["result"]["serverInfo"]["name"] for answer in answers if "result" in answer] == ["scouthost"]
    refusals = [answer for answer in answers if "error" in answer]
    codes = [(refusal["id"], refusal["error"]["code"]) for refusal in refusals]
    assert codes == [(2, -32700), (None, -32700), (3, -32600), (None, -32600)]
    assert f"byte {write.index('é') + 1} of the message is not UTF-8" in refusals[0]["error"]["message"]
    assert not (root / "a").exists()


@pytest.mark.parametrize("meta", [{}, ENVELOPE], ids=["older", "modern"])
def test_the_shortcut_answers_as_the_sdk_does(root, meta):
    write_files(root, {"a": "é\n"})
    with subprocess.Popen(COMMAND, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method, **params):
            print(line_of(id=1, method=method, params={"_meta": meta} | params), end="", file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        if not meta:
            assert ask("tools/call", name="pwd")["error"]["code"] == -32602  # it is not yet initialized
            ask("initialize", **HELLO)
        ask("tools/list")
        for name, path in [("read", "a"), ("read", "absent"), ("raed", "a")]:
            call = {"name": name, "arguments": {"path": path}}
            assert ask("tools/call", **call) == ask("tools/call", **call, unusual=True)
        assert ask("tools/call", name="read", arguments=[])["error"]["code"] == -32602
        other_version = ENVELOPE | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
        assert "error" in ask("tools/call", name="pwd", _meta=other_version)
    assert server.returncode == 0
