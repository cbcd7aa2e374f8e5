"""`rlm.workflow`: staging a delivery, and searching within a limit. Neither needs a model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from scouthost import AccessDenied, ParameterError
from scouthost_delegate.api.caller import current_host
from scouthost_delegate.errors import BadType, BadValue
from scouthost_delegate.search import SearchResult, bounded_search
from scouthost_delegate.shapes import Delivery, as_given
from scouthost_delegate.values import DeliveryStage

__all__ = ["DeliveryStage", "SearchResult", "bounded_search", "stage_delivery"]

StrPath = str | os.PathLike[str]


def stage_delivery(
    workspace: StrPath | Delivery | Mapping[str, Any],
    destination: StrPath,
    files: Sequence[str] | None = None,
    dependencies: Mapping[str, Sequence[str]] | None = None,
) -> DeliveryStage:
    """Copy the declared files of a workspace to a destination. Nothing is inferred, replaced, loaded or launched.

    Everything is checked first, and a failure while copying leaves nothing behind. Files keep their rwx bits. Both
    roots are read against the project, may start with `~`, and must be allowed by its access policy.

    Args:
        workspace: A folder; or a contract's `delivery`, whose `consumer_root` and `mode` play no part here.
        destination: The folder to copy to. What else it holds stays.
        files: Paths relative to the workspace, every dependency among them.
        dependencies: For a file, the files that it needs. Cycles are allowed.

    Raises:
        TypeError: There is no list of files, or a path is not a string.
        ValueError: A path is empty, absolute, has `..`, or is listed twice or as another's folder; a dependency is
            not listed; a source is no regular file inside the workspace; or an output folder is a link.
        FileNotFoundError: The workspace or a source is missing.
        NotADirectoryError: The workspace or an output's parent is a file.
        FileExistsError: An output exists, even as an identical file or a dangling link.
    """
    source = as_given(workspace) if isinstance(workspace, Delivery) else workspace
    inputs: dict[str, Any] = {"delivery": source} if isinstance(source, Mapping) else {"workspace": _root(source)}
    if files is not None:
        inputs["files"] = _paths("files", files)
    if dependencies is not None:
        if not isinstance(dependencies, Mapping):
            raise BadType("dependencies must map each file to a list of files.")
        inputs["dependencies"] = {key: _paths(f"dependencies[{key!r}]", each) for key, each in dependencies.items()}
    host = current_host()
    try:
        job = host.job("Delegate", "delegate_stage", destination=_root(destination), **inputs)
    except (AccessDenied, BadType):
        raise
    except ParameterError as error:
        raise _Malformed(str(error)) from None
    staged = job.run()
    pairs = tuple((path, tuple(needed)) for path, needed in staged["dependencies"])
    return DeliveryStage(staged["workspace"], staged["destination"], tuple(staged["files"]), pairs)


class _Malformed(BadType, BadValue):
    """The host's check of a declaration does not tell a wrong type from a wrong field."""


def _root(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise BadType(f"The workspace and the destination must be paths, not a {type(path).__name__}.")
    return str(os.fspath(path))


def _paths(name: str, paths: Sequence[str]) -> list[str]:
    if not isinstance(paths, list | tuple) or not all(isinstance(each, str) for each in paths):
        raise BadType(f'{name} must be a list of strings, such as ["cli.py"].')
    return list(paths)
