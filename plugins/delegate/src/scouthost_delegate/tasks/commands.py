"""Background commands."""

from typing import Any

from scouthost import Context, InputDir, task


@task(effect="write")
def delegate_bash(
    context: Context, command: str, cwd: InputDir | None = None, mode: str | None = None
) -> dict[str, Any]:
    """Start a bash command in the sandbox as a background job, with no time limit, and return at once.

    Args:
        command: The command. Whatever it leaves in the background ends with it.
        cwd: Its working directory; by default the project.
        mode: A label for how it runs, such as python-script. It selects nothing.

    Returns:
        Its job, for delegate_watch and delegate_bash_result, and the context of its launch.
    """
    from scouthost_delegate.commands.jobs import start

    return start(context.host, command, cwd, mode)


@task(effect="read")
def delegate_bash_result(context: Context, job: str, timeout: float = 0, tail: int = 50) -> dict[str, Any]:
    """Give a background command's last output, and its exit_code once it has ended.

    Args:
        job: As delegate_bash returned it.
        timeout: The most seconds to wait for its end.
        tail: How many lines to give. output_file has the rest.
    """
    from scouthost_delegate.commands.jobs import result

    return result(context.host, job, timeout, tail)


@task(effect="write")
def delegate_bash_kill(context: Context, job: str) -> dict[str, Any]:
    """End a background command: TERM, and KILL after 5 seconds.

    Args:
        job: As delegate_bash returned it.
    """
    from scouthost_delegate.commands.jobs import kill

    return kill(context.host, job)


@task(effect="write")
def _command(context: Context, id: str, owner: str, command: str, cwd: str, mode: str | None) -> dict[str, Any]:
    """A background command. Its id and its owner are inputs so that its record holds them."""
    from scouthost_delegate.commands.jobs import run

    return run(context, command, cwd, mode)
