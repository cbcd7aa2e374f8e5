"""What the programs on PATH need to run, without the rest of the folders that they lie in."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import NamedTuple

from scouthost_exec.sandbox.paths import is_python_environment, is_redirectable, is_within, read_pointer

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/gnu/store", "/snap"),
    *("/sys/devices/system/cpu", "/var/lib/gems", "/var/lib/texmf", "/var/cache/fontconfig"),
)
# A folder that holds one of these is all toolchain: a venv, conda, pyenv and its kin, Homebrew, Go, Java.
_MARKS = ("pyvenv.cfg", "conda-meta", "shims", "Cellar", "pkg/tool", "lib/modules")
_PREFIX_PARTS = ("lib", "lib64", "libexec", "include", "share")
_USER_LIBRARIES = (".local/lib", ".gem/ruby", ".local/share/gem/ruby")


class Tool(NamedTuple):
    """A folder to show, and the path by which it is reached if that is another."""

    folder: str
    reached_by: str | None = None


def toolchains(search_path: Iterable[str], home: str, writable: Sequence[str]) -> Iterator[Tool]:
    """The folders to show for a PATH. Some may not exist; none holds the home folder."""
    found = [Tool(f"{home}/{name}") for name in _USER_LIBRARIES]
    found += map(Tool, glob.glob(f"{glob.escape(home)}/R/*-library"))
    for entry in dict.fromkeys(map(os.path.normpath, search_path)):
        if not os.path.isabs(entry) or not os.path.isdir(entry):
            continue
        prefix = os.path.dirname(entry)
        if is_within(os.path.realpath(entry), *writable) or is_redirectable(entry, *writable):
            # A command may have planted this, so it leads only to what is plainly a Python environment.
            found += _python_environment(prefix, home)
        elif is_within(entry, *SYSTEM) and not is_within(entry, home):
            found += _python_environment(prefix, home)
        else:
            found += _installation(entry, home)
            if not _is_all_toolchain(prefix):
                found += _linked_programs(entry, home, writable)
    for tool in found:
        holds_home = is_within(home, os.path.realpath(tool.folder))
        # A program that was linked from the project, as by `npm link`, has its `lib` where commands can replace it.
        may_be_planted = is_redirectable(tool.folder, *writable) and not is_python_environment(tool.folder)
        if not holds_home and not may_be_planted:
            yield tool


def program_folders(program: str, home: str) -> Iterator[Tool]:
    """The folders that one program needs, such as a browser that a setting names."""
    real = os.path.realpath(program)
    yield Tool(real, program)
    if not is_within(home, folder := os.path.dirname(real)):
        yield Tool(folder)


def _installation(programs: str, home: str) -> Iterator[Tool]:
    """A folder of programs, and what belongs to it in the folder above."""
    yield Tool(programs)
    prefix, name = os.path.split(programs)
    if _holds_user_data(prefix, home):
        return
    if _is_all_toolchain(prefix) or name == ".bin":
        yield Tool(prefix)
        yield from _python_environment(prefix, home)
    elif os.path.basename(prefix) == ".cargo":  # not all of it: it holds the registry's token
        yield from (Tool(f"{prefix}/registry"), Tool(os.environ.get("RUSTUP_HOME") or f"{home}/.rustup"))
    elif name in ("bin", "sbin"):
        yield from (Tool(f"{prefix}/{part}") for part in _PREFIX_PARTS)


def _holds_user_data(prefix: str, home: str) -> bool:
    """Programs get installed in the home folder and in ~/.local, but most of what lies there is not theirs."""
    return os.path.realpath(prefix) in (home, f"{home}/.local")


def _is_all_toolchain(prefix: str) -> bool:
    return any(os.path.exists(f"{prefix}/{mark}") for mark in _MARKS)


def _linked_programs(programs: str, home: str, writable: Sequence[str]) -> Iterator[Tool]:
    """What links in a folder such as ~/.local/bin lead to: pipx and uv keep each tool's environment elsewhere."""
    links = []
    with suppress(OSError), os.scandir(programs) as entries:
        links = [each.path for each in entries if each.is_symlink() and "/" in os.readlink(each.path)]
    for link in links:
        real = os.path.realpath(link)
        if os.path.isfile(real) and os.access(real, os.X_OK) and not is_redirectable(link, *writable):
            yield Tool(real, link)
            if os.path.basename(folder := os.path.dirname(real)) == "bin":
                yield from _installation(folder, home)


def _python_environment(prefix: str, home: str) -> Iterator[Tool]:
    """A virtual or conda environment, and the Python that it was made from."""
    if not is_python_environment(prefix):
        return
    yield Tool(prefix)
    configuration = read_pointer(f"{prefix}/pyvenv.cfg")
    ways = [f"{prefix}/bin/python"]
    ways += (f"{folder.strip()}/python3" for folder in re.findall(r"(?m)^home *= *(/.*)", configuration))
    for python in ways:
        yield from _python_installation(python, home)
    if os.path.realpath(prefix) == os.path.realpath(sys.prefix):
        # pytest loads the host's plugin wherever that is installed, and an editable install keeps it elsewhere.
        for spec in filter(None, map(find_spec, ("scouthost", "scouthost_hookspecs"))):
            yield from map(Tool, spec.submodule_search_locations or ())


def _python_installation(python: str, home: str) -> Iterator[Tool]:
    """Nothing unless it has a standard library, since a command can make an environment name any path."""
    real = os.path.realpath(python)
    programs = os.path.dirname(real)
    prefix = os.path.dirname(programs)
    libraries = [os.path.dirname(file) for file in glob.glob(f"{glob.escape(prefix)}/lib*/p[yp]*3*/os.py")]
    if not libraries and prefix != "/usr":
        return
    if not _holds_user_data(prefix, home):
        yield Tool(prefix, python)
    elif programs == f"{prefix}/bin":
        yield Tool(real, python)
        yield from map(Tool, [*libraries, *glob.glob(f"{glob.escape(prefix)}/lib*/libpython3*")])
