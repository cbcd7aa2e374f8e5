"""Which of this shell's environment variables a server needs, since most clients do not pass them all on."""

import fnmatch
import os
import re
from typing import NamedTuple

from scouthost import Host

MODEL_VARIABLES = (
    *("SCOUTHOST_MODEL", "SCOUTHOST_PROVIDER", "SCOUTHOST_ENDPOINT"),
    *("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
)
_PATTERNS = (
    *MODEL_VARIABLES,
    *("SCOUTHOST_*", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"),
)
_SECRET_NAME = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASSWORD")
_SECRET_VALUE = re.compile(r"[@?]")  # an address may hold a password, or a key in its query


class Variable(NamedTuple):
    """A variable that is set. Its value is None if it may be a secret, which is never printed."""

    name: str
    value: str | None


def needed_variables(host: Host) -> list[Variable]:
    settings = [setting.variable for setting in host.plugins.collect("scouthost_settings") if setting.variable]
    endpoints = host.settings("agent").get("endpoints", {}).values()
    keys = [str(endpoint["key_variable"]) for endpoint in endpoints if "key_variable" in endpoint]
    secrets = _matching([*keys, *host.settings("exec").get("pass_env", ())])
    variables = []
    for name in sorted(secrets | _matching([*_PATTERNS, *settings])):
        value = os.environ[name]
        is_secret = name in secrets or _SECRET_NAME.search(name) or _SECRET_VALUE.search(value)
        variables.append(Variable(name, None if is_secret else value))
    return variables


def _matching(patterns: list[str]) -> set[str]:
    names = [name for name, value in os.environ.items() if value]
    return {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
