"""The variables that a command gets. They are listed by name, because a secret can be called anything."""

import fnmatch
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from scouthost_exec.sandbox.paths import is_python_environment
from scouthost_exec.sandbox.pinned import installation_of, pinned_version

_HARMLESS = (
    *("HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "NO_COLOR", "CI", "EMAIL"),
    *("LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
    *("VIRTUAL_ENV", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYENV_ROOT", "PYENV_VERSION"),
    *("CONDA_PREFIX", "CONDA_DEFAULT_ENV", "NVM_DIR", "NVM_BIN", "NODE_PATH", "ASDF_DIR", "ASDF_DATA_DIR"),
    *("RBENV_ROOT", "RBENV_VERSION", "GEM_HOME", "GEM_PATH", "R_HOME", "R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"),
    *("JAVA_HOME", "GOROOT", "GOPATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"),
    *("CC", "CXX", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "OMP_NUM_THREADS"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
)
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
# Nobody can answer an editor, a pager or a prompt. And what was printed before a crash must not stay in a buffer.
_UNATTENDED = {"GIT_EDITOR": "true", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1"}
# The home folder is read-only in the sandbox, so caches go to the scratch folder.
CACHES = {
    "TMPDIR": "/tmp",
    "XDG_CACHE_HOME": "/tmp/.cache",
    "MPLCONFIGDIR": "/tmp/.cache/matplotlib",
    "npm_config_cache": "/tmp/.cache/npm",
}


def search_path(root: Path) -> list[str]:
    """The entries of the commands' PATH."""
    entries = os.get_exec_path()
    first = leading_environment(root)
    return [f"{first}/bin", *entries] if first and first != _activated() else entries


def leading_environment(root: Path) -> str | None:
    """Return the Python environment that leads PATH. scouthost's own is the last choice: a desktop's PATH lacks it."""
    if os.path.isdir(f"{root}/.venv/bin"):
        return f"{root}/.venv"
    if activated := _activated():
        return activated
    if (version := pinned_version(root)) and (pinned := installation_of(version)):
        return pinned
    return sys.prefix if is_python_environment(sys.prefix) else None


def _activated() -> str | None:
    """Return the environment that the user chose. conda's base is no choice, since every terminal starts in it."""
    prefixes = [os.environ.get("VIRTUAL_ENV")]
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":
        prefixes.append(os.environ.get("CONDA_PREFIX"))
    active = {os.path.join(prefix, "bin"): prefix for prefix in prefixes if prefix}
    return next((active[entry] for entry in os.get_exec_path() if entry in active), None)


def inherited(network: bool) -> dict[str, str]:
    variables = {name: os.environ[name] for name in _HARMLESS if name in os.environ}
    if network:  # a proxy's address with an @ holds a password
        variables |= {name: os.environ[name] for name in _PROXIES if name in os.environ and "@" not in os.environ[name]}
    return variables | _UNATTENDED


def of_project(root: Path) -> dict[str, str]:
    variables = {"PATH": os.pathsep.join(search_path(root))}
    if (first := leading_environment(root)) and os.path.isfile(f"{first}/pyvenv.cfg"):
        variables["VIRTUAL_ENV"] = first
    return variables


def passed(patterns: Iterable[str]) -> dict[str, str]:
    """The variables that the setting `pass_env` grants."""
    expressions = [re.compile(fnmatch.translate(pattern)) for pattern in patterns]
    return {name: os.environ[name] for expression in expressions for name in filter(expression.match, os.environ)}
