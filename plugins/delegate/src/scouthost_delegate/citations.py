"""The jobs that the store's records rest on, for `job prov` and `job gc`."""

from collections.abc import Iterator

from scouthost import Citation, Host
from scouthost_delegate.agents.family import Child
from scouthost_delegate.agents.mail import Mailbox
from scouthost_delegate.identity import ROOT
from scouthost_delegate.store import Store
from scouthost_delegate.watches.book import Book


def citations(host: Host) -> Iterator[Citation]:
    store = Store(host)
    children = store.read_all(Child, "agents")
    for child in children:
        yield Citation(f"delegate:agents/{child.id}", tuple(child.jobs))
    for owner in (ROOT, *(child.id for child in children)):
        for letter in Mailbox(store, owner).everything():
            if letter.job:
                yield Citation(f"delegate:messages/{letter.id}", (letter.job,))
        for watch in Book(store, owner).open():
            if watch.source == "job":
                yield Citation(f"delegate:watches/{watch.id}", (watch.job_id,))
