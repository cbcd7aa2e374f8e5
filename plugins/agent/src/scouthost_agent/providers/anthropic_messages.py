"""Anthropic's Messages API."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import anthropic
from anthropic.types import RawMessageStreamEvent

from scouthost_agent.providers.api import Completion, Entry, ModelError, Request, StreamCut, ToolCall

# The API demands a limit. A chat's `option: max_tokens` replaces this one.
_MAX_TOKENS = 8192
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_REASONING = ("thinking", "redacted_thinking")


def complete(request: Request, on_text: Callable[[str], None]) -> Completion:
    tools: list[Any] = [
        {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
        for tool in request.tools
    ]
    is_token = request.key_variable == "ANTHROPIC_AUTH_TOKEN"
    # Without a key of ours the SDK would look for one, and send it to a server that it was not meant for.
    with anthropic.Anthropic(
        api_key=None if is_token else request.key or "none",
        auth_token=request.key if is_token else None,
        base_url=request.base_url,
        timeout=request.timeout,
        max_retries=request.retries,
    ) as client:
        stream = client.messages.create(
            model=request.model,
            max_tokens=_MAX_TOKENS,
            system=request.system or anthropic.omit,
            messages=_messages(request.entries),
            tools=tools or anthropic.omit,
            stream=True,
            extra_body=dict(request.options),
        )
        try:
            with stream:
                return _gather(stream, on_text)
        except (anthropic.APIError, ValueError) as error:
            raise StreamCut(str(error)) from None


def _messages(entries: Iterable[Entry]) -> list[Any]:
    """The outputs of one round of calls must share a message, so neighbours of one role are joined."""
    messages: list[dict[str, Any]] = []
    for entry in entries:
        role = "assistant" if entry.role == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += _blocks(entry)
    return messages


def _blocks(entry: Entry) -> list[dict[str, Any]]:
    if entry.role == "tool":
        id = _safe_id(entry.call_id)
        return [{"type": "tool_result", "tool_use_id": id, "content": entry.text, "is_error": entry.failed}]
    text = [{"type": "text", "text": entry.text}] if entry.text.strip() else []
    calls = [
        {"type": "tool_use", "id": _safe_id(call.id), "name": call.name, "input": json.loads(call.arguments)}
        for call in entry.calls
    ]
    return [*(entry.state or ()), *text, *calls]


def _safe_id(id: str) -> str:
    """A chat that began with another provider may hold ids that this API refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda match: f"-{ord(match[0]):x}", id)


def _gather(events: Iterable[RawMessageStreamEvent], on_text: Callable[[str], None]) -> Completion:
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
    return _completion(list(blocks.values()), stop, usage)


def _completion(blocks: list[dict[str, Any]], stop: str | None, usage: dict[str, Any]) -> Completion:
    if stop is None:
        raise StreamCut("the stream ended before the answer did")
    if stop == "refusal":
        raise ModelError("its content filter stopped the answer")
    calls = [
        ToolCall(block.get("id", ""), block["name"], block.get("partial_json") or json.dumps(block.get("input", {})))
        for block in blocks
        if block["type"] == "tool_use"
    ]
    return Completion(
        "".join(block.get("text", "") for block in blocks if block["type"] == "text"),
        calls,
        hit_length=stop in ("max_tokens", "model_context_window_exceeded"),
        prompt_tokens=sum(usage.get(name, 0) for name in _PROMPT_COUNTS),
        completion_tokens=usage.get("output_tokens", 0),
        state=[block for block in blocks if block["type"] in _REASONING],
    )
