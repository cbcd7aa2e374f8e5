"""`search` beside ripgrep, on a copy of this environment's packages with a .gitignore of usual length."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from scouthost import Host
from support.bench import race, report

# By label: the inputs of `search`, and the same question to ripgrep.
CASES = {
    "a rare name": ({"query": "make_archive"}, ["-F", "make_archive"]),
    "a phrase, in any case": ({"query": "Broken pipe", "ignore_case": True}, ["-Fi", "Broken pipe"]),
    "a regular expression": ({"query": r"class \w+Timeout\(", "regex": True}, [r"class \w+Timeout\("]),
    "a word in most files": ({"query": "import"}, ["-F", "import"]),
    "a word with an accent": ({"query": "Göteborg"}, ["-F", "Göteborg"]),
    "a name, within a glob": ({"query": "make_archive", "glob": "*.py"}, ["-F", "make_archive", "-g", "*.py"]),
}


def measure(root):
    leave_out = shutil.ignore_patterns("__pycache__", "*.so", "*.so.*")
    shutil.copytree(sysconfig.get_path("purelib"), root / "src", ignore=leave_out)
    (root / ".gitignore").write_text("".join(f"*.out{n}\nbuild{n}/\n/docs/made{n}*\n" for n in range(50)))
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    host = Host(root)
    files = host.job("ComputerUse", "search", query="make_archive").run()["scanned_files"]
    for label, (inputs, options) in CASES.items():

        def ours(inputs=inputs):
            host.job("ComputerUse", "search", **inputs).run()

        def ripgrep(options=options):
            subprocess.run(["rg", "--no-config", "-n", *options, "."], cwd=root, capture_output=True, check=False)

        report(f"search of {files:,} files for {label}", *race(ours, ripgrep, rounds=15), at_most=1.5)


if __name__ == "__main__":
    if not shutil.which("rg"):
        sys.exit("Install ripgrep first.")
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
