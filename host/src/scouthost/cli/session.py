"""What one invocation has been told so far, and the host that follows from it."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import click

from scouthost.cli.terminal import Terminal

if TYPE_CHECKING:
    from scouthost.host import Host

P = ParamSpec("P")
R = TypeVar("R")

_AUTHORITY = ("allow_read", "allow_write", "allow_network", "allow_git", "allow_code")


class Session:
    """Host options may stand at any level of a command, so they are gathered here and not passed as arguments."""

    def __init__(self) -> None:
        self.options: dict[str, Any] = {}
        self.terminal = Terminal()
        self._host: Host | None = None

    @classmethod
    def of(cls, context: click.Context) -> Session:
        return context.find_root().ensure_object(cls)

    def host(self) -> Host:
        """Return the host, with the `--allow-*` options read so far. The first call enters the project's folder."""
        from scouthost.host import Host
        from scouthost.tasks.caller import Caller

        if self._host is None:
            self._host = Host(self.options.get("directory", "."), caller=Caller(observer=self.terminal))
            os.chdir(self._host.root)
        # Finding a plugin's command takes a host, before that command's own flags have been read.
        self._host.access = self._host.access.widened(
            **{key: self.options.pop(key) for key in _AUTHORITY if key in self.options}
        )
        return self._host


def session_option(*names: str, **attributes: Any) -> click.Option:
    def remember(context: click.Context, option: click.Parameter, value: Any) -> None:
        options, key = Session.of(context).options, str(option.name)
        if value is not None and value is not False and value != ():
            options[key] = (*options.get(key, ()), *value) if isinstance(value, tuple) else value

    return click.Option(names, callback=remember, expose_value=False, is_eager=True, **attributes)


def host_options() -> list[click.Parameter]:
    folders: dict[str, Any] = {"multiple": True, "metavar": "DIR"}
    return [
        session_option("--allow-read", **folders, help="Let tools read this folder too."),
        session_option("--allow-write", **folders, help="Let tools read and write this folder too."),
        session_option("--allow-network", is_flag=True, help="Let commands, and a model's fetches, use the network."),
        session_option("--allow-code", is_flag=True, help="Let a server's clients have the project's code run."),
        session_option(
            "--allow-git", is_flag=True, help="Let tools change .git. A command can then plant code for git to run."
        ),
        session_option("--debug", is_flag=True, help="Show tracebacks."),
    ]


def pass_host(function: Callable[Concatenate[Host, P], R]) -> Callable[P, R]:
    """Give a click command the host as its first argument, and the options `--allow-*` and `--debug`."""

    @functools.wraps(function)
    def with_host(*args: P.args, **kwargs: P.kwargs) -> R:
        return function(Session.of(click.get_current_context()).host(), *args, **kwargs)

    vars(with_host)["__click_params__"] = [*reversed(host_options()), *getattr(function, "__click_params__", ())]
    return with_host
