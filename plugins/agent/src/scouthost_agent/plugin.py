"""The declarations. Their implementations load on first use."""

from types import ModuleType
from typing import TYPE_CHECKING, Any

from scouthost import Check, Command, Context, InputFile, OutputFile, Setting, Task, Workflow, hookimpl, task
from scouthost_agent import hooks

if TYPE_CHECKING:
    from scouthost import Host
    from scouthost_agent.providers.api import Provider

_INSTRUCTIONS = (
    "An agent knows only its start chat, its chat file and your prompt, so make the prompt complete. "
    "It can use no tool that you lack. Check what it claims before you build on it."
)


@task(effect="write")
def ask(
    context: Context,
    prompt: str | None = None,
    agent: str = "default",
    chat: OutputFile | None = None,
    tools: list[str] | None = None,
    model: str | None = None,
    endpoint: str | None = None,
    images: list[InputFile] | None = None,
) -> dict[str, Any]:
    """Ask an agent, which may call tools before it answers.

    Args:
        prompt: What to ask. Without it, the chat file's last message is answered.
        agent: The agent; agent_list names them.
        chat: A chat file to continue, or to start. The turn is added to it.
        tools: More tools to offer, each as `Workflow [task [input | name=value ...]]`.
        model: The model, in place of the one that is set up.
        endpoint: One of the endpoints in plugins.toml.
        images: Pictures to show with the prompt.

    Returns:
        The answer as content, why it stopped, its token counts, its tool calls' jobs, and the file of its whole chat.
    """
    from scouthost_agent import Message, asking

    choices = [Message(role, name) for role, name in (("endpoint", endpoint), ("model", model)) if name]
    return asking.ask(context, prompt, agent, chat, tools or [], choices, images or [])


@task(effect="read")
def agent_list(context: Context) -> list[str]:
    """Name the agents that can be asked."""
    from scouthost_agent.agents import agent_names

    return agent_names(context.host)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [ask, agent_list]
    description = "Language models that work with the project's tools."
    return [Workflow("Agent", tasks, description=description, instructions=_INSTRUCTIONS)]


@hookimpl
def scouthost_commands() -> list[Command]:
    return [
        Command("agent ask", "scouthost_agent.terminal.commands:ask", "Ask an agent, and stream its answer."),
        Command("agent chat", "scouthost_agent.terminal.commands:chat", "Talk with an agent."),
        Command("agent undo", "scouthost_agent.terminal.commands:undo", "Take back an agent's last turn."),
        Command("agent list", "scouthost_agent.terminal.commands:list_agents", "Name the agents."),
    ]


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting("model", str, "", "The model's name.", variable="SCOUTHOST_MODEL"),
        Setting(
            "provider",
            str,
            "",
            "Who serves it; by default the one whose variables are set.",
            variable="SCOUTHOST_PROVIDER",
            needs_trust=True,
        ),
        Setting("endpoint", str, "", "The default endpoint.", variable="SCOUTHOST_ENDPOINT", needs_trust=True),
        Setting("endpoints", dict[str, dict[str, Any]], {}, "Servers that a chat may name.", needs_trust=True),
        Setting(
            "context_tokens",
            int,
            0,
            "The most of the model's context to use; 0 is all of it.",
            variable="SCOUTHOST_CONTEXT_TOKENS",
        ),
        Setting("instructions_file", str, "AGENTS.md", "The project's instructions to agents; empty for none."),
        Setting("max_turns", int, 200, "Model calls for one prompt."),
        Setting("max_tool_output", int, 30_000, "Characters of a tool's output that the model sees."),
        Setting("max_retries", int, 6, "Repeats of a request that was refused or cut off."),
        Setting(
            "retry_delay",
            float,
            1.0,
            "Seconds before the first repeat; each later wait is twice as long.",
            variable="SCOUTHOST_RETRY_DELAY",
        ),
        Setting("timeout", float, 600.0, "Seconds to wait for the next piece of an answer."),
    ]


@hookimpl
def scouthost_checks(host: "Host") -> list[Check]:
    from scouthost_agent.health import check_agents

    return list(check_agents(host))


@hookimpl
def scouthost_hookspecs() -> list[ModuleType]:
    return [hooks]


@hookimpl
def scouthost_model_providers() -> "list[Provider]":
    from scouthost_agent.providers.builtin import PROVIDERS

    return list(PROVIDERS)
