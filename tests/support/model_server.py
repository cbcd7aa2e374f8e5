"""A scripted model on loopback. It streams to the real SDKs, and refuses what the vendor that it plays refuses."""

import itertools
import json
import os
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.model_requests import Request, count_tokens, digest
from support.model_rules import fault_of
from support.model_streams import STREAMS

PROMPT_TOKENS, COMPLETION_TOKENS = 11, 7

# `openai` is any lenient server of Chat Completions, such as llama.cpp. `responses` is OpenAI itself, and `gateway` is
# OpenAI behind a URL that does not give it away.
VENDORS = ("openai", "responses", "gateway", "anthropic", "gemini", "deepseek", "ollama")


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

    `length` stops at the token limit, and `end` for any other reason. `error` is an error event in mid-stream.
    `cut` ends the stream early: True drops the connection, "quietly" does not. `thinking` comes before the text and
    before each call. `pause` is an event that the stream waits for, after its text and calls.
    """

    text: str = ""
    calls: list = field(default_factory=list)
    length: bool = False
    end: str | None = None
    error: str | None = None
    cut: bool | str = False
    thinking: str = ""
    pause: threading.Event | None = None


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Usage:
    prompt: int = PROMPT_TOKENS
    completion: int = COMPLETION_TOKENS
    cached: int = 0
    filled_context: bool = False


class ModelServer(ThreadingHTTPServer):
    """Gives one scripted reply to each request that it accepts, and `default` when the script has run out.

    A reply is text, a `call(...)`, a list of calls, an `Answer`, a `Failure`, or a function from the request to one.

    Attributes:
        requests: Those that were accepted.
        refusals: Why each of the others was not.
        context: The model's context in tokens. With one, tokens are counted in earnest.
        tells_context: Whether the list of models names that size.
        truncated: How many requests lost their oldest messages, as Ollama's do.
        account: Changing it makes all earlier signatures invalid.
    """

    key = "sk-scripted-0123456789"
    request_queue_size = 64

    def __init__(self, vendor):
        assert vendor in VENDORS
        super().__init__(("127.0.0.1", 0), _Handler)
        self.vendor = vendor
        self.requests, self.refusals = [], []
        self.default = Failure(400, "the script has no more replies")
        self.context, self.tells_context, self.most_output, self.takes_pictures = None, False, 64_000, True
        self.truncated, self.is_loaded, self.account, self.issued = 0, False, "first", {}
        self.url = f"http://127.0.0.1:{self.server_port}" + "/v1" * (vendor != "anthropic")
        prefix = "ANTHROPIC" if vendor == "anthropic" else "OPENAI"
        self.env = {"SCOUTHOST_MODEL": "scripted", f"{prefix}_BASE_URL": self.url, f"{prefix}_API_KEY": self.key}
        self.env |= {"SCOUTHOST_PROVIDER": "openai-responses"} if vendor == "responses" else {}
        self.env |= {"SCOUTHOST_RETRY_DELAY": "0.0001", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        # The SDKs would load every certificate for each request, though this server speaks plain HTTP.
        self.env |= {"SSL_CERT_FILE": "", "SSL_CERT_DIR": os.path.dirname(__file__)}
        self._script = deque()
        self._call_numbers, self._item_numbers = itertools.count(1), itertools.count(1)
        self._cached = []

    def script(self, *replies):
        self._script.extend(replies)

    def reply_to(self, request):
        if fault := fault_of(request, self):
            self.refusals.append(fault)
            # The Responses API tells of a full context only once the stream has begun.
            return Answer(error=fault) if request.api == "responses" and "context" in fault else Failure(400, fault)
        if self.context and request.tokens() > self.context:
            self.truncated += 1
        request.time = time.monotonic()
        self.requests.append(request)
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

    def meter(self, request, answer):
        """Return the answer, cut off if it runs into the end of the context, and its usage."""
        if self.context is None or answer.error:
            return answer, Usage()
        units, earlier = request.units(), self._cached
        self._cached = units
        shared = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(units, earlier, strict=False))
        usage = Usage(min(request.tokens(), self.context), cached=sum(tokens for (_, tokens), _ in shared))
        usage.completion = count_tokens(answer.text + "".join(each.arguments for each in answer.calls))
        if usage.prompt + usage.completion > self.context:
            usage.completion, usage.filled_context = self.context - usage.prompt, True
            answer = replace(answer, text=answer.text[: usage.completion], length=True)
        return answer, usage

    def describe(self, path, body):
        """Answer a question about the model, or return None for a path that this vendor does not have."""
        if path == "/v1/models":
            name = "max_input_tokens" if self.vendor == "anthropic" else "max_model_len"
            size = {name: self.context} if self.tells_context else {}
            return {"data": [{"id": "another", name: 100}, {"id": "scripted", **size}]}
        if self.vendor != "ollama":
            return None
        if path == "/api/ps":
            return {"models": [{"name": "scripted:latest", "context_length": self.context}] * self.is_loaded}
        if path == "/api/show":
            return {"capabilities": ["completion", "tools", *["vision"] * self.takes_pictures]}
        self.is_loaded = True
        if body.get("truncate") is False and self.context and Request(path, {}, body).tokens() > self.context:
            return Failure(400, "the input length exceeds the context length")
        return {"done": True}

    def id_of(self, call):
        return f"call_{next(self._call_numbers)}" if call.id is None else call.id

    def new_id(self, kind):
        return f"{kind}_{next(self._item_numbers)}"

    def sealed(self, *facts):
        """Return a signature, which holds only for these facts and this account."""
        return digest([self.account, *facts])


@contextmanager
def serve_model(monkeypatch, vendor="openai"):
    """Run a server, and set the variables that make it the model of this process and its children."""
    with ModelServer(vendor) as server:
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

    def do_GET(self):
        self._send(self.server.describe(self.path.partition("?")[0], {}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/api/"):
            self._send(self.server.describe(self.path, body))
            return
        request = Request(self.path, self.headers, body)
        reply = self.server.reply_to(request)
        # The client may have been cancelled or killed meanwhile.
        with suppress(ConnectionError):
            if isinstance(reply, Failure):
                self._send(reply)
            else:
                answer, usage = self.server.meter(request, reply)
                self._stream(STREAMS[request.api](answer, request, self.server, usage), answer)

    def _send(self, reply):
        reply, status, headers = reply or Failure(404, "no such path"), 200, {}
        if isinstance(reply, Failure):
            status, headers = reply.status, reply.headers
            reply = {"type": "error", "error": {"type": "api_error", "message": reply.message}}
        body = json.dumps(reply).encode()
        self._begin(status, "application/json", {"Content-Length": len(body), **headers})
        self.wfile.write(body)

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
