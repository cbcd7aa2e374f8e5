"""The Chat Completions API, which Ollama, vLLM and llama.cpp speak too."""

from collections.abc import Callable, Iterable
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall

from scouthost_agent.providers.api import Completion, Entry, ModelError, Request, StreamCut, ToolCall


def complete(request: Request, on_text: Callable[[str], None]) -> Completion:
    messages: list[Any] = [{"role": "system", "content": request.system}] if request.system else []
    messages += map(_message, request.entries)
    tools: list[Any] = [{"type": "function", "function": tool} for tool in request.tools]
    # Without a key of ours the SDK would look for one, and send it to a server that it was not meant for.
    with openai.OpenAI(
        api_key=request.key or "none", base_url=request.base_url, timeout=request.timeout, max_retries=request.retries
    ) as client:
        stream = client.chat.completions.create(
            model=request.model,
            messages=messages,
            tools=tools or openai.omit,
            stream=True,
            stream_options={"include_usage": True},
            extra_body=dict(request.options),
        )
        try:
            with stream:
                return _gather(stream, on_text)
        except (openai.APIError, ValueError) as error:
            raise StreamCut(str(error)) from None


def _message(entry: Entry) -> dict[str, Any]:
    message: dict[str, Any] = {"role": entry.role, "content": entry.text}
    if entry.role == "tool":
        message["tool_call_id"] = entry.call_id
    elif entry.calls:
        message["content"] = entry.text or None
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in entry.calls
        ]
    return message


def _gather(chunks: Iterable[ChatCompletionChunk], on_text: Callable[[str], None]) -> Completion:
    text: list[str] = []
    calls = _Calls()
    finish = usage = None
    for chunk in chunks:
        usage = chunk.usage or usage
        for choice in chunk.choices or ():
            finish = choice.finish_reason or finish
            if not choice.delta:
                continue
            if piece := choice.delta.content or choice.delta.refusal:
                text.append(piece)
                on_text(piece)
            for part in choice.delta.tool_calls or ():
                calls.add(part)
    if finish is None:
        raise StreamCut("the stream ended before the answer did")
    if finish == "content_filter":
        raise ModelError("its content filter stopped the answer")
    return Completion(
        "".join(text),
        calls.whole(),
        hit_length=finish == "length",
        prompt_tokens=(usage and usage.prompt_tokens) or 0,
        completion_tokens=(usage and usage.completion_tokens) or 0,
    )


class _Calls:
    """Tool calls, which arrive in parts."""

    def __init__(self) -> None:
        self._calls: list[list[ChoiceDeltaToolCall]] = []
        self._at_index: dict[int, list[ChoiceDeltaToolCall]] = {}

    def add(self, part: ChoiceDeltaToolCall) -> None:
        parts = self._at_index.get(part.index)
        # Some servers give every call the same index, and tell them apart by id.
        if parts is None or (part.id and part.id != parts[0].id and part.function and part.function.name):
            parts = self._at_index[part.index] = []
            self._calls.append(parts)
        parts.append(part)

    def whole(self) -> list[ToolCall]:
        calls = []
        for parts in self._calls:
            functions = [part.function for part in parts if part.function]
            name = next((each.name for each in functions if each.name), "")
            calls.append(ToolCall(parts[0].id or "", name, "".join(each.arguments or "" for each in functions)))
        return calls
