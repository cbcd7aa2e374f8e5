"""The hooks. All that they need loads on first use."""

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import (
    Check,
    Citation,
    CommandGroup,
    ProtectedPath,
    ScouthostError,
    Setting,
    StorageMap,
    Workflow,
    hookimpl,
)
from scouthost_cortex.store.places import STORE, BrokenMaps, map_file_places, store_maps

if TYPE_CHECKING:
    from scouthost import Host
    from scouthost_jobs import Claim

_DESCRIPTION = "A research memory: named conversations, briefs for agents, and versioned artifacts."
_INSTRUCTIONS = (
    "Before you start on a question, see what is known with cortex_search and cortex_list. Keep each conclusion as an "
    "artifact, with cortex_write, and give the jobs and files that it rests on as evidence; check a claim again if "
    "cortex_read calls it stale. Correct with cortex_edit, and rename, move or remove only when asked to."
)

_MapLists = list[Iterable[StorageMap]]


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    from scouthost_cortex.tasks import all_tasks

    return [Workflow("Cortex", all_tasks(), description=_DESCRIPTION, instructions=_INSTRUCTIONS)]


@hookimpl
def scouthost_commands() -> list[CommandGroup]:
    return [CommandGroup("cortex", "Cortex", "Keep and find research: conversations, briefs and artifacts.")]


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting(
            "write_map",
            str,
            "current",
            "The map that new resources go to.",
            variable="SCOUTHOST_CORTEX_WRITE_MAP",
            needs_trust=True,
        ),
        Setting(
            "read_maps",
            str | list[str] | None,
            None,
            "The maps to search, in order; it overrides the map file's order.",
            variable="SCOUTHOST_CORTEX_READ_MAPS",
        ),
        Setting(
            "chat_dir",
            str | None,
            None,
            "The project whose store is the map lib, in place of the enclosing repository.",
            variable="SCOUT_CHAT_DIR",
            needs_trust=True,
        ),
    ]


@hookimpl(wrapper=True)
def scouthost_storage_maps(host: "Host", store: str) -> Generator[None, _MapLists, _MapLists]:
    given = yield
    if store != STORE:
        return given
    from scouthost_cortex.store.maps import arrange_maps

    try:
        return [arrange_maps(host, [storage_map for maps in given for storage_map in maps])]
    except ScouthostError as error:
        # The host would skip a hook that raises, and Cortex must not go on with the wrong maps.
        return [[BrokenMaps("broken", host.root / STORE, writable=False, error=error)]]


@hookimpl
def scouthost_protected_paths(host: "Host") -> list[ProtectedPath]:
    stores = [host.root / STORE]
    try:
        stores += (each.directory for each in store_maps(host))
    except ScouthostError:
        # A broken map file is for Cortex's own tasks to report. Until it is mended, any granted folder may be a map's.
        for folder in (Path.home() / ".scout", *host.access.writable):
            stores.append(folder if folder.match(STORE) else folder / STORE)
    return [
        *(
            ProtectedPath(path, "it decides which stores they reach; edit it by hand", "settings")
            for path in map_file_places(host)
        ),
        *(ProtectedPath(path, "Cortex keeps its history there; use cortex_write") for path in dict.fromkeys(stores)),
    ]


@hookimpl
def scouthost_citations(host: "Host") -> list[Citation]:
    from scouthost_cortex.citations import citations
    from scouthost_cortex.unpinned import unpinned_citations

    in_sight = list(citations(host))
    return [*in_sight, *unpinned_citations(host, in_sight)]


@hookimpl(optionalhook=True)
def scouthost_claims(host: "Host", file: Path | None) -> list["Claim"]:
    from scouthost_cortex.artifacts.claims import claims

    return list(claims(host, file))


@hookimpl
def scouthost_checks(host: "Host") -> list[Check]:
    from scouthost_cortex.store.workspace import Workspace

    warnings: list[str] = []
    try:
        workspace = Workspace(host, warnings.append)
        workspace.shelf("artifacts", host.settings("cortex")["write_map"])
    except ScouthostError as error:
        return [Check("error", f"Cortex: {error}")]
    maps = ", ".join(f":{shelf.map.name}" for shelf in workspace.shelves("artifacts"))
    return [Check("warning", f"Cortex: {each}") for each in warnings] or [Check("ok", f"Cortex reads the maps {maps}")]
