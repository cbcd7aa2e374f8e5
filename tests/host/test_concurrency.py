"""Several processes at one job, and processes that are killed."""

import functools
import signal
import subprocess

import pytest

from scouthost import ParameterError
from support.cli import SCOUTHOST
from support.projects import write_workflow
from support.system import is_alive, wait_until

pytestmark = pytest.mark.slow

SOURCE = """
@task
def slow(job: Context, fork: bool = False) -> str:
    child = os.fork() if fork else None
    if child == 0:
        time.sleep(120)
        os._exit(0)
    root = Path(f"/proc/self/root{job.root}")  # unobserved
    with open(root / "runs", "a") as runs:
        runs.write(f"{child}\\n")
    while not (root / "go").exists():
        time.sleep(0.01)
    return os.urandom(8).hex()

@task
def again(job: Context, executor: str | None = None) -> str:
    return job.host.job("W", "again", executor=executor).run(executor=executor)
"""


def start(root, *arguments):
    command = [SCOUTHOST, "workflow", "task", "W", "slow", *arguments]
    # Started in the background, pytest ignores SIGINT, and its children would too.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, preexec_fn=heed
    )


def runs(root):
    return (root / "runs").read_text().split() if (root / "runs").exists() else []


def test_eight_processes_compute_a_job_once(root, host):
    write_workflow(root, SOURCE)
    processes = [start(root) for _ in range(8)]
    wait_until(lambda: runs(root))
    assert host.job("W", "slow").status == "running"
    (root / "go").touch()
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0] * 8
    assert len(runs(root)) == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_job_reads_aborted_and_reruns_and_its_forked_child_ends_with_it(root, host, number):
    write_workflow(root, SOURCE)
    with start(root, "--fork") as process:
        [child] = wait_until(lambda: runs(root))
        process.send_signal(number)
        assert process.wait() in (-number, 128 + number)
    job = host.job("W", "slow", fork=True)
    wait_until(lambda: not is_alive(child))
    assert job.status == "aborted"
    (root / "go").touch()
    with start(root, "--fork") as rerun:
        assert rerun.wait() == 0
    assert (job.status, len(runs(root))) == ("done", 2)


@pytest.mark.parametrize("executor", [None, "local"])
def test_a_job_that_runs_itself_fails_and_does_not_hang(root, host, executor):
    write_workflow(root, SOURCE)
    with pytest.raises(ParameterError, match="runs itself"):
        host.job("W", "again", executor=executor).run()
