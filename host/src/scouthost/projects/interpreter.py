"""The Python in which a project's code runs: that of its virtual environment, which borrows scouthost from ours."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scouthost.base.digests import digest_json
from scouthost.base.errors import ParameterError
from scouthost.base.wording import install_command
from scouthost.observations.installed import distributions_in, normal_name, version_of
from scouthost.startup.scouthost_imports import PATH_MARK

if TYPE_CHECKING:
    from importlib.metadata import Distribution

    from packaging.requirements import Requirement

    from scouthost.plugins.discovery import InstalledPlugin

ENVIRONMENTS = (".venv", "venv")
_OLDEST = (3, 11)
# What a worker imports whatever the project is. A clash over anything else matters only to the plugin that needs it.
_WORKERS_NEEDS = ("scouthost", "scouthost_hookspecs", "attrs", "cattrs", "docstring_parser", "lazy_loader", "pluggy")
_DOORS_NEEDS = ("click", "markdown_it_py", "packaging", "rich")


class Interpreter(NamedTuple):
    """How to start a worker.

    Attributes:
        program: The executable.
        path: Its whole `sys.path` if it is our own Python; otherwise what to add at the end.
        clashes: For each lent package that cannot work with what the project has installed, the error to raise.
    """

    program: str
    path: list[str]
    clashes: Mapping[str, str]

    def command(self, code: str) -> list[str]:
        """Return the command that runs a line of Python with that path, and with `sys` imported."""
        path = f"sys.path[:] = {self.path!a}" if self.program == sys.executable else f"sys.path += {self.path!a}"
        return [self.program, "-P", "-u", "-c", f"import sys; {path}; {code}"]


def own_interpreter() -> Interpreter:
    # A script may have extended sys.path, and the worker must find the same modules.
    return Interpreter(sys.executable, [os.path.abspath(entry) for entry in sys.path if entry != PATH_MARK], {})


def project_environment(root: Path) -> Path | None:
    """Return the project's virtual environment, unless scouthost itself runs in it."""
    for name in ENVIRONMENTS:
        folder = root / name
        if (folder / "pyvenv.cfg").is_file():
            return None if folder.resolve() == Path(sys.prefix).resolve() else folder
    return None


def site_of(environment: Path) -> Path | None:
    """Return an environment's site-packages, or None if its Python is too old to run scouthost."""
    for site in environment.glob("lib/python3.*/site-packages"):
        if (3, int(site.parent.name.partition(".")[2].rstrip("t"))) >= _OLDEST:
            return site
    return None


def interpreter_for(root: Path, plugins: Sequence[InstalledPlugin]) -> Interpreter:
    environment = project_environment(root)
    if environment is None or (site := site_of(environment)) is None:
        return own_interpreter()
    if not (program := environment / "bin/python").exists():
        raise ParameterError(
            f"{environment.name}/bin/python is missing, or the Python that it links to is gone. "
            f"Make {environment.name} again, or remove it."
        )
    needed = _needed_distributions(plugins)
    clashes: dict[str, str] = {}
    for user, requirement, version in _unmet(needed, distributions_in(site)):
        wanted = shlex.quote(f"{requirement.name}{requirement.specifier}")
        message = (
            f"{needed[user].name} needs {wanted}, but the project's {environment.name} has {version}. "
            f"Run: {install_command(str(program), (site / 'pip').is_dir())} --upgrade {wanted}"
        )
        if user in _WORKERS_NEEDS:
            raise ParameterError(message)
        clashes[user] = message
    is_same_python = site.parent.name == Path(os.__file__).parent.name
    return Interpreter(str(program), [str(_lend(needed, with_compiled=is_same_python))], clashes)


def _needed_distributions(plugins: Sequence[InstalledPlugin]) -> dict[str, Distribution]:
    """Return the host, the plugins, and all that they require."""
    from importlib.metadata import PackageNotFoundError, distribution

    needed: dict[str, Distribution] = {}
    pending = [distribution("scouthost"), *(plugin.dist for plugin in plugins)]
    for found in pending:
        if (name := normal_name(found.name)) not in needed:
            needed[name] = found
            for requirement in _requirements(found):
                if normal_name(requirement.name) not in needed:
                    with suppress(PackageNotFoundError):
                        pending.append(distribution(requirement.name))
    return needed


def _requirements(found: Distribution) -> list[Requirement]:
    from packaging.requirements import Requirement

    requirements = (Requirement(text) for text in found.requires or () if "extra" not in text.partition(";")[2])
    return [requirement for requirement in requirements if requirement.marker is None or requirement.marker.evaluate()]


def _unmet(needed: Mapping[str, Distribution], theirs: Mapping[str, Path]) -> Iterator[tuple[str, Requirement, str]]:
    """Yield each requirement of a lent package that the project's own packages, which come first, do not meet."""
    from packaging.requirements import Requirement

    pairs = [("scouthost", Requirement(f"scouthost=={needed['scouthost'].version}"))]
    for user, distribution in needed.items():
        if user not in theirs:
            pairs += [(user, requirement) for requirement in _requirements(distribution)]

    for user, requirement in pairs:
        name = normal_name(requirement.name)
        if name in theirs and not (user == "scouthost" and name in _DOORS_NEEDS):
            version = version_of(theirs[name])
            if not requirement.specifier.contains(version, prereleases=True):
                yield user, requirement, version


def _lend(needed: Mapping[str, Distribution], with_compiled: bool) -> Path:
    """Return a folder of links to our packages. Our whole site-packages would bring unrelated ones along."""
    records = sorted(str(found.locate_file("")) + f"{name} {found.version}" for name, found in needed.items())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "scouthost/lent"
    folder = cache / digest_json([records, with_compiled])[:16]
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        draft = tempfile.mkdtemp(dir=cache)
        links = Path(draft, "site-packages")
        links.mkdir()
        for found in needed.values():
            for entry in _entries_of(found, with_compiled):
                with suppress(FileExistsError):
                    (links / entry.name).symlink_to(entry)
        try:
            os.rename(draft, folder)
        except OSError:  # another process has made it meanwhile
            shutil.rmtree(draft)
    return folder / "site-packages"


def _entries_of(found: Distribution, with_compiled: bool) -> Iterator[Path]:
    files = found.files or []
    # A module that is built for the stable ABI, as polars is, works in other versions of Python too.
    if not with_compiled and any(file.suffix == ".so" and not file.match("*.abi3.so") for file in files):
        return
    for top in {file.parts[0] for file in files} - {"..", "__pycache__"}:
        entry = Path(str(found.locate_file(top)))
        if entry.suffix != ".pth":
            yield entry
            continue
        # An editable install only names the folder of its source.
        for line in entry.read_text().splitlines():
            if os.path.isdir(line):
                yield from Path(line).iterdir()
