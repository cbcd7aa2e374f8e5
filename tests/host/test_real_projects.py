"""Projects as people have them: libraries that reach back into the code, editable installs, pools and pickles.

In each case `<n>` is edited from 1 to 2, and the task must then give what plain Python would.
"""

import json
import os
import pickle
import pty
import subprocess
import sys

import pytest

from support.files import write_files
from support.graphs import running
from support.mcp import serve
from support.projects import write_workflow

pytestmark = pytest.mark.slow

VALUE = "\n@task\ndef value() -> int:\n    {}"
DRAFT = "from scouthost import task\n{}" + VALUE

# A stand-in for pandas, PyYAML and their like, installed with a version.
LIBRARY = {
    "library-1.0.dist-info/RECORD": "library.py,,\n",
    "library.py": """
        import os, sys
        REGISTRY, OPTIONS = {}, {}
        def register(thing):
            REGISTRY[thing.__name__] = thing
        class Base:
            def __init_subclass__(cls):
                register(cls)
        def query(text):
            return sys._getframe(1).f_globals[text.split("@")[-1].split()[-1]]
        def search_once(done=[]):
            for entry in [] if done else sys.path:
                done.append(entry)
                try:
                    os.listdir(entry)
                except OSError:
                    pass
    """,
}
REGISTERING = "import library, m" + VALUE.format("return library.REGISTRY['A'].n")
IN_ORDER = "R = []\ndef add(f):\n    R.append(f)\n"

CASES = {
    "a library's decorator": ({"m.py": "import library\n@library.register\nclass A:\n    n = <n>"}, REGISTERING),
    "a library's base class": ({"m.py": "import library\nclass A(library.Base):\n    n = <n>"}, REGISTERING),
    "a global in a query": ({}, "import library\nLIMIT = <n>" + VALUE.format("return library.query('x < @LIMIT')")),
    "a global in SQL": ({}, "import library\nROWS = <n>" + VALUE.format("return library.query('select * from ROWS')")),
    "the order of two definitions": (
        {"m.py": IN_ORDER + "@add\ndef f<n>():\n    return <n>\n@add\ndef f<o>():\n    return <o>"},
        "import m" + VALUE.format("return m.R[0]()"),
    ),
    "the order of two imports that each add": (
        {"m.py": IN_ORDER, "m1.py": "import m\nm.add(1)", "m2.py": "import m\nm.add(2)"},
        "import m, m<n>, m<o>" + VALUE.format("return m.R[0]"),
    ),
    "a library's settings in workflow.py, for a draft": (
        {"share/tasks/a.py": DRAFT.format("import library", "return library.OPTIONS['n']")},
        "import library\nlibrary.OPTIONS['n'] = <n>",
    ),
    "a variable that an assignment sets": (
        {"m.py": "import os\nX = os.environ.setdefault('SCOUT_N', '<n>')"},
        "import m" + VALUE.format("return int(os.environ['SCOUT_N'])"),
    ),
    "a module with a number for a name": (
        {"steps/01-clean.py": "N = <n>"},
        "import importlib" + VALUE.format("return importlib.import_module(f'steps.{1:02}-clean').N"),
    ),
    "a module that replaces itself": (
        {"m.py": "import sys, types\nsys.modules[__name__] = types.SimpleNamespace(N=<n>)"},
        "from m import N" + VALUE.format("return N"),
    ),
    "a folder put on the path by the task": (
        {"scripts/calc.py": "N = <n>"},
        VALUE.format("sys.path.insert(0, 'scripts'); import calc; return calc.N"),
    ),
    "a module that a library finds by name": (
        {"src/plug.py": "N = <n>"},
        "import pkgutil" + VALUE.format("return pkgutil.resolve_name('plug:N')"),
    ),
    "scripts that are found and run": (
        {"scripts/a.py": "N = <n>"},
        "import runpy" + VALUE.format("return runpy.run_path(str(Path('scripts', chr(97)).with_suffix('.py')))['N']"),
    ),
    "an editable package that imports by text": (
        {"src/pk.py": "import importlib\nN = importlib.import_module('other').N", "src/other.py": "N = <n>"},
        "import pk" + VALUE.format("return pk.N"),
    ),
    "what an editable package reads, for its second importer": (
        {
            "src/pk.py": "N = int(open('n.txt').read())",
            "n.txt": "<n>",
            "share/tasks/a.py": DRAFT.format("import pk", "return pk.N"),
        },
        "import pk",
    ),
    "the editable part of a namespace package": (
        {"../site/space/a.py": "", "../site/space-1.0.dist-info/RECORD": "space/a.py,,\n", "src/space/b.py": "N = <n>"},
        "import space.b" + VALUE.format("return space.b.N"),
    ),
}


@pytest.fixture(autouse=True)
def site(root, monkeypatch):
    write_files(folder := root.parent / "site", LIBRARY)
    monkeypatch.setenv("PYTHONPATH", f"{folder}:{root}/src")
    return folder


def write(root, files, source, number):
    def filled(text):
        return text.replace("<n>", str(number)).replace("<o>", str(3 - number))

    write_files(root, {name: filled(text) for name, text in files.items()})
    write_workflow(root, filled(source))


def value(cli, task="value"):
    return json.loads(cli("workflow", "task", "W", task).stdout)


@pytest.mark.parametrize("case", CASES)
def test_an_edit_is_never_replayed_over(case, root, cli):
    for number in (1, 2):
        write(root, *CASES[case], number)
        assert value(cli) == number


def test_a_job_that_ran_code_unseen_replays_until_that_changes_and_so_do_its_dependents(root, host, monkeypatch):
    monkeypatch.syspath_prepend(root / "scripts")
    source = "import pkgutil" + VALUE.format("return pkgutil.resolve_name('found_by_name:N')")
    source += "\n@task\ndef double(n: Annotated[int, Dep(value)]) -> int:\n    return 2 * n"
    (root / "scripts").mkdir()
    results = []
    try:
        for number in (1, None, 2, None):
            if number:
                write(root, {"scripts/found_by_name.py": "N = <n>"}, source, number)
            job = host.job("W", "double")
            results.append((job.run(), job.replayed))
    finally:
        sys.modules.pop("found_by_name", None)
    assert results == [(2, False), (2, True), (4, False), (4, True)]


def in_one_process(root, script):
    opening = "from pathlib import Path\nfrom scouthost import Host\nhost = Host('.')\n"
    return subprocess.check_output([sys.executable, "-P", "-c", opening + script], cwd=root, text=True).split()


def test_a_second_task_that_finds_a_module_already_imported_rests_on_it_too(root, cli):
    body = VALUE.format("return pkgutil.resolve_name('plug:N')")
    files, source = {"src/plug.py": "N = <n>"}, f"import pkgutil{body}{body.replace('value', 'second')}"
    write(root, files, source, 1)
    assert in_one_process(root, "print(*(host.job('W', name).run() for name in ('value', 'second')))") == ["1", "1"]
    write(root, files, source, 2)
    assert value(cli, "second") == 2


def test_a_host_that_stays_open_follows_a_module_that_its_task_put_on_the_path(root, cli):
    write(root, *CASES["a folder put on the path by the task"], 1)
    script = "for n in (1, 22, 333):\n    Path('scripts/calc.py').write_text(f'N = {n}')\n"
    assert in_one_process(root, f"{script}    print(host.job('W', 'value').run())") == ["1", "22", "333"]
    (root / "scripts/calc.py").write_text("N = 4444")
    assert value(cli) == 4444


def test_a_script_counts_only_for_the_job_that_ran_it(root, host):
    write_files(root, {"a.py": "N = 1", "b.py": "N = 2"})
    write_workflow(root, "import runpy\n@task\ndef value(file: InputFile):\n    return runpy.run_path(str(file))['N']")
    assert [host.job("W", "value", file=name).run() for name in ("a.py", "b.py")] == [1, 2]
    write_files(root, {"a.py": "N = 3"})
    job = host.job("W", "value", file="b.py")
    assert (job.run(), job.replayed) == (2, True)


def test_a_forked_pool_ends_quietly(root, cli):
    body = "with multiprocessing.get_context('fork').Pool(1) as pool:\n        pool.apply_async(time.sleep, [60])\n"
    write_workflow(root, "import multiprocessing" + VALUE.format(f"{body}        time.sleep(0.2)\n    return 1"))
    done = cli("workflow", "task", "W", "value")
    assert (done.stdout, "Traceback" in done.stderr) == ("1\n", False)


def test_a_pickle_that_plain_python_made_opens_with_todays_class(root, cli):
    (root / "model.pkl").write_bytes(b"cm\nModel\n" + pickle.EMPTY_TUPLE + pickle.REDUCE + pickle.STOP)
    source = "import pickle\n@task\ndef value(file: InputFile = Path('model.pkl')) -> int:\n"
    for number in (1, 2):
        write(
            root, {"m.py": "class Model:\n    n = <n>"}, f"{source}    return pickle.loads(file.read_bytes()).n", number
        )
        assert value(cli) == number


def test_a_package_that_is_installed_from_the_projects_folder_is_loaded_once(root, site, cli, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{site}:{root}")
    write_files(site, {"pk-1.0.dist-info/direct_url.json": json.dumps({"url": root.as_uri()})})
    body = "return pk.A.n if pkgutil.resolve_name('pk:A') is pk.A else 0"
    for number in (1, 2):
        write(root, {"pk/__init__.py": "class A:\n    n = <n>"}, "import pkgutil, pk" + VALUE.format(body), number)
        assert value(cli) == number


def test_a_server_and_its_worker_agree_on_the_code_whatever_the_server_did_before(root):
    source = "import library\nsys.path.append('a.path_hook')\nlibrary.search_once()" + VALUE.format("return <n>")
    write(root, {}, source, 1)
    with serve(root, "--all") as session:
        assert session.call("value") == 1
        write(root, {}, source, 2)
        assert session.call("value") == 2


def test_the_class_in_a_pickle_that_a_task_made_counts_for_the_task_that_opens_it(root, cli):
    source = """
import pickle

@task
def fit() -> bytes:
    import m
    return pickle.dumps(m.Model())

@task
def value(file: InputFile = Path("model.pkl")) -> int:
    with file.open("rb") as stream:
        return pickle.load(stream).n()
"""
    files = {"m.py": "class Model:\n    def n(self):\n        import base\n        return base.N", "base.py": "N = <n>"}
    write(root, files, source, 1)
    (root / "model.pkl").symlink_to(cli("workflow", "task", "--return-path", "W", "fit").stdout.strip())
    assert value(cli) == 1
    write(root, files, source, 2)
    assert value(cli) == 2


def test_a_package_that_only_names_itself_does_not_count_whole(root, host):
    write_workflow(root, "import p" + VALUE.format("return len(p.log.handlers)"))
    for number in (1, 2):
        write_files(
            root, {"p/__init__.py": "import logging\nlog = logging.getLogger(__name__)", "p/a.py": f"N = {number}"}
        )
        (job := host.job("W", "value")).run()
    assert job.replayed


def test_the_repositorys_own_tasks_module_is_hidden_only_by_a_draft_and_then_named(root, host):
    write_files(root, {"tasks.py": "N = 1", "share/tasks/README": ""})
    write_workflow(root, "from tasks import N" + VALUE.format("return N"))
    assert host.job("W", "value").run() == 1
    write_files(root, {"share/tasks/a.py": ""})
    assert "tasks means the files of share/tasks, not tasks.py" in host.workflow("W").faults[0]


def test_an_existing_suite_runs_as_before_beside_a_workflow_and_drafts(root):
    suite = """
        from unittest import mock
        import pytest
        import app, tasks
        from helpers import expected

        def test_a_mock_holds():
            with mock.patch("app.send", return_value=expected):
                assert tasks.job() == expected

        def test_a_class_is_itself():
            with pytest.raises(app.Bad):
                tasks.job()
    """
    write_workflow(root, "")
    write_files(
        root,
        {
            "app.py": "class Bad(Exception):\n    pass\ndef send():\n    raise Bad",
            "tasks.py": "import app\ndef job():\n    return app.send()",
            "helpers/deploy.sh": "",
            "share/tasks/a.py": "",
            "tests/helpers.py": "expected = 'mocked'",
            "tests/test_app.py": suite,
        },
    )
    assert "2 passed" in subprocess.check_output([sys.executable, "-m", "pytest", "-q"], cwd=root, text=True)


def test_a_binary_result_is_not_poured_onto_a_terminal(root):
    write_workflow(root, "@task\ndef picture() -> bytes:\n    return b'\\x89PNG\\x1b[2J'")
    ours, theirs = pty.openpty()
    with running(root, "W", "picture", stdout=theirs) as process:
        assert process.wait() == 0
        assert os.read(ours, 4096).startswith(b"The result is not text. It is in /")
    os.close(ours)
    os.close(theirs)
