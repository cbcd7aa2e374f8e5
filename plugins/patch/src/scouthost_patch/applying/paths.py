"""Which files a patch means. The headers and the tree decide that; whether hunks happen to fit never does."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from scouthost import ParameterError
from scouthost_patch.model import FilePatch, Refusal, quoted

_LONGEST_NAME = 255
_COPY_SUFFIXES = (".orig", ".old", ".bak", ".new", "~")


def resolve_paths(
    patches: list[FilePatch], root: Path, strip: int | None, warn: Callable[[str], None]
) -> tuple[list[FilePatch], int]:
    """The patches with their paths as the project knows them, and the strip level of the first."""
    for name in (name for patch in patches for name in (patch.old, patch.new) if name):
        _check_name(name)
    diffs = [patch for patch in patches if _is_strippable(patch)]
    if strip is None:
        shown = {level for patch in diffs if (level := _prefix_in_headers(patch)) is not None}
        levels = [_prefix(patch, shown, root) for patch in diffs]
        if extra := _foreign_folders(diffs, levels, root):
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


def _prefix(patch: FilePatch, shown: set[int], root: Path) -> int:
    if (level := _prefix_in_headers(patch)) is not None:
        return level
    if patch.git_prefix is not None:
        return patch.git_prefix
    folder, slash, rest = patch.name.partition("/")
    is_usual = folder in ("a", "b")
    if not slash:
        return 0
    if not os.path.isdir(root / folder):
        return int(is_usual or shown == {1})
    if len(shown) == 1 or not is_usual:
        return int(is_usual and shown == {1})
    present = [level for level, name in enumerate((patch.name, rest)) if os.path.lexists(root / name)]
    if patch.old and len(present) == 1:
        return present[0]
    raise Refusal(
        "ambiguous", f"{patch.name} may mean {rest}, or a file in the folder {folder}. Pass strip=1 or strip=0."
    )


def _foreign_folders(diffs: list[FilePatch], levels: list[int], root: Path) -> int:
    """How many more leading folders every existing file's path has that the project does not have at all."""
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
