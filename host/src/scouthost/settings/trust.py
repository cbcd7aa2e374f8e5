"""The user's approval of a settings file's exact content, kept where the project cannot plant it."""

import hashlib
import os
from pathlib import Path

from scouthost.settings.places import trust_folder


def is_trusted(file: Path, content: bytes) -> bool:
    """Return whether `scouthost trust` approved this content for this absolute path.

    Pass the bytes that you will parse.
    """
    try:
        return _approval(file).read_text() == hashlib.sha256(content).hexdigest()
    except OSError:
        return False


def trust(file: Path, content: bytes) -> None:
    trust_folder().mkdir(parents=True, exist_ok=True)
    _approval(file).write_text(hashlib.sha256(content).hexdigest())


def revoke(file: Path) -> None:
    _approval(file).unlink(missing_ok=True)


def _approval(file: Path) -> Path:
    # The last link is not followed: a link to another project's trusted file must not borrow its trust.
    return trust_folder() / hashlib.sha256(os.fsencode(file.parent.resolve() / file.name)).hexdigest()
