"""Calling the workflow Delegate, a clock that never waits, and probes whose answers a test writes."""

import json

from scouthost import Caller, Grant, Host, ToolSpec
from scouthost_delegate import Clock

PROBE = "cat status.json"


def delegate(host, task, /, **inputs):
    return host.job("Delegate", f"delegate_{task}", **inputs).run()


def granted(root, *specs):
    return Host(root, caller=Caller(grant=Grant(tuple(map(ToolSpec.parse, specs)))))


def cancel_children(root):
    """So that no process outlives its test."""
    host = Host(root)
    for row in delegate(host, "list")["children"]:
        if row["active_session_id"]:
            delegate(host, "cancel", child=row["rlm_child_id"])


def set_status(root, state, job_id="render-7", **more):
    """What `PROBE` prints from now on."""
    answer = {"observed_at": "2030-01-01T00:00:00Z", "job_id": job_id, "state": state, **more}
    (root / "status.json").write_text(json.dumps(answer))


class FakeClock(Clock):
    """Each sleep takes `step` seconds of its time and none of ours, and then calls `on_sleep`."""

    start = 1_893_456_000  # 2030-01-01T00:00:00Z

    def __init__(self):
        self.elapsed = 0
        self.step = 10
        self.on_sleep = lambda: None

    def now(self):
        return self.start + self.elapsed

    def sleep(self, seconds):
        self.elapsed += self.step
        self.on_sleep()
