"""The command lines for bash, Python, Ruby and R."""

import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from scouthost import Context, ParameterError, TaskError
from scouthost_exec.running import run
from scouthost_exec.sandbox.environment import search_path
from scouthost_exec.sandbox.toolchains import Tool

_LONGEST_ARGUMENT = 100_000  # Linux refuses one over 128 KiB


class Language(NamedTuple):
    """Its interpreters, best first; the name under which inline code is saved; and the package to install."""

    programs: tuple[str, ...]
    script: str
    package: str


BASH = Language(("bash",), "script.sh", "bash")
PYTHON = Language(("python3", "python"), "script.py", "Python")
RUBY = Language(("ruby",), "script.rb", "Ruby")
R = Language(("Rscript",), "script.R", "R (on Debian, r-base-core)")


def run_bash(context: Context, cmd: str, timeout: float | None, observe: bool, background: bool) -> dict[str, Any]:
    if not cmd.strip() or "\0" in cmd:
        raise ParameterError("cmd is empty or holds a NUL character. Give a command as text.")
    is_long = len(encoded(cmd, "cmd")) > _LONGEST_ARGUMENT
    if background:
        from scouthost_exec.background import start

        if is_long:
            raise ParameterError(f"cmd is over {_LONGEST_ARGUMENT:,} bytes. Put it in a script, and start that.")
        return start(context.host, cmd, interpreter(context, BASH), timeout, observe)
    if is_long:
        return run_script(context, BASH, cmd, None, timeout, observe)
    return run(context, f"bash {cmd}", [interpreter(context, BASH), "-c", "--", cmd, "bash"], timeout, observe=observe)


def run_script(
    context: Context,
    language: Language,
    code: str | None,
    file: Path | None,
    timeout: float | None,
    observe: bool = True,
) -> dict[str, Any]:
    code = chosen_code(context, code, file)
    description = f"{language.programs[-1]} {context.host.access.relative(file) if file else code}"
    variables = {}
    if file is None:
        file = context.files.resolve() / language.script
        if language is PYTHON:  # as with `python -c`, the project's modules can be imported
            _keep_from_imports(file)
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(context.root), os.environ.get("PYTHONPATH")]))
        file.write_bytes(encoded(code, "code"))
    command = [interpreter(context, language), str(file)]
    return run(context, description, command, timeout, variables=variables, tools=[Tool(str(file))], observe=observe)


def _keep_from_imports(script: Path) -> None:
    """Make it a link, so that it hides no module named `script`.

    Python looks for modules first in the folder that a script's link leads to. `-P` would need Python 3.11.
    """
    (script.parent / "inline").mkdir()
    script.symlink_to("inline/code")


def chosen_code(context: Context, code: str | None, file: Path | None) -> str:
    """The inline code, which is needed only without a file."""
    if file is None and not code:
        raise ParameterError("There is nothing to run. Give code or file.")
    if file is not None and code:
        context.warn("Both code and file were given, so code was ignored.")
    return code or ""


def encoded(text: str, name: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise ParameterError(f"{name} is not valid Unicode at character {error.start}. Remove that one.") from None


def find_program(root: Path, *names: str) -> str | None:
    """The first of these programs on the commands' PATH."""
    path = os.pathsep.join(os.path.join(root, entry) for entry in search_path(root))
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def interpreter(context: Context, language: Language) -> str:
    if program := find_program(context.root, *language.programs):
        return program
    raise TaskError(f"{language.programs[0]} is not on PATH. Install {language.package}, or add its folder to PATH.")
