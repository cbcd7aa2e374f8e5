"""Keeping secrets out of the stores, which are meant to be committed and shared."""

import os
from pathlib import Path
from typing import Any

from scouthost import Context, ParameterError
from scouthost_agent import Secrets
from scouthost_cortex.display import is_utf8
from scouthost_cortex.store.shelf import MAX_SIZE, Resource


class Screen:
    """All that one call would store passes through here. Making one also keeps secrets out of the job's record."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._secrets = Secrets.kept_from(context)

    def text(self, text: str) -> str:
        """Return the text without secrets, and warn if that changed it."""
        safe = self._secrets.redact(text)
        if safe != text:
            self._context.warn(
                f"A value from a .env file, a key or a URL's password was stored as {Secrets.MARK}. "
                "Name its variable instead."
            )
        return safe

    def data(self, data: Any) -> Any:
        """Return JSON data without secrets."""
        return self._secrets.redact_data(data)

    def agent(self, name: str | None) -> str | None:
        """Return an agent's name as a sidecar may record it: the one given, or else that of whoever is calling."""
        name = name or self._context.host.caller.agent or self._context.host.caller.client
        return None if name is None else self.text(name)

    def content(self, content: bytes) -> bytes:
        """As `text`. An artifact that came by hand may be a figure, which a change of length would ruin."""
        if b"\0" in content and not is_utf8(content):
            return content
        return self.text(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def check(self, what: str, text: str) -> None:
        """Refuse a text that holds a secret, and that would no longer work without it."""
        if (safe := self._secrets.redact(text)) != text:
            raise ParameterError(
                f"{what} {safe[:200]} holds a value from a .env file, a key or a URL's password, which Cortex does "
                "not store. Leave that out."
            )

    def check_name(self, resource: Resource) -> None:
        """Refuse a secret as the name of a new resource."""
        if not resource.parts():
            self.check("The name", resource.name)

    def check_files(self, resource: Resource) -> None:
        """Refuse to carry into another store a secret that came by hand, or that an earlier release stored."""
        history = (Path(folder, name) for folder, _, names in os.walk(resource.files) for name in names)
        for path in (resource.path, resource.info, *history):
            if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_SIZE:
                continue
            text = (resource.read(self._context.host.access, path) or b"").decode(errors="replace")
            if self._secrets.redact(text) != text:
                raise ParameterError(
                    f"{resource} was not moved: {self._context.host.access.relative(path)} holds a value from a .env "
                    "file, a key or a URL's password. Take it out by hand, or write a new resource in the other map."
                )
