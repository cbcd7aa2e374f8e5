"""OpenAI's Responses API. The service stores nothing: each request holds the whole conversation."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import openai
from openai.types.responses import Response, ResponseStreamEvent

from scouthost_agent.providers.api import Completion, Entry, ModelError, Request, StreamCut, ToolCall
from scouthost_agent.providers.layouts import Part, call_part, laid_out, reasoning_part, text_part

_PASSING_FAILURES = (None, "server_error", "rate_limit_exceeded", "server_is_overloaded", "slow_down")


def complete(client: openai.OpenAI, request: Request, on_text: Callable[[str], None]) -> Completion:
    # A strict tool would have to make each of its inputs required.
    tools: list[Any] = [{"type": "function", **tool, "strict": False} for tool in request.tools]
    items: list[Any] = [item for entry in request.entries for item in _items(entry)]
    options = _translated(request.options)
    stream = client.responses.create(
        model=request.model,
        instructions=request.system or openai.omit,
        input=items,
        tools=tools or openai.omit,
        store=False,
        include=["reasoning.encrypted_content"],
        stream=True,
        extra_body=options,
    )
    try:
        with stream:
            return _gather(stream, on_text, options.get("max_output_tokens"))
    except (openai.APIError, ValueError) as error:
        raise StreamCut(str(error)) from None


def _translated(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options with this API's names for those of Chat Completions, so that one chat serves both."""
    options = dict(given)

    def nest(table: str, name: str, value: Any) -> None:
        earlier = options.get(table)
        options[table] = (earlier if isinstance(earlier, dict) else {}) | {name: value}

    for name in ("max_tokens", "max_completion_tokens"):
        if name in options:
            options["max_output_tokens"] = options.pop(name)
    if "reasoning_effort" in options:
        nest("reasoning", "effort", options.pop("reasoning_effort"))
    if "verbosity" in options:
        nest("text", "verbosity", options.pop("verbosity"))
    if "response_format" in options:
        nest("text", "format", _flattened(options.pop("response_format"), "json_schema"))
    if "tool_choice" in options:
        options["tool_choice"] = _flattened(options["tool_choice"], "function")
    return options


def _flattened(value: Any, inner: str) -> Any:
    """Return a table with the keys of an inner one lifted into it, which is how this API writes both."""
    if isinstance(value, dict) and isinstance(value.get(inner), dict):
        return {key: item for key, item in value.items() if key != inner} | value[inner]
    return value


def _items(entry: Entry) -> Iterator[dict[str, Any]]:
    if entry.role == "assistant":
        yield from _answer_items(entry)
        return
    content: Any = entry.text
    if entry.picture:
        picture = {"type": "input_image", "image_url": entry.picture.url, "detail": "auto"}
        content = [{"type": "input_text", "text": entry.text}, picture]
    if entry.role == "tool":
        yield {"type": "function_call_output", "call_id": entry.call_id, "output": content}
    else:
        yield {"type": "message", "role": "user", "content": content}


def _answer_items(entry: Entry) -> Iterator[dict[str, Any]]:
    for piece, fields in laid_out(entry, entry.state if isinstance(entry.state, list) else None):
        if piece is None:
            yield fields
        elif isinstance(piece, ToolCall):
            call = {"call_id": piece.id, "name": piece.name, "arguments": piece.arguments}
            yield {"type": "function_call", **call, **fields}
        else:
            content = [{"type": "output_text", "text": piece, "annotations": []}]
            yield {"type": "message", "role": "assistant", "status": "completed", "content": content, **fields}


def _gather(events: Iterable[ResponseStreamEvent], on_text: Callable[[str], None], limit: Any) -> Completion:
    items: list[dict[str, Any]] = []
    for event in events:
        if event.type == "response.output_text.delta" or event.type == "response.refusal.delta":
            on_text(event.delta)
        elif event.type == "response.output_item.done":
            # Only here is the encrypted reasoning sure to be whole.
            items.append(event.item.model_dump(exclude_none=True, by_alias=True, warnings=False))
        elif event.type == "error":
            raise _failure(event.code, event.message)
        elif event.type == "response.failed":
            error = event.response.error
            raise _failure(error.code, error.message) if error else _failure(None, "the response failed")
        elif event.type == "response.completed" or event.type == "response.incomplete":
            return _completion(items, event.response, limit)
    raise StreamCut("the stream ended before the answer did")


def _failure(code: str | None, message: str) -> ModelError:
    kind = StreamCut if code in _PASSING_FAILURES else ModelError
    return kind(f"{message} ({code})" if code else message)


def _completion(items: list[dict[str, Any]], response: Response, limit: Any) -> Completion:
    reason = response.incomplete_details and response.incomplete_details.reason
    if reason == "content_filter":
        raise ModelError("its content filter stopped the answer")
    if response.status != "completed" and reason != "max_output_tokens":
        raise StreamCut(f"the server ended it with the reason {reason or response.status}")

    texts: list[str] = []
    calls: list[ToolCall] = []
    layout: list[Part] = []
    for item in items:
        # The service checks by these ids that each block of reasoning is followed by what it led to.
        fields = {name: item[name] for name in ("id", "phase") if name in item}
        if item["type"] == "reasoning":
            layout.append(reasoning_part(item))
        elif item["type"] == "message":
            texts.append("".join(part.get("text") or part.get("refusal", "") for part in item["content"]))
            layout.append(text_part(texts[-1], **fields))
        elif item["type"] == "function_call":
            calls.append(ToolCall(item.get("call_id", ""), item["name"], item.get("arguments", "")))
            layout.append(call_part(**fields))
    # Reasoning that led to nothing, because the answer was cut off there, would be refused.
    while layout and "reasoning" in layout[-1]:
        layout.pop()
    must_go_back = any(item["type"] == "reasoning" or "phase" in item for item in items)

    usage = response.usage
    details = usage and usage.input_tokens_details
    answer_tokens = (usage and usage.output_tokens) or 0
    return Completion(
        "".join(texts),
        calls,
        # llama.cpp calls a response completed even when it stopped at the limit.
        hit_length=reason == "max_output_tokens" or answer_tokens == limit,
        prompt_tokens=(usage and usage.input_tokens) or 0,
        cached_tokens=(details and details.cached_tokens) or 0,
        completion_tokens=answer_tokens,
        state=layout if must_go_back else None,
    )
