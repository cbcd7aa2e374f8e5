"""Calling Cortex's tasks, and looking at its stores."""

import json

from scouthost import Host


class Cortex:
    """`cortex.write(path=..., content=...)` runs `cortex_write`, and `cortex.turn(...)` runs `cortex_continue`."""

    def __init__(self, root, **options):
        root.mkdir(parents=True, exist_ok=True)
        self.host = Host(root, **options)
        self.store = self.host.root / "var/cortex"
        self.artifacts = self.store / "artifacts"

    def __getattr__(self, name):
        def run(**inputs):
            self.job = self.host.job("Cortex", f"cortex_{'continue' if name == 'turn' else name}", **inputs)
            return self.job.run()

        return run

    def text(self, name, **inputs):
        """An artifact's text, without the lines above it."""
        page = self.read(name=name, lines=100_000, **inputs)
        return page[page.index("# lines ") :].partition("\n")[2]

    def flags(self, name, **inputs):
        return self.read(name=name, **inputs).partition("# lines ")[0].splitlines()

    def versions(self, name):
        return json.loads((self.artifacts / f"{name}.info").read_bytes())["versions"]

    def all_texts(self, name):
        """The text of every version, oldest first."""
        rows = [line for line in self.history(name=name, limit=1000).splitlines() if line.split("\t")[0].isdecimal()]
        return [self.text(name, version=number) for number in range(1, len(rows) + 1)]

    def rows(self, type="artifacts", **inputs):
        """The name and the map of each listed entry."""
        lines = self.list(type=type, **inputs).splitlines()[2:]
        return [tuple(line.removeprefix("  ").split("\t")[:2]) for line in lines if "\t" in line]

    def found(self, query, **inputs):
        """The name of each hit, best first."""
        return [line.split("\t")[1] for line in self.search(query=query, **inputs).splitlines() if "\t" in line]


def fingerprint(folder):
    """All that any change would alter, the times of folders included."""
    return {
        path: (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        for path in (folder, *folder.rglob("*"))
        for status in [path.lstat()]
    }


def names_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))
