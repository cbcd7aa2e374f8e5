"""The names of `scouthost_hookspecs`, which plugins import from `scouthost` like all the others."""

from scouthost_hookspecs import *  # noqa: F403
