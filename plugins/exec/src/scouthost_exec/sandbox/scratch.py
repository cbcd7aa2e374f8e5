"""Looking after the folders that commands see as /tmp. The host's policy says where a project's lies."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from scouthost import Access, TaskError


def prepare_scratch(access: Access) -> None:
    """Make the project's folder. On its first use, remove those whose projects are gone."""
    scratch = Path(access.scratch)
    project = Path(f"{scratch}.project")
    # Where commands may write the user's cache, a link here would make any folder writable.
    if os.path.realpath(scratch) != access.scratch:
        raise TaskError(f"The commands' /tmp, {scratch}, leads through a symbolic link. Remove the link.")
    if scratch.is_dir() and project.is_symlink():
        return
    try:
        scratch.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            project.symlink_to(access.root)
    except OSError as error:
        raise TaskError(
            f"The commands' /tmp, {scratch}, cannot be made: {error.strerror}. Set XDG_CACHE_HOME to a folder of yours."
        ) from None
    for link in scratch.parent.glob("*.project"):
        if link.is_symlink() and not os.path.exists(link):
            shutil.rmtree(link.with_suffix(""), ignore_errors=True)
            link.unlink(missing_ok=True)
