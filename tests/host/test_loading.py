"""What a project does while it loads: the code that counts because of it, and the files that it leaves open."""

import sys
import time

import pytest

from support.files import write_files
from support.projects import run_value, write_workflow

pytestmark = pytest.mark.slow

# For each: the top of workflow.py, what its task returns, the other files, and the edit that makes that 2 and not 1.
EDITS = {
    "a constant that only code on sys.path uses": (
        "sys.path.insert(0, os.path.abspath('src'))\nimport model",
        "model.rate()",
        {"src/model.py": "from config import RATE\ndef rate(): return RATE", "config.py": "RATE = 1"},
        {"config.py": "RATE = 2"},
    ),
    "a function of a module that another passes on": (
        "from common import metrics",
        "getattr(metrics, 'ac' + 'c')()",
        {"common.py": "import metrics", "metrics.py": "def acc(): return 1"},
        {"metrics.py": "def acc(): return 2"},
    ),
    "the same, imported inside a function": (
        "import common\ndef get():\n    from common import metrics\n    return getattr(metrics, 'ac' + 'c')()",
        "get()",
        {"common.py": "import metrics", "metrics.py": "def acc(): return 1"},
        {"metrics.py": "def acc(): return 2"},
    ),
    "an optional module that appears": (
        "try:\n    import local_settings\n    N = 2\nexcept ImportError:\n    N = 1",
        "N",
        {},
        {"local_settings.py": "X = 1"},
    ),
    "the branch that a script does not take": (
        "from config import N",
        "N",
        {"config.py": "if __name__ == '__main__':\n    N = 0\nelse:\n    N = 1"},
        {"config.py": "if __name__ == '__main__':\n    N = 0\nelse:\n    N = 2"},
    ),
    "a file in a folder that loading made": (
        "Path('inbox').mkdir(exist_ok=True)\nN = 1 + len(os.listdir('inbox'))",
        "N",
        {},
        {"inbox/a": ""},
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_recomputes(name, root):
    top, expression, files, edit = EDITS[name]
    write_workflow(root, f"{top}\n@task\ndef value():\n    return {expression}")
    write_files(root, files)
    assert [run_value(root), run_value(root)] == [(1, False), (1, True)]
    write_files(root, edit)
    assert run_value(root) == (2, False)


def test_a_variable_counts_in_a_project_whose_folder_is_named_like_installed_packages(root, monkeypatch):
    project = root / "my-packages/p"
    write_workflow(project, "@task\ndef value():\n    return os.environ['MODE']")
    for mode in "ab":
        monkeypatch.setenv("MODE", mode)
        assert run_value(project) == (mode, False)


def test_a_variable_that_a_library_names_as_it_starts_counts_but_not_one_that_it_sets(root, tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    library = """
        import os
        MODE = os.environ.get("MODE")
        ALL = dict(os.environ)
        def configure():
            os.environ.setdefault("OTHER", "own")
        configure()
    """
    write_files(site, {"library.py": library})
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    write_workflow(root, "import library\n@task\ndef value():\n    return library.MODE")
    runs = []
    for mode, other in ("aa", "ab", "bb"):
        monkeypatch.setenv("MODE", mode)
        monkeypatch.setenv("OTHER", other)
        runs.append(run_value(root))
    assert runs == [("a", False), ("a", True), ("b", False)]


@pytest.mark.parametrize("default", ["time.time_ns()", "NOW"])
def test_a_default_from_the_clock_is_taken_anew_by_each_command(root, default):
    write_workflow(root, f"NOW = time.time_ns()\n@task\ndef value(when: int = {default}) -> int:\n    return when")
    run_value(root)
    between = time.time_ns()
    assert run_value(root)[0] > between


def test_a_clock_that_no_default_asks_costs_a_replay_no_load(root):
    source = """
        from shared import *
        print(file=open("loads", "a"))
        NOW = time.time()

        @attrs.frozen
        class Model:
            def age(self):
                return time.time()

        @task
        def value(size: int = SIZE, model: Model | None = None) -> int:
            return size
    """
    write_workflow(root, source)
    chain = "'abc'" + ".strip()" * 170
    write_files(root, {"shared.py": f"import time\nSIZE = len({chain})\ndef unused():\n    return time.time()"})
    assert [run_value(root), run_value(root), (root / "loads").read_text()] == [(3, False), (3, True), "\n"]


@pytest.mark.parametrize("top", ["", "BUSY = open('workflow.py')"], ids=["forked", "not forked"])
def test_what_is_written_to_a_file_that_is_never_closed_arrives_once(root, host, top):
    source = f"""
        {top}
        LOG = open("log", "a")
        print("loaded", file=LOG)
        Path(f"load-{{os.getpid()}}").touch()
        KEPT = []

        @task(effect="write")
        def value():
            print("ran", file=LOG)
            KEPT.append(open("own", "a"))
            print("ran", file=KEPT[0])
    """
    write_workflow(root, source)
    for _ in range(2):
        host.job("W", "value").run()
    lines, loads = (root / "log").read_text().split(), list(root.glob("load-*"))
    assert (lines.count("loaded"), lines.count("ran"), (root / "own").read_text()) == (len(loads), 2, "ran\nran\n")


def test_a_log_that_each_load_writes_anew_keeps_no_job_from_replaying(root):
    top = "Path('log').write_text(str(time.time_ns()))"
    write_workflow(root, f"{top}\n@task\ndef value(n: int) -> int:\n    return n")
    assert [run_value(root, n=n) for n in (1, 2, 2)] == [(1, False), (2, False), (2, True)]
