"""Holding what a script's run read against what its job's hash covers."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from scouthost import Context, TaskError

_MOST_NAMED = 3


def hashed_modules(root: Path, parts: Mapping[str, str]) -> dict[Path, str]:
    """The digests among the `parts` of a script's scan, by their files' real paths."""
    return {(root / label).resolve(): digest for label, digest in parts.items() if label.endswith(".py")}


def check_imports(context: Context, task: str, imported: Mapping[str, str], hashed: Mapping[Path, str]) -> None:
    """A result of other code than was hashed must not be stored under that hash."""
    unhashed = []
    for file, digest in imported.items():
        if (expected := hashed.get(Path(file).resolve())) is None:
            unhashed.append(Path(file))
        elif expected != digest:
            raise TaskError(f"{context.host.access.relative(file)} was edited after the run began. Run it again.")
    if names := _names(context, unhashed):
        context.warn(
            f"{task} imported {', '.join(names)} in a way that cannot be followed, so an edit there will not "
            "recompute it. Keep the module in python/, and import it with a plain `import`."
        )


def check_reads(
    context: Context, task: str, opened: list[str], inputs: Mapping[str, Any], hashed: Container[Path]
) -> None:
    values = (each for value in inputs.values() for each in (value if isinstance(value, list) else [value]))
    declared = [form for each in values if isinstance(each, Path) for form in (each, each.resolve())]
    inside = (file for file in map(Path, opened) if file.is_relative_to(context.root) and file.exists())
    undeclared = [file for file in inside if file not in hashed and not any(map(file.is_relative_to, declared))]
    if names := _names(context, undeclared):
        context.warn(
            f"{task} opened {', '.join(names)}, which is not among its inputs, so an edit there will not "
            f'recompute it. Add a parameter such as `file: Path = Path("{names[0]}")`.'
        )


def _names(context: Context, files: list[Path]) -> list[str]:
    return [context.host.access.relative(file) for file in files[:_MOST_NAMED]]
