"""What a sandboxed call costs beside bare bubblewrap, and what a flood of output costs in memory and disk."""

import os
import subprocess
import tempfile
from pathlib import Path

from scouthost import Host
from support.bench import race, report
from support.cli import SCOUTHOST
from support.sandbox import make_repository

BARE = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
ALLOWANCE = 0.015


def overhead(root):
    host = Host(root)

    def ours():
        assert host.job("ComputerUse", "bash", cmd="echo hi").run() == {
            "stdout": "hi\n",
            "stderr": "",
            "exit_status": 0,
        }

    def bare():
        subprocess.run([*BARE, "bash", "-c", "echo hi"], capture_output=True, check=True)

    mine, peer = race(ours, bare, rounds=200)
    label = f"bash call / bare bwrap (+{(mine - peer) * 1000:.1f} ms, of 15 allowed)"
    report(label, mine * 1000, peer * 1000, at_most=round(1 + ALLOWANCE / peer, 2), unit="ms")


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
        files = {f"src/package{number // 20}/module{number}.py": "" for number in range(1000)}
        os.environ["GIT_CONFIG_GLOBAL"] = str(home / ".gitconfig")
        make_repository(root, home, files)
        overhead(root)
        small, large = flood(root, "100MB"), flood(root, "5GB")
        report("peak memory, 5 GB printed / 100 MB printed", large[0], small[0], at_most=1.1, unit="MiB")
        report("disk, 5 GB printed / 100 MB printed", large[1], small[1], at_most=1.1, unit="MiB")


if __name__ == "__main__":
    main()
