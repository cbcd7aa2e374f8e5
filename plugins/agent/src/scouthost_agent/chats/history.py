"""Between a chat's messages and what a model is shown."""

import json
import math
from collections.abc import Iterable
from typing import Any

import attrs

from scouthost import ParameterError
from scouthost_agent.chats.reading import Message
from scouthost_agent.providers.api import Entry, ToolCall

_NO_OUTPUT = "This call was interrupted, and its outcome is unknown. Check its effect before you repeat it."


def parse_arguments(text: str) -> dict[str, Any]:
    """A call's arguments. Some servers send no text for none."""
    try:
        arguments = json.loads(text.strip() or "{}", parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise ParameterError(f"The arguments are not valid JSON ({error}). Send the call again.") from None
    if not isinstance(arguments, dict):
        raise ParameterError("The arguments must be one JSON object. Send the call again.")
    return arguments


def call_message(call: ToolCall) -> Message:
    try:
        arguments: Any = parse_arguments(call.arguments)
    except ParameterError:
        arguments = call.arguments
    return json_message("function_call", {"name": call.name, "arguments": arguments, "id": call.id})


def output_message(call: ToolCall, text: str, failed: bool, job: str | None) -> Message:
    more = ({"error": True} if failed else {}) | ({"step": job} if job else {})
    return json_message("function_call_output", {"name": call.name, "content": text, "id": call.id, **more})


def system_text(messages: Iterable[Message]) -> str:
    return _encodable("\n\n".join(content for role, content in messages if role == "system"))


def entries_of(messages: Iterable[Message]) -> list[Entry]:
    """The conversation in the shape that the APIs demand: each call has one output, which follows it at once."""
    rounds: list[tuple[Entry, list[ToolCall]]] = []
    outputs: dict[tuple[int, str], Entry] = {}
    round_of_call: dict[str, int] = {}
    takes_calls = False
    for role, content in messages:
        if role in ("user", "assistant") and content.strip():
            rounds.append((Entry("user" if role == "user" else "assistant", _encodable(content)), []))
            takes_calls = role == "assistant"
        elif role == "function_call":
            if not takes_calls:
                rounds.append((Entry("assistant", ""), []))
            call, takes_calls = _read_call(content), True
            rounds[-1][1].append(call)
            round_of_call[call.id] = len(rounds) - 1
        elif role == "function_call_output":
            output, takes_calls = _read_output(content), False
            if output.call_id not in round_of_call:
                raise ParameterError(
                    f"The chat has a function_call_output with the id {output.call_id[:80]!r}, but no function_call "
                    "with that id before it. Add the call, or remove the output."
                )
            outputs[round_of_call[output.call_id], output.call_id] = output
    entries = []
    for index, (entry, calls) in enumerate(rounds):
        entries.append(attrs.evolve(entry, calls=calls))
        for call in calls:
            entries.append(outputs.get((index, call.id)) or Entry("tool", _NO_OUTPUT, call_id=call.id, failed=True))
    return entries


def _read_call(content: str) -> ToolCall:
    record = _read_record("function_call", content)
    # Scout also saves calls as OpenAI sends them.
    function = record["function"] if isinstance(record.get("function"), dict) else record
    try:
        arguments = parse_arguments(_as_text(function.get("arguments") or {}))
    except ParameterError:
        # Servers refuse a history with broken arguments. The call's output says what was wrong with them.
        arguments = {}
    return ToolCall(_as_text(record["id"]), _as_text(function.get("name") or "unnamed"), _as_text(arguments))


def _read_output(content: str) -> Entry:
    record = _read_record("function_call_output", content)
    text, failed = _as_text(record.get("content", "")), bool(record.get("error"))
    return Entry("tool", text, call_id=_as_text(record["id"]), failed=failed)


def _read_record(role: str, content: str) -> dict[str, Any]:
    try:
        record = parse_arguments(content)
    except ParameterError:
        record = {}
    if not record.get("id"):
        raise ParameterError(f'`{role}: {content[:80]}` is not a JSON object with an "id". Mend or remove that line.')
    return record


def json_message(role: str, record: dict[str, Any]) -> Message:
    return Message(role, _as_text(record))


def _as_text(value: Any) -> str:
    return _encodable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _encodable(text: str) -> str:
    """A lone surrogate, as in a file name that is not UTF-8, cannot be sent. Its escape is also valid in JSON."""
    return text.encode(errors="backslashreplace").decode()


def _finite(text: str) -> float:
    """Python reads NaN and 1e999, but could not write them back as JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number
