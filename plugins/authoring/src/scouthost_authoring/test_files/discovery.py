"""Finding the test files that a scope selects."""

import re
from collections.abc import Iterable
from pathlib import Path

from scouthost import Context, ParameterError, Resource
from scouthost_authoring.test_files.names import SUPPORT_FILES, to_name


def select(target: Resource, scope: str, context: Context) -> list[Resource]:
    """Return the files to run, in order. Finding none is an error."""
    if scope == "file":
        if (below := target.members()) and below[0].name != target.name:
            raise ParameterError(f"{target.name} is a folder of tests. Pass scope directory or suite.")
        target.require()
        return [target]
    locations = list(target.kind.roots) if scope == "suite" else [target.location]
    folders = [target.at(target.name, location) for location in locations]
    warnings = [warning for folder in folders for warning in stray_warnings(folder, folder.folder.rglob("*.py"))]
    found = [test for folder in folders for test in folder.members() if not is_support(test)]
    if not found:
        raise ParameterError(
            f"No test file lies under {target.name or '.'} at {' or '.join(locations)}, and an empty run is no pass. "
            f"Write one with path_write, or choose another path or location. {' '.join(warnings[:3])}".strip()
        )
    for warning in warnings:
        context.warn(warning)
    return found


def is_support(resource: Resource) -> bool:
    return resource.name.rpartition("/")[2] in SUPPORT_FILES


def stray_warnings(place: Resource, files: Iterable[Path]) -> list[str]:
    """Return a warning for each file that holds tests, but that no name leads to."""
    warnings = []
    for file in sorted(files):
        relative = file.relative_to(place.folder).as_posix().removesuffix(".py")
        is_nameless = to_name(relative, place.location) is None and file.is_file() and not file.is_symlink()
        if is_nameless and re.search(rb"(?m)^[ \t]*(async )?def test", file.read_bytes()):
            form = (
                "entity_property/<Type>/<Type>.<property>.py"
                if place.location == "tmp"
                else "test_<name>.py, with tasks/, helpers/ or entity/ as the folders of those tiers"
            )
            warnings.append(f"run_test passes over {relative}.py at the location {place.location}. Name it {form}.")
    return warnings
