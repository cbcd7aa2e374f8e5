"""Tools that run commands in a sandbox. `confine` offers the same sandbox to other plugins."""

from scouthost_exec.api import Confined, confine

__all__ = ["Confined", "confine"]
