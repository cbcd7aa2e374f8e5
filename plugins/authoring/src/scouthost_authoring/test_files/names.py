"""The one-to-one mapping between a test's name and its file at each location."""

from scouthost import ParameterError

PYTHON_TIER = "python_task"
SUPPORT_FILES = ("conftest", "__init__")
"""pytest finds these by name, so they never get the prefix `test_`."""

PROJECT_FOLDERS = {"task": "tasks", "helper": "helpers", "entity_property": "entity"}
_TIERS_OF_FOLDERS = {"tasks": "task", "helpers": "helper"}


def to_file(name: str, location: str) -> str:
    """Return a test's path below the location's root, without extension."""
    file = _spell(name, location)
    # Otherwise two names would share one file, and promoting one test could replace another.
    if (owner := to_name(file, location)) != name:
        raise ParameterError(f"At the location {location}, {name} would be the file of {owner}. Call the test {owner}.")
    return file


def to_name(file: str, location: str) -> str | None:
    """Return the name whose file this is; None if no name leads to it."""
    *folders, stem = file.split("/")
    is_support = stem in SUPPORT_FILES
    if location == "tmp":
        if folders[:1] != ["entity_property"] or is_support:
            return file
        stem = _without(f"{folders[1]}.", stem) if len(folders) == 2 else ""
    else:
        stem = stem if is_support else _without("test_", stem)
        if location == "python":
            folders = [PYTHON_TIER, *folders]
        elif len(folders) == 2 and folders[0] == "entity":
            folders[0] = "entity_property"
        elif folders and folders[0] in PROJECT_FOLDERS:
            return None
        elif folders:
            folders[0] = _TIERS_OF_FOLDERS.get(folders[0], folders[0])
    return "/".join([*folders, stem]) if stem else None


def _without(prefix: str, stem: str) -> str:
    rest = stem.removeprefix(prefix) if stem.startswith(prefix) else ""
    return "" if rest in SUPPORT_FILES else rest


def _spell(name: str, location: str) -> str:
    *folders, stem = name.split("/")
    tier = folders[0] if folders else None
    prefix = "test_"
    if location == "python":
        if tier != PYTHON_TIER:
            raise ParameterError(f"The location python hosts only the python_task tier. Write python_task/{stem}.")
        del folders[0]
    elif tier == "entity_property" and len(folders) != 2 and stem not in SUPPORT_FILES:
        raise ParameterError(f"{name} does not name a property's test. Write entity_property/<Type>/<property>.")
    elif location == "tmp":
        prefix = f"{folders[-1]}." if tier == "entity_property" else ""
    elif tier:
        folders[0] = PROJECT_FOLDERS.get(tier, tier)
    return "/".join([*folders, stem if stem in SUPPORT_FILES else prefix + stem])
