"""The tasks' and settings' declarations. Their implementations load on first use."""

from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

from scouthost import Check, Command, Context, InputFile, ProtectedPath, Setting, Task, Workflow, hookimpl, task
from scouthost_exec import hooks
from scouthost_exec.sandbox import SET_ASIDE

if TYPE_CHECKING:
    from scouthost import Host, Recording

_INSTRUCTIONS = (
    "Each command is a fresh process in the project's folder, in a sandbox: it can write the project and /tmp, which "
    "lasts between calls. What it changes in the project can be undone. "
    "Check exit_status. A hint names a sandbox rule that only the "
    "user can lift: tell them the flag instead of working around it."
)


@task(effect="write")
def bash(
    context: Context, cmd: str, timeout: float | None = None, observe: bool = True, background: bool = False
) -> dict[str, Any]:
    """Run a bash command in the project's sandbox, and give its stdout, stderr, exit_status and the files it changed.

    Args:
        cmd: The command. Whatever it leaves in the background ends with it.
        timeout: Seconds after which it is ended; 0 for no limit. By default an hour, or as the settings say.
        observe: False lets gdb or strace work, but the command cannot then be undone.
        background: Let a server or watcher outlive the call, until bash_stop. Later commands reach it on localhost.
    """
    from scouthost_exec.scripts import run_bash

    return run_bash(context, cmd, timeout, observe, background)


@task(effect="read")
def bash_status(context: Context, job: str | None = None, wait: float = 0, tail: int = 50) -> dict[str, Any]:
    """Give a background command's last output and, once it has ended, its exit_status and what it changed.

    Args:
        job: As bash gave it. Without it, the running commands are listed.
        wait: The most seconds to wait for its end.
        tail: How many lines to give.
    """
    from scouthost_exec.background import listing, status

    return status(context.host, job, wait, tail) if job else listing(context.host)


@task(effect="write")
def bash_stop(context: Context, job: str) -> dict[str, Any]:
    """End a background command, and give what it changed, which can then be undone.

    Args:
        job: As bash gave it.
    """
    from scouthost_exec.background import stop

    return stop(context.host, job)


@task(effect="write")
def python(
    context: Context, code: str | None = None, file: InputFile | None = None, timeout: float | None = None
) -> dict[str, Any]:
    """Run Python code or a file in the sandbox, with the project's .venv if it has one.

    Args:
        code: The code, which can import the project's modules. Ignored if a file is given.
        file: A script to run.
        timeout: Seconds after which it is ended; 0 for no limit.
    """
    from scouthost_exec.scripts import PYTHON, run_script

    return run_script(context, PYTHON, code, file, timeout)


@task(effect="write")
def python_repl(context: Context, code: str = "", timeout: float | None = None, reset: bool = False) -> dict[str, Any]:
    """Run code in your lasting Python session, in the sandbox. Variables stay, and await works at the top level.

    It gives what was printed, the last expression's value, any error, figures, and the files that it changed.

    Args:
        code: The code, which can import the project's modules.
        timeout: Seconds after which it is interrupted, keeping the variables; 0 for no limit.
        reset: Start a new session first.
    """
    from scouthost_exec.session.calls import run_call

    return run_call(context, code, timeout, reset)


@task(effect="write")
def ruby(
    context: Context, code: str | None = None, file: InputFile | None = None, timeout: float | None = None
) -> dict[str, Any]:
    """Run Ruby code or a file in the sandbox.

    Args:
        code: The code. Ignored if a file is given.
        file: A script to run.
        timeout: Seconds after which it is ended; 0 for no limit.
    """
    from scouthost_exec.scripts import RUBY, run_script

    return run_script(context, RUBY, code, file, timeout)


@task(effect="write")
def r(
    context: Context, code: str | None = None, file: InputFile | None = None, timeout: float | None = None
) -> dict[str, Any]:
    """Run R code or a file in the sandbox.

    Args:
        code: The code. Ignored if a file is given.
        file: A script to run.
        timeout: Seconds after which it is ended; 0 for no limit.
    """
    from scouthost_exec.scripts import R, run_script

    return run_script(context, R, code, file, timeout)


@task(effect="write")
def playwright(
    context: Context,
    url: str,
    code: str | None = None,
    file: InputFile | None = None,
    headless: bool = True,
    trace: bool = False,
    video: bool = False,
    timeout: float = 10,
    extra_args: str = "",
) -> dict[str, Any]:
    """Run Playwright tests against a URL in Chromium, such as a background command's. Reports go to .playwright/runs.

    Args:
        url: The tests' baseURL, which page.goto('') opens; also in process.env.BASE_URL.
        code: Tests in JavaScript or TypeScript; test and expect need no import. Ignored if a file is given.
        file: A test file.
        headless: Run the browser without a display.
        trace: Record a trace of each test.
        video: Record a video of each test.
        timeout: Seconds that each test may take; 0 for no limit.
        extra_args: More arguments for `playwright test`, quoted as in a shell.
    """
    from scouthost_exec.browser import Options, run_playwright

    return run_playwright(context, code, file, Options(url, headless, trace, video, timeout, extra_args))


@task(effect="read")
def sandbox_paths(context: Context) -> dict[str, Any]:
    """List what tools and commands may read and write, and the sandbox's mounts. Ask when a path is refused."""
    from scouthost_exec.inventory import describe_sandbox

    return describe_sandbox(context.host)


@task(effect="write")
def _run(context: Context, words: list[str], observe: bool) -> dict[str, Any]:
    """Run a person's command at the terminal, for `scouthost run`."""
    from scouthost_exec.running import run_at_terminal

    return run_at_terminal(context, words, observe)


@task(effect="write")
def _background(context: Context, cmd: str, shell: str, timeout: float, observe: bool) -> dict[str, Any]:
    """Run a background command, in the process that `bash` started for it."""
    from scouthost_exec.background import run

    return run(context, cmd, shell, timeout, observe)


@task(effect="write")
def _ended(context: Context, cmd: str, lineage: dict[str, Any]) -> None:
    """Record which files a command wrote that ran outside any job."""
    context.note_files(**lineage, repeat=("bash", {"cmd": cmd}))


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [bash, python, ruby, r, playwright, sandbox_paths, _run, _background, _ended]
    return [
        Workflow("ComputerUse", tasks, instructions=_INSTRUCTIONS),
        Workflow("ComputerUse", [bash_status, bash_stop, python_repl], gives_way=True),
    ]


@hookimpl
def scouthost_hookspecs() -> list[ModuleType]:
    return [hooks]


@hookimpl
def scouthost_commands() -> list[Command]:
    return [
        Command("run", "scouthost_exec.command:run", "Run a command in the sandbox, so that it can be undone."),
        Command("port", "scouthost_exec.command:port", "Open a port of the sandbox's localhost to your browser."),
    ]


@hookimpl
def scouthost_abandoned_recording(host: "Host", recording: "Recording") -> list[str]:
    from scouthost_exec.recording.recorded import finish_abandoned

    return finish_abandoned(host, recording)


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting(
            "sandbox",
            Literal["auto", "required", "off"],
            "auto",
            "auto confines commands unless BWRAP_PATH is false; required overrules even that; off never confines them.",
            needs_trust=lambda mode: mode != "required",
        ),
        Setting(
            "bwrap_path",
            str,
            "",
            "The bubblewrap program, if it is not on PATH; false or none to do without.",
            variable="BWRAP_PATH",
            needs_trust=True,
        ),
        Setting(
            "timeout",
            float | Literal["false", "no", "none", "nil"],
            3600,
            "Seconds that a command may take unless its call says otherwise; 0 or none for no limit.",
            variable="SANDBOX_TIMEOUT",
        ),
        Setting("undo_megabytes", float, 1000, "The most that is copied so that one command can be undone."),
        Setting(
            "pass_env",
            list[str],
            [],
            "More environment variables that commands get, by name or by a pattern such as AWS_*.",
            variable="SCOUTHOST_PASS_ENV",
            needs_trust=True,
        ),
        Setting(
            "chromium",
            str,
            "",
            "The browser for playwright, if it is not on PATH.",
            variable="SCOUTHOST_CHROMIUM",
            needs_trust=True,
        ),
    ]


@hookimpl
def scouthost_protected_paths() -> list[ProtectedPath]:
    return [ProtectedPath(Path(SET_ASIDE), "it holds what commands wrote without a grant, for the user to look at")]


@hookimpl
def scouthost_checks(host: "Host") -> list[Check]:
    from scouthost_exec.health import check_commands

    return list(check_commands(host))
