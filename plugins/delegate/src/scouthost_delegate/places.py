"""Where this plugin keeps its records and its key."""

import os
from pathlib import Path

STORE = "var/delegate"


def key_folder() -> Path:
    """Return where the user's signing key lies: beside the host's record of trusted files."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "scouthost", "delegate")
