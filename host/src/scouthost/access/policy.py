"""The one policy that says which paths may be read and written."""

from __future__ import annotations

import copy
import os
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from scouthost.access.lookalikes import may_have_lookalikes, stored_spelling
from scouthost.base.errors import AccessDenied, ParameterError
from scouthost.base.paths import StrPath, follow_links, is_within
from scouthost_hookspecs import ProtectedPath

if TYPE_CHECKING:
    from scouthost.access.autorun import Autorun, AutorunPath


def _has_long_part(path: str) -> bool:
    return any(len(part.encode(errors="replace")) > 255 for part in path.split("/"))


def _listed(paths: Iterable[StrPath]) -> list[StrPath]:
    # One path given as a string must not be taken apart: its first `/` would grant everything.
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


class Access:
    """What file tools and the sandbox may touch.

    Attributes:
        root: The project folder, against which relative paths are read.
        writable: The root and the folders granted for writing, with links resolved.
        readable: Further folders, granted for reading only.
        network: Whether sandboxed commands may use the network.
        git: Whether `.git`, git's hooks and its configuration may be changed.
        code: The folders whose project code may run; None for any.
    """

    def __init__(self, root: Path, protected: Callable[[], Iterable[ProtectedPath]]) -> None:
        self.root = root
        self.writable: tuple[Path, ...] = (root,)
        self.readable: tuple[Path, ...] = ()
        self.network = False
        self.git = False
        self.code: tuple[Path, ...] | None = None
        self._keeps_code = False
        self._root = str(root)
        self._list_protected = protected

    def widened(
        self,
        allow_read: Iterable[StrPath] = (),
        allow_write: Iterable[StrPath] = (),
        allow_network: bool = False,
        allow_git: bool = False,
        allow_code: bool = False,
    ) -> Access:
        """Return this policy with more allowed."""
        wider = copy.copy(self)
        to_read, to_write = _listed(allow_read), _listed(allow_write)
        wider.readable = self._joined(self.readable, to_read)
        wider.writable = self._joined(self.writable, to_write)
        for path in (*to_read, *to_write):
            wider._check_is_beyond_tools(path)
        wider.network = self.network or allow_network
        wider.git = self.git or allow_git
        wider._keeps_code = self._keeps_code or allow_code
        return wider

    def with_code_only_from(self, folders: Iterable[StrPath] | None) -> Access:
        """Return this policy for a client, who could write code and have it run. `allow_code` overrules the limit."""
        narrower = copy.copy(self)
        narrower.code = None if folders is None or self._keeps_code else tuple(map(Path, folders))
        return narrower

    def check_code(self, folder: Path) -> None:
        """Raise `AccessDenied` unless the code of the project in a folder may run, which it does unconfined."""
        if self.code is None or folder in self.code:
            return
        # A workflow that was named may depend on others. Tools could change those only if they could change it too.
        is_named_in_reach = any(self._is_writable(str(path)) for path in self.code)
        if not self.code or (self._is_writable(str(folder)) and not is_named_in_reach):
            raise AccessDenied(
                f"This would run the code of the project in {folder}, outside the sandbox. Start scouthost with "
                "--allow-code to permit this."
            )

    @cached_property
    def protected(self) -> tuple[ProtectedPath, ...]:
        """What stays read-only inside writable folders, besides `.git`. Paths are absolute, and may be links."""
        return tuple(
            ProtectedPath(self.root / protected.path, protected.reason, protected.kind)
            for protected in self._list_protected()
        )

    @cached_property
    def scratch(self) -> str:
        """The project's own folder in the user's cache, which tools and commands alike know as /tmp."""
        import hashlib

        cache = os.path.realpath(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        return f"{cache}/scouthost/tmp/{hashlib.sha256(os.fsencode(self._root)).hexdigest()[:16]}"

    @property
    def autorun(self) -> Autorun:
        """The files from which git, clients and editors start programs. They too stay read-only, unless granted."""
        from scouthost.access.autorun import Autorun

        return Autorun([str(path) for path in self.writable], self.git)

    def check_read(self, path: StrPath, *, follow: bool = True) -> Path:
        """Return the path with its links resolved, or raise `AccessDenied`.

        With `follow=False`, a link at the end of the path stands for itself rather than for its target.
        """
        return Path(self.checked(path, "read", follow=follow))

    def check_write(self, path: StrPath, *, follow: bool = True) -> Path:
        """Return the path with its links resolved if it may be created, changed or removed, or raise `AccessDenied`."""
        return Path(self.checked(path, "write", follow=follow))

    def checked(self, path: StrPath, access: Literal["read", "write"], *, follow: bool = True) -> str:
        """Make either check, and return the path as text."""
        real = self.resolve(path, follow=follow)
        if access == "write":
            self.write_guard()(real, path)
            return real
        is_granted = any(is_within(real, str(folder)) for folder in (*self.writable, *self.readable))
        if not (is_granted or is_within(real, self.scratch)):
            raise self._outside(path, real, "read")
        return real

    def write_guard(self) -> Callable[[str, StrPath], None]:
        """Return a quick `check_write` for many paths, which takes each one resolved and as it was given."""
        # Case is folded because on macOS `.GIT` is `.git`.
        git = os.path.realpath(self.root / ".git").casefold()
        reasons: dict[str, str] = {}
        for protected in self.protected:
            # If it is a link, both the link and its target are protected.
            for form in (self.resolve(protected.path, follow=False), os.path.realpath(protected.path)):
                reasons.setdefault(form.casefold(), protected.reason)
        autorun = _AutorunGuard(self)

        def guard(real: str, given: StrPath) -> None:
            if not self._is_writable(real):
                if real.startswith(f"{self.scratch}/"):
                    return
                raise self._outside(given, real, "write")
            folded = real.casefold()
            if not self.git and (".git" in folded.split("/") or is_within(folded, git)):
                raise AccessDenied(
                    f"{self.relative(real)} is read-only because it belongs to git, which runs code that it finds "
                    "there. Start scouthost with --allow-git to permit this."
                )
            for form, reason in reasons.items():
                if is_within(folded, form):
                    raise AccessDenied(f"{self.relative(real)} is read-only to tools because {reason}.")
            autorun.check(real)

        return guard

    def may_read(self, path: StrPath) -> bool:
        try:
            self.check_read(path)
        except ParameterError:
            return False
        return True

    def as_stored(self, path: str) -> str:
        """Return a path that was typed, with each missing name replaced by the one on disk that looks the same."""
        if not may_have_lookalikes(path):
            return path
        real = self.resolve(path, follow=False)
        stored = stored_spelling(real, self.may_read)
        return path if stored == real else stored

    def relative(self, path: StrPath) -> str:
        """Return an absolute path as records and results show it: relative to the root where it lies inside."""
        text = os.fspath(path)
        if not is_within(text, self._root):
            return text
        return text.removeprefix(self._root).lstrip("/") or "."

    def resolve(self, path: StrPath, *, follow: bool = True) -> str:
        """Return the absolute path with its links resolved, and no check."""
        if (text := os.fspath(path)) == "/tmp" or text.startswith("/tmp/"):
            path = self._as_commands_see_it(self._absolute(text))
        if follow:
            return self._real(path)
        folder, name = os.path.split(self._absolute(path).rstrip("/"))
        return self._real(path) if name in ("", ".", "..") else os.path.join(self._real(folder), name)

    def _as_commands_see_it(self, path: str) -> str:
        """Return where a path in /tmp leads: to the scratch folder, unless it plainly means the machine's own."""
        rest = path.removeprefix("/tmp")
        top = f"/tmp/{rest.lstrip('/').partition('/')[0]}"
        # The sandbox mounts granted folders in their own places, and so also makes the folders above them.
        granted = [str(folder) for folder in (*self.writable, *self.readable)]
        is_mounted = any(is_within(path, folder) or (top != "/tmp/" and is_within(folder, top)) for folder in granted)
        is_only_there = (
            top != "/tmp/" and os.path.lexists(top) and not os.path.lexists(self.scratch + top.removeprefix("/tmp"))
        )
        if is_mounted or is_only_there or top == "/tmp/.." or is_within(path, self.scratch):
            return path
        with suppress(OSError):
            os.makedirs(self.scratch, 0o700, exist_ok=True)
        return self.scratch + rest

    def _is_writable(self, real: str) -> bool:
        return any(is_within(real, str(folder)) for folder in self.writable)

    def _joined(self, granted: tuple[Path, ...], more: Iterable[StrPath]) -> tuple[Path, ...]:
        return tuple(dict.fromkeys((*granted, *(Path(self._real(path)) for path in more))))

    def _check_is_beyond_tools(self, granted: StrPath) -> None:
        """Refuse a grant that leads through a link which tools can replace, since they could then choose the folder."""
        for link in follow_links(self._absolute(granted))[1]:
            if self._is_writable(os.path.dirname(link)):
                raise ParameterError(
                    f"{os.fspath(granted)} cannot be granted through the link {link}, which a command could redirect. "
                    f"If you mean {self._real(granted)}, grant that path; the link will then work too."
                )

    def _absolute(self, path: StrPath) -> str:
        text = os.fspath(path)
        if not text:
            raise ParameterError("A path is empty. Give one relative to the project, or `.` for the project itself.")
        # No part can have over 255 bytes unless there are over 63 characters, so most paths need no closer look.
        if "\0" in text or len(text) > 4096 or (len(text) > 63 and _has_long_part(text)):
            raise ParameterError(f"{text[:80]!r} is not a path: it holds a NUL, or it or a part of it is too long.")
        if text == "~" or text.startswith("~/"):
            return os.path.expanduser(text)
        return text if text.startswith("/") else f"{self._root.rstrip('/')}/{text}"

    def _real(self, path: StrPath) -> str:
        absolute = self._absolute(path)
        try:
            real = absolute if self._is_real(absolute) else os.path.realpath(absolute)
        except UnicodeEncodeError:
            raise ParameterError(f"{absolute!a} is not a path: it is not valid Unicode.") from None
        # At a loop of links realpath gives up and treats the rest as text, which can leave a link unresolved.
        if real != absolute and os.path.realpath(real) != real:
            raise AccessDenied(f"{os.fspath(path)} leads through a loop of symbolic links. Remove the loop.")
        return real

    def _is_real(self, path: str) -> bool:
        """Tell quickly of the usual case: a path below the resolved root, with plain names and no link."""
        if not path.startswith(f"{self._root}/"):
            return False
        while path != self._root:
            parent, _, name = path.rpartition("/")
            if name in ("", ".", "..") or os.path.islink(path):
                return False
            path = parent
        return True

    def _outside(self, path: StrPath, real: str, verb: str) -> AccessDenied:
        given = os.fspath(path)
        subject = given if given == real else f"{given} leads to {real}, which"
        folder = real if os.path.isdir(real) else os.path.dirname(real)
        granted = self.writable if verb == "write" else (*self.writable, *self.readable)
        return AccessDenied(
            f"{subject} is outside the folders that tools may {verb} ({', '.join(map(str, granted))}). "
            f"Start scouthost with --allow-{verb} {shlex.quote(folder)} to permit this."
        )


class _AutorunGuard:
    """Refuses writes to the files from which other programs start programs. It looks at each folder once."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._autorun = access.autorun
        self._seen: set[str] = set()
        # By resolved and case-folded path: the protected places, and the folders and links on the way to them.
        self._places: dict[str, AutorunPath] = {}
        self._ways: dict[str, AutorunPath] = {}

    def check(self, real: str) -> None:
        """Raise `AccessDenied` if a resolved path, which lies in a writable folder, is such a file or within one."""
        # Only what lies below the narrowest grant counts, which is how naming such a file frees it.
        grant = max((str(path) for path in self._access.writable if is_within(real, str(path))), key=len)
        steps = []
        step = real
        while step != grant:
            steps.append(step)
            step = os.path.dirname(step)
        for folder in (str(self._access.root), grant, *steps[1:]):
            self._look_at(folder)
        for step in reversed(steps):
            if self._autorun.is_name(os.path.basename(step)):
                raise self._refusal(real, step, is_gits=False)
            if found := self._places.get(step.casefold()):
                raise self._refusal(real, step, found.is_gits)
        # A link that was put in the place of a folder on the way would choose what is started.
        if (found := self._ways.get(real.casefold())) and (os.path.islink(real) or not os.path.isdir(real)):
            place = os.path.realpath(found.path)
            if Path(place) not in self._access.writable:
                raise self._refusal(real, place, found.is_gits)

    def _look_at(self, folder: str) -> None:
        if folder in self._seen:
            return
        self._seen.add(folder)
        found = self._autorun.paths_of(folder)
        if Path(folder) in self._access.writable:
            found += self._autorun.paths_above(folder)
        for starter in found:
            place = os.path.realpath(starter.path)
            self._places[place.casefold()] = starter
            links = {} if place == starter.path else follow_links(starter.path)[1]
            for way in links:
                self._ways[way.casefold()] = starter
            while (place := os.path.dirname(place)) != "/":
                self._ways[place.casefold()] = starter

    def _refusal(self, real: str, place: str, is_gits: bool) -> AccessDenied:
        shown = self._access.relative(place)
        starter = "git starts" if is_gits else "clients, editors or shells start"
        flag = "--allow-git" if is_gits else f"--allow-write {shlex.quote(shown)}"
        return AccessDenied(
            f"{self._access.relative(real)} is read-only because {starter} programs from "
            f"{'it' if place == real else shown}, outside the sandbox. Start scouthost with {flag} to permit this."
        )
