"""The commands `ask`, `chat`, `undo` and `list`."""

import sys
from pathlib import Path
from typing import Any

import click

from scouthost import Host, ParameterError, TaskError
from scouthost.cli import pass_host, print_json
from scouthost_agent.agents import DEFAULT, agent_names
from scouthost_agent.taking_back import take_back_turn
from scouthost_agent.terminal.screen import Screen, spelled_out
from scouthost_agent.terminal.sessions import Flags, latest_chat, new_chat

_chat_option = click.option("--chat", metavar="FILE", help="A chat file to continue, or to start.")
_tool_option = click.option("--tool", "tools", metavar="SPEC", multiple=True, help="Offer a workflow or a task too.")
_model_option = click.option("--model", help="The model, in place of the one that is set up.")
_endpoint_option = click.option("--endpoint", help="One of the endpoints in plugins.toml.")


@click.command()
@click.argument("words", metavar="[PROMPT]...", nargs=-1)
@click.option("--agent", default=DEFAULT, show_default=True, help="The agent to ask.")
@_chat_option
@_tool_option
@click.option("--image", "images", metavar="FILE", multiple=True, help="Show this picture with the prompt.")
@_model_option
@_endpoint_option
@click.option("--json", "as_json", is_flag=True, help="Print the task's result in place of the streamed answer.")
@pass_host
def ask(
    host: Host, /, words: tuple[str, ...], tools: tuple[str, ...], images: tuple[str, ...], as_json: bool, **inputs: Any
) -> None:
    """Ask an agent. The answer streams to stdout; tool calls and token counts go to stderr.

    A PROMPT of - is read from stdin. Without one, the last message of the chat file is answered.
    """
    job = host.job("Agent", "ask", prompt=_prompt_of(words), tools=list(tools), images=list(images) or None, **inputs)
    screen = Screen(shows_answer=not as_json)
    result = screen.run(job)
    if as_json:
        print_json(result)
    screen.show_usage(result["usage"], job)
    if job.failure:
        raise TaskError(job.failure)


@click.command()
@click.option("--agent", help="The agent to talk with.  [default: default]")
@_chat_option
@click.option("--resume", is_flag=True, help="Go on with the latest chat, with its agent, tools and model.")
@_tool_option
@_model_option
@_endpoint_option
@click.option("--yes", is_flag=True, help="Do not ask before changes and commands.")
@pass_host
def chat(host: Host, /, chat: str | None, resume: bool, yes: bool, **flags: Any) -> None:
    """Talk with an agent. It asks before each change or command, and the chat is saved after each turn."""
    if not all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise ParameterError("`agent chat` needs a terminal. In a script, use `scouthost agent ask --chat FILE`.")
    from scouthost_agent.terminal.conversation import Conversation

    if chat:
        file = host.access.check_write(chat)
    else:
        file = host.access.check_write(latest_chat(host)) if resume else new_chat(host)
    Conversation(host, file, Flags(**flags), asks=not yes).run()


@click.command()
@click.option("--chat", metavar="FILE", help="Take back the last turn of this chat.")
@pass_host
def undo(host: Host, chat: str | None) -> None:
    """Take back an agent's last turn: its changes to files, and its messages in the chat file.

    If one of those files has changed since, nothing is taken back.
    """
    click.echo(spelled_out(str(take_back_turn(host, Path(chat) if chat else None))))


@click.command()
@pass_host
def list_agents(host: Host) -> None:
    """Name the agents that can be asked."""
    click.echo("\n".join(agent_names(host)))


def _prompt_of(words: tuple[str, ...]) -> str | None:
    if words != ("-",):
        return " ".join(words) if words else None
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ParameterError("The prompt on stdin is not UTF-8 text. Convert it to UTF-8.") from None
