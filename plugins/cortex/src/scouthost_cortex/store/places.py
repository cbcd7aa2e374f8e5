"""Where a project's store and its map file are looked for. Every command loads this, so it stays light."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scouthost import Host

STORE = "var/cortex"
TYPES = ("conversations", "briefs", "artifacts")
MAP_FILE = "cortex_path_map.yaml"


def chat_folder(host: Host) -> Path | None:
    """The anchor that SCOUT_CHAT_DIR or the `chat_dir` setting gives."""
    given: str | None = host.settings("cortex")["chat_dir"]
    return Path(host.access.resolve(given)) if given else None


def map_file_places(host: Host) -> dict[Path, Path]:
    """Each path that the map file may have, the preferred one first, with the project folder that it belongs to."""
    repository = next((each for each in (host.root, *host.root.parents) if os.path.lexists(each / ".git")), None)
    projects = filter(None, (chat_folder(host), host.root, repository))
    return {project / folder / MAP_FILE: project for project in projects for folder in (".", "etc")}


def owner_of(store: Path) -> Path:
    """The project folder that holds a store."""
    return store.parent.parent
