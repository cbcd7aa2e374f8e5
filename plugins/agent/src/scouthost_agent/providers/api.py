"""What a model provider takes and gives."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import attrs

from scouthost import TaskError


class ModelError(TaskError):
    """The model could not be reached, or refused the request."""


class StreamCut(ModelError):
    """The answer broke off after it had begun. The request is made again."""


class ContextFull(ModelError):
    """The request does not fit the model's context. The conversation is shortened, and the request made again.

    Attributes:
        context_tokens: The size of the context, if the server named it.
    """

    def __init__(self, message: str, context_tokens: int | None = None) -> None:
        super().__init__(message)
        self.context_tokens = context_tokens


@attrs.frozen
class ToolCall:
    """A model's request to run a tool. `arguments` is its text, which need not be valid JSON."""

    id: str
    name: str
    arguments: str


@attrs.frozen
class Picture:
    """An image of a size and a type that models take. `data` is in base64."""

    media_type: str
    data: str = attrs.field(repr=False)
    width: int
    height: int

    @property
    def url(self) -> str:
        """Return the picture as a `data:` URL."""
        return f"data:{self.media_type};base64,{self.data}"


@attrs.frozen
class Entry:
    """One message as a model is shown it.

    Attributes:
        role: An assistant entry with calls is followed by one `tool` entry for each.
        text: What was said, or the tool's output.
        calls: Of the assistant; here their arguments are always a JSON object.
        call_id: The call that a tool's output answers.
        failed: Whether that call failed.
        state: The `Completion.state` of this answer, if the same model gave it and it has not been edited.
        picture: One that the user or a tool shows along with the text.
    """

    role: Literal["user", "assistant", "tool"]
    text: str
    calls: Sequence[ToolCall] = ()
    call_id: str = ""
    failed: bool = False
    state: Any = None
    picture: Picture | None = None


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
        answer_tokens: The limit for the answer, where the API demands one and the options set none.
        quirks: What the provider has found out about the server. It may add to this set, which lasts for the turn.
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
    answer_tokens: int
    quirks: set[str]


@attrs.frozen
class Completion:
    """A model's whole answer to one request.

    Attributes:
        text: What it said.
        calls: The tools that it asks for.
        hit_length: Whether it stopped at a limit of tokens.
        filled_context: Whether the server said that this limit was the end of the context.
        prompt_tokens: As the server counted them; 0 if it did not.
        cached_tokens: Those of the prompt's tokens that came from the server's cache.
        completion_tokens: The tokens of the answer, reasoning included.
        state: JSON data that must be sent back with this answer, such as signed reasoning. The chat keeps it.
    """

    text: str
    calls: Sequence[ToolCall] = ()
    hit_length: bool = attrs.field(default=False, kw_only=True)
    filled_context: bool = attrs.field(default=False, kw_only=True)
    prompt_tokens: int = attrs.field(default=0, kw_only=True)
    cached_tokens: int = attrs.field(default=0, kw_only=True)
    completion_tokens: int = attrs.field(default=0, kw_only=True)
    state: Any = attrs.field(default=None, kw_only=True)


@attrs.frozen(kw_only=True)
class Capacity:
    """What a server tells of a model.

    Attributes:
        context_tokens: The size of its context, if that is told.
        takes_pictures: False if it is known to take none.
        check: For a server that cuts a long request without a word: raises `ContextFull` if it would cut this one.
    """

    context_tokens: int | None = None
    takes_pictures: bool = True
    check: Callable[[Request], None] | None = None


@attrs.frozen(eq=False)
class Provider:
    """A way to call models.

    Attributes:
        name: The value of the setting `provider`.
        complete: Makes one request, passes each piece of text to its second argument, and returns the whole answer.
            The text of whatever it raises is shown, with keys removed. An error with a `status_code` of 429 or 5xx
            has the request made again.
        key_variables: Where its key is looked for, in order. With none, it needs no key.
        url_variable: The variable that holds a base URL.
        package: The module that it needs installed.
        capacity: Asks the server about the model. It is called at most once in a turn.
        max_tools: The number of tools that one request may hold.
        only_by_name: Whether it is used only when a setting names it, and not because its variables are set.
    """

    name: str
    complete: Callable[[Request, Callable[[str], None]], Completion]
    key_variables: Sequence[str] = attrs.field(default=(), kw_only=True)
    url_variable: str | None = attrs.field(default=None, kw_only=True)
    package: str | None = attrs.field(default=None, kw_only=True)
    capacity: Callable[[Request], Capacity] | None = attrs.field(default=None, kw_only=True)
    max_tools: int | None = attrs.field(default=None, kw_only=True)
    only_by_name: bool = attrs.field(default=False, kw_only=True)
