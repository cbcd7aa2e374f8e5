import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost_delegate.watches.probes import read_answer
from scouthost_delegate.watches.record import Watch
from scouthost_delegate.watches.rules import advance, wakes

START = '{"observed_at": "2030-01-01T00:00:00Z", "job_id": "7", "state": "failed"'


def new_watch(**fields):
    return Watch(id="w", owner="root", source="probe", job_id="7", **fields)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_good_answer(encoding):
    seen = read_answer(f'{START}, "progress": {{"é": 0.1, "n": 1e3}}, "extra": 1}}\r\n'.encode(encoding), "7")
    assert seen == {"observed_at": "2030-01-01T00:00:00Z", "state": "failed", "progress": {"é": 0.1, "n": 1000}}


@pytest.mark.parametrize(
    "printed",
    [
        "",
        "[]",
        START,
        f"{START}}}{START}}}",
        f'{START}, "state": "failed"}}',
        f'{START}, "progress": []}}',
        f'{START}, "attention": "look"}}',
        f'{START}, "evidence": {"[" * 40}{"]" * 40}}}',
        "[" * 16_000,
        *(f"{START}}}".replace(*pair) for pair in [('"7"', '"8"'), ("failed", "FAILED"), ("2030-01-01T", "noon")]),
        *(
            f'{START}, "progress": {{"n": {number}}}}}'
            for number in ("NaN", "-Infinity", "1e999", "1e-999", "-0", "-0.0", 2**53 + 1, "0.12345678901234567890")
        ),
    ],
    ids=lambda printed: printed[-30:],
)
def test_a_malformed_answer_is_unknown(printed):
    seen = read_answer(printed.encode(), "7")
    assert (seen["state"], bool(seen["observation_error"])) == ("unknown", True)


@given(st.binary(max_size=30), st.integers(0, len(START)))
def test_no_damage_to_an_answer_raises(noise, place):
    printed = START[:place].encode() + noise + f"{START[place:]}}}".encode()
    assert read_answer(printed, "7")["state"] in ("failed", "unknown")


@pytest.mark.parametrize(
    ("seen", "unparked", "parked"),
    [
        ({"state": "succeeded"}, False, True),
        ({"state": "failed"}, True, True),
        ({"state": "unknown"}, True, True),
        ({"state": "running", "attention": ["look"]}, True, True),
        ({"state": "running", "progress": {"n": 1}}, False, False),
    ],
)
def test_what_wakes_an_owner(seen, unparked, parked):
    watch = new_watch(notify="changes", fields=["n"])
    advance(watch, seen, 0)
    assert (len(watch.events), wakes(watch)) == (1, unparked)
    watch.parked = True
    assert wakes(watch) == parked


def test_events_are_kept_short_and_too_many_unread_ones_end_the_monitoring():
    watch = new_watch()
    for number in range(100):
        if watch.active:
            advance(watch, {"state": "running", "attention": [number], "evidence": ["x" * 100] * 100}, number)
    assert all(len(json.dumps(event)) < 2300 for event in watch.events)
    assert (watch.events[0]["omitted"], watch.events[0]["attention"]) == (["evidence"], [0])
    assert (watch.active, watch.events[-1]["state"]) == (False, "unknown")
    assert watch.events[-1]["reasons"] == ["monitoring_unavailable"]
