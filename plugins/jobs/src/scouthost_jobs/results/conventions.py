"""What a file's name or a command's text tells, where observation cannot."""

import os
import re

_SCRIPT_ENDINGS = (".py", ".sh", ".bash", ".r", ".rb", ".sql", ".js", ".pl", ".awk", ".jl")
_LOG = re.compile(r"\.log$|(?:^|/)(?:nohup\.out|log\.txt)$")
_BACKUP = re.compile(r"(?:\.bak|\.backup|\.orig|\.old|~)$")
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/sbin/", "/etc/", "/proc/", "/sys/", "/dev/", "/var/cache/", "/nix/")
_INSTALLED = re.compile(r"(?:^|/)(?:(?:site|dist)-packages|\.venv|node_modules)(?:/|$)")
_TOOLS_OWN = re.compile(
    r"/(?:lib(?:64)?/(?:python\d[^/]*|R)|bin|\.?matplotlib|\.?fontconfig|\.?fonts|zoneinfo|locale)(?:/|$)"
    r"|\.so(?:\.\d+)*$|/pyvenv\.cfg$|/scouthost(?:_\w+)?/[\w/]+\.py$"
)
_COPYING = re.compile(r"\b(?:cp|rsync)\s")
_CHANGING_GIT = re.compile(
    r"\bgit\s+(?:-[Cc]\s+\S+\s+)*"
    r"(?:add|am|apply|checkout|cherry-pick|clean|commit|merge|mv|pull|push|rebase|reset|restore|revert|rm|stash|switch)\b"
)


def is_script(path: str) -> bool:
    return path.lower().endswith(_SCRIPT_ENDINGS)


def is_log(path: str) -> bool:
    """Return whether a file is named like a log, which each run adds to without using what is there."""
    return _LOG.search(path) is not None


def is_backup(path: str) -> bool:
    """Return whether a file is named like a copy that is meant to stay as it is when its original changes."""
    return _BACKUP.search(os.path.basename(path)) is not None


def is_part_of_environment(path: str) -> bool:
    """Return whether a path belongs to the machine or to what is installed on it, and so is another in any clone."""
    if _INSTALLED.search(path) or path.startswith(_SYSTEM):
        return True
    return path.startswith(("/", "../")) and _TOOLS_OWN.search(path) is not None


def copies_files(command: str) -> bool:
    return _COPYING.search(command) is not None


def changes_repository(command: str) -> bool:
    """Return whether a command commits, or moves between versions. Nobody wants that repeated for a result's sake."""
    return _CHANGING_GIT.search(command) is not None


def is_only_git(command: str) -> bool:
    """Return whether a command does nothing but run git, so that what it writes comes from the repository."""
    parts = [part.strip() for part in re.split(r"[&|;\n]", command)]
    return changes_repository(command) and all(part.startswith(("git ", "cd ")) for part in parts if part)
