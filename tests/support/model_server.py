"""A scripted model on loopback, which streams in the OpenAI and the Anthropic format to the real SDKs."""

import itertools
import json
import os
import threading
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROMPT_TOKENS, COMPLETION_TOKENS = 11, 7


@dataclass
class Call:
    name: str
    arguments: str
    id: str | None = None


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


@dataclass
class Answer:
    """A streamed reply.

    `length` stops at the token limit. `cut` ends the stream early: True drops the connection, "quietly" does not.
    `pause` is an event that the stream waits for, after its text and calls.
    """

    text: str = ""
    calls: list = field(default_factory=list)
    length: bool = False
    cut: bool | str = False
    thinking: str = ""
    pause: threading.Event | None = None


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"


class Request:
    """What a client sent, with the parts that tests look at in one shape for both APIs."""

    def __init__(self, path, headers, body):
        self.is_anthropic = path.endswith("/messages")
        self.headers = {name.lower(): value for name, value in headers.items()}
        self.body = body
        functions = [tool.get("function", tool) for tool in body.get("tools", [])]
        self.tools = {each["name"]: each.get("parameters") or each["input_schema"] for each in functions}
        said = [pair for message in body["messages"] for pair in _texts(message)]
        self.system = body.get("system") or "\n\n".join(text for role, text in said if role == "system")
        self.messages = [(role, text) for role, text in said if role != "system"]
        self.outputs = [text for role, text in said if role == "tool"]
        self.prompt = next((text for role, text in reversed(said) if role == "user"), None)

    def fault(self):
        """Why a real service would refuse it."""
        asked, answered = [], []
        for message in self.body["messages"]:
            blocks = message["content"] if isinstance(message["content"], list) else []
            results = [each["tool_use_id"] for each in blocks if each["type"] == "tool_result"]
            answered += [message["tool_call_id"]] if message["role"] == "tool" else results
            if message["role"] != "tool" and asked != answered:
                return "a tool call is not followed by its output"
            asked += [each["id"] for each in blocks if each["type"] == "tool_use"]
            for each in message.get("tool_calls", []):
                asked.append(each["id"])
                try:
                    json.loads(each["function"]["arguments"])
                except ValueError:
                    return "a tool call's arguments are not JSON"
        return None if asked == answered else "a tool call is not followed by its output"


def _texts(message):
    if not isinstance(message["content"], list):
        return [(message["role"], message["content"])] if message["content"] is not None else []
    return [
        (message["role"], block["text"]) if block["type"] == "text" else ("tool", block["content"])
        for block in message["content"]
        if block["type"] in ("text", "tool_result")
    ]


class ModelServer(ThreadingHTTPServer):
    """Gives one scripted reply to each request, and `default` when the script has run out.

    A reply is text, a `call(...)`, a list of calls, an `Answer`, a `Failure`, or a function from the request to one.
    """

    key = "sk-scripted-0123456789"
    request_queue_size = 64

    def __init__(self, provider):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.default = Failure(400, "the script has no more replies")
        self.url = f"http://127.0.0.1:{self.server_port}" + "/v1" * (provider == "openai")
        prefix = provider.upper()
        self.env = {"SCOUTHOST_MODEL": "scripted", f"{prefix}_BASE_URL": self.url, f"{prefix}_API_KEY": self.key}
        self.env |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        # The SDKs would load every certificate for each request, though this server speaks plain HTTP.
        self.env |= {"SSL_CERT_FILE": "", "SSL_CERT_DIR": os.path.dirname(__file__)}
        self._script = deque()
        self._ids = itertools.count(1)

    def script(self, *replies):
        self._script.extend(replies)

    def reply_to(self, request):
        self.requests.append(request)
        if fault := request.fault():
            return Failure(400, fault)
        try:
            reply = self._script.popleft()
        except IndexError:
            reply = self.default
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, str):
            return Answer(reply)
        if isinstance(reply, Call | list):
            return Answer(calls=reply if isinstance(reply, list) else [reply])
        return reply

    def id_of(self, call):
        return f"call_{next(self._ids)}" if call.id is None else call.id


@contextmanager
def serve_model(monkeypatch, provider="openai"):
    """Run a server, and set the variables that make it the model of this process and its children."""
    with ModelServer(provider) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = Request(self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = self.server.reply_to(request)
        # The client may have been cancelled or killed meanwhile.
        with suppress(ConnectionError):
            if isinstance(reply, Failure):
                body = json.dumps({"type": "error", "error": {"type": "api_error", "message": reply.message}}).encode()
                self._begin(reply.status, "application/json", {"Content-Length": len(body), "retry-after-ms": 1})
                self.wfile.write(body)
            else:
                self._stream((_anthropic_events if request.is_anthropic else _openai_events)(reply, self.server), reply)

    def _begin(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Connection": "close", **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, events, answer):
        self._begin(200, "text/event-stream", {"Transfer-Encoding": "chunked"})
        for event in events:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event.encode()), event.encode()))
        if answer.cut is not True:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


def _halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def _openai_events(answer, server):
    def event(**fields):
        chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "scripted", **fields}
        return f"data: {json.dumps(chunk)}\n\n"

    def delta(finish=None, **fields):
        return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

    yield delta(role="assistant", content="")
    yield from (delta(content=piece) for piece in _halves(answer.text))
    for index, each in enumerate(answer.calls):
        start = {"index": index, "id": server.id_of(each), "type": "function", "function": {"name": each.name}}
        yield delta(tool_calls=[start])
        for piece in _halves(each.arguments):
            yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    if answer.pause:
        answer.pause.wait()
    if not answer.cut:
        yield delta("length" if answer.length else "tool_calls" if answer.calls else "stop")
        usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS}
        yield event(choices=[], usage=usage | {"total_tokens": sum(usage.values())})
        yield "data: [DONE]\n\n"


def _anthropic_events(answer, server):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    blocks = []
    if answer.thinking:
        deltas = [
            {"type": "thinking_delta", "thinking": answer.thinking},
            {"type": "signature_delta", "signature": "signed"},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if answer.text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": it} for it in _halves(answer.text)])
        )
    for each in answer.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _halves(each.arguments)]
        blocks.append(({"type": "tool_use", "id": server.id_of(each), "name": each.name, "input": {}}, deltas))

    message = {"id": "msg", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield event("message_start", message=message | {"usage": {"input_tokens": PROMPT_TOKENS, "output_tokens": 1}})
    for index, (block, deltas) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=block)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    if answer.pause:
        answer.pause.wait()
    if not answer.cut:
        stop = "max_tokens" if answer.length else "tool_use" if answer.calls else "end_turn"
        yield event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": COMPLETION_TOKENS})
        yield event("message_stop")
