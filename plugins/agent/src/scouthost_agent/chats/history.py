"""Between a chat's messages and its rounds, in which each call is joined to its output."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import attrs

from scouthost import ParameterError
from scouthost_agent.chats.reading import Message
from scouthost_agent.chats.records import as_text, encodable, json_message, parse_arguments, read_record
from scouthost_agent.providers.api import ToolCall

_NO_OUTPUT = "This call was interrupted, and its outcome is unknown. Check its effect before you repeat it."
_TOKEN_COUNT = re.compile(r"(?:^|\s)pt=")


@attrs.frozen
class Output:
    """What a tool call came to.

    Attributes:
        text: What the model is told.
        failed: Whether the call failed.
        job: The id of its job, if that was recorded.
        image: The file of a picture that the model is shown along with the text.
        image_digest: The SHA-256 that this file had, since it may be drawn anew later.
    """

    text: str
    failed: bool = False
    job: str | None = None
    image: str | None = None
    image_digest: str | None = None


@attrs.frozen
class Round:
    """A message of the user, or an answer of the model with its calls and their outputs. It is never taken apart.

    Attributes:
        role: Who speaks.
        text: What is said.
        calls: The model's tool calls.
        outputs: One for each call.
        image: The `data:` URL of a picture that the user shows.
        reasoning: The record of what the provider wants back with this answer.
        is_generated: Whether a model gave this answer, which is otherwise an example that somebody wrote.
    """

    role: Literal["user", "assistant"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    outputs: tuple[Output, ...] = ()
    image: str | None = None
    reasoning: dict[str, Any] | None = None
    is_generated: bool = False

    def state_for(self, model: str) -> Any:
        """Return the provider's state, if it came from this model and neither it nor the answer has been edited."""
        record = self.reasoning
        if record and record.get("model") == model and record.get("check") == _check_of(self, record["state"]):
            return record["state"]
        return None


@attrs.frozen
class History:
    """A chat as rounds.

    Attributes:
        system: Its system messages, joined.
        rounds: All of its conversation.
        shortenings: Each `shortened:` record, after the number of rounds that come before it.
    """

    system: str
    rounds: list[Round]
    shortenings: list[tuple[int, dict[str, Any]]]


def answer_messages(text: str, calls: Sequence[ToolCall], model: str, state: Any) -> list[Message]:
    """Return the messages in which a chat keeps a model's answer."""
    messages = [Message("assistant", text)] if text.strip() else []
    messages += [_call_message(call) for call in calls]
    if not state or not messages:
        return messages
    (answer,) = history_of(messages).rounds
    record = {"model": model, "check": _check_of(answer, state), "state": state}
    return [json_message("reasoning", record), *messages]


def output_message(call: ToolCall, output: Output) -> Message:
    record: dict[str, Any] = {"name": call.name, "content": output.text, "id": call.id}
    optional = {"error": output.failed, "step": output.job, "image": output.image, "sha256": output.image_digest}
    return json_message("function_call_output", record | {key: value for key, value in optional.items() if value})


def history_of(messages: Iterable[Message]) -> History:
    reader = _Reader()
    for role, content in messages:
        reader.add(role, content)
    return reader.history()


class _Reader:
    """Gathers rounds in the shape that the APIs demand: each call has one output, which follows it at once."""

    def __init__(self) -> None:
        self._system: list[str] = []
        self._rounds: list[Round] = []
        self._shortenings: list[tuple[int, dict[str, Any]]] = []
        self._outputs: dict[tuple[int, str], Output] = {}
        self._round_of_call: dict[str, int] = {}
        self._takes_calls = False
        # What the lines before an answer have said about it.
        self._reasoning: dict[str, Any] | None = None
        self._is_generated = False

    def add(self, role: str, content: str) -> None:
        if role == "system":
            self._system.append(content)
        elif role == "user" and content.strip():
            self._begin(Round("user", encodable(content)))
        elif role == "image":
            self._begin(Round("user", "[A picture.]", image=content))
        elif role == "assistant" and content.strip():
            self._begin_answer(encodable(content))
        elif role == "function_call":
            self._add_call(_read_call(content))
        elif role == "function_call_output":
            self._add_output(read_record(role, content, "id"))
        elif role == "reasoning":
            self._reasoning = read_record(role, content, "state")
        elif role == "shortened":
            self._shortenings.append((len(self._rounds), read_record(role, content, "drop")))
        elif role == "meta" and _TOKEN_COUNT.search(content):
            self._is_generated = True

    def history(self) -> History:
        rounds = []
        missing = Output(_NO_OUTPUT, failed=True)
        for index, round in enumerate(self._rounds):
            outputs = tuple(self._outputs.get((index, call.id), missing) for call in round.calls)
            rounds.append(attrs.evolve(round, outputs=outputs) if outputs else round)
        return History(encodable("\n\n".join(self._system)), rounds, self._shortenings)

    def _begin(self, round: Round) -> None:
        self._rounds.append(round)
        self._takes_calls = round.role == "assistant"
        self._reasoning, self._is_generated = None, False

    def _begin_answer(self, text: str) -> None:
        self._begin(Round("assistant", text, reasoning=self._reasoning, is_generated=self._is_generated))

    def _add_call(self, call: ToolCall) -> None:
        if not self._takes_calls:
            self._begin_answer("")
        self._rounds[-1] = attrs.evolve(self._rounds[-1], calls=(*self._rounds[-1].calls, call))
        self._round_of_call[call.id] = len(self._rounds) - 1

    def _add_output(self, record: dict[str, Any]) -> None:
        id, self._takes_calls = as_text(record["id"]), False
        if id not in self._round_of_call:
            raise ParameterError(
                f"The chat has a function_call_output with the id {id[:80]!r}, but no function_call "
                "with that id before it. Add the call, or remove the output."
            )
        job, image, digest = (as_text(record[key]) if record.get(key) else None for key in ("step", "image", "sha256"))
        output = Output(as_text(record.get("content", "")), bool(record.get("error")), job, image, digest)
        self._outputs[self._round_of_call[id], id] = output


def _call_message(call: ToolCall) -> Message:
    try:
        arguments: Any = parse_arguments(call.arguments)
    except ParameterError:
        arguments = call.arguments
    return json_message("function_call", {"name": call.name, "arguments": arguments, "id": call.id})


def _read_call(content: str) -> ToolCall:
    record = read_record("function_call", content, "id")
    # Scout also saves calls as OpenAI sends them.
    function = record["function"] if isinstance(record.get("function"), dict) else record
    try:
        arguments = parse_arguments(as_text(function.get("arguments") or {}))
    except ParameterError:
        # Servers refuse a history with broken arguments. The call's output says what was wrong with them.
        arguments = {}
    return ToolCall(as_text(record["id"]), as_text(function.get("name") or "unnamed"), as_text(arguments))


def _check_of(answer: Round, state: Any) -> str:
    """Return a digest that changes if a person, or the removal of a secret, changes an answer or its state."""
    calls = [(call.name, call.arguments) for call in answer.calls]
    return hashlib.sha256(json.dumps([answer.text, calls, state]).encode()).hexdigest()[:16]
