"""The Chat Completions API, which Ollama, vLLM, llama.cpp, Gemini and DeepSeek speak."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall

from scouthost_agent.providers.api import Completion, Entry, ModelError, Picture, Request, StreamCut, ToolCall

# Servers invent reasons for an answer that failed, such as `abort`, so those for a whole one are listed.
_WHOLE_ENDS = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence")
_LENGTH_ENDS = ("length", "max_tokens", "model_length")
# DeepSeek's name for the text of reasoning, and that of Ollama and vLLM.
_REASONING_TEXTS = ("reasoning_content", "reasoning")
# Each quirk that a server may have, with the refusal that shows it.
_QUIRKS = {
    "wants max_completion_tokens": r"[Uu]se 'max_completion_tokens'",
    "wants reasoning_content": r"reasoning_content.{0,60}(must be passed|is missing)|Missing `reasoning_content",
    "wants thought_signature": r"missing a `?thought_signature",
    "refuses reasoning": r"\breasoning(_content|_details)?\W.{0,60}(unsupported|not permitted|not be included)",
}
# Gemini documents this value for a call that it did not make itself.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def complete(client: openai.OpenAI, request: Request, on_text: Callable[[str], None]) -> Completion:
    try:
        stream = _open_stream(client, request)
    except openai.BadRequestError as refusal:
        shown = {quirk for quirk, wording in _QUIRKS.items() if re.search(wording, str(refusal))}
        if shown <= request.quirks:
            raise
        request.quirks.update(shown)
        return complete(client, request, on_text)
    try:
        with stream:
            return _gather(stream, on_text)
    except (openai.APIError, ValueError) as error:
        raise StreamCut(str(error)) from None


def _open_stream(client: openai.OpenAI, request: Request) -> openai.Stream[ChatCompletionChunk]:
    tools: list[Any] = [{"type": "function", "function": tool} for tool in request.tools]
    options = dict(request.options)
    if "max_tokens" in options and "wants max_completion_tokens" in request.quirks:
        options["max_completion_tokens"] = options.pop("max_tokens")
    return client.chat.completions.create(
        model=request.model,
        messages=_messages(request),
        tools=tools or openai.omit,
        stream=True,
        stream_options={"include_usage": True},
        extra_body=options,
    )


def _messages(request: Request) -> list[Any]:
    messages: list[dict[str, Any]] = [{"role": "system", "content": request.system}] if request.system else []
    # A tool's message holds text only, so a user's message brings the pictures after the last output of a round.
    waiting: list[dict[str, Any]] = []
    for entry in request.entries:
        if waiting and entry.role != "tool":
            messages.append({"role": "user", "content": waiting})
            waiting = []
        if entry.role == "assistant":
            messages.append(_assistant_message(entry, request.quirks))
        elif entry.role == "user":
            content = _with_picture(entry.text, entry.picture) if entry.picture else entry.text
            messages.append({"role": "user", "content": content})
        else:
            messages.append({"role": "tool", "content": entry.text, "tool_call_id": entry.call_id})
            if entry.picture:
                waiting += _with_picture(f"[The picture that the call {entry.call_id} returned.]", entry.picture)
    if waiting:
        messages.append({"role": "user", "content": waiting})
    return messages


def _with_picture(text: str, picture: Picture) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": picture.url}}]


def _assistant_message(entry: Entry, quirks: set[str]) -> dict[str, Any]:
    """Return an answer with the fields of reasoning that it came with, and stand-ins for those that are demanded."""
    state = entry.state if isinstance(entry.state, dict) else {}
    message: dict[str, Any] = {"role": "assistant", "content": entry.text or None}
    if "refuses reasoning" not in quirks:
        message |= {name: state[name] for name in (*_REASONING_TEXTS, "reasoning_details") if name in state}
    if "wants reasoning_content" in quirks:
        message.setdefault("reasoning_content", "")
    for position, call in enumerate(entry.calls):
        sent: dict[str, Any] = {"id": call.id, "type": "function"}
        sent["function"] = {"name": call.name, "arguments": call.arguments}
        if extra := state.get("extra_content", {}).get(str(position)):
            sent["extra_content"] = extra
        elif position == 0 and "wants thought_signature" in quirks:
            sent["extra_content"] = _NO_SIGNATURE
        message.setdefault("tool_calls", []).append(sent)
    return message


def _gather(chunks: Iterable[ChatCompletionChunk], on_text: Callable[[str], None]) -> Completion:
    text: list[str] = []
    calls, reasoning = _Calls(), _Reasoning()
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
            reasoning.add(choice.delta)
            for part in choice.delta.tool_calls or ():
                calls.add(part)
    _check_end(finish)
    details = usage and usage.prompt_tokens_details
    return Completion(
        "".join(text),
        calls.whole(),
        hit_length=finish in _LENGTH_ENDS,
        prompt_tokens=(usage and usage.prompt_tokens) or 0,
        cached_tokens=(details and details.cached_tokens) or 0,
        completion_tokens=(usage and usage.completion_tokens) or 0,
        state=(reasoning.whole() | calls.signatures()) or None,
    )


def _check_end(finish: str | None) -> None:
    if finish is None:
        raise StreamCut("the stream ended before the answer did")
    if finish == "content_filter":
        raise ModelError("its content filter stopped the answer")
    if finish not in (*_WHOLE_ENDS, *_LENGTH_ENDS):
        raise StreamCut(f"the server ended it with the reason {finish}")


class _Reasoning:
    """The fields in which servers stream reasoning. Each is sent back under the name that it came with."""

    def __init__(self) -> None:
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._details: list[dict[str, Any]] = []

    def add(self, delta: ChoiceDelta) -> None:
        for name in _REASONING_TEXTS:
            if isinstance(piece := getattr(delta, name, None), str) and piece:
                self._texts[name].append(piece)
        # OpenRouter passes on its vendors' signed blocks here. The pieces of one block share a type and an index.
        for detail in getattr(delta, "reasoning_details", None) or ():
            last = self._details[-1] if self._details else {}
            is_same_block = all(last.get(key) == detail.get(key) for key in ("type", "index"))
            if is_same_block and last and "data" not in detail:
                joined = {key: last[key] + (detail.get(key) or "") for key in ("text", "summary") if last.get(key)}
                last |= {key: value for key, value in detail.items() if value} | joined
            else:
                self._details.append(dict(detail))

    def whole(self) -> dict[str, Any]:
        fields: dict[str, Any] = {name: "".join(pieces) for name, pieces in self._texts.items()}
        if self._details:
            fields["reasoning_details"] = self._details
        return fields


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
            name = next((function.name for function in functions if function.name), "")
            calls.append(ToolCall(parts[0].id or "", name, "".join(function.arguments or "" for function in functions)))
        return calls

    def signatures(self) -> dict[str, Any]:
        """Return, as a part of the answer's state, what Gemini has attached to the calls, by their positions."""
        attached = {}
        for position, parts in enumerate(self._calls):
            for part in parts:
                if extra := getattr(part, "extra_content", None):
                    attached[str(position)] = extra
        return {"extra_content": attached} if attached else {}
