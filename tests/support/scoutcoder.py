"""Calling ScoutCoder's tasks, and the files that its tests share."""


class Coder:
    """`coder.path_read(kind=...)` runs that task and returns its result. `coder.job` is the last job."""

    def __init__(self, host):
        self.host = host
        self.job = None

    def __getattr__(self, task):
        def run(**inputs):
            self.job = self.host.job("ScoutCoder", task, **inputs)
            return self.job.run()

        return run


WORKFLOW = 'from scouthost import Workflow\n\nworkflow = Workflow("Demo")\n'
TRIPWIRE = 'open("ran", "w").close()\n'


def task_file(name, body="return 1", parameters="", returns="int"):
    function = f'def {name}({parameters}) -> {returns}:\n    """Of {name}."""\n    {body}\n'
    return f"from scouthost import *\n\n\n@task\n{function}"


def load_only_our_pytest_plugin(monkeypatch):
    """The development environment's other pytest plugins would double the cost of each test process."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
