import json
import shutil
import subprocess
import sys
from asyncio import run

import pytest

from scouthost import AccessDenied, Host, ParameterError
from scouthost_delegate import bash, job_watch, using
from support.delegation import PROBE, delegate, granted, set_status
from support.system import require

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def remote_job(root, clock):
    require("bwrap")
    set_status(root, "running")


def watch(**terms):
    return run(job_watch.watch(**{"job_id": "render-7", "probe_command": PROBE, "interval": "30s"} | terms))["id"]


@pytest.fixture
def after(clock):
    """Lets time pass, and consumes the events."""

    def after(seconds):
        clock.elapsed += seconds
        return run(job_watch.consume())["events"]

    return after


def reasons(events):
    return [event["reasons"] for event in events]


def test_a_remote_job_from_registration_to_its_receipt(root, clock, capsys):
    async def follow():
        watch = await job_watch.watch(
            job_id="render-7", completion_source="probe", probe_command=PROBE, wait_budget=300, interval="20s"
        )
        set_status(root, "succeeded", evidence=["frames/0240.png"])
        clock.elapsed = 19
        assert (await job_watch.consume(watch["id"]))["events"] == []
        clock.elapsed = 20
        assert (await job_watch.status(watch["id"]))["state"] == "running"
        assert capsys.readouterr().out == ""
        consumed = await job_watch.consume(watch["id"])
        return watch, consumed, await job_watch.park([watch["id"]]), await job_watch.consume(watch["id"])

    watch, consumed, parked, again = run(follow())
    assert watch["deadline"] == "2030-01-01T00:05:00.000Z"
    (event,) = consumed["events"]
    assert (event["previous_state"], event["reasons"], event["evidence"]) == (
        "running",
        ["terminal"],
        ["frames/0240.png"],
    )
    receipt = json.loads(capsys.readouterr().out.removeprefix("job_watch.consume: "))
    assert receipt["terminal_events"] == [
        {"event_id": event["event_id"], "watch_id": watch["id"], "state": "succeeded"}
    ]
    assert parked == {"parked": False, "reason": "event_available"}
    assert again == {"events": [], "deferred_event_ids": []}


def test_the_default_review_comes_once_forces_a_probe_and_cancels_nothing(root, after):
    id = watch(interval="1h")
    set_status(root, "pending", progress={"queued": 3})
    assert after(899) == []
    (event,) = after(3)
    assert (event["reasons"], event["state"], event["progress"]) == (["deadline"], "pending", {"queued": 3})
    assert (event["scheduled_for"], event["late_by_ms"]) == ("2030-01-01T00:15:00.000Z", 2000)
    assert after(7200) == []

    renewed = run(job_watch.renew(id, wait_budget=60))
    assert (renewed["id"], renewed["generation"], renewed["active"]) == (id, 2, True)
    assert reasons(after(60)) == [["deadline"]]
    set_status(root, "cancelled")
    assert reasons(after(3600)) == [["failure"]]
    with pytest.raises(ValueError, match="no longer active"):
        run(job_watch.renew(id))


def test_watching_again_keeps_the_first_deadline():
    id = watch(deadline="2030-01-01T03:00:00+02:00")
    again = run(job_watch.watch(job_id="render-7", probe_command=PROBE, wait_budget=5))
    assert (again["id"], again["deadline"], again["already_watched"]) == (id, "2030-01-01T01:00:00.000Z", True)


def test_a_failing_probe_is_unknown_and_is_reported_once(root, after):
    id = watch(probe_command=f"date +%N >&2; {PROBE}")
    (root / "status.json").unlink()
    (event,) = after(30)
    assert (event["state"], event["reasons"]) == ("unknown", ["observability"])
    assert "No such file" in event["observation_detail"]
    assert after(30) == []
    set_status(root, "running")
    assert after(30) == []
    assert run(job_watch.status(id))["state"] == "running"


@pytest.mark.parametrize(
    ("terms", "error"),
    [
        ({"probe_command": "sleep 600", "probe_timeout": 0.1}, "took over"),
        ({"probe_command": f"{PROBE}; printf '%20000s'"}, "printed over"),
        ({"probe_command": f"{PROBE}; exit 1"}, "exited with 1"),
    ],
)
def test_a_bad_probe_cannot_fail_the_job(root, after, terms, error):
    set_status(root, "failed")
    watch(**terms)
    (event,) = after(30)
    assert event["state"] == "unknown"
    assert error in event["observation_error"]


def test_a_probe_that_plants_a_protected_path_has_it_set_aside(root, after):
    set_status(root, "succeeded")
    watch(probe_command=f"touch plugins.toml; {PROBE}")
    (event,) = after(30)
    assert "plugins.toml was set aside" in event["warning"]
    assert not (root / "plugins.toml").exists()


def test_unread_progress_keeps_the_newest_and_attention_is_told_once(root, clock, after):
    id = watch(notify="changes", fields=["frames", "log"])
    for frames in (1, 2, 3):
        set_status(root, "running", progress={"frames": frames, "noise": frames, "log": "x" * 600})
        clock.elapsed += 30
        run(job_watch.consume(watch(job_id="other", interval="1h")))
    (event,) = run(job_watch.consume(id))["events"]
    assert (event["progress"], event["superseded_snapshots"], event["omitted"]) == ({"frames": 3}, 2, ["progress.log"])
    set_status(root, "running", progress={"frames": 3, "noise": 4, "log": "x" * 600}, attention=["disk is nearly full"])
    assert reasons(after(30)) == [["attention"]]
    assert after(30) == []


def test_reports_come_on_schedule_and_missed_ones_are_not_made_up(after):
    watch(interval="1h", report_every="2 minutes", wait_budget=9000)
    assert [reasons(after(seconds)) for seconds in (119, 1, 500, 99, 1)] == [[], *[[["report"]]] * 2, [], [["report"]]]


def test_unregistering_is_repeatable_and_keeps_what_matters(root, clock, after):
    id, other = watch(), watch(job_id="other", interval="1h")
    set_status(root, "running", attention=["stalled"])
    clock.elapsed = 30
    run(job_watch.consume(other))
    assert [run(job_watch.unregister(id)) for _ in range(2)] == [{"id": id, "unregistered": True}] * 2
    set_status(root, "failed")
    assert reasons(after(30)) == [["attention"]]
    assert [each["id"] for each in run(job_watch.status())["watches"]] == [other]


def test_a_plain_caller_is_held_by_park_until_its_deadline(clock):
    id = watch(wait_budget=100)
    assert (run(job_watch.park([id])), clock.elapsed) == ({"parked": False, "reason": "event_available"}, 100)
    assert reasons(run(job_watch.consume(id))["events"]) == [["deadline"]]
    assert run(job_watch.status(id))["active"]


def test_a_wait_is_bounded(root, clock):
    id = watch()
    waited = run(job_watch.wait([id], timeout=70))
    assert (waited["events"], waited["timed_out"], clock.elapsed) == ([], True, 70)
    set_status(root, "succeeded")
    waited = run(job_watch.wait(timeout=600))
    assert (reasons(waited["events"]), waited["timed_out"], clock.elapsed) == ([["terminal"]], False, 90)
    with pytest.raises(ValueError, match="wait again"):
        run(job_watch.wait(timeout=1e9))


def test_a_handle_ends_its_watch_and_a_probe_cannot(root, after):
    handle = bash("until [ -e go ]; do sleep 0.05; done")
    terms = {"completion_source": "handle", "probe_command": PROBE, "interval": "10s", "fields": ["step"]}
    status = run(job_watch.watch(handle, **terms))
    assert status["deadline"] is None
    set_status(root, "succeeded", handle.id, progress={"step": 2})
    assert after(10) == []
    assert run(job_watch.status(status["id"]))["progress"] == {"step": 2}
    (root / "go").touch()
    handle.wait()
    (event,) = after(0)
    assert (event["state"], event["progress"]["exit_code"], event["elapsed_seconds"]) == ("succeeded", 0, 10)


def test_after_a_restart_probes_go_on_and_only_unfinished_handles_are_unknown(root, after):
    program = f"""
import asyncio
from scouthost_delegate import bash, job_watch
asyncio.run(job_watch.watch(bash("sleep 600")))
asyncio.run(job_watch.watch(job_id="render-7", probe_command={PROBE!r}, deadline="9000-01-01T00:00Z"))
last = bash("until [ -e go ]; do sleep 0.01; done")
asyncio.run(job_watch.watch(last))
open("go", "w").close()
while last.running:
    pass
"""
    subprocess.run([sys.executable, "-c", program], cwd=root, check=True)
    set_status(root, "failed")
    events = after(10**11)
    assert [(each["state"], each["reasons"]) for each in events] == [
        ("unknown", ["monitoring_unavailable"]),
        ("failed", ["failure"]),
        ("succeeded", ["terminal"]),
    ]


def test_a_recorded_job_is_watched_by_its_path_and_cited(root, host, after):
    job = host.job("ComputerUse", "write", path="a.txt", content="a")
    job.run()
    assert run(job_watch.watch(job.path))["state"] == "succeeded"
    assert any(job.id in each.jobs for each in host.plugins.collect("scouthost_citations", host=host))
    assert after(0)[0]["evidence"] == [f"var/jobs/{job.id}"]


def test_probes_are_confined_and_need_their_own_grant(root, home, clock):
    (home / "status.json").write_text((root / "status.json").read_text())
    watch(probe_command=f"touch ran; cat {home}/status.json")
    limited = granted(root, "Delegate delegate_consume", "Delegate delegate_watch")
    clock.elapsed = 30
    assert "grant lacks" in delegate(limited, "consume")["events"][0]["observation_error"]
    assert not (root / "ran").exists()
    with using(limited), pytest.raises(AccessDenied, match="delegate_probe"):
        watch()
    clock.elapsed = 60
    assert "No such file" in run(job_watch.consume())["events"][0]["observation_detail"]
    assert (root / "ran").exists()


def test_a_probe_that_came_with_a_copied_store_never_runs(root, clock):
    watch(probe_command="touch ran")
    clone = shutil.copytree(root, root.with_name("clone"))
    clock.elapsed = 30
    assert reasons(delegate(Host(clone), "consume")["events"]) == [["monitoring_unavailable"]]
    assert not (clone / "ran").exists()


def test_at_most_sixteen_watches_are_active():
    ids = [watch(job_id=f"job-{number}") for number in range(16)]
    with pytest.raises(ValueError, match="16 active watches"):
        watch()
    run(job_watch.unregister(ids[0]))
    assert watch() not in ids


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"wait_budget": 60, "deadline": "2031-01-01T00:00:00Z"}, "not both"),
        *(({"wait_budget": bad}, "positive number") for bad in (0, -1, True, "60", float("nan"), 1e12, 10**400)),
        *(({"deadline": bad}, "with its zone") for bad in ("tomorrow", "2031-01-01T00:00:00", 5)),
        *(({"interval": bad}, "like 30s") for bad in ("9s", "30", "500ms", "soon")),
        ({"probe_timeout": 301}, "at most 300"),
        ({"probe_command": None}, "probe_command must"),
        ({"probe_command": "x" * 8193}, "8192"),
        ({"job_id": None}, "job_id must"),
        ({"notify": "changes"}, "needs fields"),
        ({"fields": list("abcdefghijklmnopq")}, "at most 16"),
        ({"completion_source": "handle"}, "Give a handle"),
    ],
)
def test_bad_terms_register_nothing(terms, message):
    with pytest.raises(ValueError, match=message):
        watch(**terms)
    assert run(job_watch.status()) == {"watches": [], "parked": []}


@pytest.mark.parametrize("id", ["watch-000000000000", "../../agents/x"])
def test_an_unknown_watch_is_named(id):
    with pytest.raises(ParameterError, match=r"no watch|not an id"):
        run(job_watch.status(id))
