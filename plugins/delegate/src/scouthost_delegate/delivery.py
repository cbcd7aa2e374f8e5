"""Staging a delivery: the declared files are copied, all or none, and nothing is replaced."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from scouthost import Access, Context
from scouthost_delegate.errors import BadType, BadValue, Missing, NotAFolder, Occupied
from scouthost_delegate.manifest import Manifest
from scouthost_delegate.shapes import Delivery
from scouthost_delegate.values import DeliveryStage


def declared(
    delivery: Delivery | None,
    workspace: str | None,
    files: Sequence[str] | None,
    dependencies: Mapping[str, Sequence[str]] | None,
) -> tuple[str, Manifest]:
    """The workspace and the manifest, from either form of the call."""
    if delivery:
        if (workspace, files, dependencies) != (None, None, None):
            raise BadValue("A delivery names its own workspace, files and dependencies. Give it, or those, not both.")
        return delivery.workspace, delivery.manifest("delivery")
    if workspace is None or files is None:
        raise BadType("Give a delivery, or a workspace and its files: what to deliver is never guessed.")
    return workspace, Manifest.checked(
        [(f"files[{index}]", path) for index, path in enumerate(files)],
        [(f"dependencies[{path[:200]!r}]", path, needed) for path, needed in (dependencies or {}).items()],
    )


def stage(context: Context, workspace: str, manifest: Manifest, destination: str) -> DeliveryStage:
    access = context.host.access
    for root in (workspace, destination):
        if not root or "\0" in root:
            raise BadValue(f"{root[:200]!r} is not a folder's path. Give the workspace and the destination as paths.")
    origin = access.check_read(workspace)
    if not origin.exists():
        raise Missing(f"The workspace {workspace} does not exist. Check the path.")
    if not origin.is_dir():
        raise NotAFolder(f"The workspace {workspace} is not a directory. Give the folder that holds the files.")
    # Links above the destination are resolved, since /tmp is one on macOS.
    target = access.check_write(destination, follow=False)
    try:
        _copy(context, origin, target, manifest.files)
    except Occupied:
        raise
    except FileExistsError as error:  # made by another program after the check
        raise _occupied(access, Path(error.filename)) from None
    return DeliveryStage(str(origin), str(target), *manifest)


def _copy(context: Context, origin: Path, target: Path, names: Sequence[str]) -> None:
    access = context.host.access
    with context.change(f"stage a delivery in {access.relative(target)}") as change:
        sources = [_source(origin, name) for name in names]
        for name in names:
            _check_output(access, target / name)
        for name, source in zip(names, sources, strict=True):
            context.check_cancelled()
            with source.open("rb") as file:
                mode = os.fstat(file.fileno()).st_mode & 0o777
                change.create(target / name, iter(lambda: file.read(1 << 20), b""), mode=mode)


def _source(workspace: Path, name: str) -> Path:
    source = Path(os.path.realpath(workspace / name))
    if not source.is_relative_to(workspace):
        raise BadValue(f"{name} is a link that leads out of the workspace. Put the file itself there.")
    if not source.exists():
        raise Missing(f"{name} does not exist in the workspace {workspace}. Create it, or take it off the list.")
    if not source.is_file():
        raise BadValue(f"{name} is not a regular file. List each file of a folder.")
    return source


def _check_output(access: Access, output: Path) -> None:
    for folder in reversed(output.parents):
        if folder.is_symlink():
            raise BadValue(f"{access.relative(folder)} is a symbolic link. Stage into a real folder.")
        if folder.exists() and not folder.is_dir():
            raise NotAFolder(f"{access.relative(folder)} is not a directory. Choose another destination.")
    if os.path.lexists(output):
        raise _occupied(access, output)
    access.check_write(output)


def _occupied(access: Access, output: Path) -> Occupied:
    return Occupied(f"{access.relative(output)} exists, and staging replaces nothing. Choose a new destination.")
