"""`<name>.info`, in the form that Ruby Cortex reads and writes."""

import json
import re
import time
from typing import Any

from scouthost import Context, ParameterError
from scouthost_cortex.store.shelf import Resource

Record = dict[str, Any]

# What git leaves when two branches have each added a version: ours, in some styles the base, and theirs.
_CONFLICT = re.compile(rb"(?ms)^<{7}[^\n]*\n(.*?)(?:^\|{7}.*?)?^={7}\r?\n(.*?)^>{7}[^\n]*\n?")


class DamagedSidecar(ParameterError):
    def __init__(self, resource: Resource, reason: str) -> None:
        super().__init__(
            f"The provenance of {resource} cannot be read from {resource.info}: {reason}. Mend it, or move it away."
        )


def parse_info(resource: Resource, content: bytes | None) -> Record:
    """A sidecar, with all the keys that it has. A missing one is empty."""
    if sides := conflicting_sides(resource, content):
        return _merged(*sides)
    try:
        info = json.loads(content) if content and content.strip() else {}
    except (ValueError, RecursionError) as error:
        raise DamagedSidecar(resource, f"it is not valid JSON ({error})") from None
    if not isinstance(info, dict):
        raise DamagedSidecar(resource, "it is not a JSON object")
    return info


def conflicting_sides(resource: Resource, content: bytes | None) -> list[Record]:
    """Return our sidecar and theirs if git has left a conflict in it, and otherwise nothing."""
    if content and b"<<<<<<<" in content and _CONFLICT.search(content):
        return [parse_info(resource, _CONFLICT.sub(side, content)) for side in (rb"\1", rb"\2")]
    return []


def _merged(ours: Record, theirs: Record) -> Record:
    """Join the two sides of a conflict: the versions that they share, then ours, then theirs."""
    own, other = ours.get("versions"), theirs.get("versions")
    if not isinstance(own, list) or not isinstance(other, list):
        return theirs | ours
    return theirs | ours | {"versions": [*own, *(version for version in other if version not in own)]}


def dump_info(info: Record) -> bytes:
    return json.dumps(info, indent=2, ensure_ascii=False).encode(errors="backslashreplace")


def dump_grown_info(info: Record, earlier: bytes) -> bytes:
    """`dump_info`, given the sidecar as it was before its last version was added.

    Indented JSON is slow to write, so where the versions end the file, only the new one is encoded.
    """
    opening, closing = b'{\n  "versions": [', b"\n  ]\n}"
    last_two = [dump_info({"versions": [each]})[len(opening) : -len(closing)] for each in info["versions"][-2:]]
    is_plain = len(last_two) == 2 and list(info)[-1] == "versions" and b"\n<<<<<<<" not in earlier
    if is_plain and earlier.endswith(last_two[0] + closing):
        return b"%b,%b%b" % (earlier[: -len(closing)], last_two[1], closing)
    return dump_info(info)


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def client_of(context: Context) -> Record:
    """The key that names the MCP client, if the call came from one."""
    return {} if (client := context.host.caller.client) is None else {"client": client}
