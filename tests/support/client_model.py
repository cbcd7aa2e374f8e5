"""A model on loopback for Claude Code and Codex. Its script yields calls, and is sent their results."""

import json
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    """What a client showed the model of one result: its texts, and its pictures in base64."""

    texts: list
    pictures: list

    def json(self):
        """The structured content, which comes last. Codex puts a heading before it."""
        text = self.texts[-1].rpartition("Output:\n")[2]
        assert text.startswith("{"), text[:1000]
        return json.loads(text)


class ClientModel(ThreadingHTTPServer):
    """Answers each request with the script's next call.

    Attributes:
        last_request: With the client's tools and instructions.
        has_finished: Whether the script ran to its end.
        fault: The traceback of what the script raised.
    """

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.last_request, self.has_finished, self.fault = None, False, None
        self.calls = 0
        self._script = script

    def next_call(self, body, find_result):
        """The tool and the inputs to call next, or None to end the turn."""
        if self.has_finished or self.fault:
            return None
        self.last_request = body
        try:
            call = self._script.send(find_result(body, f"call_{self.calls}") if self.calls else None)
        except StopIteration:
            self.has_finished = True
            return None
        except Exception:
            self.fault = traceback.format_exc()
            return None
        self.calls += 1
        return call


@contextmanager
def serve_script(script):
    with ClientModel(script) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        apis = {"/v1/messages": (_claudes_result, _claudes_events), "/v1/responses": (_codex_result, _codex_events)}
        if (api := apis.get(self.path.partition("?")[0])) is None:
            self.send_error(404)
            return
        find_result, events = api
        call = self.server.next_call(body, find_result)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in events(call, f"call_{self.server.calls}"):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass


def _claudes_result(body, id):
    lists = [message["content"] for message in body["messages"] if isinstance(message["content"], list)]
    [content] = [block["content"] for blocks in lists for block in blocks if block.get("tool_use_id") == id]
    if isinstance(content, str):
        return Seen([content], [])
    texts = [block["text"] for block in content if block["type"] == "text"]
    return Seen(texts, [block["source"]["data"] for block in content if block["type"] == "image"])


def _claudes_events(call, id):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"message_{id}_{bool(call)}", "role": "assistant", "model": "scripted", "content": []}
    yield "message_start", {"message": message | {"type": "message", "usage": usage}}
    if call:
        block = {"type": "tool_use", "id": id, "name": f"mcp__scouthost__{call[0]}", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield "message_stop", {}


def _codex_result(body, id):
    [output] = [item["output"] for item in body["input"] if item.get("call_id") == id and "output" in item]
    if isinstance(output, str):
        return Seen([output], [])
    texts = [part["text"] for part in output if part["type"] == "input_text"]
    return Seen(texts, [part["image_url"].partition(",")[2] for part in output if part["type"] == "input_image"])


def _codex_events(call, id):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call:
        item = {"type": "function_call", "call_id": id, "namespace": "mcp__scouthost", "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    yield "response.created", {"response": {"id": "response"}}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": "response"}}
