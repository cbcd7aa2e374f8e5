"""Which files a patch means. The headers and the tree decide that; whether hunks happen to fit never does."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from scouthost import ParameterError
from scouthost_patch.model import FilePatch, Refusal, quoted

_LONGEST_NAME = 255
_USUAL_PREFIXES = ("a", "b")
_COPY_SUFFIXES = (".orig", ".old", ".bak", ".new", "~")


def resolve_paths(
    patches: list[FilePatch], root: Path, strip: int | None, warn: Callable[[str], None]
) -> tuple[list[FilePatch], int]:
    """Return the patches with their paths as the project knows them, and the strip level of the first."""
    for name in (name for patch in patches for name in (patch.old, patch.new) if name):
        _check_name(name)
    if strip is None:
        patches = [_with_both_prefixes(patch) for patch in patches]
    diffs = [patch for patch in patches if _is_strippable(patch)]
    if strip is None:
        shown = {level for patch in diffs if (level := _prefix_in_headers(patch)) is not None}
        prefixes = {folder for patch in diffs if _prefix_in_headers(patch) for folder in _first_folders(patch)}
        levels = [_prefix(patch, shown, prefixes, root) for patch in diffs]
        if extra := _foreign_folders(diffs, levels, root):
            _check_shares_the_folders(diffs, levels, extra)
            for patch, level in zip(diffs, levels, strict=True):
                _check_keeps_a_folder(patch, level, extra, root)
            levels = [level + extra for level in levels]
            warn(f"The project has no {diffs[0].name}, so paths were read with strip={levels[0]}.")
    else:
        levels = [strip] * len(diffs)
    remaining = iter(levels)
    resolved = [_stripped(patch, next(remaining) if _is_strippable(patch) else 0) for patch in patches]
    return [_with_one_name(patch, root) for patch in resolved], levels[0] if levels else 0


def _check_name(name: str) -> None:
    parts = name.split("/")
    if ".." in parts:
        raise ParameterError(f"The path {quoted(name)} holds `..`. Give it from the project's folder down.")
    if "\0" in name or parts[-1] in ("", ".") or any(len(os.fsencode(part)) > _LONGEST_NAME for part in parts):
        raise ParameterError(
            f"{quoted(name)} cannot be a file's path. End it in a name of at most {_LONGEST_NAME} bytes, with no NUL."
        )


def _with_both_prefixes(patch: FilePatch) -> FilePatch:
    """Complete `--- a/src/x` and `+++ src/x`, lest the name without a prefix lose its folder instead."""
    if patch.dialect == "unified" and patch.old and patch.new:
        if patch.old == f"a/{patch.new}":
            return replace(patch, new=f"b/{patch.new}")
        if patch.new == f"b/{patch.old}":
            return replace(patch, old=f"a/{patch.old}")
    return patch


def _is_strippable(patch: FilePatch) -> bool:
    return patch.dialect != "envelope" and not patch.name.startswith("/")


def _prefix_in_headers(patch: FilePatch) -> int | None:
    """1 if the two names start in different folders, as `a/` and `b/` do; 0 if not; None if there is one name."""
    if not patch.old or not patch.new:
        return None
    (old, old_slash, _), (new, new_slash, _) = patch.old.partition("/"), patch.new.partition("/")
    if patch.transfer:
        return int((old, new) == ("a", "b"))
    return int(bool(old_slash and new_slash) and old != new)


def _first_folders(patch: FilePatch) -> list[str]:
    return [name.partition("/")[0] for name in (patch.old, patch.new) if name]


def _prefix(patch: FilePatch, shown: set[int], prefixes: set[str], root: Path) -> int:
    """Return 1 if a file's names start with a prefix, and 0 if they start in the project's folder.

    `shown` holds the levels that the headers of all files show, and `prefixes` the folders that those lose.
    """
    if (level := _prefix_in_headers(patch)) is not None:
        if level and patch.dialect == "unified":
            _check_prefixes_are_no_folders(patch, root)
        return level
    if patch.git_prefix is not None:
        return patch.git_prefix
    folder, slash, rest = patch.name.partition("/")
    is_usual = folder in _USUAL_PREFIXES
    if not slash:
        return 0
    if not os.path.isdir(root / folder):
        return int(is_usual or (shown == {1} and folder in prefixes))
    if len(shown) == 1 or not is_usual:
        return int(is_usual and shown == {1})
    present = [level for level, name in enumerate((patch.name, rest)) if os.path.lexists(root / name)]
    if patch.old and len(present) == 1:
        return present[0]
    raise Refusal(
        "ambiguous", f"{patch.name} may mean {rest}, or a file in the folder {folder}. Pass strip=1 or strip=0."
    )


def _check_prefixes_are_no_folders(patch: FilePatch, root: Path) -> None:
    """Refuse to read `diff src.orig/x src/x`, made inside the project, as a change to the `x` at its top."""
    for folder in _first_folders(patch):
        # A package often has its project's name, and `diff -r project.orig project` is made from outside.
        is_prefix = folder in (*_USUAL_PREFIXES, ".", root.name)
        if not is_prefix and os.path.isdir(root / folder):
            raise Refusal(
                "ambiguous",
                f"the headers name {patch.old} and {patch.new}, and the project has a folder {folder}. "
                f"Name one file in both, or pass strip=1 to change {patch.name.partition('/')[2]}.",
            )


def _check_keeps_a_folder(patch: FilePatch, level: int, extra: int, root: Path) -> None:
    """Refuse to drop `extra` more folders if that leaves a bare name, since many projects have a `setup.py`."""
    for name in filter(None, (patch.old, patch.new)):
        parts = _parts(name)[level:]
        dropped = parts[:extra]
        if not level and dropped[0] in _USUAL_PREFIXES:
            del dropped[0]  # Both headers have the same prefix.
        is_project_folder = not dropped or tuple(dropped) == root.parts[-len(dropped) :]
        if len(parts) == extra + 1 and not is_project_folder:
            raise Refusal(
                "absent",
                f"the project has no {'/'.join(parts)}. Check that the patch is for this project. "
                f"If it means the {parts[-1]} at the project's top, pass strip={level + len(parts) - 1}.",
            )


def _check_shares_the_folders(diffs: list[FilePatch], levels: list[int], extra: int) -> None:
    """Refuse to drop folders that differ from file to file: then they are no path to the project."""
    leading = {
        tuple(_parts(patch.name)[level : level + extra]): patch.name for patch, level in zip(diffs, levels, strict=True)
    }
    if len(leading) > 1:
        first, second, *_ = leading.values()
        raise Refusal(
            "ambiguous",
            f"the project lacks folders that the patch names, and {first} and {second} do not start in the same ones. "
            "Give each path from the project's folder down, or pass strip.",
        )


def _foreign_folders(diffs: list[FilePatch], levels: list[int], root: Path) -> int:
    """Return how many more leading folders every existing file's path has that the project does not have at all."""
    made = {_parts(patch.new)[-1] for patch in diffs if patch.new and (patch.transfer or not patch.old)}
    depths = []
    for patch, level in zip(diffs, levels, strict=True):
        parts = _parts(patch.name)[level:]
        # Only an edit of lines that must match gives some assurance that the shorter path is the same file.
        if patch.old and patch.new and parts and parts[-1] not in made and any(hunk.old for hunk in patch.hunks):
            depths.append(next((at for at, part in enumerate(parts) if os.path.lexists(root / part)), 0))
    return min(depths, default=0)


def _stripped(patch: FilePatch, level: int) -> FilePatch:
    def strip(name: str | None) -> str | None:
        if name is None or name.startswith("/"):
            return name
        if level >= len(_parts(name)):
            raise ParameterError(f"strip={level} leaves nothing of {name}. Pass a lower one, or none.")
        return "/".join(_parts(name)[level:])

    return replace(patch, old=strip(patch.old), new=strip(patch.new))


def _parts(name: str) -> list[str]:
    return [part for part in name.split("/") if part] or [name]


def _with_one_name(patch: FilePatch, root: Path) -> FilePatch:
    """Choose between the two names of a plain diff, such as `x.orig` and `x`."""
    old, new = patch.old, patch.new
    if patch.transfer or not old or not new or old == new:
        return patch
    if old in (new + suffix for suffix in _COPY_SUFFIXES) or not os.path.lexists(root / old):
        return replace(patch, old=new)
    if new in (old + suffix for suffix in _COPY_SUFFIXES) or root / old == root / new:
        return replace(patch, new=old)
    raise Refusal(
        "ambiguous",
        f"the headers name both {old} and {new}. Name one file in both, or use `*** Move to:` to rename it.",
    )
