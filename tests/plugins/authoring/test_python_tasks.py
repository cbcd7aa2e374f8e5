import os
import shutil
import sys

import pytest

from scouthost import Host, ParameterError, TaskError
from support.files import write_files
from support.scoutcoder import TRIPWIRE, WORKFLOW, task_file

pytestmark = pytest.mark.slow

HEAD = "import scout, typing\nfrom pathlib import Path\nfrom typing import List, Optional, Union\n"


@pytest.fixture
def script(root, coder):
    """Promote a script with these lines, and register its function `f`."""
    return lambda text: write_files(root, {"python/tasks/mine.py": f"{HEAD}{text}\nscout.task(f)\n"})


def test_a_script_for_scout_rig_runs_in_the_projects_interpreter(coder, root, host, own_environment):
    source = '''
        """Greetings."""
        from __future__ import annotations
        import os, sys
        import only_here, scout

        print("loading")

        def greet(name: str = "World", times: int | None = None) -> str:
            """Greet someone.

            Args:
                name (str): Whom to greet,
                    by name.
            """
            print("stray")
            os.system("echo child")
            return f"{only_here.WORD}, {name}!" * (times or 1)

        @scout.task
        def prefix():
            return sys.prefix

        scout.task(greet)
    '''
    write_files(root, {"share/python_tasks/mine.py": source, own_environment / "only_here.py": "WORD = 'Hello'"})
    assert not host.workflow("Demo").tasks
    assert coder.path_promote(kind="python_task", path="mine")["wiring"] is None
    job = host.job("Demo", "greet", name="42", times="2")
    assert job.run() == "Hello, 42!Hello, 42!"
    assert job.record.info["messages"] == ["loading\nstray\nchild"]
    assert host.job("Demo", "prefix").run() == str(root / ".venv")
    described = coder.task_inputs(workflow="Demo", task="greet")
    assert described["description"] == "Greet someone."
    assert described["recursive_inputs"][0]["description"] == "Whom to greet, by name."
    code = coder.task_code(workflow="Demo", task="greet")
    assert (code["path"], code["line"]) == ("python/tasks/mine.py", 8)
    assert not list(root.glob("python/**/__pycache__"))
    with pytest.raises(ModuleNotFoundError):
        import scout  # noqa: F401


@pytest.mark.parametrize(
    ("parameter", "type", "required", "default"),
    [
        ("x: str", "string", True, None),
        ("x: int = 3", "integer", False, 3),
        ("x: float = 1", "float", False, 1.0),
        ("x: bool = True", "boolean", False, True),
        ("x: bytes", "string", True, None),
        ("x: Path = Path('a.txt')", "path", False, "a.txt"),
        ("x: List[int]", "list[integer]", True, None),
        ("x: list[Path]", "list[path]", True, None),
        ("x: Optional[int]", "integer", False, None),
        ("x: int | None", "integer", False, None),
        ("x: 'Union[None, float]'", "float", False, None),
        ("x: Optional[Path] = None", "path", False, None),
        ("x: typing.Literal['a', 'b'] = 'b'", "select", False, "b"),
        ("x: Names", "list[string]", True, None),
        ("x: dict", "object", True, None),
        ("x: int | str", "string", True, None),
        ("x: int | float = 2", "float", False, 2),
        ("x=3", "integer", False, 3),
        ("x=False", "boolean", False, False),
        ("x=None", "string", False, None),
        ("x: int = len('ab'), *rest, **more", "integer", False, None),
    ],
)
def test_a_signature_is_read_without_running_the_script(coder, root, script, parameter, type, required, default):
    script(f"{TRIPWIRE}Names = List[str]\ndef f({parameter}): ...")
    (found,) = coder.task_inputs(workflow="Demo", task="f")["recursive_inputs"]
    assert (found["name"], found["type"], found["required"], found["default"]) == ("x", type, required, default)
    assert not (root / "ran").exists()


def test_arguments_arrive_as_annotated(host, root, script):
    script(
        "async def f(first: int, /, files: list[Path], raw: bytes, none: Optional[int], five: Optional[int] = 5,\n"
        "            own: int = len('ab'), pair=(1, 2), context: str = 'c', self: str = 's',\n"
        "            size: int | float = 0):\n"
        "    return repr([first, files[0].read_text(), raw, none, five, own, pair, context, self, size])"
    )
    write_files(root, {"a.txt": "A"})
    job = host.job("Demo", "f", first=1, files=["a.txt"], raw="é", five=None, size=3)
    assert job.run() == repr([1, "A", "é".encode(), None, None, 2, (1, 2), "c", "s", 3])
    assert job.warnings == []
    with pytest.raises(ParameterError, match="first must be a whole number"):
        host.job("Demo", "f", first="x", files=[], raw="")
    with pytest.raises(ParameterError, match="outside the folders"):
        host.job("Demo", "f", first=1, files=["../x"], raw="")


RESULTS = [
    ("-> str", "' 42\\n'", " 42\n"),
    ("-> str", "None", ""),
    ("", "'42'", "42"),
    ("-> bytes", "bytes([0, 255])", b"\0\xff"),
    ("-> Path", "Path('a/b')", "a/b"),
    ("-> list[Path]", "[Path('a/b').resolve(), Path('/out')]", ["a/b", "/out"]),
    ("-> list[str]", "['a\\nb', '']", ["a\nb", ""]),
    ("-> dict", "{'a': {2, 1}, 'b': (n for n in [1])}", {"a": [1, 2], "b": [1]}),
]


def test_a_result_keeps_its_type(host, script):
    # One job that depends on them all, so that the script's imports are scanned once.
    functions = (
        f"@scout.task\ndef f{n}() {returns}: return {value}\n" for n, (returns, value, _) in enumerate(RESULTS)
    )
    script("".join(functions) + "def f(): ...")
    parameters = ", ".join(f"r{n}: Annotated[Any, Dep('f{n}')]" for n in range(len(RESULTS)))
    gather = task_file("gather", "return repr(list(locals().values()))", parameters, "str")
    write_files(host.root, {"share/tasks/gather.py": f"from typing import Annotated, Any\n{gather}"})
    assert host.job("Demo", "gather").run() == repr([expected for _, _, expected in RESULTS])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f():\n    return 1 / 0", "python/tasks/mine.py:5: ZeroDivisionError"),
        ("import nowhere\ndef f(): ...", "mine.py:4: ModuleNotFoundError.*Install it for"),
        ("def f(): return object()", "the result holds a object"),
        ("import os\ndef f(): os._exit(0)", "ended with status 0 before it answered"),
    ],
)
def test_a_failure_says_where(host, script, text, message):
    script(text)
    with pytest.raises(TaskError, match=message):
        host.job("Demo", "f").run()


def test_a_broken_script_is_named_while_the_others_work(host, root, script):
    script("def f(): return 1")
    write_files(root, {"python/tasks/bad.py": "import scout\n(", "python/tasks/shared.py": "X = 1"})
    (fault,) = host.workflow("Demo").faults
    assert fault.startswith("python/tasks/bad.py:2: SyntaxError")
    assert host.job("Demo", "f").run() == 1


def test_a_very_long_expression_is_read(host, script):
    script(f"TOTAL = {' + '.join(['1'] * 1500)}\ndef f(): return TOTAL")
    assert host.job("Demo", "f").run() == 1500


def test_a_script_that_computes_what_it_registers_is_run_to_find_out(host, root):
    source = "import scout, tools\nfor each in tools.ALL:\n    scout.task(each)"
    tools = "def double({0}: int | None = 2) -> int: return {0} * 2\nALL = [double]"
    write_files(root, {"workflow.py": WORKFLOW, "python/tasks/mine.py": source, "python/tools.py": tools.format("n")})
    assert host.job("Demo", "double", n="4").run() == 8
    write_files(root, {"python/tools.py": tools.format("m")})
    assert host.job("Demo", "double", m="5").run() == 10


def test_what_recomputes_a_job(host, root, script, own_environment):
    def run():
        job = host.job("Demo", "f")
        return job.run(), job.replayed

    function = "import near, library\ndef f(file: Path = 'a.txt'): return near.X + file.read_text()"
    record = own_environment / "library_dist-1.0.dist-info"
    write_files(root, {"python/tasks/near.py": "from deep.er import X", "python/deep/er.py": "X = 'x'", "a.txt": "a"})
    write_files(root, {own_environment / "library.py": "", record / "RECORD": "library.py,,\n"})
    script(function)
    assert run() == ("xa", False)
    script(f"# a comment\n{function}")
    write_files(root, {"python/unused.py": "1"})
    assert run() == ("xa", True)
    write_files(root, {"python/deep/er.py": "X = 'y'"})
    assert run() == ("ya", False)
    write_files(root, {"a.txt": "b"})
    assert run() == ("yb", False)
    record.rename(own_environment / "library_dist-1.1.dist-info")
    assert run() == ("yb", False)
    script(f"{function} * 2")
    assert run() == ("ybb", False)
    job = Host(shutil.copytree(root, root.with_name("moved"), symlinks=True)).job("Demo", "f")
    assert (job.run(), job.replayed) == ("ybb", True)


def test_a_module_that_an_import_now_finds_first_counts_and_a_dry_run_names_it(host, root, script):
    write_files(root, {"python/near.py": "from far import Y", "python/far.py": "Y = 1"})
    script("import near\ndef f(): return near.Y")
    job = host.job("Demo", "f")
    assert job.run() == 1
    write_files(root, {"python/tasks/far.py": "Y = 3"})
    assert [step.reason for step in job.plan()] == ["file python/tasks/far.py has appeared"]
    assert job.run() == 3


def test_a_variable_that_the_script_reads_counts(host, script, monkeypatch):
    script("import os\ndef f(): return os.environ['SCALE'.lower()]")
    for value, is_replay in (("1", False), ("1", True), ("2", False)):
        monkeypatch.setenv("scale", value)
        job = host.job("Demo", "f")
        assert (job.run(), job.replayed) == (value, is_replay)


def test_a_module_found_by_a_changed_path_counts_and_its_bytecode_does_not(host, root, script):
    import py_compile

    script("import sys\nsys.path.append('elsewhere')\nimport far\ndef f(): return far.X")
    write_files(root, {"elsewhere/far.py": "X = 1"})
    py_compile.compile(file := root / "elsewhere/far.py")
    assert host.job("Demo", "f").run() == 1
    status = file.stat()
    file.write_text("X = 2")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert host.job("Demo", "f").run() == 2


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("from sys import path\npath.append('elsewhere')\nfrom far import X", "elsewhere/far.py"),
        ("import sys as system\nsystem.path.append('elsewhere')\nfrom far import X", "elsewhere/far.py"),
        ("exec(open('elsewhere/far.py').read())", "elsewhere/far.py"),
        ("from package.var.deep.far import X", "python/package/var/deep/far.py"),
        ("from package.linked.far import X", "elsewhere/far.py"),
    ],
    ids=["sys-path", "sys-renamed", "exec", "var", "link"],
)
def test_a_module_counts_wherever_it_lies(host, root, script, line, file):
    script(f"{line}\ndef f(): return X")
    write_files(root, {"python/package/__init__.py": "", file: "X = 1"})
    (root / "python/package/linked").symlink_to(root / "elsewhere")
    (root / "python/package/loop").symlink_to(root / "python/package")
    assert host.job("Demo", "f").run() == 1
    write_files(root, {file: "X = 2"})
    assert host.job("Demo", "f").run() == 2


def test_an_environment_whose_python_is_gone_is_named(host, root, script):
    script("def f(): return 1")
    write_files(root, {".venv/pyvenv.cfg": ""})
    with pytest.raises(ParameterError, match=r"Make \.venv again"):
        host.job("Demo", "f").run()


def test_an_undeclared_file_or_folder_counts(host, root, script):
    script("import os\ndef f(): return [open('data.txt').read(), *sorted(os.listdir('in'))]")
    job = host.job("Demo", "f")
    for files, expected in (({"data.txt": "d", "in/a": ""}, "da"), ({"data.txt": "e"}, "ea"), ({"in/b": ""}, "eab")):
        write_files(root, files)
        assert job.run() == list(expected)


def test_the_variable_python_picks_the_interpreter(host, script, own_environment, monkeypatch):
    script("import sys\ndef f(): return sys.prefix")
    monkeypatch.setenv("PYTHON", sys.executable)
    assert host.job("Demo", "f").run() == sys.prefix
    monkeypatch.setenv("PYTHON", "no-such-python")
    with pytest.raises(ParameterError, match="PYTHON names no-such-python"):
        host.job("Demo", "f").run()


def test_a_script_may_be_named_like_a_standard_module_and_be_a_dependency_in_a_worker(host, root):
    user = "from scouthost import *\nimport typing\n@task\ndef g(n: typing.Annotated[int, Dep('f')]): return n + 1"
    source = "import scout\ndef f(x: int): return x\nif __name__ == '__main__':\n    scout.task(f)"
    write_files(root, {"workflow.py": WORKFLOW, "python/tasks/json.py": source, "share/tasks/g.py": user})
    assert host.job("Demo", "g", x=1).run(jobs=2) == 2
