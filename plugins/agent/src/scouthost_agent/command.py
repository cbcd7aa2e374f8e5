"""`scouthost agent ask`, which shows the answer as it comes."""

import re
import sys
import threading
from contextlib import redirect_stdout
from typing import Any, TextIO

import click

from scouthost import Host, ParameterError, TaskError
from scouthost.cli import pass_host, print_json
from scouthost_agent.agents import DEFAULT, agent_names
from scouthost_agent.asking import terminal
from scouthost_agent.listener import Listener, one_line

# With these, a model's text could rewrite the screen or set the clipboard.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@click.command()
@click.argument("words", metavar="[PROMPT]...", nargs=-1)
@click.option("--agent", default=DEFAULT, show_default=True, help="The agent to ask.")
@click.option("--chat", metavar="FILE", help="A chat file to continue, or to start.")
@click.option("--tool", "tools", metavar="SPEC", multiple=True, help="Offer a workflow or a task too.")
@click.option("--model", help="The model, in place of the one that is set up.")
@click.option("--endpoint", help="One of the endpoints in plugins.toml.")
@click.option("--json", "as_json", is_flag=True, help="Print the task's result in place of the streamed answer.")
@pass_host
def ask(host: Host, /, words: tuple[str, ...], tools: tuple[str, ...], as_json: bool, **inputs: Any) -> None:
    """Ask an agent. The answer streams to stdout; tool calls and token counts go to stderr.

    A PROMPT of - is read from stdin. Without one, the last message of the chat file is answered.
    """
    job = host.job("Agent", "ask", prompt=_prompt_of(words), tools=list(tools), **inputs)
    screen = _Screen(None if as_json else sys.stdout)
    token = terminal.set(screen)
    try:
        # What the project's tasks print is no part of the answer.
        with redirect_stdout(sys.stderr):
            result = job.run()
    finally:
        terminal.reset(token)
        screen.end_line()
    if as_json:
        print_json(result)
    screen.notice(f"[{result['usage']['pt']} tokens in, {result['usage']['ct']} out; job {job.id}]")
    if job.failure:
        raise TaskError(job.failure)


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


class _Screen(Listener):
    def __init__(self, answer: TextIO | None) -> None:
        self._answer = answer
        self._in_line = False
        self._lock = threading.RLock()

    def text(self, piece: str) -> None:
        if self._answer and piece:
            shown = _CONTROLS.sub("", piece) if self._answer.isatty() else piece
            with self._lock:
                self._answer.buffer.write(shown.encode(errors="backslashreplace"))
                self._answer.buffer.flush()
                self._in_line = not piece.endswith("\n")

    def tool_called(self, name: str, arguments: str) -> None:
        self.notice(f"> {one_line(f'{name} {arguments}')}")

    def tool_finished(self, name: str, output: str, failed: bool) -> None:
        if failed:
            self.notice(f"! {one_line(f'{name}: {output}')}")

    def notice(self, message: str) -> None:
        with self._lock:
            self.end_line()
            click.echo(message, err=True)

    def end_line(self) -> None:
        if self._in_line:
            self.text("\n")
