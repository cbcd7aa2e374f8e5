"""Real clusters, on loopback and without a dashboard."""

import os
import signal
import socket
import ssl
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

from scouthost import Caller, Host, Observer, ParameterError, TaskError
from scouthost_dask.tls import IsolatingSecurity
from support.files import write_files
from support.graphs import process_of, running, started, starts, statuses, whole, write_graph
from support.system import is_alive, wait_until

pytestmark = pytest.mark.slow

MORE = """
@task(resources={"GPU": 1})
def train(job: Context, name: str) -> str:
    note(name)
    os.mkdir("gpu")  # fails if another job has it
    time.sleep(0.2)
    os.rmdir("gpu")
    import psutil
    return " ".join(str(process.pid) for process in psutil.Process().parents())

@task
def models(all: Annotated[list[str], Dep.each(lambda: [Dep(train, inputs={"name": n}) for n in "xyz"])]) -> list[str]:
    return all
"""


@pytest.fixture(autouse=True)
def _graph(root):
    write_graph(root, MORE)


@pytest.fixture(scope="module")
def cluster():
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            resources={"GPU": 1},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def remote(cluster, monkeypatch):
    monkeypatch.setenv("SCOUTHOST_DASK_SCHEDULER", cluster.scheduler.address)
    cluster.wait_for_workers(1)
    return cluster


def user_settings(home, text):
    write_files(home, {".config/scouthost/plugins.toml": text})


def test_a_local_cluster_computes_the_jobs_that_a_plain_run_replays(root, host):
    with running(root, "--executor=dask", "--jobs=2", *whole("meet1", "meet2", "slow")) as process:
        process_of(root, "slow")
        ports = [each for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]
        (root / "go").touch()
        result, printed = process.communicate()
    assert result == "MEET1 MEET2 SLOW\n"
    assert sorted(printed.splitlines()) == ["working on meet1", "working on meet2", "working on slow"]
    assert {each.laddr.ip for each in ports} == {"127.0.0.1"}
    assert started(root).count("shared") == 1
    job = host.job("W", "whole", names=["meet1", "meet2", "slow"])
    assert (job.run(), job.replayed) == ("MEET1 MEET2 SLOW", True)


def test_resources_are_shared_out_and_a_claim_that_cannot_be_met_is_refused(root):
    with pytest.raises(ParameterError, match=r'train needs {"GPU": 1}, which no worker has.*plugins.toml'):
        Host(root).job("W", "train", name="x").run(executor="dask")
    write_files(root, {"plugins.toml": "[plugins.dask]\nresources = {GPU = 1}\n"})
    assert len(Host(root).job("W", "models").run(executor="dask", jobs=3)) == 3


def test_failures_on_a_running_cluster_are_as_they_are_here(root, host, remote):
    with pytest.raises(TaskError, match="2 jobs failed") as caught:
        host.job("W", "whole", names=["bad", "crash", "a"]).run(executor="dask", keep_going=True)
    assert "bad broke" in str(caught.value)
    assert "worker was lost" in str(caught.value)
    assert statuses(host) == {"bad": "error", "crash": "aborted", "a": "done"}
    assert host.job("W", "flaky", failures=1).run(executor="dask") == 2


def test_a_running_cluster_has_its_own_resources_and_takes_the_code_as_it_is_now(root, host, remote):
    [worker] = remote.run(os.getpid).values()
    ancestries = host.job("W", "models").run(executor="dask")
    assert [str(worker) in ancestry.split() for ancestry in ancestries] == [True] * 3
    write_graph(root, MORE.replace("import psutil", "return name"))
    assert host.job("W", "models").run(executor="dask") == ["x", "y", "z"]


def test_a_job_that_waits_for_resources_says_so(root, remote):
    class Impatient(Observer, list):
        def warning(self, message):
            self.append(message)
            raise KeyboardInterrupt

    write_graph(root, MORE.replace('"GPU": 1', '"GPU": 8'))
    with pytest.raises(KeyboardInterrupt):
        Host(root, caller=Caller(observer=(heard := Impatient()))).job("W", "train", name="x").run(executor="dask")
    assert heard == ['train waits for a dask worker with {"GPU": 8} to join.']


def kill_worker_during(root, remote, job):
    [worker] = remote.run(os.getpid).values()
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(job.run, executor="dask")
        try:
            first = process_of(root, "slow")
            os.kill(worker, signal.SIGKILL)
            wait_until(lambda: not is_alive(first))
        finally:
            (root / "go").touch()
    return outcome


def test_a_pure_job_whose_worker_is_killed_runs_again(root, host, remote):
    assert kill_worker_during(root, remote, host.job("W", "whole", names=["slow"])).result() == "SLOW"
    assert started(root) == ["shared", "slow", "slow", "whole"]
    assert statuses(host) == {"slow": "done"}


def test_a_write_job_whose_worker_is_killed_is_not_done_twice(root, host, remote):
    error = kill_worker_during(root, remote, host.job("W", "act", name="slow")).exception()
    assert "worker was lost. It may have done part of its work" in str(error)
    assert (started(root), statuses(host, "act")) == (["slow"], {"slow": "aborted"})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_command_ends_its_jobs_and_not_the_cluster(root, host, remote, number):
    workers = remote.run(os.getpid)
    with running(root, "--executor=dask", *whole("slow")) as process:
        process_of(root, "slow")
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not any(is_alive(pid) for _, pid in starts(root)))
    # The process that keeps the record hears of its fork's end only afterwards.
    wait_until(lambda: statuses(host) != {"slow": "running"})
    assert statuses(host) == {"slow": "aborted"}
    assert remote.run(os.getpid) == workers


def test_a_scheduler_that_does_not_answer_is_named(root, home):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        user_settings(home, f'[plugins.dask]\nscheduler = "{address}"\nconnect_timeout = 0.2\n')
        with pytest.raises(TaskError, match=f"scheduler {address} cannot be reached"):
            Host(root).job("W", "shared").run(executor="dask")


def test_an_untrusted_project_cannot_choose_the_cluster(root):
    write_files(root, {"plugins.toml": '[plugins.dask]\nscheduler = "127.0.0.1:1"\nslurm = {python = "./planted"}\n'})
    settings = Host(root).settings("dask")
    assert (settings["scheduler"], settings["slurm"]) == ("", {})


def test_a_broken_tls_connection_leaves_the_others_of_its_thread_open():
    security = IsolatingSecurity.temporary()
    serving = security.get_listen_args("scheduler")["ssl_context"]
    calling = security.get_connection_args("worker")["ssl_context"]

    def connect():
        with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
            far = threads.submit(calling.wrap_socket, socket.create_connection(listener.getsockname()))
            return serving.wrap_socket(listener.accept()[0], server_side=True), far.result()

    (healthy, peer), (broken, lost) = connect(), connect()
    with healthy, peer, broken:
        lost.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # resets it, as a kill does
        lost.close()
        with pytest.raises((ConnectionError, ssl.SSLEOFError)):
            broken.sendall(bytes(10_000_000))
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv(1)


SLURM = """
[plugins.dask]
resources = {GPU = 1}
[plugins.dask.slurm]
cores = 2
memory = "2GB"
queue = "short"
scheduler_options = {host = "127.0.0.1"}
worker_extra_args = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
"""


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Stand-ins for `sbatch` and `scancel`, which run the real job script on this machine."""
    folder = tmp_path / "slurm"
    sbatch = f"""#!{sys.executable}
import shutil, subprocess, sys
script = shutil.copy(sys.argv[1], "{folder}/script")
if "refused" in open(script).read():
    sys.exit("sbatch: error: invalid partition")
quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
print("Submitted batch job", job := subprocess.Popen(["bash", script], **quiet).pid)
open("{folder}/job", "w").write(str(job))
"""
    write_files(folder, {"sbatch": sbatch, "scancel": '#!/bin/bash\nkill -9 -- "-$1"\n'})
    for program in folder.iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return folder


def test_slurm_workers_are_submitted_from_the_settings_replaced_when_lost_and_cancelled(root, home, slurm):
    user_settings(home, SLURM)
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "10ms"}), ThreadPoolExecutor() as threads:
        run = threads.submit(Host(root).job("W", "part", name="slow").run, executor="dask", jobs=2)
        try:
            wait_until(lambda: "slow" in started(root) or (run.done() and run.result()))
            first = process_of(root, "slow")
            os.killpg(int((slurm / "job").read_text()), signal.SIGKILL)
            wait_until(lambda: not is_alive(first))
        finally:
            (root / "go").touch()
    assert run.result() == "SLOW"
    assert all(text in (slurm / "script").read_text() for text in ("#SBATCH -p short", "--resources GPU=1"))
    wait_until(lambda: not is_alive((slurm / "job").read_text()))


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        (SLURM.replace("short", "refused"), TaskError, "(?s)SLURM did not take.*invalid partition"),
        (SLURM.replace("queue", "quue"), ParameterError, "cannot be used.*quue"),
        (SLURM.replace("resources = {GPU = 1}", 'scheduler = "127.0.0.1:1"'), ParameterError, "both scheduler and"),
    ],
    ids=["refused", "misspelt", "both"],
)
def test_slurm_settings_that_cannot_work(root, home, slurm, settings, error, message):
    user_settings(home, settings)
    with pytest.raises(error, match=message):
        Host(root).job("W", "shared").run(executor="dask", jobs=1)
