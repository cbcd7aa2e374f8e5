"""What the hashes on a git diff's `index` line prove. A diff of this very file is applied byte for byte."""

import hashlib

from scouthost_patch.applying.revision import Revision
from scouthost_patch.model import FilePatch


def is_blob(content: bytes, abbreviated: str) -> bool:
    blob = b"blob %d\0%b" % (len(content), content)
    return any(
        hashlib.new(name, blob, usedforsecurity=False).hexdigest().startswith(abbreviated)
        for name in ("sha1", "sha256")
    )


def is_checkout_of(content: bytes, abbreviated: str) -> bool:
    """Tell whether git would store the content as that blob. With `core.autocrlf`, it stores CRLF as LF."""
    return is_blob(content, abbreviated) or is_blob(content.replace(b"\r\n", b"\n"), abbreviated)


def revise_exactly(patch: FilePatch, content: bytes, lines: list[str]) -> Revision | None:
    """Return the revision at the stated line numbers, if it starts and ends with the contents that the hashes name."""
    if patch.blobs is None or (patch.old and not is_blob(content, patch.blobs[0])):
        return None
    revision = Revision(lines)
    for hunk in patch.hunks:
        if hunk.numbers is None or hunk.numbers.old_start < revision.position:
            return None
        start = hunk.numbers.old_start
        if start > len(lines) or lines[start : start + len(hunk.old)] != [line.text + line.ending for line in hunk.old]:
            return None
        revision.keep_until(start)
        for line in hunk.lines:
            if line.tag == "+":
                revision.add(line.text + line.ending)
            elif line.tag == "-":
                revision.drop()
            else:
                revision.keep_until(revision.position + 1)
    revision.keep_until(len(lines))
    return revision if patch.new is None or is_blob(revision.content, patch.blobs[1]) else None
