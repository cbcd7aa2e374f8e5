"""Child processes: drained, bounded, and ended with all that they started."""

import signal
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import Cancelled, Capture, Host, Process, TaskError, call_fresh
from support.plugins import install_plugin
from support.system import is_alive, wait_until


def shell(root, script, **options):
    return Process(["bash", "-c", script], cwd=root, **options)


def test_large_input_and_output_do_not_stall(root):
    process = shell(root, "tee /dev/stderr; exit 3", input=b"x" * 3_000_000)
    assert process.wait().exit_status == 3
    assert (process.stdout.size, process.stderr.size, len(process.stdout.data()) < 1_100_000) == (
        3_000_000,
        3_000_000,
        True,
    )


def test_one_capture_merges_both_streams_in_order(root):
    both = Capture()
    shell(root, "echo 1; echo 2 >&2; echo 3", stdout=both, stderr=both).wait()
    assert both.text() == "1\n2\n3\n"


def test_a_timeout_sends_term_then_kill_to_the_whole_group(root):
    process = shell(root, "trap '' TERM; sleep 100 & echo $!; wait")
    wait_until(lambda: process.drain(0.01) or process.stdout.size)
    finished = process.wait(0.01, grace=0.05)
    assert (finished.timed_out, finished.exit_status) == (True, -signal.SIGKILL)
    wait_until(lambda: not is_alive(int(process.stdout.text())))


def test_what_a_command_leaves_running_is_ended(root):
    process = shell(root, "sleep 100 & echo $!")
    assert not process.wait().timed_out
    wait_until(lambda: not is_alive(int(process.stdout.text())))


def test_cancellation(root):
    process, cancel = shell(root, "sleep 100"), threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        process.wait(cancel=cancel)
    assert not is_alive(process.pid)


def test_a_missing_program_is_named(root):
    with pytest.raises(TaskError, match="no-such-program could not be started"):
        Process(["no-such-program"], cwd=root)


@given(st.lists(st.binary(max_size=30), max_size=12))
def test_a_capture_keeps_both_ends_and_spills_within_its_limit(tmp_path, chunks):
    capture, whole = Capture(5, 7, lambda: tmp_path / "spill", spill_limit=40), b"".join(chunks)
    for chunk in chunks:
        capture.feed(chunk)
    capture.close()

    def cut(head):
        gap = len(whole) - head - 7
        return whole if gap <= 0 else whole[:head] + f"\n... [{gap} bytes dropped] ...\n".encode() + whole[-7:]

    assert capture.data() == cut(5)
    assert capture.file.read_bytes() == cut(40) if len(whole) > 12 else capture.file is None


def test_a_fresh_process_has_the_hosts_authority_and_its_prints_do_not_spoil_the_answer(root, tmp_path, monkeypatch):
    source = "def answer(host, n):\n    print('noise')\n    return [1 / n, host.access.git]"
    target = f"{install_plugin(tmp_path, monkeypatch, 'fresh', source).stem}:answer"
    good, bad = (call_fresh(Host(root, allow_git=True), target, {"n": n}, timeout=100) for n in (2, 0))
    assert (good.value, good.stdout) == ([0.5, True], "noise\n")
    assert (bad.value, bad.finished.exit_status, "ZeroDivisionError" in bad.stderr) == (None, 1, True)
