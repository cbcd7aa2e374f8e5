"""Replacing a file so that a reader sees its old content or its new one, and never a part."""

import os
from contextlib import suppress

from scouthost.base.paths import StrPath


def write_atomically(path: StrPath, content: str | bytes, *, mode: int = 0o666, durable: bool = False) -> None:
    """Write a file of a store or a cache. Users' files are written through a `Change`, which can be undone.

    Args:
        path: The file, in a folder that exists. A link in its place is replaced, not followed.
        content: Its bytes, or text to encode as UTF-8.
        mode: Its permissions, before the umask.
        durable: Wait until the content is on the disk, so that it survives a power cut.
    """
    partial = os.path.join(os.path.dirname(path), f".partial-{os.urandom(8).hex()}")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise
