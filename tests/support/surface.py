"""What programs can rely on, one line for each thing: `make surface` records it in tests/releases/surface.txt."""

import importlib
import inspect
import json
import re
import tempfile

import click

from scouthost import Host
from scouthost.cli.main import root_command
from scouthost.cli.session import Session
from scouthost_hookspecs import hooks

FOR_THE_HOST_ALONE = {
    *(f"{name}.__init__" for name in ("Access", "Change", "Context", "Job", "JobRecord", "Resource", "TaskInfo")),
    *(f"ProjectCode.{name}" for name in ("__init__", "admits", "close", "code", "documentation", "note_alias")),
    *("ProjectCode.find_result_type", "ProjectCode.keep_analysis", "ProjectCode.resolve", "TaskInfo.checked_defaults"),
}


def surface(host):
    """Each thing, with its parts. A later release may add things and parts, but takes none away."""
    return dict([*python_names(host), *hook_arguments(host), *task_inputs(host), *settings(host), *commands(host)])


def parameters(function):
    """A positional one has its place, since callers rely on that. `?` marks one that may be left out."""
    listed = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    parts = []
    for place, each in enumerate(listed):
        is_positional = each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        is_optional = each.default is not each.empty or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        parts.append(f"{each.name}{f'@{place}' if is_positional else ''}{'?' if is_optional else ''}")
    return parts


def python_names(host):
    packages = sorted({entry.module.partition(".")[0] for entry in host.plugins.installed.values()})
    for package in ("scouthost", "scouthost.cli", "scouthost.testing", *packages):
        module = importlib.import_module(package)
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            yield f"python {package}.{name}", parameters(value) if inspect.isfunction(value) else []
            for member in vars(value) if inspect.isclass(value) else ():
                is_offered = not member.startswith("_") or member == "__init__"
                if is_offered and f"{name}.{member}" not in FOR_THE_HOST_ALONE:
                    found = getattr(value, member)
                    is_ours = inspect.isfunction(found) or inspect.ismethod(found)
                    yield f"python {package}.{name}.{member}", parameters(found) if is_ours else []


def hook_arguments(host):
    for module in (hooks, *host.plugins.collect("scouthost_hookspecs")):
        for name, spec in vars(module).items():
            if hasattr(spec, "scouthost_spec"):
                yield f"hook {name}", list(inspect.signature(spec).parameters)


def task_inputs(host):
    for workflow in host.catalog.installed.values():
        for task in workflow.tasks.values():
            schema, parts = task.schema(), []
            for name, described in schema["properties"].items():
                parts.append(f"{name}:{described['type']}{'' if name in schema.get('required', ()) else '?'}")
                parts += [f"{name}|{choice}" for choice in described.get("enum", ())]
                if "default" in described:
                    parts.append(f"{name}={json.dumps(described['default'])}".replace(" ", "\\x20"))
            yield f"task {task}", parts


def settings(host):
    for plugin, setting in host.plugins.contributions("scouthost_settings"):
        yield f"setting {plugin}.{setting.name}", [setting.variable] if setting.variable else []


def commands(host):
    session = Session()
    session._host = host
    pending = [("scouthost", root_command())]
    context = click.Context(pending[0][1], obj=session)
    for words, command in pending:
        yield f"command {words}", [flag for each in command.params for flag in each.opts if flag.startswith("-")]
        if type(command) is type(pending[0][1]):
            pending += (
                (f"{words} {name}", command.get_command(context, name)) for name in command.list_commands(context)
            )


def write(things):
    return "".join(f"{name}: {' '.join(parts)}".rstrip() + "\n" for name, parts in sorted(things.items()))


def read(text):
    return {name: parts.split() for name, parts in re.findall(r"(?m)^(.+?):(?: |$)(.*)", text)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        print(write(surface(Host(empty))), end="")
