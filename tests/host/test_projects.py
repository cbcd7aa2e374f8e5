"""Loading a project's code: drafts, faults, names, and workflows from elsewhere."""

import ast
import gc
import shutil
import sys

import pytest

from scouthost import Host, ParameterError, TaskError
from support.files import write_files
from support.plugins import install_plugin
from support.projects import write_workflow


def draft(name, body="return 1", imports=""):
    return f"from scouthost import task\n{imports}\n@task\ndef {name}():\n    {body}\n"


def test_drafts_form_a_workflow_named_after_the_folder_and_follow_their_files(root, host):
    def tasks():
        return list(host.workflow("project").tasks)

    assert tasks() == []
    write_files(root, {f"share/tasks/{name}.py": draft(name[-1]) for name in ("z", "deep/a", "b")})
    assert tasks() == ["b", "z", "a"]
    (root / "share/tasks/b.py").unlink()
    assert tasks() == ["z", "a"]


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("x = 1\ndef broken(:\n", "share/tasks/bad.py:2: SyntaxError"),
        ("x = 1\n\n1 / 0", "share/tasks/bad.py:3: ZeroDivisionError"),
        ("raise SystemExit(3)", "share/tasks/bad.py:1: SystemExit"),
        ("from helpers.gone import x", "Write share/helpers/gone.py"),
        (b"x = '\xe9'", "share/tasks/bad.py:1: SyntaxError"),
        (draft("read"), "share/tasks/bad.py:3: the task name read is also taken by plugin files"),
    ],
)
def test_a_broken_draft_is_reported_with_its_line_while_the_others_work(root, host, source, fault):
    write_files(root, {"share/tasks/a.py": draft("good"), "share/tasks/bad.py": source})
    assert host.job("project", "good").run() == 1
    [reported] = host.workflow("project").faults
    assert fault in reported
    with pytest.raises(ParameterError, match="Not loaded: share/tasks/bad"):
        host.job("project", "bad")


def test_of_two_drafts_with_one_name_neither_runs(root, host):
    write_files(root, {"share/tasks/a.py": draft("a"), "share/tasks/a copy.py": draft("a", "return 0")})
    with pytest.raises(ParameterError, match=r"a\.py:3: the task name a is also taken by share/tasks/a copy\.py:3"):
        host.job("project", "a")


def test_a_workflow_file_that_was_passed_over_is_explained(root, host):
    write_files(root, {"workflow.py": "from scouthost import *\nw = Workflow('W')".encode("utf-16")})
    with pytest.raises(ParameterError, match="only if it is UTF-8"):
        host.workflow("W")


def test_installing_a_missing_package_mends_a_running_host(root, host, tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    write_files(root, {"share/tasks/a.py": draft("a", imports="import installed_later")})
    assert "installed_later" in host.workflow("project").faults[0]
    write_files(site, {"installed_later.py": ""})
    assert list(host.workflow("project").tasks) == ["a"]


def test_process_pools_pickles_and_package_data_work(root, cli):
    source = """
        import importlib.resources, multiprocessing, pickle, pkgutil
        import shapes
        from shapes.point import Point

        @task
        def double(n: int) -> int:
            return 2 * n

        @task
        def train() -> bytes:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pickle.dumps(Point(*pool.map(double, [2])))

        @task
        def predict(model: InputFile) -> list:
            data = importlib.resources.files(shapes).joinpath("data.txt").read_text()
            point = pickle.loads(model.read_bytes())
            modules = [each.name for each in pkgutil.iter_modules(shapes.__path__)]
            return [isinstance(point, Point), point.x, data, modules]
        """
    write_workflow(root, source)
    point = "import typing\nclass Point(typing.NamedTuple):\n    x: int"
    write_files(root, {"shapes/__init__.py": "", "shapes/point.py": point, "shapes/data.txt": "data"})
    cli("workflow", "task", "W", "train", "--return-path")
    moved = shutil.copytree(root, root.with_name("moved"))
    [model] = (file for file in moved.glob("var/jobs/W/train/*") if not file.suffix)
    assert Host(moved).job("W", "predict", model=model).run() == [True, 4, "data", ["point"]]


def test_source_as_windows_saves_it(root, host):
    write_files(
        root,
        {
            "workflow.py": "\ufefffrom scouthost import *\r\n@task\r\ndef e():\r\n"
            "    return 'é'\r\nw = Workflow('W', [e])"
        },
    )
    assert host.job("W", "e").run() == "é"


def test_a_broken_workflow_file_keeps_its_name_and_its_drafts(root, host):
    write_workflow(root, "def broken(:")
    write_files(root, {"share/tasks/a.py": draft("good")})
    assert host.job("W", "good").run() == 1
    assert host.workflow("W").faults[0].startswith("workflow.py:8: SyntaxError")


def test_project_code_runs_only_when_its_workflow_is_addressed(root, host):
    write_workflow(root, "open(Path(__file__).with_name('ran'), 'w').close()")
    assert "W" in host.workflows()
    host.job("ComputerUse", "pwd").run()
    assert not (root / "ran").exists()
    host.workflow("W")
    assert (root / "ran").exists()


def test_another_tools_workflow_file_is_never_run(root, host):
    write_files(root, {"workflow.py": "raise SystemExit", "share/tasks/a.py": draft("good")})
    assert host.workflow("project").faults == ()


def test_two_projects_never_share_a_helper_and_leave_no_trace_in_python(tmp_path):
    path = list(sys.path)
    for name in ("a", "b"):
        files = {
            "share/helpers/who.py": f"NAME = {name!r}",
            "share/tasks/t.py": draft("who", "from helpers.who import NAME; return NAME"),
        }
        write_files(tmp_path / name, files)
    jobs = [Host(tmp_path / name).job(name, "who") for name in ("a", "b")]
    assert [job.run() for job in jobs] == ["a", "b"]
    assert sys.path == path
    assert "helpers" not in sys.modules


def test_promotion_keeps_imports_and_replays_and_a_new_draft_stands_in(root, host):
    write_workflow(root, "")
    write_files(
        root,
        {"share/tasks/a.py": draft("a"), "share/tasks/b.py": draft("b", "return a() + 1", "from tasks.a import a")},
    )
    assert host.job("W", "b").run() == 2
    write_files(root, {"lib/W/tasks/a.py": draft("a")})
    (root / "share/tasks/a.py").unlink()
    with pytest.raises(ParameterError, match=r'add `workflow.include\("lib/W/tasks/a.py"\)`'):
        host.job("W", "a")
    write_files(root, {"lib/W/tasks/several.py": draft("c")})
    with pytest.raises(ParameterError, match=r'add `workflow.include\("lib/W/tasks/several.py"\)`'):
        host.job("W", "c")
    with (root / "workflow.py").open("a") as file:
        file.write('workflow.include("lib/W/tasks/a.py")\n')
    job = host.job("W", "b")
    assert (job.run(), job.replayed, list(host.workflow("W").tasks)) == (2, True, ["a", "b"])
    write_files(root, {"share/tasks/a.py": draft("a", "return 10")})
    assert (host.job("W", "a").run(), job.run(), host.workflow("W").faults) == (10, 11, ())


def test_packages_relative_imports_and_dataclasses_work_and_a_data_folder_hides_nothing(root, host):
    write_files(
        root,
        {
            "shapes/__init__.py": "from .point import Point",
            "shapes/point.py": """
                from __future__ import annotations
                import dataclasses
                @dataclasses.dataclass
                class Point:
                    x: int
                """,
            "click/data.txt": "",
        },
    )
    write_workflow(
        root,
        """
            import click, shapes
            @task
            def move(p: shapes.Point) -> shapes.Point:
                return shapes.Point(p.x + len(click.unstyle('a')))
            """,
    )
    assert host.job("W", "move", p={"x": 1}).run().x == 2


def test_workflows_from_elsewhere_load_by_name_or_path_and_can_be_dependencies(root, home, tmp_path, host):
    write_workflow(home / ".scout/workflows/Shared", "@task\ndef base(n: int) -> int:\n    return n", "Shared")
    write_workflow(tmp_path / "other", "@task\ndef two() -> int:\n    return 2", "Other")
    write_workflow(
        root, '@task\ndef top(n: int, base: Annotated[int, Dep("Shared#base")]) -> int:\n    return base + n'
    )
    assert "Shared" in host.workflows()
    assert host.job("W", "top", n=2).run(jobs=2) == 4
    assert host.job("../other", "two").run() == 2


def test_an_environment_that_is_too_old_is_passed_over_and_an_import_error_says_so(root, host, cli):
    write_files(root, {".venv/pyvenv.cfg": "", ".venv/lib/python3.9/site-packages/only_in_the_project.py": ""})
    write_workflow(root, "@task\ndef need():\n    import only_in_the_project")
    with pytest.raises(TaskError, match=r"\.venv needs Python 3\.11"):
        host.job("W", "need").run()
    assert "import what only .venv has" in cli("doctor", status=None).stdout


def test_scouthost_draft_folders_and_scouthost_project_tasks(root, tmp_path, monkeypatch):
    source = """
        from scouthost import DraftFolder, hookimpl, task
        @hookimpl
        def scouthost_draft_folders():
            return [DraftFolder("recipes", "share/recipes", "lib/{workflow}/recipes", 5)]
        @hookimpl
        def scouthost_project_tasks(code):
            texts = {file.stem: code.read(file).decode() for file in code.files("sayings", ".txt")}
            return [task(name=name, version=text)(say(text)) for name, text in texts.items()]
        def say(text):
            return lambda: text
        """
    install_plugin(tmp_path, monkeypatch, "kitchen", source)
    host = Host(root)
    write_files(root, {"share/tasks/a.py": draft("a"), "share/recipes/bake.py": draft("bake")})
    for text in ("hot", "cold"):
        write_files(root, {"sayings/motto.txt": text})
        assert host.job("project", "motto").run() == text
    assert list(host.workflow("project").tasks) == ["bake", "a", "motto"]


def test_a_project_loads_while_something_else_parses_python(root, host):
    """A collection in the middle of a parse is where Python 3.11 lets another thread in."""
    write_workflow(root, "@task\ndef one() -> int:\n    return 1\n" + "x = [1, (2, 3)]\n" * 50)
    parse, threshold, interruptions = ast.parse, gc.get_threshold(), []

    def interrupt(phase, _):
        if phase == "start" and sys._getframe(1).f_code is parse.__code__ and len(interruptions) < 3:
            interruptions.append(parse("0"))

    gc.set_threshold(100)
    gc.callbacks.append(interrupt)
    try:
        assert host.job("W", "one").run() == 1
    finally:
        gc.callbacks.remove(interrupt)
        gc.set_threshold(*threshold)
    assert interruptions or sys.version_info >= (3, 12)
