"""What a chat sets for the next answer: endpoint, model, limits, and options for the model."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from scouthost import ParameterError
from scouthost_agent.chats.reading import Message

# With these a chat could reach another server, hold a key, or go around the tool loop.
_RESERVED = ("url", "base_url", "key", "api_key", "backend", "provider", "messages", "system", "tools", "stream", "n")


def options_of(messages: Sequence[Message]) -> dict[str, Any]:
    """Return the options in force at the end of a chat, `endpoint` and `model` among them."""
    lasting: dict[str, Any] = {}
    lapsing: dict[str, Any] = {}
    for index, (role, content) in enumerate(messages):
        if role in ("endpoint", "model"):
            role, content = "sticky_option", f"{role} {content}"
        if role in ("option", "sticky_option"):
            name, value = _parse(content)
            lapsing.pop(name, None)
            (lapsing if role == "option" else lasting)[name] = value
        elif role == "assistant" and not _is_followed_by_call(messages, index):
            lapsing.clear()
    return lasting | lapsing


def _is_followed_by_call(messages: Sequence[Message], index: int) -> bool:
    """Return whether the model said this along with its calls, so that it is not yet its answer."""
    return index + 1 < len(messages) and messages[index + 1].role == "function_call"


def take_limit(options: dict[str, Any], name: str, settings: Mapping[str, Any]) -> int:
    """Remove one of the loop's own limits from the options; the settings give its default."""
    value = options.pop(name, settings[name])
    if type(value) is not int or value < 1:
        raise ParameterError(f"{name} must be a whole number of 1 or more, not {str(value)[:40]}.")
    return value


def _parse(line: str) -> tuple[str, Any]:
    name, *rest = line.split(maxsplit=1) or [""]
    if not rest or not name.isidentifier():
        raise ParameterError("An option is a name, a space and a value, such as `option: temperature 0.2`.")
    if name in _RESERVED:
        raise ParameterError(
            f"A chat cannot set the option {name}. Remove that line; servers and keys are set up in plugins.toml "
            "and chosen with `endpoint:`."
        )
    text = rest[0].strip()
    if name in ("endpoint", "model"):
        if "\n" in text:
            raise ParameterError(f"`{name}:` takes one name, on its own line. Start the text after it with `user:`.")
        return name, text
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN, which no request could carry
    except (ValueError, RecursionError):
        return name, text
    return name, value
