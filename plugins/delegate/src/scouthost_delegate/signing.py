"""Signatures for the records that can make something run: a child's tools, and a probe's command.

Tools cannot write the store, but a cloned repository can bring one. The key is the user's and lies outside projects.
"""

import hmac
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from scouthost_delegate.places import key_folder


def sign(root: Path, *facts: object) -> str:
    return hmac.new(_key(), json.dumps([str(root), *facts], sort_keys=True).encode(), "sha256").hexdigest()


def _key() -> bytes:
    file = key_folder() / "key"
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linking a finished file lets the first of several processes win, and none read half a key.
        with tempfile.NamedTemporaryFile(dir=file.parent, buffering=0) as draft, suppress(FileExistsError):
            draft.write(os.urandom(32))
            os.fsync(draft.fileno())
            os.link(draft.name, file)
    return file.read_bytes()
