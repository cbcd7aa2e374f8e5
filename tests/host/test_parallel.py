"""Graphs in several processes: failures, retries, interruptions, progress and plans."""

import fnmatch
import json
import os
import pty
import signal
from contextlib import suppress

import pytest

from scouthost import Caller, Host, Observer, ParameterError, TaskError
from support.files import write_files
from support.graphs import process_of, running, started, starts, statuses, whole, write_graph
from support.mcp import serve
from support.projects import write_workflow
from support.system import is_alive, wait_until

pytestmark = pytest.mark.slow

in_and_out_of_process = pytest.mark.parametrize("jobs", [None, 2])


@pytest.fixture(autouse=True)
def _graph(root):
    write_graph(root)


def test_independent_jobs_run_at_once_each_in_its_own_process_and_a_shared_one_once(root, cli):
    names = ["meet1", "meet2", "c", "d", "e", "c"]
    done = cli("workflow", "task", "--jobs", 2, *whole(*names))
    assert done.stdout == "MEET1 MEET2 C D E C\n"
    assert sorted(started(root)) == ["c", "d", "e", "meet1", "meet2", "shared", "whole"]
    assert len({pid for _, pid in starts(root)}) == 7
    assert sorted(done.stderr.splitlines()) == [f"working on {name}" for name in sorted(set(names))]


def test_parallel_and_serial_runs_share_their_jobs(root, host):
    host.job("W", "whole", names=["a", "b"]).run(jobs=2)
    job = host.job("W", "whole", names=["a", "b"])
    assert (job.run(), job.replayed) == ("A B", True)


@in_and_out_of_process
def test_nothing_starts_after_a_failure(root, host, jobs):
    with pytest.raises(TaskError, match=r"RuntimeError: bad\d broke"):
        host.job("W", "whole", names=["bad1", "bad2", "c", "d"]).run(jobs=jobs)
    assert set(started(root)) <= {"shared", "bad1", "bad2"}


@in_and_out_of_process
def test_keep_going_computes_all_that_it_can_and_a_rerun_only_what_is_missing(root, host, jobs):
    job = host.job("W", "whole", names=["bad1", "a", "bad2", "b"])
    with pytest.raises(TaskError, match="2 jobs failed") as caught:
        job.run(jobs=jobs, keep_going=True)
    assert all(f"{name} broke" in str(caught.value) for name in ("bad1", "bad2"))
    assert statuses(host) == {"bad1": "error", "a": "done", "bad2": "error", "b": "done"}
    (root / "mended").touch()
    (root / "started").unlink()
    assert job.run(jobs=jobs) == "BAD1 A BAD2 B"
    assert sorted(started(root)) == ["bad1", "bad2", "whole"]


def test_a_crashed_worker_costs_only_its_own_job(root, host, cli):
    done = cli("workflow", "task", "--jobs", 2, "--keep-going", *whole("crash", "a", "b", "c"), status=1)
    assert "its worker was lost (it ended with status 3)" in done.stderr
    assert statuses(host) == {"crash": "aborted", "a": "done", "b": "done", "c": "done"}


@in_and_out_of_process
def test_a_dependency_that_may_fail_gives_none_and_is_tried_again_next_time(root, host, jobs):
    job = host.job("W", "whole", names=["bad?", "a"])
    assert job.run(jobs=jobs) == "None A"
    assert ["was allowed to fail" in each for each in job.warnings] == [True]
    assert (job.run(), job.replayed) == ("None A", True)
    (root / "mended").touch()
    assert job.run() == "BAD? A"
    assert started(root).count("a") == 1


def test_a_failure_deep_below_a_dependency_that_may_fail_is_allowed_unless_another_job_needs_it(root, host):
    write_graph(
        root,
        """
@task
def careful(result: Annotated[str | None, Dep(whole, may_fail=True)]) -> str:
    return str(result)

@task
def strict(first: Annotated[str, Dep(careful)], second: Annotated[str, Dep(part, inputs={"name": "bad"})]) -> str:
    return first
""",
    )
    assert host.job("W", "careful", names=["bad"]).run() == "None"
    with pytest.raises(TaskError, match="bad broke"):
        host.job("W", "strict", names=["bad"]).run(keep_going=True)


@pytest.mark.parametrize(("how", "executor"), [("raise", None), ("raise", "local"), ("crash", "local")])
def test_retries(root, host, how, executor):
    job = host.job("W", "flaky", failures=2, how=how)
    assert (job.run(executor=executor), job.status) == (3, "done")


@pytest.mark.parametrize(("how", "error", "attempts"), [("raise", TaskError, 3), ("refuse", ParameterError, 1)])
def test_retries_run_out_and_bad_input_gets_none(root, host, how, error, attempts):
    with pytest.raises(error, match=f"attempt {attempts} failed"):
        host.job("W", "flaky", failures=9, how=how).run()
    assert len(started(root)) == attempts


@pytest.mark.parametrize(
    ("jobs", "number"), [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM), (2, signal.SIGKILL)]
)
def test_an_interruption_leaves_each_job_aborted_or_whole_and_no_process(root, host, jobs, number):
    slow = ["slow1", "slow2"][:jobs]
    names = ["a", *slow, "z"]
    with running(root, f"--jobs={jobs}", *whole(*names), start_new_session=True) as process:
        workers = [process_of(root, name) for name in slow]
        os.killpg(process.pid, number)  # as a terminal does
        _, printed = process.communicate()
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in printed
    wait_until(lambda: not any(map(is_alive, workers)) and "running" not in statuses(host).values())
    assert statuses(host) == {"a": "done"} | dict.fromkeys(slow, "aborted")
    leftovers = [path for path in host.jobs.folder.glob("W/*/*") if "partial" in path.name or "lock" in path.name]
    assert len(leftovers) == (jobs if number == signal.SIGKILL else 0), "only a kill leaves the locks' files"
    (root / "go").touch()
    (root / "started").unlink()
    assert host.job("W", "whole", names=names).run() == " ".join(names).upper()
    assert started(root) == [*slow, "z", "whole"]


def test_a_terminal_gets_a_progress_bar(root):
    ours, theirs = pty.openpty()
    with running(root, "--jobs=2", *whole("a", "slow"), stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        while b"2/4" not in shown:
            shown += os.read(ours, 65536)
        (root / "go").touch()
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
        assert process.communicate()[0] == "A SLOW\n"
    os.close(ours)
    assert b"whole jobs" in shown
    assert b"working on slow" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l"), "the cursor is shown again"


def test_progress_counts_the_jobs_that_are_left_to_do(root):
    class Counts(Observer, list):
        def progress(self, job, done, total, message):
            self.append((done, total))

    host = Host(root, caller=Caller(observer=(counts := Counts())))
    host.job("W", "shared").run()
    host.job("W", "whole", names=["a", "b"]).run()
    assert counts == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_progress_reaches_an_mcp_client(root):
    seen = []

    async def hear(done, total, message):
        seen.append((done, total))

    with serve(root, "--tool", "W") as session:
        call = session.client.call_tool
        answer = session.portal.call(lambda: call("whole", {"names": ["a", "b"]}, progress_callback=hear))
        wait_until(lambda: (4, 4) in seen)
    assert answer.structured_content["result"] == "A B"


def test_a_cycle_is_named_before_anything_runs(root, cli):
    write_graph(
        root,
        """
@task
def ring(at: int, first: Annotated[str, Dep(shared)],
         rest: Annotated[list[int], Dep.each(lambda at: [Dep("ring", inputs={"at": (at + 1) % 2})])]) -> int:
    return at
""",
    )
    for option in ("--jobs=2", "--detach", "--dry-run"):
        done = cli("workflow", "task", option, "W", "ring", "--at", 0, status=2)
        assert 'cycle: W#ring("at": 0) -> W#ring("at": 1) -> W#ring("at": 0)' in done.stderr
    assert started(root) == []


def test_an_unknown_executor_is_named_with_the_known_ones(host):
    with pytest.raises(ParameterError, match=r"no executor locl.*Did you mean local"):
        host.job("W", "shared").run(executor="locl")


PLANNED = """
@task
def size(file: InputFile) -> int:
    return len(file.read_text())

@task
def unit() -> str:
    return "bytes"

@task
def report(size: Annotated[int, Dep(size)], unit: Annotated[str, Dep(unit)], dry_run: bool = False) -> str:
    return f"{size} {unit}"
"""


def test_a_dry_run_says_what_replays_what_runs_and_why(root, host, cli):
    def plan():
        steps = host.job("W", "report", file="a").plan()
        return {step.id.split("/")[1]: step.reason if step.runs else "replays" for step in steps}

    write_workflow(root, PLANNED)
    write_files(root, {"a": "1", "b": "22"})
    steps = json.loads(cli("workflow", "task", "--dry-run", "--json", "W", "report", "--file", "a").stdout)
    assert [(step["runs"], step["reason"]) for step in steps] == [(True, "no job has these inputs")] * 3
    assert not (root / "var/jobs").exists()

    for file in ("a", "b"):
        host.job("W", "report", file=file).run()
    assert all(fnmatch.filter(host.jobs.ids(), step["id"]) for step in steps)
    (root / "a").touch()
    assert plan() == {"report": "replays"}
    (root / "a").write_text("333")
    assert plan() == {"size": "file a changed", "unit": "replays", "report": "dependency size changed"}
    write_workflow(root, PLANNED.replace('"bytes"', '"B"'))
    assert plan()["unit"] == "code workflow:unit changed"
    lines = cli("workflow", "task", "--dry-run", "W", "report", "--file", "b").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["replay", "run", "run"]
    # After the task's name, it is the task's own input.
    assert cli("workflow", "task", "W", "report", "--file", "b", "--dry-run").stdout == "2 B\n"


def test_a_plan_names_failures_lost_results_and_jobs_that_always_run(root, host):
    job = host.job("W", "whole", names=["a", "bad"])
    with pytest.raises(TaskError):
        job.run()
    host.job("W", "part", name="a").path.unlink()
    reasons = [step.reason for step in job.plan()]
    assert reasons[1:3] == ["its result is gone or was altered", "its last run failed"]
    assert [step.reason for step in host.job("W", "act", name="a").plan()] == ["a write job always runs"]


def test_a_dependency_that_is_recomputed_with_a_result_of_the_same_size_is_noticed(root, host):
    source = """
        @task
        def draw() -> str:
            return os.urandom(8).hex()

        @task
        def noisy(job: Context) -> str:
            job.warn("Take care.")
            return ""

        @task
        def copy(drawn: Annotated[str, Dep(draw)], noise: Annotated[str, Dep(noisy)]) -> str:
            return drawn
    """
    write_workflow(root, source)
    copy = host.job("W", "copy")
    copy.run()
    for _ in range(5):
        drawn = host.job("W", "draw").run(clean=True)
        assert (copy.run(), copy.replayed) == (drawn, False)
    assert (copy.run(), copy.replayed, copy.warnings) == (drawn, True, ["noisy: Take care."])
