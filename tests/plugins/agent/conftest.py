import pytest

from scouthost_agent import Turn, parse_chat
from support.files import write_files
from support.model_server import VENDORS, serve_model
from support.plugins import install_plugin

LAB = '''
    import time
    from pathlib import Path

    from scouthost import Context, Workflow, task

    @task(effect="read")
    def add(a: int, b: int = 1, unit: str = "") -> str:
        """Add two numbers."""
        print("adding")
        return f"{a + b}{unit}"

    @task(effect="read")
    def meet(name: str, place: str) -> str:
        """Return the name only if another call comes to the same folder while this one waits."""
        Path(place, name).touch()
        for _ in range(2000):
            if len(list(Path(place).iterdir())) == 2:
                return name
            time.sleep(0.01)
        return "alone"

    @task(effect="read")
    def fail() -> str:
        """Always fail."""
        raise ValueError("the sample is empty")

    @task(effect="read")
    def refuse(context: Context) -> str:
        """Return a result that is marked as failed."""
        context.warn("look twice")
        context.mark_failed("hunk 1 does not apply")
        return "details"

    @task(effect="read")
    def blob() -> bytes:
        """Return bytes."""
        return b"\\xff\\0"

    workflow = Workflow("Lab", [add, meet, fail, refuse, blob], description="Sums for the lab.")
'''


@pytest.fixture
def model(monkeypatch):
    with serve_model(monkeypatch) as server:
        yield server


@pytest.fixture(params=["openai", "responses", "anthropic"])
def each_model(request, monkeypatch):
    """The scripted model, through each API in turn."""
    with serve_model(monkeypatch, request.param) as server:
        yield server


@pytest.fixture(params=VENDORS)
def each_vendor(request, monkeypatch):
    """The scripted model, with the rules of each vendor in turn."""
    with serve_model(monkeypatch, request.param) as server:
        yield server


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """The workflow `Lab` from a plugin, whose tasks need no worker. Ask for it before the host."""
    hook = """
    from scouthost import hookimpl

    @hookimpl
    def scouthost_tasks():
        return [workflow]
    """
    install_plugin(tmp_path, monkeypatch, "lab", LAB + hook)


@pytest.fixture
def lab_project(root):
    """The workflow `Lab` as the project's own."""
    write_files(root, {"workflow.py": LAB})


@pytest.fixture
def answer(host):
    """Runs a turn on the text of a chat."""
    return lambda chat, **options: Turn(host, parse_chat(chat), **options).run()
