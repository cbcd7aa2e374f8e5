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
# A folder is all toolchain if it holds every path of one of these rows. One name alone, such as `shims` or
# `lib/modules`, is found in ordinary projects too.
_WHOLE_TOOLCHAINS = (
    ("pyvenv.cfg",),
    ("conda-meta",),
    ("shims", "versions"),  # pyenv, rbenv and their kin
    ("shims", "installs"),  # asdf and mise
    ("Cellar", "bin/brew"),
    ("pkg/tool", "bin/go", "VERSION"),
    ("lib/modules", "bin/java"),
)
# What an installation puts beside its `bin`: a language's library, a compiler's parts, or native libraries.
_INSTALLED = (
    *("lib*/p[yp]*[23]*/os.py", "lib*/python3*/site-packages", "lib/node_modules", "lib/ruby/gems", "lib/ruby/[0-9]*"),
    *("lib*/R/library", "lib/perl5", "lib/[0-9]*/strict.pm", "lib*/gcc", "lib/clang", "lib/rustlib", "lib/julia"),
    *("lib/ghc-*", "lib/erlang", "lib/elixir/ebin", "lib/ocaml", "lib/swift", "lib/dart", "libexec/git-core"),
    *("share/cmake-*", "lib*/pkgconfig", "lib*/lib*.so*", "lib/*.jar", "share/man/man1"),
)
# What shows that a folder is somebody's work, whatever else it holds.
_PROJECT_MARKS = (
    *(".git", ".hg", ".svn", ".env", ".envrc", "pyproject.toml", "setup.py", "requirements.txt", "package.json"),
    *("Gemfile", "Cargo.toml", "go.mod", "pom.xml", "build.gradle", "CMakeLists.txt", "Makefile", "workflow.py"),
)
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
    if _is_project(programs):
        yield from _programs_in(programs)
    else:
        yield Tool(programs)
    yield from _toolchain_around(programs, home)


def _toolchain_around(programs: str, home: str) -> Iterator[Tool]:
    """Nothing unless the folder above really is a toolchain: a project has a `bin` and a `lib` too."""
    prefix, name = os.path.split(programs)
    if _holds_user_data(prefix, home):
        return
    if is_python_environment(prefix):
        yield from _python_environment(prefix, home)
    elif _is_all_toolchain(prefix) or programs.endswith("/node_modules/.bin"):
        yield Tool(prefix)
    elif os.path.basename(prefix) == ".cargo":  # not all of it: it holds the registry's token
        yield from (Tool(f"{prefix}/registry"), Tool(os.environ.get("RUSTUP_HOME") or f"{home}/.rustup"))
    elif name in ("bin", "sbin") and _is_installation(prefix):
        yield Tool(programs)
        yield from (Tool(f"{prefix}/{part}") for part in _PREFIX_PARTS)


def _programs_in(folder: str) -> list[Tool]:
    """The programs of a folder that also holds somebody's work, as when a checkout is itself on PATH."""
    with suppress(OSError), os.scandir(folder) as entries:
        files = [entry for entry in entries if entry.is_file() and not entry.name.startswith(".")]
        return [Tool(file.path) for file in files if os.access(file.path, os.X_OK)]
    return []


def _is_project(folder: str) -> bool:
    return any(os.path.lexists(f"{folder}/{mark}") for mark in _PROJECT_MARKS)


def _is_installation(prefix: str) -> bool:
    return not _is_project(prefix) and any(glob.glob(pattern, root_dir=prefix) for pattern in _INSTALLED)


def _holds_user_data(prefix: str, home: str) -> bool:
    """Programs get installed in the home folder and in ~/.local, but most of what lies there is not theirs."""
    return os.path.realpath(prefix) in (home, f"{home}/.local")


def _is_all_toolchain(prefix: str) -> bool:
    return any(all(os.path.exists(f"{prefix}/{mark}") for mark in marks) for marks in _WHOLE_TOOLCHAINS)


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
                yield from _toolchain_around(folder, home)


def _python_environment(prefix: str, home: str) -> Iterator[Tool]:
    """A virtual or conda environment, and the Python that it was made from."""
    if not is_python_environment(prefix):
        return
    if _is_project(prefix):  # as after `python -m venv .`
        yield from (Tool(f"{prefix}/{part}") for part in ("pyvenv.cfg", "bin", "include"))
        yield from map(Tool, glob.glob(f"{glob.escape(prefix)}/lib*/p[yp]*3*"))
    else:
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
    if not _holds_user_data(prefix, home) and not _is_project(prefix):
        yield Tool(prefix, python)
    elif programs == f"{prefix}/bin":
        yield Tool(real, python)
        yield from map(Tool, [*libraries, *glob.glob(f"{glob.escape(prefix)}/lib*/libpython3*")])
