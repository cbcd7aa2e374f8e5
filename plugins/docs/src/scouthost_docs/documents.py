"""The documents of one source, and how a name finds one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from scouthost import ParameterError, name_some

README = "README.md"
_MOST_BYTES = 4 << 20


class Source:
    """A place with documentation.

    Args:
        name: What callers call it.
        files: Its README.md and all that lies under doc*/ and research/, by path: each a file, or a text.

    Attributes:
        documents: The paths of its Markdown files, by identifier.
    """

    def __init__(self, name: str, files: Mapping[str, Path | str]) -> None:
        self.name = name
        self._files = dict(sorted(files.items()))
        # Where two doc* folders hold the same path, the later one has the identifier; a full path still reaches both.
        named = {_identifier(path): path for path in self._files if path.endswith(".md")}
        self.documents = dict(sorted(named.items(), key=lambda entry: (entry[0] != README, entry[0])))

    def read(self, document: str) -> str:
        found = self._files[self._locate(document)]
        return found if isinstance(found, str) else read_text(found, f"{document} of {self.name}")

    def _locate(self, document: str) -> str:
        wanted = PurePosixPath(document)
        if wanted.is_absolute() or ".." in wanted.parts:
            raise ParameterError(f"{document[:200]} leads outside {self.name}. Use a name of help_list_repo_documents.")
        if wanted.parts and (found := self._first_match(str(wanted)) or self._first_match(f"{wanted}.md")):
            return found
        names = list(self.documents)
        pointer = " (see help_list_repo_documents)" if len(names) > 10 else ""
        offer = f"It has: {name_some(names, 10)}{pointer}." if names else "It has none."
        raise ParameterError(f"{self.name} has no document {document[:200]}. {offer}")

    def _first_match(self, name: str) -> str | None:
        def below(folder: str) -> Iterator[str]:
            inside = ((path, path.partition("/")[2]) for path in self._files if path.startswith(folder))
            return (path for path, rest in inside if PurePosixPath(rest).match(name))

        return (
            self.documents.get(name)
            or next(below("doc"), None)
            or (name if name in self._files else None)
            or next(below("research/"), None)
        )


def _identifier(path: str) -> str:
    # doc/README.md keeps its folder, or it would hide the source's own README.
    folder, _, rest = path.partition("/")
    return rest if folder.startswith("doc") and rest != README else path


def files_of(folder: Path) -> dict[str, Path | str]:
    """Return a folder's documentation, but for hidden files and for links that lead out of it."""
    tops = [path for path in (*folder.glob("doc*"), folder / "research") if path.is_dir() and is_inside(path, folder)]
    files = [folder / README, *(file for top in tops for file in walk(top))]
    return {_shown(file.relative_to(folder)): file for file in files if file.is_file() and is_inside(file, folder)}


def _shown(path: Path) -> str:
    """Return a path as a document's name.

    A file name need not be UTF-8, but a document's must be, to be indexed and sent.
    """
    return os.fsencode(path).decode(errors="backslashreplace")


def walk(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def read_text(file: Path, shown: str) -> str:
    return read_exactly(file, shown).removeprefix("\ufeff").replace("\r\n", "\n")


def read_exactly(file: Path, shown: str) -> str:
    """Return a file's text, with its byte order mark and its line ends."""
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise ParameterError(f"{shown} is over {_MOST_BYTES >> 20} MiB, the limit for a document. Split it.")
        content = file.read_bytes()
    except OSError as error:
        raise ParameterError(f"{shown} cannot be read: {error.strerror}. Check {file}.") from None
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:  # UTF-16 without a byte order mark would pass for UTF-8 full of NULs
            return content.decode()
    raise ParameterError(f"{shown} is not UTF-8 text. Save it as UTF-8.")
