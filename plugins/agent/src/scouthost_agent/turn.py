"""A turn: the model is called, and its tools are run, until it has answered."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

import attrs

from scouthost import Host, ParameterError
from scouthost_agent.agents import DEFAULT, DEFAULT_TOOLS, find_agent, may_read_freely
from scouthost_agent.chats.expanding import Expander, blaming
from scouthost_agent.chats.history import Output, answer_messages, history_of
from scouthost_agent.chats.options import options_of, take_limit
from scouthost_agent.chats.reading import Message
from scouthost_agent.context.fitting import Fitter
from scouthost_agent.context.view import view_of
from scouthost_agent.endpoints import choose_endpoint
from scouthost_agent.listener import Listener
from scouthost_agent.model import Model
from scouthost_agent.offers import granted_part, offers_of
from scouthost_agent.pictures import Album
from scouthost_agent.providers.api import Completion, ToolCall
from scouthost_agent.secrets import Secrets
from scouthost_agent.toolbox import Toolbox
from scouthost_agent.transcript import Transcript

Stop = Literal["done", "length", "turn_limit", "paused"]

MAX_DEPTH = 4
# The listeners of the turns that this code runs in, outermost first.
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("agent_listeners", default=())
_CUT_CALL = "Error: your reply reached its length limit, so none of its calls were run. Send fewer or shorter ones."


@attrs.frozen
class Reply:
    """What a turn came to.

    Attributes:
        content: The text of the model's last answer.
        messages: What the turn added to the chat.
        stop: Why it ended.
        problem: If it ended at a limit, a sentence that says so, with the cure.
        usage: The tokens of all its model calls: `pt` for prompts, `ct` for completions, `tt` in total, and `cached`
            for those of `pt` that the server took from its cache.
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
        agent: The agent whose start chat goes first, with the project's instructions.
        brief: Messages that go before the conversation. Like the start chat, they are never cleared or summarised.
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
        brief: Iterable[Message] = (),
        tools: Iterable[str] = (),
        tools_if_granted: Iterable[str] = (),
        folder: Path | None = None,
    ) -> None:
        if len(_listeners.get()) >= MAX_DEPTH:
            raise ParameterError(f"Agents are already nested {MAX_DEPTH} deep. Do this part without another agent.")
        self._host = host
        self._settings = host.settings("agent")
        self._secrets = Secrets(host)
        standing, conversation = self._assemble(list(messages), agent, list(brief), tools, tools_if_granted, folder)
        self._chat = [*standing, *conversation]
        self._standing_rounds = len(history_of(standing).rounds)
        self._record: Transcript | None = None
        self._options = options_of(self._chat)
        self._max_turns = take_limit(self._options, "max_turns", self._settings)
        output_limit = take_limit(self._options, "max_tool_output", self._settings)
        offers = offers_of(host, self._chat)
        self._toolbox = Toolbox(
            host.acting_for(attrs.evolve(host.caller, agent=agent or "default")), offers, output_limit, self._secrets
        )
        self.specs: list[str] = [str(offer.tool.spec) for offer in offers]
        self.tools: list[str] = [offer.tool.name for offer in offers]
        view = view_of(history_of(self._chat))
        if not view or (view[-1].round.role == "assistant" and not view[-1].round.calls):
            raise ParameterError("There is nothing to answer. Give a prompt, or end the chat with a `user:` message.")
        _check_settings(self._settings)
        self._endpoint = choose_endpoint(host, self._options.pop("endpoint", None), self._options.pop("model", None))
        self._context_tokens = self._endpoint.context_tokens or None
        if "context_tokens" in self._options:
            self._context_tokens = take_limit(self._options, "context_tokens", self._settings)
        self.model: str = self._endpoint.model
        self.provider: str = self._endpoint.provider.name

    @property
    def added(self) -> list[Message]:
        """Return what the last run added to the chat, even if it failed or was interrupted."""
        return self._record.added if self._record else []

    def run(self, listener: Listener | None = None, *, transcript: Path | None = None) -> Reply:
        """Run the turn.

        Args:
            listener: Hears of each step, and can add messages or pause.
            transcript: A file that holds the whole chat after every step. A turn can go on from it, with no agent.

        Raises:
            ModelError: The model failed, retries included.
        """
        listener = Listener() if listener is None else listener
        record = self._record = Transcript(self._chat, transcript, self._secrets.redact_message)
        token = _listeners.set((*_listeners.get(), listener))
        try:
            content, stop = self._loop(record, listener)
        finally:
            _listeners.reset(token)
            # A value that the model put into `.env` was no secret yet when its call was recorded.
            record.redact_again()
        problems = {
            "length": "The answer stopped at the model's length limit, which its thinking counts against too. Ask it "
            "to go on, or raise the limit with `option: max_tokens <number>`.",
            "turn_limit": f"The agent had not finished after {self._max_turns} model calls. Ask it to go on, or raise "
            "max_turns under [plugins.agent] in plugins.toml.",
        }
        return Reply(self._secrets.redact(content), record.added, stop, problems.get(stop), record.usage, record.jobs)

    def _assemble(
        self,
        messages: Sequence[Message],
        name: str | None,
        brief: Sequence[Message],
        tools: Iterable[str],
        tools_if_granted: Iterable[str],
        folder: Path | None,
    ) -> tuple[list[Message], list[Message]]:
        """Return all that stands before the conversation, and the conversation, with their directives carried out."""
        host, expander = self._host, Expander(self._host, self._secrets.redact)
        agent = find_agent(host, name) if name is not None else None
        start = []
        if agent:
            own = agent.folder if agent.folder and may_read_freely(host, agent.folder) else None
            with blaming(f"the agent {agent.name}"):
                start = expander.expand(agent.messages, agent.folder, own)
            start += expander.instructions(self._settings["instructions_file"])
        # An agent's options hold for all its turns, not only for the first of a conversation.
        start = [
            Message("sticky_option", message.content) if message.role == "option" else message for message in start
        ]
        briefing, chat = expander.expand(brief, folder), expander.expand(messages, folder)
        wished = list(tools_if_granted)
        is_built_in = agent is not None and agent.name == DEFAULT and agent.folder is None
        has_tools = any(message.role in ("tool", "path_kind") for message in (*briefing, *chat))
        if is_built_in and "files" in host.plugins and not has_tools:
            wished = [*(f"ComputerUse {task}" for task in DEFAULT_TOOLS), *wished]
        # Of two specs for one task the later counts, so the order lets a chat restrict what comes with the agent.
        first = [Message("tool", spec) for spec in granted_part(host, wished)]
        return [*first, *start, *(Message("tool", spec) for spec in tools), *briefing], chat

    def _loop(self, record: Transcript, listener: Listener) -> tuple[str, Stop]:
        model = Model(self._endpoint, self._options, self._settings, self._host.caller, listener, self._secrets)
        fitter = Fitter(
            model,
            record,
            self._toolbox.definitions(self._endpoint.provider.max_tools),
            Album(self._host.access),
            listener,
            context_tokens=self._context_tokens,
            standing=self._standing_rounds,
        )
        text = ""
        for number in range(1, self._max_turns + 1):
            _add_incoming(record, listener)
            answer = fitter.answer()
            text, calls = answer.text, self._with_ids(answer.calls, record)
            said = answer_messages(text, calls, model.name, answer.state)
            record.add_usage(answer, "stop=length" if answer.hit_length else "", *said)
            if calls:
                self._run_calls(answer, calls, record, listener)
                if listener.should_pause():
                    return text, "paused"
            elif answer.hit_length:
                return text, "length"
            elif number == self._max_turns or not _add_incoming(record, listener):
                return text, "done"
        return text, "turn_limit"

    def _run_calls(self, answer: Completion, calls: list[ToolCall], record: Transcript, listener: Listener) -> None:
        outputs: Iterable[Output]
        if answer.hit_length:
            listener.notice("The model's calls were cut off at its length limit, and were not run.")
            outputs = [Output(_CUT_CALL, failed=True)] * len(calls)
        else:
            outputs = self._toolbox.run(calls, _listeners.get())
        for call, output in zip(calls, outputs, strict=True):
            record.add_output(call, output)

    def _with_ids(self, calls: Sequence[ToolCall], record: Transcript) -> list[ToolCall]:
        """Local servers may leave ids out or repeat them, but each output must name one call."""
        taken = {"", *(call.id for round in history_of(record.messages).rounds for call in round.calls)}
        unique = []
        for call in calls:
            id = call.id if call.id not in taken else f"call_{uuid.uuid4().hex[:20]}"
            taken.add(id)
            unique.append(ToolCall(id, call.name, call.arguments))
        return unique


def _check_settings(settings: Mapping[str, Any]) -> None:
    for name in ("max_retries", "retry_delay", "context_tokens"):
        if settings[name] < 0:
            raise ParameterError(f"Under [plugins.agent], {name} must be 0 or more.")
    if settings["timeout"] <= 0:
        raise ParameterError("Under [plugins.agent], timeout must be more than 0.")


def _add_incoming(record: Transcript, listener: Listener) -> bool:
    """Add the messages that the user has sent meanwhile, and return whether there were any."""
    return record.add(Message("user", text) for text in listener.incoming())
