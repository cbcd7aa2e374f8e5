"""Sending messages and reports, and waiting for them."""

from __future__ import annotations

from typing import Any

import attrs

from scouthost import Context, Host, ParameterError
from scouthost_agent import Secrets
from scouthost_delegate.agents.admission import wake
from scouthost_delegate.agents.family import KILLED, Child, Family
from scouthost_delegate.agents.mail import CAPSULE, Letter, Mailbox, encoded
from scouthost_delegate.clock import iso, now, ticks
from scouthost_delegate.errors import BadValue
from scouthost_delegate.identity import ROOT
from scouthost_delegate.shapes import Outcome, as_given, compact
from scouthost_delegate.store import Draft

_OUTCOME_LABEL = "[Unverified outcome: these are the sender's own claims, and nobody has checked them]"
_LONGEST_FINDINGS = 1 << 20
_LONGEST_MESSAGE = 16_000
_MOST_UNREAD = 1000


def send(context: Context, message: str, role: str, name: str | None) -> dict[str, Any]:
    if not message.strip() or len(message) > _LONGEST_MESSAGE:
        raise BadValue(f"A message has 1 to {_LONGEST_MESSAGE} characters. Send more as findings, with send_result.")
    family, message = Family(context.host), Secrets.kept_from(context).redact(message)

    def send_to(id: str) -> dict[str, Any]:
        return _post(family, _letter(context, family, id, kind="message", text=message))

    if role != "all":
        return send_to(_recipient(family, role, name))
    if name is not None:
        raise BadValue("A message to all takes no receiver_name. Leave it out, or give the receiver's role.")
    receipts = []
    for entry in family.directory()["entries"]:
        try:
            receipts.append(send_to(entry["id"]))
        except ParameterError as error:
            receipts.append({"receiver": entry["id"], "error": str(error)})
    return {"receipts": receipts}


def send_result(
    context: Context, summary: str, findings: str, outcome: Outcome | None, role: str, name: str | None
) -> dict[str, Any]:
    if outcome:
        outcome.check()
    claims = as_given(outcome) if outcome else None
    capsule = summary if claims is None else f"{summary}\n\n{_OUTCOME_LABEL}\n{compact(claims)}"
    if not summary.strip():
        raise BadValue("The summary is empty. Say in a sentence what was found or done.")
    if len(capsule) > CAPSULE:
        raise BadValue(
            f"The summary and the outcome come to {len(capsule)} characters, and must fit {CAPSULE}. Nothing was sent. "
            "Move details into findings."
        )
    if len(encoded(findings)) > _LONGEST_FINDINGS:
        raise BadValue("The findings are over 1 MiB. Nothing was sent. Write them to a file, and name that.")
    family = Family(context.host)
    letter = _letter(context, family, _recipient(family, role, name), kind="result", text=capsule, outcome=claims)
    return _post(family, letter, findings)


def settle(family: Family, draft: Draft, child: Child, answer: str, error: str | None) -> None:
    """Record how a child's work ended, and tell its parent, in one change."""
    text = error or answer
    letter = Letter(
        kind="error" if error else "answer",
        sender=child.id,
        sender_name=child.name,
        recipient=child.parent,
        text=text if len(text) <= CAPSULE else f"{text[: CAPSULE - 6]} [...]",
        job=child.jobs[-1] if child.jobs else None,
    )
    whole = "\n\n".join(filter(None, (error, answer)))
    Mailbox(family.store, child.parent).put(draft, letter, whole if whole != letter.text else None)
    family.put(draft, attrs.evolve(child, status="error" if error else "completed", error=error))


def busy_children(family: Family) -> list[Child]:
    """The caller's children that are still at work. One that was killed is reported to the caller, once."""
    busy = []
    for child in (each for each in family.attended() if each.parent == family.me):
        if family.runner(child).is_alive():
            if child.status == "running":
                busy.append(child)
            continue
        with family.store.change() as draft:
            if (child := family.require(child.id)).status == "running" and not family.runner(child).is_alive():
                settle(family, draft, child, "", KILLED)
        family.runner(child).sweep()
    return busy


def wait(host: Host, reference: str | None, timeout: float) -> dict[str, Any]:
    family = Family(host)
    mailbox = Mailbox(family.store, family.me)
    id = None if reference is None else family.find("child", reference).id
    timed_out = True
    for _ in ticks(host.caller, timeout):
        busy = [child for child in busy_children(family) if id in (None, child.id)]
        if not busy or (id is None and mailbox.unread_count()):
            timed_out = False
            break
    messages = [letter.shown() for letter in mailbox.take(id)]
    concerned = {id, *(child.id for child in busy), *(message["sender"] for message in messages)}
    children = [family.row(child) for child in family.relatives("child") if child.id in concerned]
    return {"messages": messages, "children": children, "timed_out": timed_out}


def _recipient(family: Family, role: str, name: str | None) -> str:
    if role != "parent":
        if name is None:
            raise BadValue(f"Give receiver_name: the name or the id of the {role}.")
        return family.find(role, name).id
    if (me := family.get(family.me)) is None:
        raise BadValue('Only a child has a parent. To reach one of yours, give receiver_role="child" and its name.')
    parent = family.get(me.parent)
    if name not in (None, me.parent, parent and parent.name):
        raise BadValue(f"{name!s:.100} is not your parent. Leave out receiver_name, or give the receiver's role.")
    return me.parent


def _letter(context: Context, family: Family, recipient: str, **content: Any) -> Letter:
    me = family.get(family.me)
    name = me.name if me else ROOT
    return Letter(sender=family.me, sender_name=name, recipient=recipient, job=context.job, **content)


def _post(family: Family, letter: Letter, findings: str | None = None) -> dict[str, Any]:
    mailbox = Mailbox(family.store, letter.recipient)
    with family.store.change() as draft:
        if (recipient := family.get(letter.recipient)) and recipient.status == "cancelled":
            raise BadValue(f"{recipient.name} was cancelled, and takes no messages. Start a new child.")
        if mailbox.unread_count() >= _MOST_UNREAD:
            raise BadValue(f"The receiver has {_MOST_UNREAD} unread messages. Nothing was sent. Try again later.")
        mailbox.put(draft, letter, findings)
        if recipient and recipient.listening and family.runner(recipient).has_process():
            # From this moment it is at work again, so a wait that follows does not return its last answer's status.
            family.put(draft, attrs.evolve(recipient, status="running", error=None))
    receipt = {"id": letter.id, "receiver": letter.recipient, **letter.reference()}
    if recipient and (reason := wake(family, recipient.id)):
        return receipt | {"deliveryStatus": "queued", "queuedAt": iso(now()), "reason": reason}
    return receipt | {"deliveryStatus": "delivered", "deliveredAt": iso(now())}
