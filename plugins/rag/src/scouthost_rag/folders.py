"""The documents of a folder, and the jobs that turn each into excerpts."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from scouthost import Context, Dep, ParameterError, name_some
from scouthost_rag.splitting import MOST_EXCERPTS, Excerpt

_MOST_DOCUMENTS = 10_000
_SUFFIXES = (".pdf", ".html", ".htm", ".md", ".markdown")
_NAMED = 10


class Contents(NamedTuple):
    """A folder's documents by name, and the links that are not followed, since tools may not read all they lead to."""

    documents: list[Path]
    links: list[Path]


def contents_of(folder: Path) -> Contents:
    contents, real_folder = Contents([], []), folder.resolve()
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not _is_made_by_a_tool(Path(parent, name)))
        for name in sorted(names):
            if name.startswith(".") or not name.lower().endswith(_SUFFIXES):
                continue
            path = Path(parent, name)
            if path.is_symlink() and not path.resolve().is_relative_to(real_folder):
                contents.links.append(path)
            elif path.is_file():
                contents.documents.append(path)
        contents.links.extend(Path(parent, name) for name in subfolders if Path(parent, name).is_symlink())
        if len(contents.documents) > _MOST_DOCUMENTS:
            raise ParameterError(f"folder holds over {_MOST_DOCUMENTS:,} documents. Ask about a subfolder.")
    return contents


def _is_made_by_a_tool(folder: Path) -> bool:
    """Job results are Markdown too, and must not be taken for documents. The host's folders are in `var`."""
    if folder.name.startswith(".") or folder.name == "node_modules" or os.path.exists(folder / "pyvenv.cfg"):
        return True
    return folder.parent.name == "var" and os.path.exists(folder / ".gitignore")


def source_of(document: Path, backend: str) -> dict[str, Any]:
    """Return the inputs that give `_split` a document's text. Its conversion is the job that other tasks use too."""
    match document.suffix.lower():
        case ".pdf":
            return {"text": Dep("ComputerUse#pdf2md", inputs={"pdf": document, "backend": backend})}
        case ".html" | ".htm":
            return {"text": Dep("ComputerUse#html2md", inputs={"file": document})}
    return {"file": document}


def gather(context: Context, folder: Path, found: list[list[dict[str, Any]] | None]) -> tuple[list[Excerpt], list[str]]:
    """Return the excerpts of all documents, and the file of each. `found` has None for a document that failed."""
    relative = context.host.access.relative
    contents = contents_of(folder)
    if len(contents.documents) != len(found):
        raise ParameterError(f"{relative(folder)} changed while it was read. Ask again.")
    excerpts: list[Excerpt] = []
    files: list[str] = []
    unread = []
    for document, pieces in zip(contents.documents, found, strict=True):
        if pieces is None:
            unread.append(relative(document))
            continue
        excerpts += [Excerpt(**piece) for piece in pieces]
        files += [relative(document)] * len(pieces)
    if unread and not excerpts:
        raise ParameterError(
            f"No document could be read: {name_some(unread, _NAMED)}. Ask about one by itself to learn why."
        )
    if not excerpts:
        raise ParameterError(f"{relative(folder)} holds no PDF, HTML or Markdown file with text. Check the folder.")
    if len(excerpts) > MOST_EXCERPTS:
        raise ParameterError(f"This makes over {MOST_EXCERPTS:,} excerpts. Ask about a subfolder.")
    if unread:
        context.warn(f"Not searched, as they could not be read: {name_some(unread, _NAMED)}.")
    if contents.links:
        context.warn(f"Links that were not followed: {name_some(map(relative, contents.links), _NAMED)}.")
    return excerpts, files
