"""A project in which commands are run, claims are made, and both are checked."""

from scouthost import Host
from support.sandbox import bash, git, make_repository


class Study:
    """`study.status()` runs the installed task of that name, and leaves its job in `study.job`."""

    def __init__(self, root, **options):
        self.root, self.host = root, Host(root, **options)

    def __getattr__(self, task):
        workflow = self.host.catalog.installed_task(task).workflow

        def call(**inputs):
            self.job = self.host.job(workflow, task, **inputs)
            return self.job.run()

        return call

    def run(self, cmd):
        assert bash(self.root, cmd)["exit_status"] == 0

    def claim(self, name, *evidence):
        self.cortex_write(path=name, content="It is so.", evidence=list(evidence))

    def states(self):
        status = self.status()
        rows = (*status["claims"], *status["files"])
        return {row["name"].removeprefix("cortex:artifacts/"): row["state"] for row in rows}

    def stale(self):
        return {name for name, state in self.states().items() if state == "stale"}

    def refreshed(self, **inputs):
        return [(step["outcome"], step["step"]) for step in self.refresh(**inputs)["steps"]]

    def text(self, name):
        return (self.root / name).read_text()

    def clone(self, home, name="another name"):
        git(make_repository(self.root, home, {"README": ""}), "clone", "-q", ".", f"../{name}")
        return Study(self.root.parent / name)
