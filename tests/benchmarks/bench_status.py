"""`scouthost status`, as a whole process, on 1,000 claims that each cite a derived file of their own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support.bench import race, report
from support.cli import SCOUTHOST
from support.files import write_files
from support.results import Study

CLAIMS = 1000


def fill(root):
    """Make each file by a real command, from a script that all share and from a source of its own."""
    write_files(root, {"sum.sh": "awk '{n += $1} END {print n}' raw/$1.csv > out/$1.txt", "out/.keep": ""})
    write_files(root, {f"raw/{number}.csv": f"{number}\n4\n" for number in range(CLAIMS)})
    study = Study(root)
    for number in range(CLAIMS):
        study.bash(cmd=f"sh sum.sh {number}")
        study.claim(f"topic{number % 10}/claim{number}.md", f"out/{number}.txt")


def measure(root, state):
    def status():
        printed = subprocess.run([SCOUTHOST, "-C", root, "status", "--json"], capture_output=True, check=True).stdout
        assert json.loads(printed)["counts"][state] == 2 * CLAIMS

    [seconds] = race(status, rounds=9)
    report(f"status: 1,000 claims and their files, all {state} / one second", seconds, 1, at_most=1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        root = Path(folder, "project")
        fill(root)
        measure(root, "current")
        write_files(root, {"sum.sh": "# Changed."})
        measure(root, "stale")


if __name__ == "__main__":
    main()
