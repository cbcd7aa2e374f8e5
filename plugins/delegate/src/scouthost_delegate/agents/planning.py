"""Deciding what a child will be: its brief, tools and model. All is checked here, and nothing is started."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence

import attrs

from scouthost import Host
from scouthost_agent import Message, Secrets, Turn, find_agent
from scouthost_delegate.agents import briefing
from scouthost_delegate.agents.family import Child, Family
from scouthost_delegate.errors import BadValue
from scouthost_delegate.identity import ROOT
from scouthost_delegate.shapes import TaskContract
from scouthost_delegate.store import new_id

_LONGEST_BRIEF = 1_000_000
_WORKING_TASKS = (
    *("read", "search", "list_directory", "file_stats", "write", "precise_edit", "patch"),
    *("bash", "bash_status", "bash_stop", "python_repl"),
)
_REPORTING_TASKS = ("delegate_send_result", "delegate_send", "delegate_findings")
# These run commands, so a child gets them only when they are asked for.
_COMMAND_TASKS = ("delegate_bash", "delegate_bash_result", "delegate_bash_kill", "delegate_probe")


@attrs.frozen(kw_only=True)
class Request:
    """The inputs of `delegate_start`, which documents them."""

    prompt: str
    name: str | None
    contract: TaskContract | None
    tools: Sequence[str] | None
    agent: str
    model: str | None
    thinking: str | None


def plan_child(family: Family, request: Request) -> Child:
    host, id, parent = family.host, new_id("agent"), family.get(family.me)
    if request.contract:
        request.contract.check()
    name = id if request.name is None else request.name
    if not re.fullmatch(r"\w[\w .-]{0,63}", name) or name in (ROOT, "all"):
        raise BadValue(f"{name[:80]!r} cannot name a child. Use up to 64 letters, digits, spaces, _, - and dots.")
    brief = Secrets(host).redact(briefing.brief(request.prompt, request.contract))
    if not request.prompt.strip() or len(brief) > _LONGEST_BRIEF:
        raise BadValue(f"Give a prompt that, with its contract, has 1 to {_LONGEST_BRIEF} characters.")
    depth, deepest = parent.depth + 1 if parent else 1, host.settings("delegate")["max_depth"]
    if depth > deepest:
        raise BadValue(f"Children may be nested {deepest} deep (max_depth under [plugins.delegate]). Do this yourself.")

    inherited = [each for each in parent.choices if each[0] in ("endpoint", "model")] if parent else []
    choices = inherited if request.model is None else _model_choices(host, request.model)
    turn = _trial(host, request, choices)
    if turn.model == request.model and turn.model.startswith(f"{turn.provider}/"):
        choices = [["model", turn.model.partition("/")[2]]]
        turn = _trial(host, request, choices)
    thinking = request.thinking or (parent.thinking if parent else None)
    child = Child(
        id=id,
        name=name,
        parent=family.me,
        depth=depth,
        agent=request.agent,
        model=turn.model,
        thinking=thinking,
        tools=turn.specs,
        access=host.to_json()["access"],
        brief=brief,
        choices=[*choices, *_thinking_choices(turn.provider, thinking)],
        started_at=time.time(),
    )
    return attrs.evolve(child, signature=child.signed(host))


def _trial(host: Host, request: Request, choices: Sequence[list[str]]) -> Turn:
    """A turn that is never run. Making it checks the model, and the tools against the parent's grant."""
    messages = [*(Message(*each) for each in choices), Message("user", request.prompt)]
    # The built-in agent would add its reading tools to a list that is meant to be complete.
    is_built_in = request.agent == "default" and find_agent(host, request.agent).folder is None
    return Turn(
        host,
        messages,
        agent=None if is_built_in else request.agent,
        tools=request.tools or (),
        tools_if_granted=_default_tools(host, request.tools is None),
    )


def _default_tools(host: Host, to_work: bool) -> list[str]:
    """To be cut down to the parent's grant."""
    if not to_work:
        return [f"Delegate {task}" for task in _REPORTING_TASKS]
    installed = host.catalog.installed
    present = installed["ComputerUse"].tasks if "ComputerUse" in installed else {}
    working = [f"ComputerUse {task}" for task in _WORKING_TASKS if task in present]
    return [*working, *(f"Delegate {task}" for task in installed["Delegate"].tasks if task not in _COMMAND_TASKS)]


def _model_choices(host: Host, model: str) -> list[list[str]]:
    endpoint, _, name = model.partition("/")
    if name and endpoint in host.settings("agent")["endpoints"]:
        return [["endpoint", endpoint], ["model", name]]
    return [["model", model]]


def _thinking_choices(provider: str, level: str | None) -> list[list[str]]:
    if level is None:
        return []
    if not re.fullmatch(r"[a-z]{1,20}", level):
        raise BadValue(f"thinking is {level[:40]!r}. Give one of the model's levels, such as low, medium or high.")
    option = f'output_config {{"effort": "{level}"}}' if provider == "anthropic" else f'reasoning_effort "{level}"'
    return [["sticky_option", option]]
