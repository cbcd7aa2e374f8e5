"""A workflow whose jobs a test can watch, hold up and break, for tests of parallel, detached and remote runs."""

import signal
import subprocess
from contextlib import contextmanager

from support.cli import SCOUTHOST
from support.projects import write_workflow
from support.system import wait_until

SOURCE = '''
def note(name):
    with open(f"{ROOT}/started", "a") as file:
        file.write(f"{name} {os.getpid()}\\n")

def exists(name):
    return os.path.exists(f"{ROOT}/{name}")

def started():
    return subprocess.check_output(["cat", f"{ROOT}/started"], text=True).split()[::2]

def work(job, name):
    """The name says what to do. Nothing here asks whether it was cancelled."""
    note(name)
    job.log(f"working on {name}")
    while name.startswith("slow") and not exists("go"):
        time.sleep(0.01)
    while name.startswith("meet") and sum(each.startswith("meet") for each in started()) < 2:
        time.sleep(0.01)
    if name.startswith("bad") and not exists("mended"):
        raise RuntimeError(f"{name} broke")
    if name.startswith("crash"):
        os._exit(3)
    return name.upper()

@task
def shared() -> str:
    note("shared")
    return "."

@task
def part(job: Context, name: str, base: Annotated[str, Dep(shared)]) -> str:
    return work(job, name)

@task
def whole(
    names: list[str],
    parts: Annotated[list[str | None], Dep.each(lambda names: [
        Dep(part, inputs={"name": name}, may_fail=name.endswith("?")) for name in names
    ])],
) -> str:
    note("whole")
    return " ".join(map(str, parts))

@task(effect="write")
def act(job: Context, name: str) -> str:
    return work(job, name)

@task(retries=2)
def flaky(job: Context, failures: int = 0, how: str = "raise") -> int:
    note("flaky")
    if how == "hang":
        work(job, "slow")
    if (attempt := started().count("flaky")) <= failures:
        if how == "crash":
            os._exit(3)
        raise (ParameterError if how == "refuse" else OSError)(f"attempt {attempt} failed")
    return attempt
'''


def unobserved(root):
    """A way into the project that jobs are not held to, for the files through which a test watches and steers them."""
    return f"/proc/self/root{root}"


def write_graph(root, more=""):
    write_workflow(root, f"ROOT = {unobserved(root)!r}\n{SOURCE}{more}")


def starts(root):
    """The name and the process of each job that has begun, in order."""
    lines = (root / "started").read_text().splitlines() if (root / "started").exists() else []
    return [(name, int(pid)) for name, pid in map(str.split, lines)]


def started(root):
    return [name for name, _ in starts(root)]


def process_of(root, name):
    """Wait until a job has begun."""
    return wait_until(lambda: dict(starts(root)).get(name))


def statuses(host, task="part"):
    records = map(host.jobs.read, host.jobs.ids("W", task))
    return {record.info["inputs"]["name"]: record.status for record in records}


def whole(*names):
    return ["W", "whole", *(f"--names={name}" for name in names)]


@contextmanager
def running(root, *arguments, **options):
    """`scouthost workflow task` in the background."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A suite that was started with `&` ignores SIGINT, and its children would too.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([SCOUTHOST, "workflow", "task", *arguments], cwd=root, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()
