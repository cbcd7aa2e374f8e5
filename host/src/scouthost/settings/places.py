"""Where settings and trust are kept. The XDG folders are used on macOS too, as git and direnv do."""

import os
from pathlib import Path

SETTINGS_FILE = "plugins.toml"


def user_settings_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "scouthost", SETTINGS_FILE)


def trust_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "scouthost", "trust")
