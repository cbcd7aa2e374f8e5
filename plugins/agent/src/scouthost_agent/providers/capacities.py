"""Asking a server how much its model takes. Each kind of server tells it in its own way, or not at all."""

import functools
import json
from collections.abc import Callable
from typing import Any

from scouthost_agent.providers.api import Capacity, ContextFull, Entry, Request

Fetch = Callable[[str, Any, float], Any]
"""Takes a URL, a body to post or None, and a timeout. Returns the JSON of the answer."""

_SECONDS_FOR_A_LOOK_UP = 10.0
# The names that Anthropic, vLLM, llama.cpp, OpenRouter, Groq and Mistral use, in that order.
_SIZE_NAMES = ("max_input_tokens", "max_model_len", "n_ctx", "context_length", "context_window", "max_context_length")
# No chat template adds more tokens than this to a message or a tool.
_MOST_FRAMING = 200


def ask_capacity(request: Request, fetch: Fetch, failure: type[Exception], models_url: str, root_url: str) -> Capacity:
    """Return what a server tells of a model.

    Args:
        request: Names the model.
        fetch: Makes a request with the provider's SDK.
        failure: What that SDK raises. A server need not answer any of these questions.
        models_url: Where the server lists its models.
        root_url: Where Ollama's own API would be.
    """

    def look_up(url: str, body: Any = None, timeout: float = _SECONDS_FOR_A_LOOK_UP) -> dict[str, Any]:
        try:
            answer = fetch(url, body, timeout)
        except (failure, ValueError):
            return {}
        return answer if isinstance(answer, dict) else {}

    models = _tables(look_up(models_url).get("data"))
    named = [model for model in models if model.get("id") == request.model]
    # A server of one model answers to any name.
    if size := _size_in(models if len(models) == 1 else named):
        return Capacity(context_tokens=size)
    if request.base_url is None or "models" not in look_up(f"{root_url}/api/ps"):
        return Capacity()

    # This is Ollama, which settles the size of the context only as it loads the model.
    look_up(f"{root_url}/api/generate", {"model": request.model}, request.timeout)
    loaded = _tables(look_up(f"{root_url}/api/ps").get("models"))
    size = _size_in([model for model in loaded if model.get("name") in (request.model, f"{request.model}:latest")])
    abilities = look_up(f"{root_url}/api/show", {"model": request.model}).get("capabilities")
    return Capacity(
        context_tokens=size,
        takes_pictures=not abilities or "vision" in abilities,
        check=functools.partial(_check_with_ollama, fetch, failure, f"{root_url}/api/chat", size),
    )


def _tables(listed: Any) -> list[dict[str, Any]]:
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def _size_in(models: list[dict[str, Any]]) -> int | None:
    for model in models:
        for table in _tables([model, model.get("meta")]):
            for name in _SIZE_NAMES:
                if isinstance(size := table.get(name), int) and size > 0:
                    return size
    return None


def _check_with_ollama(fetch: Fetch, failure: type[Exception], url: str, size: int | None, request: Request) -> None:
    """Raise `ContextFull` if Ollama would drop the oldest messages of a request.

    Only its own API can be told to refuse instead, so that one is asked for one token. The server keeps the prompt in
    its cache, which makes the real request that follows cheap.
    """
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += [_ollama_message(entry) for entry in request.entries]
    tools = [{"type": "function", "function": tool} for tool in request.tools]
    # A token is at least one byte, so a request with fewer bytes than the context has tokens must fit.
    most_tokens = len(json.dumps([messages, tools])) + _MOST_FRAMING * (len(messages) + len(tools))
    if size and most_tokens < size and not any(entry.picture for entry in request.entries):
        return
    body = {"model": request.model, "messages": messages, "tools": tools, "stream": False, "truncate": False}
    try:
        fetch(url, body | {"options": {"num_predict": 1}}, request.timeout)
    except failure as refusal:
        # Any other fault is left for the real request to meet and explain.
        if "context" in str(refusal) and "exceed" in str(refusal):
            raise ContextFull("the input exceeds the context length", size) from None


def _ollama_message(entry: Entry) -> dict[str, Any]:
    calls = [{"function": {"name": call.name, "arguments": json.loads(call.arguments)}} for call in entry.calls]
    message: dict[str, Any] = {"role": entry.role, "content": entry.text, "tool_calls": calls}
    if entry.picture:
        message["images"] = [entry.picture.data]
    if isinstance(entry.state, dict) and isinstance(thinking := entry.state.get("reasoning"), str):
        message["thinking"] = thinking
    return message
