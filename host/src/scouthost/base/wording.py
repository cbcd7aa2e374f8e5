"""Putting names and lists into messages."""

import sys
from collections.abc import Iterable


def printable(text: str) -> str:
    """Spell out line breaks and control characters, so that a file's name cannot forge a line or steer a terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def name_some(items: Iterable[object], most: int, separator: str = ", ") -> str:
    """Join the first items of a list, and count the rest: `a, b and 3 more`."""
    names = [str(item) for item in items]
    shown = separator.join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that ends an error about an unknown name. It offers the near names, or else the known ones."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in known}
    if near := difflib.get_close_matches(name[:200].casefold(), by_folded):
        return f"Did you mean {' or '.join(by_folded[match] for match in near)}?"
    if not by_folded:
        return "There are none."
    return f"Choose from: {name_some(sorted(by_folded.values()), 30)}."


def install_command(python: str = sys.executable, has_pip: bool | None = None) -> str:
    """Return the start of a command that installs packages, by default beside scouthost. uv's environments lack pip."""
    import shlex
    from importlib.util import find_spec

    if has_pip is None:
        has_pip = find_spec("pip") is not None
    return f"{shlex.quote(python)} -m pip install" if has_pip else f"uv pip install --python {shlex.quote(python)}"
