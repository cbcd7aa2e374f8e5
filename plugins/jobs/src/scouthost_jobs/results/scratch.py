"""A copy of the project that has its sources, but neither its job store nor what a recipe is to make."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs

from scouthost import Host, SilentObserver
from scouthost_jobs.results.recipes import Step, path_in

_LEFT_OUT = (".git", "__pycache__", "var/jobs", "var/journal", "var/cache", "var/set_aside", "var/delegate")
_ENVIRONMENTS = (".venv", "venv", "node_modules")
# A larger file is copied only if a step is known to read it.
_LARGEST_BYSTANDER = 10 * 1024 * 1024
# The files by which a virtual environment may point at the project's own code, or at itself.
_EDITABLE_INSTALLS = ("lib/*/site-packages/*.pth", "lib/*/site-packages/*editable*.py")
_LARGEST_LAUNCHER = 100_000


@contextmanager
def scratch_copy(host: Host, steps: Sequence[Step]) -> Iterator[Host]:
    """Yield a host for the copy, with the access of whoever asks, except that it can write nowhere else."""
    made: set[str] = set()
    sources: set[str] = set()
    for step in steps:
        sources.update(path for path in map(path_in, step.reads) if path not in made)
        made.update(step.writes)
    access = host.access
    with tempfile.TemporaryDirectory(prefix="scouthost-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve() / host.root.name
        environments = _copy_tree(host.root, root, made - sources, sources)
        copy = Host(
            root,
            allow_read=[*access.readable, *access.writable[1:], *environments],
            allow_network=access.network,
            # The copy's settings are not trusted, and it would warn of that. What they grant is passed on instead.
            caller=attrs.evolve(host.caller, observer=SilentObserver()),
        )
        code = None if access.code is None else [root if path == host.root else path for path in access.code]
        copy.access = copy.access.with_code_only_from(code)
        try:
            yield copy
        finally:
            copy.project.close()
            shutil.rmtree(copy.access.scratch, ignore_errors=True)


def _copy_tree(source: Path, target: Path, made: Collection[str], needed: Collection[str]) -> list[Path]:
    """Copy the project, and return the environments that were shared instead. Links are copied as links."""
    environments = []
    pending = [source]
    for folder in pending:
        (target / folder.relative_to(source)).mkdir(parents=True)
        for entry in folder.iterdir() if os.access(folder, os.R_OK | os.X_OK) else ():
            path = str(entry.relative_to(source))
            if entry.name in _LEFT_OUT or path in _LEFT_OUT or path in made:
                continue
            if entry.is_symlink():
                (target / path).symlink_to(_moved(os.readlink(entry), source, target))
            elif entry.is_dir() and (entry.name in _ENVIRONMENTS or (entry / "pyvenv.cfg").exists()):
                _share_environment(entry, source, target)
                environments.append(entry)
            elif entry.is_dir():
                pending.append(entry)
            elif _is_worth_copying(entry, path, needed):
                shutil.copy2(entry, target / path)
    return environments


def _moved(link: str, source: Path, target: Path) -> str:
    """A link that names the project by its absolute path must not lead out of the copy."""
    return f"{target}{link.removeprefix(str(source))}" if f"{link}/".startswith(f"{source}/") else link


def _is_worth_copying(file: Path, path: str, needed: Collection[str]) -> bool:
    if not file.is_file() or not os.access(file, os.R_OK):
        return False
    is_needed = any(str(name) in needed for name in (path, *Path(path).parents[:-1]))
    return is_needed or file.stat().st_size <= _LARGEST_BYSTANDER


def _share_environment(environment: Path, source: Path, target: Path) -> None:
    """Link an environment into the copy. If the project is installed in it, the copy is made to take its place."""
    old, new = os.fsencode(source), os.fsencode(target)
    pointers = [file for pattern in _EDITABLE_INSTALLS for file in environment.glob(pattern) if _names(file, old)]
    if pointers:
        pointers += [file for file in environment.glob("bin/*") if _names(file, old)]
    # Only the folders on the way to a pointer are real ones. All else in them is a link to the original.
    real_folders = {parent for file in pointers for parent in file.parents if parent.is_relative_to(environment)}
    pending = [environment]
    for entry in pending:
        place = target / entry.relative_to(source)
        if entry.is_symlink():
            place.symlink_to(os.readlink(entry))
        elif entry in real_folders:
            place.mkdir()
            pending += entry.iterdir()
        elif entry in pointers:
            place.write_bytes(entry.read_bytes().replace(old, new))
            shutil.copymode(entry, place)
        else:
            place.symlink_to(entry)


def _names(file: Path, folder: bytes) -> bool:
    is_small_file = file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_LAUNCHER
    return is_small_file and folder in file.read_bytes()
