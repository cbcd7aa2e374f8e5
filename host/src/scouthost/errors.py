"""The errors that every door knows how to show."""

from collections.abc import Iterable

_LONGEST_MESSAGE = 8000


class ScouthostError(Exception):
    """An error whose message is meant for the user: it names the cause and the cure."""

    def __str__(self) -> str:
        # A message that quotes a huge input must not flood a terminal or a model. Its end holds the cure.
        text, kept = super().__str__(), _LONGEST_MESSAGE // 2
        cut = len(text) - 2 * kept
        return f"{text[:kept]} [... {cut} characters ...] {text[-kept:]}" if cut > 100 else text


class ParameterError(ScouthostError):
    """The request was wrong. The CLI exits with 2."""


class AccessDenied(ParameterError):
    """A path or a tool lies outside what the caller was granted."""


class DefinitionError(ParameterError):
    """A task, a workflow or a plugin is declared in a way that the host cannot use."""


class TaskError(ScouthostError):
    """A task failed while it ran. The CLI exits with 1."""


class Cancelled(BaseException):
    """The caller stopped the run. Like KeyboardInterrupt, it passes through `except Exception`."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence to end an error about an unknown name: the near names, or else the known ones."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in known}
    if near := difflib.get_close_matches(name[:200].casefold(), by_folded):
        return f"Did you mean {' or '.join(by_folded[match] for match in near)}?"
    choices = sorted(by_folded.values())
    more = f" and {len(choices) - 30} more" if len(choices) > 30 else ""
    return f"Choose from: {', '.join(choices[:30])}{more}." if choices else "There are none."
