"""The tasks' declarations. Their implementations load on first use."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from scouthost import (
    Check,
    Context,
    InputDir,
    InputFile,
    InputPath,
    OutputFile,
    OutputPath,
    ParameterError,
    PathUse,
    Task,
    Workflow,
    hookimpl,
    task,
)

if TYPE_CHECKING:
    from scouthost import Host

_INSTRUCTIONS = (
    "Paths are relative to the project. Search, then read only the part that you need. Read a file before you change "
    "it, prefer precise_edit for a small change, and keep scratch files under tmp/. The user can undo each change."
)


@task(effect="read")
def read(
    context: Context,
    path: InputFile,
    limit: int | None = None,
    chars: int | None = None,
    file_end: Literal["head", "tail"] = "head",
    start: int = 0,
    offset: int = 0,
    encoding: str = "utf-8",
    line_numbers: bool = False,
) -> str:
    """Read a text file, or lines from its head or tail. A cut says how to go on. A model can read a picture too.

    Args:
        path: The file.
        limit: The most lines to return.
        chars: The most characters to return.
        file_end: Which end to read from.
        start: Lines to skip from that end.
        offset: Bytes to skip from that end first, for a line too long to return whole.
        encoding: The file's encoding, such as latin-1. UTF-16 is known by its byte order mark.
        line_numbers: Start each line with its number (from 1) and a tab.
    """
    from scouthost_files.reading import Window, read_text

    return read_text(context, path, Window(limit, chars, file_end == "tail", start, offset, line_numbers), encoding)


@task(effect="read")
def search(
    context: Context,
    query: str,
    path: InputPath = Path(),
    regex: bool = False,
    ignore_case: bool = False,
    glob: str | None = None,
    filenames_only: bool = False,
    include_ignored: bool = False,
    max_results: int = 100,
    max_files: int = 200_000,
    context_lines: int = 0,
) -> dict[str, Any]:
    """Find the lines that hold some text, each with its file, line number (from 1) and a snippet.

    Args:
        query: The text to find.
        path: The folder or file to search.
        regex: Take the query as a regular expression.
        ignore_case: Match regardless of case.
        glob: Only files that match this pattern, such as *.{py,md} or src/**/*.ts; a leading ! excludes.
        filenames_only: Match the query against files' paths, not their content. It may have wildcards, as in *.csv.
        include_ignored: Also search what .gitignore hides.
        max_results: The most matches to return; 0 for all.
        max_files: Stop after this many files; 0 for no limit.
        context_lines: Also give this many lines before and after each match.
    """
    from scouthost_files.search.globs import Glob
    from scouthost_files.search.matching import Query
    from scouthost_files.search.searching import Search, Wanted
    from scouthost_files.search.walking import Scope

    chosen = Glob(glob, str(path), str(context.root)) if glob else None
    scope = Scope(context.host.access, path, chosen, include_ignored)
    wanted = Wanted(filenames_only, context_lines, max_results, max_files)
    found = Search(context, scope, Query(query, regex, ignore_case), wanted).run()
    if glob and not found["scanned_files"]:
        context.warn(f"No file that could be searched matches the glob {glob}.")
    return {"path": context.host.access.relative(path), "query": query, **found}


@task(effect="read")
def list_directory(
    context: Context, directory: InputDir, recursive: bool = True, stats: bool = False, offset: int = 0
) -> dict[str, Any]:
    """List the files and directories in a folder, shallow ones first. Dotfiles are among them.

    Args:
        directory: The folder; . is the project. It is not a pattern.
        recursive: Also list what lies in its subfolders.
        stats: Add each file's size and modification time.
        offset: Entries to skip, to get the rest of a truncated list.
    """
    from scouthost_files.listing import list_folder

    return list_folder(context, directory, recursive, stats, offset)


@task(effect="read")
def file_stats(context: Context, file: InputPath) -> dict[str, Any]:
    """Give a path's type and modification time, and a file's size, lines, SHA-256 and whether it is binary.

    Args:
        file: The file or folder.
    """
    from scouthost_files.listing import describe

    return describe(context, file)


@task(effect="write")
def write(context: Context, path: OutputFile, content: str, exact: bool = False) -> str:
    """Create a file or replace its content, keeping its byte order mark and CRLF. Missing folders are made.

    Args:
        path: The file.
        content: Its whole text.
        exact: Write the text as it is, in UTF-8, whatever the file had.
    """
    from scouthost_files.text_forms import in_form_of

    with context.change(f"write {context.host.access.relative(path)}") as change:
        change.write(path, content if exact else in_form_of(context, path, content))
    return f"success writing to {_shown(context, path)}"


@task(effect="write")
def precise_edit(
    context: Context,
    path: OutputFile,
    operation: Literal["replace", "insert", "delete"],
    selector: str,
    replacement: str,
    expect_matches: int,
    expected_hash: str | None = None,
) -> dict[str, Any]:
    """Replace, insert after, or delete exact text, only if it occurs as often as you expect.

    Args:
        path: The file.
        operation: What to do at each match; insert puts the replacement after it.
        selector: The exact text to find.
        replacement: The new text, taken literally; empty for delete.
        expect_matches: How many matches there must be. Any other number leaves the file unchanged.
        expected_hash: The SHA-256 that the file must have, from file_stats or the last edit.
    """
    from scouthost_files.editing import Edit, edit_file

    return edit_file(context, path, Edit(operation, selector, replacement), expect_matches, expected_hash)


@task(effect="write")
def copy(context: Context, source: InputPath, target: OutputPath, overwrite: bool = False) -> str:
    """Copy a file or a folder. Missing folders are made.

    Args:
        source: What to copy.
        target: The copy's own path, not a folder to put it in.
        overwrite: Replace an existing file; merge into an existing folder, whose other files stay.
    """
    with context.change(f"copy to {context.host.access.relative(target)}") as change:
        if target.exists() and not overwrite:
            raise ParameterError(f"{_shown(context, target)} already exists. Pass overwrite, or choose a new path.")
        change.copy(source, target)
    return f"copied {_shown(context, source)} to {_shown(context, target)}"


@task(effect="write")
def delete(context: Context, file: Annotated[Path, PathUse("write", follow=False)]) -> str:
    """Delete a file, or a folder with all that it holds. Of a symbolic link, only the link goes.

    Args:
        file: What to delete.
    """
    kind = "directory" if file.is_dir() and not file.is_symlink() else "file"
    with context.change(f"delete {context.host.access.relative(file)}") as change:
        change.delete(file)
    return f"deleted {kind} {_shown(context, file)}"


@task(effect="write")
def move(
    context: Context,
    source: Annotated[Path, PathUse("write", follow=False)],
    target: Annotated[Path, PathUse("write", follow=False)],
    overwrite: bool = False,
) -> str:
    """Move or rename a file, a folder or a link. Missing folders are made.

    Args:
        source: What to move.
        target: Its own new path, not a folder to put it in.
        overwrite: Replace an existing file; merge into an existing folder.
    """
    relative = context.host.access.relative
    with context.change(f"move {relative(source)} to {relative(target)}") as change:
        if (target.exists() or target.is_symlink()) and not overwrite:
            raise ParameterError(f"{_shown(context, target)} already exists. Pass overwrite, or choose a new path.")
        change.move(source, target)
        # A derived file keeps its lineage under its new name.
        seen = {f"file {relative(source)}": context.host.digests.of(source)} if source.is_file() else {}
    context.note_files(wrote={}, seen=seen)
    return f"moved {_shown(context, source)} to {_shown(context, target)}"


@task(effect="read")
def list_changes(context: Context, number: int | None = None, limit: int = 20) -> dict[str, Any]:
    """List the latest changes that tools and commands made to files, or give the diff of one.

    Args:
        number: The change whose diff to give.
        limit: The most changes to list.
    """
    from scouthost_files.history import describe_change, describe_changes

    return (
        describe_changes(context.host, min(max(limit, 1), 1000))
        if number is None
        else describe_change(context.host, number)
    )


@task(effect="write")
def undo_change(context: Context, number: int | None = None, and_later: bool = False) -> dict[str, Any]:
    """Take back a tool's or a command's change, by default the last. It never overwrites a later edit.

    Args:
        number: The change, from list_changes. Taking back an undo redoes its change.
        and_later: Also take back every later change, all or nothing.
    """
    from scouthost_files.history import take_back

    return take_back(context, number, and_later)


@task(effect="read")
def pwd(context: Context) -> str:
    """Give the project's folder, against which relative paths are read."""
    return str(context.root)


@task(effect="read")
def current_time() -> str:
    """Give the local date and time, with the offset from UTC."""
    return time.strftime("%Y-%m-%d %H:%M:%S %z")


def _shown(context: Context, path: Path) -> str:
    relative = context.host.access.relative(path)
    return relative if relative.startswith("/") or relative == "." else f"./{relative}"


@hookimpl
def scouthost_checks(host: "Host") -> list[Check]:
    from scouthost_files.search.ripgrep import find_program

    if program := find_program(host.access):
        return [Check("ok", f"search uses {program}.")]
    return [Check("ok", "search works without ripgrep. For a large tree, put rg on PATH, outside the project.")]


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [
        read,
        search,
        list_directory,
        file_stats,
        write,
        precise_edit,
        copy,
        delete,
        pwd,
        current_time,
    ]
    description = "Tools for the project's files, commands and data."
    return [
        Workflow("ComputerUse", tasks, description=description, instructions=_INSTRUCTIONS),
        Workflow("ComputerUse", [move, list_changes, undo_change], gives_way=True),
    ]
