import os
from contextlib import contextmanager
from unittest import mock

import pytest

from scouthost import Host
from scouthost_delegate import using
from scouthost_delegate.background import Runner
from scouthost_delegate.identity import VARIABLE
from support.delegation import FakeClock, cancel_children
from support.model_server import serve_model


@pytest.fixture
def clock(host):
    """Points the Python API at the project, with a clock that the test moves."""
    with using(host, clock=(clock := FakeClock())):
        yield clock


@pytest.fixture
def model(monkeypatch, root):
    with serve_model(monkeypatch) as server:
        yield server
        cancel_children(root)


class Nursery:
    """Keeps children from getting processes, so that a test can act as one, or run its job here with the fake clock."""

    def __init__(self):
        self.launches = []

    @contextmanager
    def acting_as(self, child):
        """Yields the host that the child's process would have."""
        id = child["rlm_child_id"]
        authority = next(authority for launched, authority in reversed(self.launches) if launched == id)
        with mock.patch.dict(os.environ, {VARIABLE: id}):
            yield Host.from_json(authority)

    def live(self, child):
        with self.acting_as(child) as host:
            return host.unlisted_job("Delegate", "_child", id=child["rlm_child_id"]).run()


@pytest.fixture
def nursery(monkeypatch, model):
    nursery = Nursery()

    def start(runner, authority, *_):
        nursery.launches.append((runner.id, authority))
        return "not started"

    monkeypatch.setattr(Runner, "start", start)
    return nursery
