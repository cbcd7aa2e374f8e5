"""What an observed command costs beside bare bubblewrap, a session's call, and a flood of output."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from scouthost import Host
from support.bench import race, report
from support.cli import SCOUTHOST
from support.sandbox import make_repository
from support.sdists import unpack_sdist

BARE = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
# Click makes warnings errors, and pytest 9 has new ones.
CLICK_TESTS = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=src python -m pytest -q -W ignore"
SUITES = {("click", "8.1.8"): CLICK_TESTS, ("bottle", "0.13.2"): "python -m unittest discover -t . -s test"}


def ours(host, cmd, observe=True):
    result = host.job("ComputerUse", "bash", cmd=cmd, observe=observe).run()
    assert (result["exit_status"], "warning" in result) == (0, not observe), result


def bare(root, cmd):
    """Like ours, its /tmp lies on the disk and lasts."""
    (scratch := root.parent / "bare-tmp").mkdir(exist_ok=True)
    mounts = ["--bind", scratch, "/tmp", "--bind", root, root, "--chdir", root]
    subprocess.run([*BARE, *mounts, "bash", "-c", cmd], capture_output=True, check=True)


def overhead(root):
    host, cmd = Host(root), "echo hi"
    *mine, peer = race(lambda: ours(host, cmd), lambda: ours(host, cmd, False), lambda: bare(root, cmd), rounds=200)
    for kind, seconds in zip(("observed", "unobserved"), mine, strict=True):
        label = f"{kind} call / bare bwrap (+{(seconds - peer) * 1000:.1f} ms, of 15 allowed)"
        report(label, seconds * 1000, peer * 1000, at_most=round(1 + 0.015 / peer, 2), unit="ms")


def suite(root, cmd):
    host = Host(root)
    times = race(lambda: ours(host, cmd), lambda: bare(root, cmd), rounds=15)
    report(f"the tests of {root.name}, observed / bare bwrap", *times, at_most=1.3)


def by_size(small, large):
    cmd, hosts = "date +%N >> src/package0/module0.py", (Host(large), Host(small))
    times = race(*(lambda host=host: ours(host, cmd) for host in hosts), rounds=60)
    report("an edit by bash, among 100,000 files / 1,000", *times, at_most=1.2)


def warm_session(root):
    from support.mcp import serve  # only now, since it would add to the peak memory of each flood

    with serve(root) as client:
        client.call("python_repl", code="x = 0")
        mine, peer = race(
            lambda: client.call("python_repl", code="x += 1; x"),
            lambda: client.call("file_stats", file="src/package0/module1.py"),
            rounds=200,
        )
    label = f"python_repl / file_stats, over MCP (+{(mine - peer) * 1000:.1f} ms, of 20 allowed)"
    report(label, mine * 1000, peer * 1000, at_most=round(1 + 0.02 / peer, 2), unit="ms")


def flood(root, size):
    """The peak memory of a CLI call that prints so much, and the disk that its log takes, in MiB."""
    command = [SCOUTHOST, "workflow", "task", "ComputerUse", "bash", "--cmd", f"yes 'a line' | head -c {size}"]
    child = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    (log,) = root.glob("var/jobs/**/stdout_full.log")
    logged = log.stat().st_size
    log.unlink()
    return usage.ru_maxrss / 1024, logged / 2**20


def main():
    with tempfile.TemporaryDirectory() as folder:
        home, root = Path(folder, "home"), Path(folder, "project")
        files = [f"src/package{number // 20}/module{number}.py" for number in range(100_000)]
        os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
        os.environ["XDG_CACHE_HOME"] = str(home / ".cache")
        os.environ["GIT_CONFIG_GLOBAL"] = str(home / ".gitconfig")
        make_repository(root, home, dict.fromkeys(files[:1000], ""))
        # First, since a child's peak memory starts from this process's.
        small, large = flood(root, "100MB"), flood(root, "5GB")
        report("peak memory, 5 GB printed / 100 MB printed", large[0], small[0], at_most=1.1, unit="MiB")
        report("disk, 5 GB printed / 100 MB printed", large[1], small[1], at_most=1.1, unit="MiB")
        overhead(root)
        for (name, version), cmd in SUITES.items():
            suite(unpack_sdist(name, version, Path(folder)), cmd)
        by_size(root, make_repository(Path(folder, "large"), home, dict.fromkeys(files, "")))
        warm_session(root)


if __name__ == "__main__":
    main()
