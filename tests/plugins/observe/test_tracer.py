"""The tracer by itself: that traced programs behave as untraced ones do, and that its tables fit both machines."""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from scouthost_observe.calls import ARCHITECTURES, CALLS, IO_URING_SETUP
from scouthost_observe.seccomp import FOREIGN_CALL, build_filter

TRACED = """
import ctypes, json, os, signal, subprocess, sys, time
from scouthost_observe.tracer import start_tracing

class Listener:
    def touched(self, pid, use, subject):
        if subject.startswith(os.getcwd() + "/"):
            name = os.path.basename(subject)
            print(json.dumps([use, name, os.path.exists(subject)]), file=sys.stderr, flush=True)
    def started(self, parent, child): ...
    def ended(self, pid): ...

assert start_tracing(Listener())
"""
HEADERS = {"x86_64": "x86_64-linux-gnu/asm/unistd_64.h", "aarch64": "asm-generic/unistd.h"}
ALLOW, TRACE = 0x7FFF0000, 0x7FF00000


def traced(root, code):
    return subprocess.run([sys.executable, "-P", "-c", TRACED + code], cwd=root, capture_output=True, text=True)


def test_a_listener_hears_of_each_change_before_it_is_made(root):
    done = traced(root, "subprocess.run('echo 1 > a; echo 2 >> a; /bin/mv a b; /bin/rm b', shell=True)")
    heard = [tuple(json.loads(line)) for line in done.stderr.splitlines()]
    assert [each for each in heard if each[0] != "stat"] == [
        ("write", "a", False),
        ("edit", "a", True),
        ("move", "a", True),
        ("replace", "b", False),
        ("replace", "b", True),
    ]


@pytest.mark.parametrize(("code", "status"), [("sys.exit(7)", 7), ("os.kill(os.getpid(), signal.SIGTERM)", -15)])
def test_the_tracer_ends_as_its_child_does(root, code, status):
    assert traced(root, code).returncode == status


def test_a_stopped_process_stays_stopped_until_it_is_continued(root):
    code = """
child = subprocess.Popen(["sh", "-c", "kill -STOP $$; echo resumed"])
os.waitpid(child.pid, os.WUNTRACED)
time.sleep(0.2)
print("stopped", flush=True)
child.send_signal(signal.SIGCONT)
child.wait()
"""
    assert traced(root, code).stdout == "stopped\nresumed\n"


def test_io_uring_is_said_not_to_exist_and_a_bad_pointer_fails_as_usual(root):
    code = "c = ctypes.CDLL(None, use_errno=True)\n"
    code += f"for call in (lambda: c.syscall({IO_URING_SETUP}, 1, 0), lambda: c.open(ctypes.c_void_p(8), 0)):\n"
    assert traced(root, f"{code}    print(call(), os.strerror(ctypes.get_errno()))").stdout.splitlines() == [
        "-1 Function not implemented",
        "-1 Bad address",
    ]


@pytest.mark.parametrize("machine", ARCHITECTURES)
def test_the_numbers_are_those_of_the_kernels_headers(machine):
    if not (header := Path("/usr/include", HEADERS[machine])).exists():
        pytest.skip("the kernel's headers are not installed")
    text = header.read_text().replace("__NR3264_fstatat", "__NR_newfstatat")
    known = {name: int(number) for name, number in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", text)}
    # Headers before Linux 6.6 lack this one, which has one number everywhere.
    known.setdefault("fchmodat2", 452)
    assert {call.name: call.number_on(machine) for call in CALLS} == {call.name: known.get(call.name) for call in CALLS}


def run_filter(machine, architecture, number, arguments=(0,) * 6):
    """Run the filter as the kernel would, so that the other machine's is tested too."""
    data = struct.pack("=IIQ6Q", number, architecture, 0, *arguments)
    program, position, value = list(struct.iter_unpack("=HBBI", build_filter(machine))), 0, 0
    while (instruction := program[position])[0] != 0x06:
        code, if_true, if_false, constant = instruction
        if code == 0x20:
            value = struct.unpack_from("=I", data, constant)[0]
        else:
            position += if_true if (value == constant if code == 0x15 else value & constant) else if_false
        position += 1
    return instruction[3]


@pytest.mark.parametrize("machine", ARCHITECTURES)
def test_the_filter_stops_exactly_the_listed_calls(machine):
    own = ARCHITECTURES[machine]
    listed = {call.number_on(machine): TRACE | position for position, call in enumerate(CALLS)}
    for number in set(range(500)) - {IO_URING_SETUP}:
        assert run_filter(machine, own, number) == listed.get(number, ALLOW)
    assert run_filter(machine, own, CALLS[0].number_on(machine), (3, 0, 0, 0x1000, 0, 0)) == ALLOW, "an fstat"
    assert run_filter(machine, 0x40000003, 5) == TRACE | FOREIGN_CALL


def test_doctor_says_whether_jobs_are_traced(cli):
    assert "Jobs are traced" in cli("doctor", status=None).stdout
