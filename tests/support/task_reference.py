"""Prints docs/task-reference.md from the tasks' own declarations. `make docs` runs it."""

import json
import tempfile

from scouthost import Host


def reference(host):
    lines = [
        "# Task reference",
        "",
        "Generated from the tasks' declarations by `make docs`. The inputs are the same however a task is called.",
    ]
    for name, workflow in sorted(host.catalog.installed.items()):
        lines += ["", f"## {name}", "", workflow.description]
        for task in sorted(workflow.tasks.values(), key=lambda task: task.name):
            lines += ["", f"### {task.name}", "", _escaped(task.description), "", _facts(task), *_inputs(task)]
    return "\n".join(lines) + "\n"


def _facts(task):
    target = task.declaration.alias_of
    effect = task.declaration.effect
    kind = (
        f"alias of `{task.resolve(target).name}`"
        if target
        else "effect by its inputs"
        if callable(effect)
        else f"effect `{effect}`"
    )
    owner = "The host" if task.plugin == "scouthost" else f"Plugin `{task.plugin}`"
    return f"{owner}; {kind}; result `{task.result_type}`."


def _inputs(task):
    schema = task.schema()
    rows = []
    for each in task.describe_inputs():
        described = schema["properties"][each.name]
        kind = ", ".join(f"`{option}`" for option in described.get("enum", ())) or each.type.label
        default = (
            "required" if each.required else f"`{json.dumps(described['default'])}`" if "default" in described else ""
        )
        cells = (f"`{each.name}`", kind, default, _escaped(each.description))
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return ["", "| Input | Type | Default | Meaning |", "|---|---|---|---|", *rows] if rows else []


def _escaped(text):
    """Docstrings are plain text, apart from their code spans."""
    parts = text.split("`")
    parts[::2] = [part.replace("<", "\\<").replace("*", "\\*") for part in parts[::2]]
    return "`".join(parts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(reference(Host(folder)), end="")
