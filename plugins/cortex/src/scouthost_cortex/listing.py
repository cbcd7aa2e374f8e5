"""cortex_list. Only the entries on the page are looked at closely."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from scouthost import ParameterError
from scouthost_cortex.artifacts.claims import state_of
from scouthost_cortex.display import Page, row
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.workspace import Workspace
from scouthost_jobs import Checker


def list_resources(workspace: Workspace, types: Sequence[str], prefix: str, page: Page) -> str:
    return "".join("\n  ".join(_section(workspace, type, prefix, page)) + "\n" for type in types)


def _section(workspace: Workspace, type: str, prefix: str, page: Page) -> list[str]:
    shelves = workspace.shelves(type)
    names = [(shelf, name) for shelf in shelves for name in sorted(workspace.names(shelf, prefix))]
    rows = list(_rows(workspace, [Resource(*each) for each in page.of(names)]))
    columns = row(
        "#name",
        "map",
        *(["messages"] if type != "artifacts" else []),
        "bytes",
        "mtime",
        *(["state"] if type == "artifacts" else []),
    )
    return [
        row(type, f"{len(rows)}/{len(names)} {'entry' if len(names) == 1 else 'entries'}"),
        *([columns, *rows] if rows else ["(none)"]),
        *page.footer(len(names)),
    ]


def _rows(workspace: Workspace, resources: list[Resource]) -> Iterator[str]:
    checker = Checker(workspace.host)
    for resource in resources:
        with suppress(FileNotFoundError):  # it has gone since its folder was listed
            status = resource.path.stat()
            messages = [_message_count(workspace, resource)] if resource.shelf.type != "artifacts" else []
            state = [state_of(checker, resource)] if resource.shelf.type == "artifacts" else []
            modified = time.strftime("%Y-%m-%d %H:%M", time.localtime(status.st_mtime))
            yield row(resource.name, resource.shelf.map.name, *messages, status.st_size, modified, *state)


def _message_count(workspace: Workspace, resource: Resource) -> int | str:
    from scouthost_cortex.chats.chat import Chat

    try:
        return len(Chat.load(resource, workspace.access).messages)
    except ParameterError:
        return "?"
