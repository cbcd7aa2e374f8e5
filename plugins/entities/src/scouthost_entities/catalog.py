"""Finding entity types and their formats: those that plugins install, and the project's own."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from scouthost import Host, ParameterError, ProjectCode, suggest
from scouthost_entities.definition import Definition
from scouthost_entities.entity import Entity
from scouthost_entities.identifiers import IdentifierFile
from scouthost_entities.places import DRAFT_FOLDERS, PROMOTED, wiring_line


def entity_type(host: Host, name: str) -> type[Entity]:
    """Return an entity type by its name, or by one of its formats. This loads the project's code as it is now."""
    code = host.project.load()
    own = defined_in(code)
    everything = [*own, *installed(host)]
    matches = (
        [definition for definition in own if definition.name == name]
        or [definition for definition in everything if definition.name == name]
        or [definition for definition in everything if _has_format(definition, name)]
    )
    if not matches:
        complaint = (
            f"There is no entity type {name[:200]}. {suggest(name, (definition.name for definition in everything))}"
        )
        raise ParameterError("\n".join([complaint, *not_loaded(code)]))
    if len(matches) > 1:
        rivals = " and ".join(f"{match.name} in {host.access.relative(match.source[0])}" for match in matches)
        raise ParameterError(f"{name} could mean {rivals}. Give the type's name, which must be that of only one.")
    found: type[Entity] = matches[0].cls
    return found


def installed(host: Host) -> list[Definition]:
    return [cls._definition for cls in host.plugins.collect("scouthost_entity_types")]


def defined_in(code: ProjectCode) -> list[Definition]:
    values = (value for module in list(code.modules.values()) for value in vars(module).values())
    found = (value._definition for value in values if isinstance(value, type) and issubclass(value, Entity))
    return [definition for definition in dict.fromkeys(found) if definition.code is code]


def not_loaded(code: ProjectCode) -> list[str]:
    """Return a message for each file that is broken, or promoted but not wired in."""
    causes = [*code.faults, *(wiring_fault(file) for file in unwired_files(code))]
    return [f"Not loaded: {cause}" for cause in causes]


def unwired_files(code: ProjectCode) -> list[str]:
    loaded = {getattr(module, "__file__", None) for module in list(code.modules.values())}
    folder = code.root / PROMOTED.format(workflow=code.name)

    def has_draft(file: Path) -> bool:
        return any(
            (code.root / draft_folder.drafts / file.relative_to(folder)).is_file() for draft_folder in DRAFT_FOLDERS
        )

    absent = (file for file in sorted(folder.rglob("[!_.]*.py")) if str(file) not in loaded)
    return [str(file.relative_to(code.root)) for file in absent if not code.fault_in(file) and not has_draft(file)]


def wiring_fault(file: str) -> str:
    return f"{file} is not wired in. Add `{wiring_line(file)}` to workflow.py."


def shared_identifier_files(host: Host) -> list[IdentifierFile]:
    """Return the usable identifier files that are known without loading project code."""
    conventional = sorted(host.root.glob("share/entity/*.identifiers.tsv"))
    candidates = [IdentifierFile(path) for path in conventional if host.access.may_read(path)]
    for definition in installed(host):
        candidates += definition.identifiers.files
    usable = []
    for file in candidates:
        with suppress(ParameterError):  # path_validate and list_entities say what is wrong with it
            file.formats()
            usable.append(file)
    return usable


def known_formats(host: Host) -> list[str]:
    declared = (format for definition in installed(host) for format in (definition.name, *definition.cls.formats))
    return [*declared, *(format for file in shared_identifier_files(host) for format in file.formats())]


def _has_format(definition: Definition, name: str) -> bool:
    try:
        return any(name == known or name.endswith(f"({known})") for known in definition.formats)
    except ParameterError:
        return False
