"""The growing chat of a turn, on disk after every step."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from scouthost import write_atomically
from scouthost_agent.chats.history import Output, output_message
from scouthost_agent.chats.reading import Message
from scouthost_agent.chats.writing import format_chat
from scouthost_agent.providers.api import Completion, ToolCall


class Transcript:
    """Every message passes through here, so this is where secrets are taken out.

    Attributes:
        messages: The whole chat.
        usage: The tokens so far.
        jobs: The ids of the tool calls' jobs so far.
    """

    def __init__(self, start: Sequence[Message], file: Path | None, redact: Callable[[Message], Message]) -> None:
        self.messages: list[Message] = []
        self.usage = {"pt": 0, "ct": 0, "tt": 0, "cached": 0}
        self.jobs: list[str] = []
        self._start = len(start)
        self._file = file
        self._redact = redact
        self._written: list[bytes] = []
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
        self.add(start)

    @property
    def added(self) -> list[Message]:
        return self.messages[self._start :]

    def add(self, messages: Iterable[Message]) -> bool:
        """Add and save messages; return whether there were any."""
        new = [self._redact(message) for message in messages]
        self.messages += new
        if new and self._file:
            self._written.append(format_chat(new).encode())
            write_atomically(self._file, b"\n".join(self._written))
        return bool(new)

    def redact_again(self) -> None:
        """Take out of the earlier messages what has since become known as a secret."""
        messages = self.messages
        if any(self._redact(message) != message for message in messages):
            self.messages, self._written = [], []
            self.add(messages)

    def add_usage(self, answer: Completion, remark: str = "", *said: Message) -> None:
        """Count the tokens of a model call, and save them in one step with the messages of its answer."""
        counts = {"pt": answer.prompt_tokens, "ct": answer.completion_tokens}
        counts["tt"] = sum(counts.values())
        if answer.cached_tokens:
            counts["cached"] = answer.cached_tokens
        for name, count in counts.items():
            self.usage[name] += count
        words = [f"{name}={count}" for name, count in counts.items()]
        self.add([Message("meta", " ".join([*words, remark]).strip()), *said])

    def add_output(self, call: ToolCall, output: Output) -> None:
        if output.job:
            self.jobs.append(output.job)
        self.add([output_message(call, output)])
