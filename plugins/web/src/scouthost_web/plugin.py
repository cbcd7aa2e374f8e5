"""Declares `scouthost web`. The server loads only when it runs."""

from scouthost import Command, hookimpl


@hookimpl
def scouthost_commands() -> list[Command]:
    return [Command("web", "scouthost_web.command:web", "See the project's claims, jobs and changes in a browser.")]
