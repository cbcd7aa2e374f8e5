"""A turn: the model is called, and its tools are run, until it has answered."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

import attrs

from scouthost import Host, ParameterError
from scouthost_agent.agents import DEFAULT, DEFAULT_TOOLS, find_agent, may_read_freely
from scouthost_agent.chats.expanding import Expander, blaming
from scouthost_agent.chats.history import call_message, entries_of, output_message, system_text
from scouthost_agent.chats.options import options_of, take_limit
from scouthost_agent.chats.reading import Message
from scouthost_agent.endpoints import choose_endpoint
from scouthost_agent.listener import Listener
from scouthost_agent.model import call_model
from scouthost_agent.offers import granted_part, offers_of
from scouthost_agent.providers.api import Completion, Request, ToolCall
from scouthost_agent.secrets import Secrets
from scouthost_agent.toolbox import Output, Toolbox
from scouthost_agent.transcript import Transcript

Stop = Literal["done", "length", "turn_limit", "paused"]

MAX_DEPTH = 4
_depth: ContextVar[int] = ContextVar("agent_depth", default=0)
_CUT_CALL = "Error: your reply reached its length limit, so none of its calls were run. Send fewer or shorter ones."


@attrs.frozen
class Reply:
    """What a turn came to.

    Attributes:
        content: The text of the model's last answer.
        messages: What the turn added to the chat.
        stop: Why it ended.
        problem: If it ended at a limit, a sentence that says so, with the cure.
        usage: The tokens of all its model calls: `pt` for prompts, `ct` for completions, `tt` in total.
        jobs: The ids of its tool calls' jobs.
    """

    content: str
    messages: list[Message]
    stop: Stop
    problem: str | None
    usage: dict[str, int]
    jobs: list[str]


class Turn:
    """A chat that is ready to be answered. Making one checks all that can be checked, and contacts nothing.

    Args:
        host: In a task, `context.host`, so that the tool calls become the job's children.
        messages: The conversation, with any directives.
        agent: The agent whose start chat goes first.
        tools: Further tool specs. Like a `tool:` line, one that exceeds the caller's grant is an error.
        tools_if_granted: Further tool specs, cut down to what the grant holds.
        folder: Where `file:` and `import:` look before the project's root.

    Attributes:
        tools: The names of the tools that the model is offered.
        specs: Those tools as specs, with the restrictions that the chat and the grant put on them.
        model: The model's name.
        provider: The name of its provider.
    """

    def __init__(
        self,
        host: Host,
        messages: Iterable[Message],
        *,
        agent: str | None = None,
        tools: Iterable[str] = (),
        tools_if_granted: Iterable[str] = (),
        folder: Path | None = None,
    ) -> None:
        if _depth.get() >= MAX_DEPTH:
            raise ParameterError(f"Agents are already nested {MAX_DEPTH} deep. Do this part without another agent.")
        self._host = host
        self._settings = host.settings("agent")
        self._secrets = Secrets(host)
        self._chat = self._assemble(list(messages), agent, tools, tools_if_granted, folder)
        self._options = options_of(self._chat)
        self._max_turns = take_limit(self._options, "max_turns", self._settings)
        output_limit = take_limit(self._options, "max_tool_output", self._settings)
        offers = offers_of(host, self._chat)
        self._toolbox = Toolbox(host, offers, output_limit, self._secrets)
        self.specs: list[str] = [str(offer.tool.spec) for offer in offers]
        self.tools: list[str] = [each["name"] for each in self._toolbox.definitions]
        entries = entries_of(self._chat)
        if not entries or entries[-1].role == "assistant":
            raise ParameterError("There is nothing to answer. Give a prompt, or end the chat with a `user:` message.")
        if self._settings["max_retries"] < 0 or self._settings["timeout"] <= 0:
            raise ParameterError("Under [plugins.agent], max_retries must be 0 or more, and timeout more than 0.")
        self._endpoint = choose_endpoint(host, self._options.pop("endpoint", None), self._options.pop("model", None))
        self.model: str = self._endpoint.model
        self.provider: str = self._endpoint.provider.name

    @staticmethod
    def is_running() -> bool:
        """Whether this code was reached through an agent's tool call."""
        return _depth.get() > 0

    def run(self, listener: Listener | None = None, *, transcript: Path | None = None) -> Reply:
        """Run the turn.

        Args:
            listener: Hears of each step, and can add messages or pause.
            transcript: A file that holds the whole chat after every step. A turn can go on from it, with no agent.

        Raises:
            ModelError: The model failed, retries included.
        """
        record = Transcript(self._chat, transcript, self._secrets.redact_message)
        token = _depth.set(_depth.get() + 1)
        try:
            content, stop = self._loop(record, listener or Listener())
            # A value that the model put into `.env` was no secret yet when its call was recorded.
            record.redact_again()
        finally:
            _depth.reset(token)
        problems = {
            "length": "The answer stopped at the model's length limit. Raise it with `option: max_tokens <number>`.",
            "turn_limit": f"The agent had not finished after {self._max_turns} model calls. Ask it to go on, or raise "
            "max_turns under [plugins.agent] in plugins.toml.",
        }
        return Reply(self._secrets.redact(content), record.added, stop, problems.get(stop), record.usage, record.jobs)

    def _assemble(
        self,
        messages: Sequence[Message],
        name: str | None,
        tools: Iterable[str],
        tools_if_granted: Iterable[str],
        folder: Path | None,
    ) -> list[Message]:
        host, expander = self._host, Expander(self._host, self._secrets.redact)
        agent = find_agent(host, name) if name is not None else None
        start = []
        if agent:
            own = agent.folder if agent.folder and may_read_freely(host, agent.folder) else None
            with blaming(f"the agent {agent.name}"):
                start = expander.expand(agent.messages, agent.folder, own)
        # An agent's options hold for all its turns, not only for the first of a conversation.
        start = [Message("sticky_option", each.content) if each.role == "option" else each for each in start]
        chat = expander.expand(messages, folder)
        wished = list(tools_if_granted)
        is_built_in = agent is not None and agent.name == DEFAULT and agent.folder is None
        if is_built_in and "files" in host.plugins and not any(each.role in ("tool", "path_kind") for each in chat):
            wished = [*(f"ComputerUse {task}" for task in DEFAULT_TOOLS), *wished]
        # Of two specs for one task the later counts, so the order lets a chat restrict what comes with the agent.
        first = [Message("tool", spec) for spec in granted_part(host, wished)]
        return [*first, *start, *(Message("tool", spec) for spec in tools), *chat]

    def _loop(self, record: Transcript, listener: Listener) -> tuple[str, Stop]:
        states: dict[str, Any] = {}
        text = ""
        for number in range(1, self._max_turns + 1):
            _add_incoming(record, listener)
            answer = call_model(
                self._endpoint, self._request(record, states), self._host.caller, listener, self._secrets
            )
            text, calls = answer.text, self._with_ids(answer.calls, record)
            record.add_answer(answer, [call_message(call) for call in calls])
            if calls:
                states[calls[0].id] = answer.state
                self._run_calls(answer, calls, record, listener)
                if listener.should_pause():
                    return text, "paused"
            elif answer.hit_length:
                return text, "length"
            elif number == self._max_turns or not _add_incoming(record, listener):
                return text, "done"
        return text, "turn_limit"

    def _run_calls(self, answer: Completion, calls: list[ToolCall], record: Transcript, listener: Listener) -> None:
        if answer.hit_length:
            listener.notice("The model's calls were cut off at its length limit, and were not run.")
        outputs = [Output(_CUT_CALL, True)] * len(calls) if answer.hit_length else self._toolbox.run(calls, listener)
        for call, output in zip(calls, outputs, strict=True):
            record.add_output(output_message(call, *output), output.job)

    def _with_ids(self, calls: Sequence[ToolCall], record: Transcript) -> list[ToolCall]:
        """Local servers may leave ids out or repeat them, but each output must name one call."""
        taken = {"", *(call.id for entry in entries_of(record.messages) for call in entry.calls)}
        unique = []
        for call in calls:
            id = call.id if call.id not in taken else f"call_{uuid.uuid4().hex[:20]}"
            taken.add(id)
            unique.append(ToolCall(id, call.name, call.arguments))
        return unique

    def _request(self, record: Transcript, states: dict[str, Any]) -> Request:
        entries = entries_of(record.messages)
        return Request(
            model=self._endpoint.model,
            base_url=self._endpoint.base_url,
            key=self._endpoint.key,
            key_variable=self._endpoint.key_variable,
            system=system_text(record.messages),
            entries=[
                attrs.evolve(each, state=states.get(each.calls[0].id)) if each.calls else each for each in entries
            ],
            tools=self._toolbox.definitions,
            options=self._options,
            timeout=self._settings["timeout"],
            retries=self._settings["max_retries"],
        )


def _add_incoming(record: Transcript, listener: Listener) -> bool:
    """Whether there were any."""
    return record.add(Message("user", each) for each in listener.incoming())
