"""The worker: ordinary Python for project code, the project's own environment, and processes that die."""

import json
import os
import pickle
import pty
import signal
import subprocess
import sys
import venv
from pathlib import Path

import psutil
import pytest

from scouthost import Host, ParameterError, TaskError
from support.cli import SCOUTHOST
from support.files import write_files
from support.graphs import running, unobserved
from support.mcp import serve
from support.projects import write_workflow
from support.system import is_alive, wait_until

pytestmark = pytest.mark.slow

DRAFT = "from scouthost import task\n@task\ndef good():\n    return 1\n"


def test_project_modules_have_their_ordinary_names_for_every_library(root, host):
    source = """
        import importlib.resources, importlib.util, logging, multiprocessing, pickle
        from unittest import mock
        import joblib
        import helpers.x

        @task
        def value() -> list:
            with mock.patch("helpers.x.f", return_value="mocked"):
                mocked = helpers.x.f(0)
            joblib.dump(helpers.x.Model(), "model.joblib")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                spawned = pool.map(helpers.x.f, [1])
            return [
                mocked,
                pickle.dumps(helpers.x.Model, 0).decode().split()[:2],
                type(joblib.load("model.joblib")) is helpers.x.Model,
                importlib.resources.files("shapes").joinpath("data.txt").read_text(),
                importlib.util.find_spec("shapes").name,
                helpers.x.log.name,
                spawned,
                joblib.Parallel(2)(joblib.delayed(lambda n: helpers.x.f(n))(n) for n in (2, 3)),
            ]
    """
    helper = "import logging\nlog = logging.getLogger(__name__)\nclass Model: ...\ndef f(n):\n    return 2 * n"
    write_files(root, {"share/helpers/x.py": helper, "shapes/__init__.py": "", "shapes/data.txt": "data"})
    write_workflow(root, source)
    job, semaphores = host.job("W", "value"), set(Path("/dev/shm").glob("sem.loky-*"))
    assert job.run() == ["mocked", ["chelpers.x", "Model"], True, "data", "shapes", "helpers.x", [2], [4, 6]]
    write_files(root, {"unrelated.py": ""})
    job.run()
    assert job.replayed
    wait_until(lambda: set(Path("/dev/shm").glob("sem.loky-*")) <= semaphores, seconds=10)


def test_a_forking_pool_never_hangs(root, host):
    body = "with multiprocessing.get_context('fork').Pool(2) as pool:\n        return n"
    write_workflow(root, f"import multiprocessing.pool\n@task\ndef value(n: int):\n    {body}")
    assert [host.job("W", "value", n=n).run() for n in range(60)] == list(range(60))


LOADS = {
    "threads": "import concurrent.futures as f\nPOOL = f.ThreadPoolExecutor(1)\nPOOL.submit(int).result()\n"
    "draw = lambda: POOL.submit(int, 1).result()",
    "an open file": "FILE = open('workflow.py')\ndraw = lambda: FILE.read(6)",
    "a seed": "import random\nrandom.seed(1)\ndraw = random.random",
    "NumPy's seed": "import numpy\nnumpy.random.seed(1)\ndraw = numpy.random.rand",
    "no seed": "import random\nrandom.random()\ndraw = random.random",
    "no seed for NumPy": "import numpy\ndraw = numpy.random.rand",
    "no seed for a generator": "import numpy\nRNG = numpy.random.default_rng()\ndraw = RNG.random",
}


@pytest.mark.parametrize("load", LOADS)
def test_each_job_finds_what_a_new_python_would(load, root, host):
    write_workflow(root, f"{LOADS[load]}\n@task\ndef value(n: int):\n    return draw()")
    first, second = (host.job("W", "value", n=n).run() for n in (1, 2))
    assert (first == second) != load.startswith("no seed")


def test_a_replay_by_the_cli_or_mcp_loads_nothing(root, cli):
    source = f"""
        import dataclasses
        open("{unobserved(root)}/loads", "a").write("x")

        @dataclasses.dataclass
        class Sum:
            total: int

        @task
        def one() -> int:
            return 1

        @task(effect=lambda: "pure")
        def total(ones: Annotated[list[int], Dep.each(lambda: [Dep(one)])]) -> Sum:
            return Sum(sum(ones))
    """
    write_workflow(root, source)
    for _ in range(2):
        assert json.loads(cli("workflow", "task", "W", "total").stdout) == {"total": 1}
    with serve(root, "--tool", "W") as session:
        assert session.reply("total")["replayed"]
    assert (root / "loads").read_text() == "x"


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("import os\nos.abort()", "while it loaded, its process was ended by Aborted"),
        ("import os\nos._exit(3)", "while it loaded, its process ended with status 3"),
        ("while True: pass", "it had not loaded after 1 s"),
    ],
    ids=["aborts", "exits", "loops"],
)
def test_a_draft_that_ends_or_hangs_its_process_is_named_and_the_server_goes_on(source, fault, root, monkeypatch):
    monkeypatch.setenv("SCOUTHOST_LOAD_TIMEOUT", "1")
    write_files(root, {"share/tasks/a.py": "import breaker", "breaker.py": source, "share/tasks/b.py": DRAFT})
    with serve(root, "--all") as session:
        reply = session.reply("good")
        [warning] = reply["warnings"]
        assert (reply["result"], "share/tasks/a.py:1" in warning, f"breaker.py: {fault}" in warning) == (1, True, True)
        write_files(root, {"breaker.py": ""})
        assert not session.reply("good").get("warnings")


def test_edits_leave_neither_workers_nor_modules_behind(root, host):
    before = {child.pid for child in psutil.Process().children()}
    for number in range(4):
        write_workflow(root, f"DATA = bytes(10**6)\n@task\ndef value():\n    return {number}")
        assert host.job("W", "value").run() == number
    assert len({child.pid for child in psutil.Process().children()} - before) == 1
    assert not any(str(root) in str(getattr(module, "__file__", "")) for module in list(sys.modules.values()))


def test_python_callers_get_the_classes_of_each_of_two_projects(tmp_path):
    source = "from helpers.shape import Shape\n@task\ndef value() -> list[Shape]:\n    return [Shape(1)]"
    shape = "import dataclasses\n@dataclasses.dataclass\nclass Shape:\n    n: int\n    def name(self): return {!r}"
    hosts = {}
    for name in ("a", "b"):
        write_files(tmp_path / name, {"share/helpers/shape.py": shape.format(name)})
        write_workflow(tmp_path / name, source)
        hosts[name] = Host(tmp_path / name)
    first, second, again = (hosts[name].job("W", "value").run()[0] for name in "aba")
    assert ([each.name() for each in (first, second, again)], first == again) == (["a", "b", "a"], True)
    assert b"helpers.shape" in pickle.dumps(second)


def test_under_pytest_a_job_sees_mocks_and_its_result_replays_nowhere(root, cli):
    test = """
        from unittest import mock

        def test_mocked(project_host):
            for expected in ("one mock", "another"):
                with mock.patch("helpers.x.f", return_value=expected):
                    assert project_host.job("W", "value").run() == expected
    """
    write_files(root, {"share/helpers/x.py": "def f():\n    return 'real'", "tests/test_it.py": test})
    write_workflow(root, "import helpers.x\n@task\ndef value() -> str:\n    return helpers.x.f()")
    assert cli("workflow", "task", "W", "value").stdout == "real\n"
    assert "1 passed" in subprocess.check_output([sys.executable, "-m", "pytest", "-q"], cwd=root, text=True)
    assert cli("workflow", "task", "W", "value").stdout == "real\n"


def test_a_project_cannot_run_its_own_tasks_while_it_loads(root, host):
    write_workflow(root, "@task\ndef one():\n    return 1\nHost('.').job('W', 'one').run()")
    assert "cannot use its own tasks while it loads" in host.workflow("W").faults[0]


@pytest.fixture
def site(root):
    """The site-packages of a virtual environment in the project, which lacks scouthost."""
    venv.create(root / ".venv", symlinks=True)
    return next(root.glob(".venv/lib/*/site-packages"))


def test_tasks_run_in_the_projects_environment_which_borrows_only_what_scouthost_needs(root, site, host):
    write_files(site, {"only_here.py": "N = 1"})
    body = "return [only_here.N, sys.prefix, importlib.util.find_spec('hypothesis')]"
    write_workflow(root, f"import importlib.util, only_here\n@task\ndef value():\n    {body}")
    assert host.job("W", "value").run() == [1, str(root / ".venv"), None]


@pytest.mark.parametrize("package", ["pluggy-0.13.1", "typing_extensions-4.5.0", "scouthost-0.0.1"])
def test_a_clash_of_versions_is_refused_with_the_install_command(package, root, site, host):
    (site / f"{package}.dist-info").mkdir()
    write_files(root, {"share/tasks/a.py": DRAFT})
    name, version = package.split("-")
    command = rf"uv pip install --python \S+/\.venv/bin/python --upgrade '?{name.replace('_', '.')}[>=]="
    with pytest.raises(ParameterError, match=f"has {version}. Run: .*{command}"):
        host.job("project", "good")


def test_a_clash_that_concerns_one_plugin_stops_only_the_code_that_uses_it(root, site, host):
    (site / "polars-0.20.0.dist-info").mkdir()
    uses_cells = "from scouthost_tsv import Table\nlen(Table.open('t.tsv'))"
    write_files(root, {"share/tasks/a.py": DRAFT, "share/tasks/b.py": uses_cells, "t.tsv": "#a\tb\n1\t2\n"})
    assert host.job("project", "good").run() == 1
    assert "/python --upgrade 'polars" in host.workflow("project").faults[0]


def test_a_breakpoint_takes_commands_from_the_terminal(root):
    write_workflow(root, "@task\ndef value() -> int:\n    n = 20\n    breakpoint()\n    return n")
    ours, theirs = pty.openpty()
    with running(root, "W", "value", stdin=theirs, stderr=theirs) as process:
        shown = b""
        for command, answer in ((b"", b"(Pdb)"), (b"p n * 7\n", b"140")):
            os.write(ours, command)
            while answer not in shown:
                shown += os.read(ours, 4096)
        os.write(ours, b"continue\n")
        assert process.communicate()[0] == "20\n"
    os.close(ours)
    os.close(theirs)


def test_a_failure_shows_the_tasks_own_frames(root, cli):
    write_workflow(root, "def inner():\n    return 1 / 0\n@task\ndef value():\n    return inner()")
    said = cli("workflow", "task", "W", "value", status=1).stderr
    assert all(text in said for text in ("in value\n    return inner()", "in inner\n    return 1 / 0"))
    assert "attempt.py" not in said


@pytest.mark.parametrize("victim", ["caller", "tracer", "worker", "fork", "interrupt"])
def test_a_kill_leaves_no_process_and_no_record_that_replays_wrongly(victim, root, host):
    gate = unobserved(root)
    source = f"""
        @task
        def value() -> str:
            first = Path("a").read_text()
            subprocess.Popen(["setsid", "sleep", "60"])
            Path("{gate}/pid").write_text(str(os.getpid()))
            while not os.path.exists("{gate}/go"):
                time.sleep(0.01)
            return first + Path("b").read_text()
    """
    write_workflow(root, source)
    write_files(root, {"a": "1", "b": "1"})
    with running(root, "W", "value") as process:
        fork = psutil.Process(int(wait_until(lambda: (root / "pid").exists() and (root / "pid").read_text())))
        family = psutil.Process(process.pid).children(recursive=True)
        pids = {"tracer": fork.parent().ppid(), "worker": fork.ppid(), "fork": fork.pid}
        os.kill(pids.get(victim, process.pid), signal.SIGINT if victim == "interrupt" else signal.SIGKILL)
        assert process.wait() != 0
    wait_until(lambda: not any(is_alive(member.pid) for member in family), seconds=10)
    write_files(root, {"go": "", "b": "2"})
    job = host.job("W", "value")
    assert (job.status, job.run(), job.replayed) == ("aborted", "12", False)


def test_a_worker_that_has_gone_between_jobs_is_replaced(root, host):
    write_workflow(root, "@task\ndef value(n: int):\n    return os.getppid()")
    os.kill(worker := host.job("W", "value", n=1).run(), signal.SIGKILL)
    wait_until(lambda: not is_alive(worker))
    assert host.job("W", "value", n=2).run() != worker


def test_a_crash_in_compiled_code_fails_only_its_job(root, host):
    write_workflow(root, "import ctypes\n@task\ndef value(n: int):\n    return n or ctypes.string_at(0)")
    with pytest.raises(TaskError, match="Segmentation fault"):
        host.job("W", "value", n=0).run()
    assert host.job("W", "value", n=1).run() == 1


def test_inside_another_tracer_the_audit_hook_takes_over(root, host):
    write_workflow(root, "@task\ndef value():\n    return subprocess.check_output(['cat', 'n'], text=True)")
    command = ["strace", "-f", "-e", "trace=none", "-o", "/dev/null", SCOUTHOST, "workflow", "task", "W", "value"]
    for text in "12":
        write_files(root, {"n": text})
        assert json.loads(subprocess.check_output(command, cwd=root)) == text
    assert {host.jobs.read(id).info["observed"] for id in host.jobs.ids()} == {"audit"}
