"""Growing a conversation or a brief. Its file changes once, after the model has answered."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs

from scouthost import Context, Grant, Host, ParameterError, ScouthostError, TaskError, ToolSpec
from scouthost_agent import Message, extend_chat, format_chat, parse_chat
from scouthost_cortex.chats.chat import Chat, anchored
from scouthost_cortex.chats.pins import pin_messages
from scouthost_cortex.chats.turn_lock import taking_turn
from scouthost_cortex.screening import Screen
from scouthost_cortex.store.commits import committing
from scouthost_cortex.store.names import INFO, clean_name
from scouthost_cortex.store.shelf import MAX_SIZE, Resource
from scouthost_cortex.store.sidecar import Record, client_of, dump_info, parse_info, timestamp
from scouthost_cortex.store.workspace import Workspace

_TOOL_ROLES = ("tool", "introduce", "kb", "mcp")
# Leaves room for any turn, so that a saved chat can always be read.
_FULL = MAX_SIZE // 2


class Exchange(NamedTuple):
    """What one call adds to a chat. Without a job, no model was asked."""

    messages: list[Message]
    answer: str
    job: str = ""

    def receipt(self) -> dict[str, Any]:
        edges = [{"role": "meta", "content": f"job={self.job}"}] if self.job else []
        return {"agent_meta": edges, "content": self.answer}


def continue_conversation(
    context: Context, name: str, prompt: str, agent: str | None, map: str | None
) -> dict[str, Any]:
    screen = Screen(context)
    workspace, name = Workspace(context.host, context.warn, map), clean_name(name)
    prompt = _checked_prompt(screen, prompt)
    with taking_turn(context, workspace, lambda: workspace.place("conversations", name)) as resource:
        screen.check_name(resource)
        earlier = _load_with_room(workspace, resource, prompt)
        exchange = _ask(context, resource, earlier.text, prompt, agent=agent, conversation=name, map=map)
        pin_messages(context, resource, exchange.messages)
        _save(workspace, resource, lambda chat: extend_chat(chat.text, exchange.messages))
    return exchange.receipt()


def extend_brief(
    context: Context, name: str, prompt: str, agent: str, tools: Sequence[str] | None, reply: bool, map: str | None
) -> dict[str, Any]:
    screen = Screen(context)
    workspace, name = Workspace(context.host, context.warn, map), clean_name(name)
    prompt = _checked_prompt(screen, prompt)
    if not agent.strip():
        raise ParameterError("agent is empty. Name the agent that the brief is for, or `default`.")
    for spec in tools or ():
        screen.check("The tool spec", spec)
    block = None if tools is None else [line for spec in tools for line in _tool_lines(spec)]

    def equipped(chat: Chat) -> str:
        if block is None:
            return chat.text
        return format_chat([*block, *(each for each in chat.messages if each.role not in _TOOL_ROLES)])

    with taking_turn(context, workspace, lambda: workspace.place("briefs", name)) as resource:
        screen.check_name(resource)
        earlier = _load_with_room(workspace, resource, prompt)
        info = parse_info(resource, resource.read(workspace.access, resource.info))
        if reply:
            messages = anchored(parse_chat(equipped(earlier)), resource, workspace.access)
            exchange = _ask(context, resource, format_chat(messages), prompt, agent=agent)
        else:
            exchange = Exchange([Message("user", prompt)], "Conversation saved")
        info.pop("client", None)
        info |= {
            "agent": screen.agent(agent),
            "job": exchange.job or context.job,
            "timestamp": timestamp(),
        } | client_of(context)
        pin_messages(context, resource, exchange.messages)
        _save(workspace, resource, lambda chat: extend_chat(equipped(chat), exchange.messages), info)
    return exchange.receipt()


def _checked_prompt(screen: Screen, prompt: str) -> str:
    if not prompt.strip():
        raise ParameterError("prompt is empty. Give the text for the agent.")
    return screen.text(prompt)


def _tool_lines(spec: str) -> list[Message]:
    line = spec.strip()
    if len(line.splitlines()) > 1:
        raise ParameterError(f"The tool spec {line[:100]!r} has several lines. Give each spec as an item of its own.")
    introduction = [] if ToolSpec.parse(line).task else [Message("introduce", line)]
    return [*introduction, Message("tool", line)]


def _load_with_room(workspace: Workspace, resource: Resource, prompt: str) -> Chat:
    chat = Chat.load(resource, workspace.access)
    if len(f"{chat.text}{prompt}".encode(errors="replace")) > _FULL:
        raise ParameterError(f"With this prompt, {resource} would be over {_FULL >> 20} MiB. Start another.")
    return chat


def _ask(context: Context, resource: Resource, earlier: str, prompt: str, **inputs: str | None) -> Exchange:
    # Before the model is called, so that the prompt outlives a kill too.
    (kept := context.files / "prompt.txt").write_bytes(prompt.encode(errors="replace"))
    chat = extend_chat(earlier, [Message("user", prompt)])
    job = _able_to_continue(context.host).job("Cortex", "continue", chat=chat, **inputs)
    try:
        messages = parse_chat(job.run())
    except ScouthostError as error:
        kind = type(error) if isinstance(error, ParameterError) else TaskError
        cause = str(error).removeprefix("continue failed: ")
        where = context.host.access.relative(kept)
        raise kind(f"{cause}\n{resource} is as it was. The prompt is kept in {where}.") from error
    finally:
        for warning in job.warnings:
            context.warn(warning)
    if job.failure:
        context.mark_failed(job.failure)
    # The prompt is the last user message: a turn adds none.
    start = max(at for at, each in enumerate(messages) if each.role == "user")
    asked, *added = messages[start:]
    # Each model call begins with a `meta`. What the model said before earlier tool calls is not its answer.
    last_call = max(at for at, each in enumerate(added) if each.role == "meta")
    answer = next((each.content for each in added[last_call:] if each.role == "assistant"), "")
    return Exchange([asked, Message("meta", f"job={job.id}"), *added], answer, job.id)


def _able_to_continue(host: Host) -> Host:
    """Whoever may ask for a turn may run the step that makes it. The agent's tools stay within the rest."""
    if (specs := host.caller.grant.specs) is None:
        return host
    return host.acting_for(attrs.evolve(host.caller, grant=Grant((*specs, ToolSpec("Cortex", "continue")))))


def _save(workspace: Workspace, resource: Resource, grow: Callable[[Chat], str], info: Record | None = None) -> None:
    """The file is read again, so that what was typed into it during the turn stays."""
    with workspace.changing(lambda: resource), committing(resource.shelf.folder) as commit:
        commit.write(resource.name, grow(Chat.load(resource, workspace.access)).encode())
        if info is not None:
            commit.write(resource.name + INFO, dump_info(info))
        commit.apply()
    for note in workspace.notes(resource):
        workspace.warn(note)
