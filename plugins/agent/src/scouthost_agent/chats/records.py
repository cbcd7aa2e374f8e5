"""The messages of a chat that hold one line of JSON."""

import json
import math
from typing import Any

from scouthost import ParameterError
from scouthost_agent.chats.reading import Message

JSON_ROLES = ("function_call", "function_call_output", "reasoning", "shortened")


def parse_arguments(text: str) -> dict[str, Any]:
    """Return a call's arguments. Some servers send no text for none."""
    try:
        arguments = json.loads(text.strip() or "{}", parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise ParameterError(f"The arguments are not valid JSON ({error}). Send the call again.") from None
    if not isinstance(arguments, dict):
        raise ParameterError("The arguments must be one JSON object. Send the call again.")
    return arguments


def read_record(role: str, content: str, key: str) -> dict[str, Any]:
    """Return a message's JSON object, which must have a value for the given key."""
    try:
        record = parse_arguments(content)
    except ParameterError:
        record = {}
    if not record.get(key):
        raise ParameterError(
            f'`{role}: {content[:80]}` is not a JSON object with "{key}". Mend or remove that line, or if it is text, '
            f"put a backslash before it: \\{role}:"
        )
    return record


def json_message(role: str, record: dict[str, Any]) -> Message:
    return Message(role, as_text(record))


def as_text(value: Any) -> str:
    """Return text as it is, and any other value as JSON."""
    return encodable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def encodable(text: str) -> str:
    """Escape lone surrogates, as in a file name that is not UTF-8, since they cannot be sent.

    Its escape is also valid in JSON.
    """
    return text.encode(errors="backslashreplace").decode()


def _finite(text: str) -> float:
    """Python reads NaN and 1e999, but could not write them back as JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number
