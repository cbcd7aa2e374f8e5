"""The task `patch`. It has no Python interface of its own: run it through `scouthost.Host`."""
