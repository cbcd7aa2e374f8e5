"""Input types that stand for files, and so pass through the access policy."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import DefinitionError, ParameterError, explaining_storage_faults
from scouthost.base.state import CACHE, JOBS, make_ignored_folder
from scouthost.base.wording import suggest
from scouthost.tasks.declare import PathUse
from scouthost.tasks.values import Nullable, Scope, ValueType
from scouthost_hookspecs import ResultType

if TYPE_CHECKING:
    from scouthost.access.policy import Access


class PathValue(ValueType):
    wanted = "a path"
    json_type = "string"

    def __init__(self, use: PathUse) -> None:
        self.use = use
        self.writes = use.access == "write"
        self.label = {"file": "file", "folder": "directory", "any": "path"}[use.shape]

    def check(self, value: Any, where: str, scope: Scope) -> str:
        if not isinstance(value, str | os.PathLike) or value == "":
            raise self.refusal(value, where)
        access = _access(scope, where)
        given = access.as_stored(os.fspath(value))
        if not self.writes and _is_a_jobs_id(given, access):
            given = f"{JOBS}/{given}"
        real = access.checked(given, self.use.access, follow=self.use.follow)
        self._check_shape(real, given, where, access)
        # The task may care that it was given a link, or what the link is called.
        entry = real if real in (given, f"{access.root}/{given}") else access.resolve(given, follow=False)
        shown = access.relative(entry)
        if shown.startswith("~"):  # or it would be read as a home folder the next time
            shown = f"./{shown}"
        paths = scope.writes if self.writes else scope.reads
        paths.append(shown)
        return shown

    def build(self, value: Any, root: Path) -> Any:
        return root / value

    def _check_shape(self, real: str, given: str, where: str, access: Access) -> None:
        try:
            mode = os.stat(real, follow_symlinks=self.use.follow).st_mode
        except FileNotFoundError:
            if self.use.access == "write" and given.endswith("/"):
                raise ParameterError(
                    f"{where}: there is no folder {given}. Give the whole new path, with no final /."
                ) from None
            if self.use.access == "write":
                return
            folder, name = os.path.split(real)
            beside = os.listdir(folder) if os.path.isdir(folder) and access.may_read(folder) else []
            hint = suggest(name, beside) if beside else f"Paths are relative to {access.root}."
            raise ParameterError(f"{where}: {given} does not exist. {hint}") from None
        except OSError as error:
            raise ParameterError(f"{where}: {given} cannot be used: {error.strerror}. Check the path.") from None
        if self.use.shape == "file" and not stat.S_ISREG(mode):
            found = "a directory" if stat.S_ISDIR(mode) else "a device, pipe or socket"
            raise ParameterError(f"{where}: {given} is {found}. Give a regular file.")
        if self.use.shape == "folder" and not stat.S_ISDIR(mode):
            raise ParameterError(f"{where}: {given} is not a directory. Give a directory.")


class StoredValue(PathValue):
    """A class that a plugin made a result type. It is given as a file, or as an instance that is then saved."""

    def __init__(self, result_type: ResultType) -> None:
        super().__init__(PathUse("read", "file"))
        self.label = result_type.name
        self._type = result_type

    def check(self, value: Any, where: str, scope: Scope) -> str:
        if isinstance(value, self._type.classes):
            value = self.save(value, _access(scope, where).root)
        return super().check(value, where, scope)

    def build(self, value: Any, root: Path) -> Any:
        return self._type.load(root / value)

    @explaining_storage_faults()
    def save(self, value: Any, root: Path) -> Path:
        from scouthost.base.digests import digest_file

        folder = make_ignored_folder(root / CACHE) / "inputs"
        folder.mkdir(exist_ok=True)
        partial = folder / f"partial-{os.urandom(8).hex()}.{self._type.extension}"
        try:
            self._type.save(value, partial)
            return partial.replace(folder / f"{digest_file(partial)}.{self._type.extension}")
        finally:
            partial.unlink(missing_ok=True)


def _access(scope: Scope, where: str) -> Access:
    if scope.access is None:
        raise DefinitionError(f"{where} cannot be declared as a path. Declare it as str.")
    return scope.access


def holds_path(kind: ValueType) -> bool:
    """Return whether an input of this type takes a job as the path of its result, rather than as its value."""
    return isinstance(kind.inner if isinstance(kind, Nullable) else kind, PathValue)


def _is_a_jobs_id(text: str, access: Access) -> bool:
    """Return whether a text is a job's id, and the name of no file. An id is taken wherever its result's path is."""
    if text.count("/") != 2 or os.path.lexists(access.root / text):
        return False
    return os.path.exists(f"{access.root}/{JOBS}/{text}.info")
