"""The Python that a project's `.python-version` asks for."""

import glob
import os
import re
from pathlib import Path

from scouthost_exec.sandbox.paths import read_pointer

_NAME = re.compile(r"\w[\w.+-]*")
_VERSION = re.compile(r"\d+(?:\.\d+){0,2}")


def pinned_version(root: Path) -> str | None:
    """Return the first version in the nearest `.python-version`, looking up to the top of the repository."""
    for folder in (root, *root.parents):
        for line in read_pointer(f"{folder}/.python-version").removeprefix("\ufeff").splitlines():
            if (words := line.split()) and not words[0].startswith("#"):
                return None if words[0] == "system" else re.sub(r"^c?python[@-]?(?=\d)", "", words[0])[:100]
        if os.path.lexists(f"{folder}/.git"):
            break
    return None


def installation_of(version: str) -> str | None:
    """Return the folder of the newest such Python that pyenv or uv has installed."""
    if not _NAME.fullmatch(version):  # a command can write the file, and must not get any folder shown by it
        return None
    pyenv = glob.escape(os.environ.get("PYENV_ROOT") or f"{Path.home()}/.pyenv")
    data = os.environ.get("XDG_DATA_HOME") or f"{Path.home()}/.local/share"
    uv = glob.escape(os.environ.get("UV_PYTHON_INSTALL_DIR") or f"{data}/uv/python")
    patterns = (f"{pyenv}/versions/{version}", f"{pyenv}/versions/{version}.*[0-9]", f"{uv}/cpython-{version}[.-]*")
    for pattern in patterns:
        if found := [folder for folder in glob.glob(pattern) if os.path.exists(f"{folder}/bin/python")]:
            return max(found, key=lambda folder: [int(number) for number in re.findall(r"\d+", folder)])
    return None


def pin_warning(root: Path, environment: str | None) -> str | None:
    """Say so if the environment that leads PATH is not the Python that the project asks for."""
    if not (wanted := pinned_version(root)) or (environment and environment == installation_of(wanted)):
        return None
    found = _version_of(environment) if environment else None
    # A name such as `pypy3.10` cannot be compared, so the project's own environment is taken to be right.
    is_right = found and _agree(found, wanted) if _VERSION.fullmatch(wanted) else environment == f"{root}/.venv"
    if is_right:
        return None
    used = f"{environment} ({found})" if found else environment or "PATH"
    return (
        f".python-version asks for {wanted}, but python comes from {used}. "
        "Install that version with pyenv or uv, and make any virtual environment anew with it."
    )


def _version_of(environment: str) -> str | None:
    """Return what a virtual or conda environment says of its Python, without starting it."""
    packages = "\n".join(glob.glob("conda-meta/python-[0-9]*.json", root_dir=environment))
    said = f"{read_pointer(f'{environment}/pyvenv.cfg')}\n{packages}"
    found = re.search(rf"(?m)^(?:version(?:_info)? *= *|conda-meta/python-)({_VERSION.pattern})", said)
    return found[1] if found else None


def _agree(one: str, other: str) -> bool:
    """Return whether two versions are the same as far as both go, as 3.12 and 3.12.1 are."""
    return all(mine == theirs for mine, theirs in zip(one.split("."), other.split("."), strict=False))
