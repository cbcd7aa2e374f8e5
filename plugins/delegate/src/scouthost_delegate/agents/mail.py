"""Messages as they are kept. Each is its own file, so none can replace another, and none is deleted."""

from __future__ import annotations

import time
from typing import Any, Literal

import attrs

from scouthost_delegate.clock import iso
from scouthost_delegate.errors import BadValue
from scouthost_delegate.store import Draft, Store, new_id

CAPSULE = 2000


@attrs.define(kw_only=True)
class Letter:
    """A message.

    Attributes:
        kind: `message` and `result` are sent by an agent; `answer` and `error` tell its parent how its turn ended.
        text: The capsule: all that the recipient is shown unasked.
        has_findings: Whether `findings/<id>.txt` holds more.
        job: The job that sent it.
    """

    id: str = attrs.field(factory=lambda: new_id("message"))
    kind: Literal["message", "result", "answer", "error"]
    sender: str
    sender_name: str
    recipient: str
    text: str
    outcome: dict[str, Any] | None = None
    has_findings: bool = False
    job: str | None = None
    sent_at: float = attrs.field(factory=time.time)

    def reference(self) -> dict[str, Any]:
        ref = {"sourceSessionId": self.sender, "ref": self.id, "field": "/data/findings"}
        return {"resultRef": ref} if self.has_findings else {}

    def shown(self) -> dict[str, Any]:
        about = {"id": self.id, "kind": self.kind, "from": self.sender_name, "sender": self.sender}
        outcome = {} if self.outcome is None else {"outcome": self.outcome}
        return about | {"sent_at": iso(self.sent_at), "text": self.text} | outcome | self.reference()


class Mailbox:
    """One recipient's messages: unread ones in `inbox`, the rest in `archive`."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._inbox = f"inbox/{owner}"
        self._archive = f"archive/{owner}"

    def put(self, draft: Draft, letter: Letter, findings: str | None = None) -> None:
        if findings is not None:
            letter.has_findings = True
            draft.put_file(f"findings/{letter.id}.txt", encoded(findings))
        draft.put(f"{self._inbox}/{letter.id}", letter)

    def unread_count(self) -> int:
        return len(self._store.names(self._inbox))

    def take(self, sender: str | None = None) -> list[Letter]:
        """The unread messages, perhaps of one sender, which now count as read."""
        with self._store.change() as draft:
            letters = [each for each in self._letters(self._inbox) if sender in (None, each.sender)]
            for letter in letters:
                draft.remove(f"{self._inbox}/{letter.id}")
                draft.put(f"{self._archive}/{letter.id}", letter)
        return letters

    def everything(self) -> list[Letter]:
        with self._store.at_rest():
            return self._letters(self._inbox, self._archive)

    def findings(self, ref: str) -> str:
        with self._store.at_rest():
            found = [self._store.read(Letter, f"{folder}/{ref}") for folder in (self._inbox, self._archive)]
        if not any(letter and letter.has_findings for letter in found):
            raise BadValue(f"No findings {ref} were sent to you. Give the `ref` of a report's resultRef.")
        return self._store.path(f"findings/{ref}.txt").read_bytes().decode(errors="surrogatepass")

    def _letters(self, *folders: str) -> list[Letter]:
        found = (letter for folder in folders for letter in self._store.read_all(Letter, folder))
        return sorted(found, key=lambda letter: letter.sent_at)


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
