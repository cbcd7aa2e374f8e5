"""What a model provider takes and gives."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import attrs

from scouthost import TaskError


class ModelError(TaskError):
    """The model could not be reached, or refused the request."""


class StreamCut(ModelError):
    """The answer broke off after it had begun. The request is made again."""


@attrs.frozen
class ToolCall:
    """A model's request to run a tool. `arguments` is its text, which need not be valid JSON."""

    id: str
    name: str
    arguments: str


@attrs.frozen
class Entry:
    """One message as a model is shown it.

    Attributes:
        role: An assistant entry with calls is followed by one `tool` entry for each.
        text: What was said, or the tool's output.
        calls: Of the assistant; here their arguments are always a JSON object.
        call_id: The call that a tool's output answers.
        failed: Whether that call failed.
        state: The `Completion.state` of an entry from this turn.
    """

    role: Literal["user", "assistant", "tool"]
    text: str
    calls: Sequence[ToolCall] = ()
    call_id: str = ""
    failed: bool = False
    state: Any = None


@attrs.frozen(kw_only=True)
class Request:
    """One call of a model.

    Attributes:
        model: Its name.
        base_url: None for the provider's own service.
        key: None for a server that needs none.
        key_variable: The variable that the key came from.
        system: The chat's system messages, joined.
        entries: The conversation.
        tools: Each with `name`, `description` and `parameters`, a JSON Schema.
        options: The chat's options, for the request's body.
        timeout: Seconds to wait for the next piece of the answer.
        retries: How often to repeat a request that was refused for a passing reason.
    """

    model: str
    base_url: str | None = attrs.field(repr=False)
    key: str | None = attrs.field(repr=False)
    key_variable: str | None
    system: str
    entries: Sequence[Entry]
    tools: Sequence[Mapping[str, Any]]
    options: Mapping[str, Any]
    timeout: float
    retries: int


@attrs.frozen
class Completion:
    """A model's whole answer to one request.

    Attributes:
        text: What it said.
        calls: The tools that it asks for.
        hit_length: Whether it stopped at its limit of tokens.
        prompt_tokens: As the server counted them; 0 if it did not.
        completion_tokens: Likewise.
        state: What the provider must send back with this answer during the turn, such as signed reasoning.
    """

    text: str
    calls: Sequence[ToolCall] = ()
    hit_length: bool = attrs.field(default=False, kw_only=True)
    prompt_tokens: int = attrs.field(default=0, kw_only=True)
    completion_tokens: int = attrs.field(default=0, kw_only=True)
    state: Any = attrs.field(default=None, kw_only=True)


@attrs.frozen(eq=False)
class Provider:
    """A way to call models.

    Attributes:
        name: The value of the setting `provider`.
        complete: Makes a request, passes each piece of text to its second argument, and returns the whole answer.
            The text of whatever it raises is shown, with keys removed.
        key_variables: Where its key is looked for, in order. With none, it needs no key.
        url_variable: The variable that holds a base URL.
        package: The module that it needs installed.
    """

    name: str
    complete: Callable[[Request, Callable[[str], None]], Completion]
    key_variables: Sequence[str] = attrs.field(default=(), kw_only=True)
    url_variable: str | None = attrs.field(default=None, kw_only=True)
    package: str | None = attrs.field(default=None, kw_only=True)
