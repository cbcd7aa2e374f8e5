"""Names that differ only in case or in Unicode form. They look alike, and on macOS they are one file."""

import os
import unicodedata
from contextlib import suppress

from scouthost import ParameterError
from scouthost_cortex.store.shelf import Resource, Shelf


def as_stored(shelf: Shelf, name: str) -> Resource:
    """Return the resource of a name, in the Unicode form that is on the shelf. Nobody can type that difference."""
    if name.isascii():
        return Resource(shelf, name)
    folder, parts = str(shelf.folder), []
    for part in name.split("/"):
        if not os.path.lexists(f"{folder}/{part}"):
            part = next((other for other in _names_in(folder) if _composed(other) == _composed(part)), part)
        parts.append(part)
        folder = f"{folder}/{part}"
    return Resource(shelf, "/".join(parts))


def check_no_twin(resource: Resource, but_for: Resource | None = None) -> None:
    """Refuse a new name, or a new folder in it, that differs from an existing one only in case."""
    folder, parts = resource.shelf.folder, resource.name.split("/")
    for index, part in enumerate(parts):
        names = _names_in(str(folder))
        for other in names if part not in names else ():
            if _composed(other).casefold() == _composed(part).casefold() and not (
                but_for and but_for.path == folder / other
            ):
                spelled = "/".join([*parts[:index], other, *parts[index + 1 :]])
                raise ParameterError(f"{resource.name} differs from {spelled} only in case. Use that, or another name.")
        folder /= part


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []
