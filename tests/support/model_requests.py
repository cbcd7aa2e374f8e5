"""A request to the scripted model, read into one shape for all three APIs."""

import base64
import hashlib
import json
import re

_TOKEN = re.compile(r"[A-Za-z]{1,4}|\S")
PICTURE_TOKENS = 100


def count_tokens(text):
    """Count as a tokenizer might. It differs from the product's estimate on purpose."""
    return len(_TOKEN.findall(text))


def digest(value):
    return hashlib.sha256(json.dumps(without_cache_marks(value), sort_keys=True).encode()).hexdigest()[:20]


def without_cache_marks(value):
    if isinstance(value, dict):
        return {key: without_cache_marks(item) for key, item in value.items() if key != "cache_control"}
    return list(map(without_cache_marks, value)) if isinstance(value, list) else value


class Request:
    """What a client sent.

    Attributes:
        api: `chat`, `responses` or `anthropic`.
        events: In order, each (role, text), ("call", name and arguments), ("tool", output) and ("picture", bytes).
        pairing: In order, ("call", id), ("output", id), and ("text", role) where a user or the model speaks anew.
        pictures: The media type and the bytes of each.
    """

    def __init__(self, path, headers, body):
        self.api = {"messages": "anthropic", "responses": "responses"}.get(path.rpartition("/")[2], "chat")
        self.headers = {name.lower(): value for name, value in headers.items()}
        self.body = body
        functions = [tool.get("function", tool) for tool in body.get("tools", [])]
        self.descriptions = {each["name"]: each["description"] for each in functions}
        self.tools = {each["name"]: each.get("parameters") or each["input_schema"] for each in functions}
        self.events, self.pairing, self.pictures = [], [], []
        self._read("system", body.get("system") or body.get("instructions"))
        for item in body["input" if self.api == "responses" else "messages"]:
            self._read_item(item)
        self.system = "\n\n".join(text for role, text in self.events if role == "system")
        self.messages = [(role, text) for role, text in self.events if role in ("user", "assistant", "tool")]
        self.outputs = [text for role, text in self.events if role == "tool"]
        self.prompt = next((text for role, text in reversed(self.events) if role == "user"), None)

    def units(self):
        """Return the parts that a cache compares, in order, each with its tokens."""
        tools = json.dumps([self.descriptions, self.tools]).replace('"', "") if self.tools else ""
        parts = [("tools", tools), *self.events]
        return [(part, PICTURE_TOKENS if part[0] == "picture" else 3 + count_tokens(part[1])) for part in parts]

    def tokens(self):
        return sum(tokens for _, tokens in self.units())

    def _read_item(self, item):
        kind, role = item.get("type", "message"), item.get("role")
        if kind == "function_call":
            self._call(item["call_id"], item["name"], item["arguments"])
        elif kind == "function_call_output":
            self._output(item["call_id"], item["output"])
        elif role == "tool":
            self._output(item.get("tool_call_id"), item["content"])
        elif kind == "message":
            self._read(role, item["content"])
            for call in item.get("tool_calls") or ():
                self._call(call.get("id"), call["function"]["name"], call["function"]["arguments"])
            for image in item.get("images", ()):
                self._picture("", image)

    def _read(self, role, content):
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content or ():
            kind = block["type"]
            if kind in ("text", "input_text", "output_text"):
                self.events.append((role, block["text"]))
                self.pairing += [("text", role)] * (role != "tool")
            elif kind == "tool_use":
                self._call(block["id"], block["name"], block["input"])
            elif kind == "tool_result":
                self._output(block["tool_use_id"], block["content"])
            elif kind == "image":
                self._picture(block["source"]["media_type"], block["source"]["data"])
            elif kind in ("image_url", "input_image"):
                url = block["image_url"]["url"] if kind == "image_url" else block["image_url"]
                self._picture(*url.removeprefix("data:").split(";base64,"))

    def _call(self, id, name, arguments):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, separators=(",", ":"))
        self.events.append(("call", f"{name} {text}"))
        self.pairing.append(("call", id))

    def _output(self, id, content):
        self.pairing.append(("output", id))
        self._read("tool", content)

    def _picture(self, media_type, data):
        self.pictures.append((media_type, base64.b64decode(data, validate=True)))
        self.events.append(("picture", data))
