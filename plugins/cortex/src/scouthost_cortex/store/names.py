"""What a resource may be called."""

import unicodedata

from scouthost import ParameterError

INFO = ".info"
FILES = ".files"

# File systems allow 255 bytes, and a sidecar's ending must still fit.
_MAX_PART = 240
_MAX_NAME = 800


def clean_name(given: str) -> str:
    """A name without the space around it, if it is a plain relative path."""
    name = given.strip()
    if fault := _fault(name):
        raise ParameterError(f"{given[:100]!r} is not a Cortex name: {fault}. Give a path such as claims/C42.md.")
    return name


def check_not_reserved(name: str) -> None:
    """Refuse a new name that a sidecar could need. Case is folded because some file systems do so."""
    for part in name.split("/"):
        if part.casefold().endswith((INFO, FILES)):
            raise ParameterError(
                f"The name {name} is reserved: those that end in {INFO} or {FILES} hold a resource's provenance "
                "and history. Choose another ending."
            )


def _fault(name: str) -> str | None:
    parts = name.split("/")
    if not name:
        return "it is empty"
    if len(name.encode(errors="replace")) > _MAX_NAME:
        return f"it is over {_MAX_NAME} bytes long"
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        return "it holds a tab, a line break or another character that cannot be shown"
    if name.startswith(("/", "~")) or ".." in parts:
        return "it leads out of the store"
    if "" in parts:
        return "it has an empty part"
    if any(part.startswith(".") for part in parts):
        return "a part starts with a dot, which would hide it"
    if any(len(part.encode()) > _MAX_PART for part in parts):
        return f"a part is over {_MAX_PART} bytes long"
    return None
