"""Children, their messages, and their deliveries."""

from typing import Any, Literal

# The shapes are named through the package, so that they load only when one of these tasks is used.
import scouthost_delegate
from scouthost import Context, ParameterError, task


@task(effect="write")
def delegate_start(
    context: Context,
    prompt: str,
    name: str | None = None,
    task_contract: "scouthost_delegate.TaskContract | None" = None,
    tools: list[str] | None = None,
    agent: str = "default",
    model: str | None = None,
    thinking: str | None = None,
) -> dict[str, Any]:
    """Start a child agent in a process of its own, and return at once. Its answers come through delegate_wait.

    Args:
        prompt: All that the child needs to know.
        name: How to address it later.
        task_contract: A structured brief, for work with constraints or a delivery. Use only the relevant fields.
            It grants nothing.
        tools: Its tools, each as `Workflow [task [input | name=value ...]]`, besides those for reporting. By default
            the file tools, patch, bash and delegation. It never gets one that you lack.
        agent: The agent whose start chat it begins with.
        model: `model` or `endpoint/model`; by default yours.
        thinking: The model's reasoning effort, such as low or high; by default yours.
    """
    from scouthost_agent import Secrets
    from scouthost_delegate.agents.admission import admit
    from scouthost_delegate.agents.planning import Request

    Secrets.kept_from(context)
    request = Request(
        prompt=prompt, name=name, contract=task_contract, tools=tools, agent=agent, model=model, thinking=thinking
    )
    return admit(context.host, request)


@task(effect="read")
def delegate_list(context: Context) -> dict[str, Any]:
    """List your children with their status, and as entries all the agents that you can send to."""
    from scouthost_delegate.agents.family import Family

    family = Family(context.host)
    return {"children": list(map(family.row, family.relatives("child"))), **family.directory()}


@task(effect="write")
def delegate_wait(context: Context, child: str | None = None, timeout: float = 50) -> dict[str, Any]:
    """Wait for a child to finish, or for any message, and give the unread messages.

    Args:
        child: Its name or id. Without it, the wait ends at the first message, or when no child is at work.
        timeout: The most seconds to wait. Running out of them cancels nothing.
    """
    from scouthost_delegate.agents.messaging import wait

    return wait(context.host, child, timeout)


@task(effect="write")
def delegate_cancel(context: Context, child: str) -> dict[str, Any]:
    """End a child, with its own children and background commands. Reports and files are kept; the name is freed.

    Args:
        child: Its name or id.
    """
    from scouthost_delegate.agents.admission import cancel
    from scouthost_delegate.agents.family import Family

    family = Family(context.host)
    cancel(family, found := family.find("child", child))
    return family.row(family.require(found.id))


@task(effect="write")
def delegate_send(
    context: Context,
    message: str,
    receiver_role: Literal["parent", "sibling", "child", "all"] = "parent",
    receiver_name: str | None = None,
) -> dict[str, Any]:
    """Send a short message. It starts a new turn in a child that is idle.

    Args:
        message: The text.
        receiver_role: What the receiver is to you.
        receiver_name: The name or id of the sibling or child.
    """
    from scouthost_delegate.agents.messaging import send

    return send(context, message, receiver_role, receiver_name)


@task(effect="write")
def delegate_send_result(
    context: Context,
    summary: str,
    findings: str,
    outcome: "scouthost_delegate.Outcome | None" = None,
    receiver_role: Literal["parent", "sibling", "child"] = "parent",
    receiver_name: str | None = None,
) -> dict[str, Any]:
    """Report a result: a short capsule, with the findings kept whole behind a reference.

    Args:
        summary: What was done or found. With the outcome it must fit 2,000 characters.
        findings: All the details, up to 1 MiB.
        outcome: Facts that you observed, apart from what you conclude or assume; and how ready the target is:
            prepared (files exist), integrated (connected to the consumer), loaded, or exercised there.
        receiver_role: What the receiver is to you.
        receiver_name: The name or id of the sibling or child.
    """
    from scouthost_delegate.agents.messaging import send_result

    return send_result(context, summary, findings, outcome, receiver_role, receiver_name)


@task(effect="read")
def delegate_messages(context: Context, sender: str | None = None, last: int = 50) -> dict[str, Any]:
    """List the messages and reports that you were sent, read or not, oldest first.

    Args:
        sender: Only those of the agent with this name or id.
        last: How many of the latest to give.
    """
    from scouthost_delegate.agents.family import Family
    from scouthost_delegate.agents.mail import Mailbox

    if last < 1:
        raise ParameterError(f"last must be 1 or more, not {last}.")
    family = Family(context.host)
    letters = Mailbox(family.store, family.me).everything()
    letters = [each for each in letters if sender in (None, each.sender, each.sender_name)]
    return {"messages": [each.shown() for each in letters[-last:]], "total": len(letters)}


@task(effect="read")
def delegate_findings(context: Context, ref: str, offset: int = 0, limit: int | None = None) -> str:
    """Give the findings of a report that you were sent, as they were written.

    Args:
        ref: The `ref` of its resultRef.
        offset: Characters to skip.
        limit: The most characters to give.
    """
    from scouthost_delegate.agents.family import Family
    from scouthost_delegate.agents.mail import Mailbox

    if offset < 0 or (limit is not None and limit < 1):
        raise ParameterError("offset must be 0 or more, and limit 1 or more.")
    family = Family(context.host)
    return Mailbox(family.store, family.me).findings(ref)[offset:][:limit]


@task(effect="write")
def delegate_stage(
    context: Context,
    destination: str,
    delivery: "scouthost_delegate.Delivery | None" = None,
    workspace: str | None = None,
    files: list[str] | None = None,
    dependencies: dict[str, list[str]] | None = None,
) -> dict[str, Any]:
    """Copy a delivery's declared files to a folder, all or none. It replaces no file, and runs nothing.

    Args:
        destination: The folder to copy to. A delivery's consumer_root does not choose it.
        delivery: The section of a task contract. Or else give workspace and files.
        workspace: The folder that holds the files.
        files: Paths relative to it, every dependency among them.
        dependencies: For a file, the files that it needs.
    """
    from dataclasses import asdict

    from scouthost_delegate.delivery import declared, stage

    return asdict(stage(context, *declared(delivery, workspace, files, dependencies), destination))


@task(effect="write")
def _child(context: Context, id: str) -> dict[str, Any]:
    """One process of a child agent."""
    from scouthost_delegate.agents.life import Life

    return Life(context, id).run()
