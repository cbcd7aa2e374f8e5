"""The hook that this plugin offers to others."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from scouthost import hookspec

if TYPE_CHECKING:
    from scouthost import Host


class SessionExtension(NamedTuple):
    """Names that a plugin adds to one Python session, and what they do outside the sandbox.

    Attributes:
        modules: Source files by module name, loaded in order inside the session, where only the standard library is
            sure to be there. The last has `install(ask, namespace)`. `ask(text)` gives a future of the answer.
        answer: Called on a thread of its own with what was asked, which any code in the session may have written, and
            an event that is set if the session stops waiting.
        close: Called when the session has ended.
    """

    modules: Mapping[str, Path]
    answer: Callable[[str, Event], str]
    close: Callable[[], object]


@hookspec
def scouthost_session_extensions(host: Host) -> Iterable[SessionExtension]:
    """Return additions to a Python session. Called as each starts, with a host that acts for its owner."""
