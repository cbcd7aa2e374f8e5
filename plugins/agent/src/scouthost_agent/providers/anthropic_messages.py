"""Anthropic's Messages API."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import anthropic
from anthropic.types import RawMessageStreamEvent

from scouthost_agent.providers.api import Capacity, Completion, Entry, ModelError, Request, StreamCut, ToolCall
from scouthost_agent.providers.capacities import ask_capacity
from scouthost_agent.providers.layouts import Part, call_part, laid_out, reasoning_part, text_part

_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_REASONING = ("thinking", "redacted_thinking")
_WHOLE_ENDS = ("end_turn", "tool_use", "stop_sequence")
_LENGTH_ENDS = ("max_tokens", "model_context_window_exceeded")
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


def complete(request: Request, on_text: Callable[[str], None]) -> Completion:
    tools: list[Any] = [
        {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
        for tool in request.tools
    ]
    system: list[Any] = [{"type": "text", "text": request.system, **_CACHE_MARK}] if request.system else []
    messages, prefix = _messages(request)
    _mark_for_cache(messages)
    with _client(request) as client:
        stream = client.messages.create(
            model=request.model,
            max_tokens=request.answer_tokens,
            system=system or anthropic.omit,
            messages=messages,
            tools=tools or anthropic.omit,
            stream=True,
            extra_body=dict(request.options),
        )
        try:
            with stream:
                return _gather(stream, on_text, prefix)
        except (anthropic.APIError, ValueError) as error:
            raise StreamCut(str(error)) from None


def capacity(request: Request) -> Capacity:
    def fetch(url: str, body: Any, timeout: float) -> Any:
        with _client(request) as client:
            if body is None:
                return client.get(url, cast_to=object, options={"timeout": timeout})
            return client.post(url, cast_to=object, body=body, options={"timeout": timeout})

    # The SDK puts its base URL before these paths.
    return ask_capacity(request, fetch, anthropic.APIError, "/v1/models?limit=1000", "")


def _client(request: Request) -> anthropic.Anthropic:
    is_token = request.key_variable == "ANTHROPIC_AUTH_TOKEN"
    # Without a key of ours the SDK would look for one, and send it to a server that it was not meant for.
    return anthropic.Anthropic(
        api_key=None if is_token else request.key or "none",
        auth_token=request.key if is_token else None,
        base_url=request.base_url,
        timeout=request.timeout,
        max_retries=0,
    )


def _messages(request: Request) -> tuple[list[Any], str]:
    """Return the conversation as this API takes it, and a digest of the whole request.

    The service binds a block of thinking to all that came before it, and refuses the block if any of that has changed,
    as it does when a conversation is shortened. So each answer's state holds the digest of its request, and its
    thinking goes back only where that still matches.
    """
    messages: list[dict[str, Any]] = []
    prefix = hashlib.sha256(json.dumps([request.system, request.tools]).encode())
    for entry in request.entries:
        if entry.role == "assistant":
            is_bound_here = isinstance(entry.state, dict) and entry.state.get("prefix") == prefix.hexdigest()
            role, blocks = "assistant", _answer_blocks(entry, entry.state["layout"] if is_bound_here else None)
        else:
            role, blocks = "user", _user_blocks(entry)
        prefix.update(json.dumps([role, blocks]).encode())
        # The outputs of one round of calls must share a message, so neighbours of one role are joined.
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += blocks
    return messages, prefix.hexdigest()


def _mark_for_cache(messages: list[Any]) -> None:
    """Mark the end of this request, to be cached, and the end of the one before, where the cache is to be read."""
    users_messages = [message for message in messages if message["role"] == "user"]
    for message in users_messages[-2:]:
        message["content"][-1] |= _CACHE_MARK


def _user_blocks(entry: Entry) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [{"type": "text", "text": entry.text}]
    if entry.picture:
        source = {"type": "base64", "media_type": entry.picture.media_type, "data": entry.picture.data}
        blocks.append({"type": "image", "source": source})
    if entry.role == "user":
        return blocks
    result = {"content": blocks if entry.picture else entry.text, "is_error": entry.failed}
    return [{"type": "tool_result", "tool_use_id": _safe_id(entry.call_id), **result}]


def _answer_blocks(entry: Entry, layout: list[Part] | None) -> list[dict[str, Any]]:
    blocks = []
    for piece, fields in laid_out(entry, layout):
        if piece is None:
            blocks.append(fields)
        elif isinstance(piece, ToolCall):
            call = {"id": _safe_id(piece.id), "name": piece.name, "input": json.loads(piece.arguments)}
            blocks.append({"type": "tool_use", **call})
        else:
            blocks.append({"type": "text", "text": piece})
    return blocks


def _safe_id(id: str) -> str:
    """Return a call's id in a form that this API takes.

    A chat that began with another provider may hold ids that it refuses.
    """
    return re.sub(r"[^A-Za-z0-9_-]", lambda match: f"-{ord(match[0]):x}", id)


def _gather(events: Iterable[RawMessageStreamEvent], on_text: Callable[[str], None], prefix: str) -> Completion:
    """Read raw events: the SDK's own accumulator would complete cut-off tool arguments as if they were whole."""
    blocks: dict[int, dict[str, Any]] = {}
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    usage: dict[str, Any] = {}
    stop = None
    for event in events:
        if event.type == "message_start" and event.message.usage:
            usage |= event.message.usage.model_dump(exclude_none=True)
        elif event.type == "content_block_start":
            blocks[event.index] = event.content_block.model_dump(exclude_none=True)
        elif event.type == "content_block_delta":
            for field in ("text", "partial_json", "thinking", "signature"):
                if piece := getattr(event.delta, field, None):
                    pieces[event.index, field].append(piece)
            if event.delta.type == "text_delta":
                on_text(event.delta.text)
        elif event.type == "message_delta":
            stop = event.delta.stop_reason or stop
            usage |= event.usage.model_dump(exclude_none=True) if event.usage else {}
    for (index, field), parts in pieces.items():
        blocks[index][field] = blocks[index].get(field, "") + "".join(parts)
    _check_end(stop)
    return _completion(list(blocks.values()), stop, usage, prefix)


def _check_end(stop: str | None) -> None:
    if stop is None:
        raise StreamCut("the stream ended before the answer did")
    if stop == "refusal":
        raise ModelError("its content filter stopped the answer")
    if stop not in (*_WHOLE_ENDS, *_LENGTH_ENDS):
        raise StreamCut(f"the server ended it with the reason {stop}")


def _completion(blocks: list[dict[str, Any]], stop: str | None, usage: dict[str, Any], prefix: str) -> Completion:
    texts: list[str] = []
    calls: list[ToolCall] = []
    layout: list[Part] = []
    for block in blocks:
        if block["type"] in _REASONING:
            layout.append(reasoning_part(block))
        elif block["type"] == "text":
            texts.append(block.get("text", ""))
            layout.append(text_part(texts[-1]))
        elif block["type"] == "tool_use":
            arguments = block.get("partial_json") or json.dumps(block.get("input", {}))
            calls.append(ToolCall(block.get("id", ""), block["name"], arguments))
            layout.append(call_part())
    # Thinking that was cut off has no signature, and the API refuses a message that ends with thinking.
    while layout and "reasoning" in layout[-1]:
        layout.pop()
    has_reasoning = any("reasoning" in part for part in layout)
    return Completion(
        "".join(texts),
        calls,
        hit_length=stop in _LENGTH_ENDS,
        filled_context=stop == "model_context_window_exceeded",
        prompt_tokens=sum(usage.get(name, 0) for name in _PROMPT_COUNTS),
        cached_tokens=usage.get("cache_read_input_tokens", 0),
        completion_tokens=usage.get("output_tokens", 0),
        state={"prefix": prefix, "layout": layout} if has_reasoning else None,
    )
