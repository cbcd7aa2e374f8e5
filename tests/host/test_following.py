"""`--detach`, and `job wait`, `log` and `cancel`."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from scouthost import Host, TaskError
from scouthost.jobs.cancelling import JobCancel
from support.cli import SCOUTHOST
from support.graphs import process_of, running, started, statuses, whole, write_graph
from support.mcp import serve
from support.plugins import install_plugin
from support.system import is_alive, wait_until

pytestmark = pytest.mark.slow

MORE = """
@task(effect="read")
def look() -> str:
    print("printed by look")
    return "seen"

@task
def after_looking(seen: Annotated[str, Dep(look)]) -> str:
    return seen

@task
def by_chance() -> str:
    return os.urandom(8).hex()

@task(effect="write")
def patient(job: Context) -> str:
    note("patient")
    Process(["sleep", "600"], cwd=job.root).wait(cancel=job.cancel)
    return ""
"""


# A plugin's jobs are not observed, so their ids are known beforehand, and they run in their caller's process.
PLUGIN = """
import time
from scouthost import Context, Workflow, hookimpl, task

@task
def gate(job: Context, polite: bool = False) -> str:
    (job.root / f"begun-{polite}").touch()
    while not (job.root / "go").exists():
        if polite:
            job.check_cancelled()
        time.sleep(0.01)
    if (job.root / "broken").exists():
        raise RuntimeError("it broke")
    return "open"

@hookimpl
def scouthost_tasks():
    return [Workflow("P", [gate])]
"""


@pytest.fixture
def host_with_plugin(root, tmp_path, monkeypatch):
    install_plugin(tmp_path, monkeypatch, "gates", PLUGIN)
    return Host(root)


@pytest.fixture(autouse=True)
def _graph(root):
    write_graph(root, MORE)
    yield
    (root / "go").touch()  # so that no detached job outlives a test that failed


@pytest.fixture
def detach(cli):
    return lambda *arguments: cli("workflow", "task", "--detach", *arguments).stdout.strip()


def only_job(host, task):
    [id] = host.jobs.ids("W", task)
    return id


def test_a_detached_graph_is_followed_by_the_path_that_was_printed(root, host, cli, detach):
    path = detach("--jobs=2", *whole("a", "slow"))
    assert "Still running" in cli("job", "wait", path, "--timeout", 0, status=1).stderr
    assert "waiting for its detached run" in cli("job", "info", path, status=2).stderr
    with subprocess.Popen([SCOUTHOST, "job", "log", "-f", path], cwd=root, stdout=subprocess.PIPE, text=True) as log:
        assert log.stdout.readline().startswith(("working on", "whole: "))
        (root / "go").touch()
        assert cli("job", "wait", path).stdout == f"{Path(path).resolve()}\n"
        assert log.wait() == 0
    assert Path(path).read_text() == "A SLOW"
    assert sorted(started(root)) == ["a", "shared", "slow", "whole"]
    assert "already ended" in cli("job", "cancel", path).stdout
    cli("job", "clean", path)
    assert list(Path(path).parent.iterdir()) == []


def test_the_printed_path_leads_to_a_job_whose_id_is_known_only_at_the_end(host, cli, detach):
    path = detach("W", "after_looking")
    assert cli("job", "wait", path).stdout == f"{host.jobs.get(path).path}\n"
    assert Path(path).read_text() == "seen"
    assert cli("job", "log", path).stdout == "printed by look\n"
    job = host.job("W", "after_looking")
    assert (job.run(), job.replayed) == ("seen", True)


@pytest.mark.parametrize("flag", ["--clean", "--exec"])
def test_a_job_that_is_detached_to_run_anew_is_not_promised_its_earlier_result(host, cli, detach, flag):
    earlier = host.job("W", "by_chance").run()
    path = detach(flag, "W", "by_chance")
    result = Path(cli("job", "wait", path).stdout.strip()).read_text()
    assert Path(path).read_text() == host.jobs.get(path).path.read_text() == result != earlier


def test_a_job_with_a_known_id_is_detached_once_and_fails_until_it_is_computed(root, host_with_plugin, cli, detach):
    job = host_with_plugin.job("P", "gate")
    path = detach("P", "gate")
    assert (Path(path), detach("P", "gate")) == (job.path, path)
    (root / "broken").touch()
    (root / "go").touch()
    assert "it broke" in cli("job", "wait", path, status=1).stderr
    (root / "broken").unlink()
    job.run()
    cli("job", "wait", path)


def test_a_detached_graphs_failure_is_reported_and_the_next_run_tries_again(root, cli, detach):
    assert "bad broke" in cli("job", "wait", detach(*whole("bad")), status=1).stderr
    (root / "mended").touch()
    assert Path(cli("job", "wait", detach(*whole("bad"))).stdout.strip()).read_text() == "BAD"


def test_a_detached_run_that_is_killed_reads_aborted(root, cli, detach):
    path = detach(*whole("slow"))
    fork = psutil.Process(process_of(root, "slow"))
    [run] = [parent for parent in fork.parents() if "scouthost.jobs.detach" in parent.cmdline()]
    run.kill()
    assert "is aborted" in cli("job", "wait", path, status=1).stderr
    wait_until(lambda: not is_alive(fork.pid))


def test_a_detached_run_whose_job_is_killed_says_so(root, cli, detach):
    path = detach(*whole("slow"))
    os.kill(process_of(root, "slow"), signal.SIGKILL)
    assert "its worker was lost" in cli("job", "wait", path, status=1).stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_cancelling_a_detached_graph_stops_all_of_it(root, host, cli, detach, jobs):
    path = detach(f"--jobs={jobs}", *whole("slow"))
    process = process_of(root, "slow")
    assert cli("job", "cancel", path).stdout.startswith("Cancelled W/whole/")
    assert statuses(host) == {"slow": "aborted"}
    wait_until(lambda: not is_alive(process))
    assert "cancelled" in cli("job", "wait", path, status=1).stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_cancelling_one_job_of_a_graph_is_a_failure_of_that_job_alone(root, host, cli, jobs):
    with running(root, f"--jobs={jobs}", "--keep-going", *whole("slow", "b")) as process:
        process_of(root, "slow")
        id = host.job("W", "part", name="slow").id
        assert cli("job", "list", "--status", "running").stdout.count(id) == 1
        wait_until(lambda: cli("job", "log", id).stdout == "working on slow\n")
        cli("job", "cancel", id)
        assert f"The job {id} was cancelled" in process.communicate()[1]
    assert (process.returncode, statuses(host)) == (1, {"slow": "aborted", "b": "done"})


def test_a_script_outlives_its_cancelled_job_which_is_not_retried(root, host, cli):
    def cancel():
        process_of(root, "slow")
        cli("job", "cancel", only_job(host, "flaky"))

    with ThreadPoolExecutor() as threads:
        cancelling = threads.submit(cancel)
        with pytest.raises(TaskError, match="was cancelled"):
            host.job("W", "flaky", how="hang").run()
        cancelling.result()
    assert started(root) == ["flaky", "slow"]
    assert host.job("W", "part", name="a").run() == "A"


def test_a_projects_job_on_a_thread_stops_whether_or_not_it_looks(root, host, cli):
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(host.job("W", "patient").run), threads.submit(host.job("W", "act", name="slow").run)]
        wait_until(lambda: len(started(root)) == 2)
        try:
            cli("job", "cancel", only_job(host, "patient"), only_job(host, "act"))
        finally:
            (root / "go").touch()
    assert ["was cancelled" in str(run.exception()) for run in runs] == [True, True]


def test_a_plugins_job_on_a_thread_stops_where_it_looks_and_cancel_says_if_it_has_not(root, host_with_plugin, cli):
    polite, deaf = host_with_plugin.job("P", "gate", polite=True), host_with_plugin.job("P", "gate")
    with serve(root, "--tool", "P") as session:
        polite_call = session.portal.start_task_soon(session.client.call_tool, "gate", {"polite": True})
        deaf_call = session.portal.start_task_soon(session.client.call_tool, "gate", {})
        wait_until(lambda: len(list(root.glob("begun-*"))) == 2)
        try:
            cli("job", "cancel", polite.id)
            assert "still running" in cli("job", "cancel", deaf.id, "--timeout", 0.3, status=1).stderr
        finally:
            (root / "go").touch()
        assert "was cancelled" in polite_call.result().content[0].text
        assert deaf_call.result().content[0].text == "open"


def test_an_mcp_server_outlives_its_cancelled_job(root, host, cli):
    with serve(root, "--tool", "W") as session:
        call = session.portal.start_task_soon(session.client.call_tool, "act", {"name": "slow"})
        process_of(root, "slow")
        cli("job", "cancel", only_job(host, "act"))
        assert call.result().is_error
        assert "was cancelled" in call.result().content[0].text
        assert session.call("act", name="a") == "A"


def test_a_request_that_a_killed_job_never_saw_does_not_cancel_the_next_run(root, host, cli):
    with running(root, "W", "part", "--name", "slow") as process:
        process_of(root, "slow")
        process.send_signal(signal.SIGSTOP)
        cli("job", "cancel", only_job(host, "part"), "--timeout", 0, status=1)
    (root / "started").unlink()
    with running(root, "W", "part", "--name", "slow") as process:
        process_of(root, "slow")
        cli("job", "wait", only_job(host, "part"), "--timeout", 0.5, status=1)
        (root / "go").touch()
        assert process.communicate()[0] == "SLOW\n"


def test_waiting_on_a_jobs_cancel_hears_of_its_callers():
    cancel = JobCancel(callers := threading.Event())
    assert not cancel.wait(0.01)
    threading.Timer(0.01, callers.set).start()
    assert cancel.wait()


@pytest.mark.parametrize("command", ["wait", "log", "cancel"])
def test_an_unknown_job_is_refused(cli, command):
    assert "There is no job W/part/x" in cli("job", command, "W/part/x", status=2).stderr
