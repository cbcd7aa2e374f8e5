"""Each edit that must recompute a job, and each that must not."""

import os
import shutil

import pytest

from scouthost import Host
from support.files import write_files
from support.projects import write_workflow

WORKFLOW = '''
import functools
import random

import helpers.units
from helpers import plugins
from helpers.registry import STEPS
from helpers.text import clean as tidy
from scouthost import InputFile, Workflow, task

import beside

FACTOR = 2
UNUSED = 7
TABLE = {"a": 1}
TABLE["b"] = 2
random.seed(1)


class Scale:
    step = 10

    def apply(self, value):
        return value * self.step


def double(value):
    return value * FACTOR


@functools.cache
def unrelated():
    return TABLE["a"] + 100


def size():
    return "a function with the name of a local variable"


@task(retries=0)
def measure(file: InputFile, ratio: float = 1.0) -> list:
    """Measure a file."""
    from helpers.late import late

    size = len(tidy(file.read_text()))  # characters
    return [double(size), ratio, TABLE, Scale().apply(1), helpers.units.METRE, late(), sorted(STEPS), beside.NAME]


@task
def other() -> int:
    return 41


workflow = Workflow("W", [measure, other])
'''
FILES = {
    "workflow.py": WORKFLOW,
    "beside.py": "NAME = 'beside'\n",
    "share/helpers/text.py": """
        def inner(text):
            return text.strip()

        def clean(text):
            return inner(text)

        def spare():
            return 0
    """,
    "share/helpers/units.py": "METRE = 100\nMILE = 1609\n",
    "share/helpers/late.py": "def late():\n    return 'late'\n",
    "share/helpers/registry.py": "STEPS = {}\n\ndef step(function):\n    STEPS[function.__name__] = function\n",
    "share/helpers/plugins.py": "from helpers.registry import step\n\n@step\ndef first():\n    pass\n",
    "in.txt": " abc ",
}

MUST_RECOMPUTE = {
    "the task's body": ("workflow.py", "double(size)", "double(size + 1)"),
    "a default": ("workflow.py", "ratio: float = 1.0", "ratio: float = 1.5"),
    "a function that it calls": ("workflow.py", "value * FACTOR", "value + FACTOR"),
    "a constant behind that function": ("workflow.py", "FACTOR = 2", "FACTOR = 3"),
    "a statement that fills a table": ("workflow.py", 'TABLE["b"] = 2', 'TABLE["b"] = 3'),
    "a new call that fills it": ("workflow.py", "class Scale", 'C = TABLE.setdefault("c", 3)\nclass Scale'),
    "a bare statement": ("workflow.py", "seed(1)", "seed(2)"),
    "a library that is loaded too": ("workflow.py", "import random\n", "import random\nimport joblib\n"),
    "a class attribute": ("workflow.py", "step = 10", "step = 11"),
    "what an alias stands for": ("workflow.py", "import clean as tidy", "import inner as tidy"),
    "a helper's helper": ("share/helpers/text.py", "text.strip()", "text.lstrip()"),
    "a constant reached through its module": ("share/helpers/units.py", "100", "101"),
    "a helper imported inside the task": ("share/helpers/late.py", "'late'", "'tale'"),
    "a function registered elsewhere": ("share/helpers/plugins.py", "first", "fifth"),
    "a module beside workflow.py": ("beside.py", "beside", "nearby"),
    "the input file, at the same size": ("in.txt", " abc ", " abcd"),
}
MUST_REPLAY = {
    "a comment": ("workflow.py", "# characters", "# letters and digits"),
    "a docstring": ("workflow.py", "Measure a file.", "Take a file's measure."),
    "formatting": ("workflow.py", "double(size), ratio,", "double( size ),\n        ratio,"),
    "quotes": ("workflow.py", '{"a": 1}', "{'a': 1}"),
    "line ends": ("workflow.py", "\n", "\r\n"),
    "an unrelated function that reads the same table": ("workflow.py", "+ 100", "+ 200"),
    "a function that only shares a local's name": ("workflow.py", "a function with", "one with"),
    "an unrelated constant": ("workflow.py", "UNUSED = 7", "UNUSED = 8"),
    "an unrelated import": ("workflow.py", "import random\n", "import random\nimport json\n"),
    "another task": ("workflow.py", "return 41", "return 42"),
    "the list of tasks": ("workflow.py", "[measure, other]", "[measure]"),
    "its retries": ("workflow.py", "retries=0", "retries=2"),
    "an unused helper in a used file": ("share/helpers/text.py", "return 0", "return 1"),
    "an unused constant in a used module": ("share/helpers/units.py", "1609", "1610"),
    "a rewrite of the input with the same content": ("in.txt", "abc", "abc"),
}


def edit(root, file, old, new):
    text = (root / file).read_text()
    assert old in text
    (root / file).write_bytes(text.replace(old, new).encode())


def run(host, task="measure", **inputs):
    job = host.job("W", task, **inputs)
    return job.run(), job.replayed


@pytest.mark.parametrize("change", MUST_RECOMPUTE)
@pytest.mark.slow
def test_recomputes_after(change, root, host):
    write_files(root, FILES)
    run(host, file="in.txt")
    edit(root, *MUST_RECOMPUTE[change])
    result, replayed = run(host, file="in.txt")
    assert not replayed
    assert result == Host(root).job("W", "measure", file="in.txt").run(cache=False)


@pytest.mark.parametrize("change", MUST_REPLAY)
@pytest.mark.slow
def test_replays_after(change, root, host):
    write_files(root, FILES)
    first, _ = run(host, file="in.txt")
    edit(root, *MUST_REPLAY[change])
    assert run(host, file="in.txt") == (first, True)


def test_quick_edits_never_run_stale_code(root, host):
    write_workflow(root, "from helpers.number import N\n@task\ndef value() -> int:\n    return N")
    for number in range(100, 106):
        write_files(root, {"share/helpers/number.py": f"N = {number}\n"})
        assert run(host, "value") == (number, False)
    assert not list(root.rglob("*.pyc"))


def test_inputs_count_exactly(root, host):
    write_files(root, FILES)
    assert [run(host, file="in.txt", ratio=ratio)[1] for ratio in (20.51, 20.54, 20.51)] == [False, False, True]
    assert [run(host, file="in.txt", **given)[1] for given in ({}, {"ratio": 1}, {"ratio": "1.0"})] == [
        False,
        True,
        True,
    ]


def test_a_pinned_version_stands_for_the_code_for_dependents_too(root, host):
    body = """
        @task(version="{}")
        def base() -> int:
            return {}
        @task
        def value(n: Annotated[int, Dep(base)]) -> int:
            return n
    """
    results = []
    for version, number in (("1", 5), ("1", 6), ("2", 6)):
        write_workflow(root, body.format(version, number))
        results.append(run(host, "value"))
    assert results == [(5, False), (5, True), (6, False)]


@pytest.mark.parametrize(
    "body",
    [
        "def pick():\n    return {}\n@task\ndef value() -> int:\n    return globals()['pi' + 'ck']()",
        "def make(n):\n    def value() -> int:\n        return n\n    return task(value)\nvalue = make({})",
        "N = 0\ndef set_up():\n    global N\n    N = {}\nready = set_up()\n@task\ndef value() -> int:\n    return N",
        "try:\n    N = {}\nexcept ValueError:\n    N = 0\n@task\ndef value() -> int:\n    return N",
        """
            class Base:
                pass
            class Leaf(Base):
                n = {}
            @task
            def value() -> int:
                return Base.__subclasses__()[0].n
        """,
        "ours = task\ndef task(f):\n    return ours(name='value')(lambda: f() + {})\n@task\ndef value():\n    return 0",
    ],
    ids=["looked up by text", "closure", "global", "compound statement", "subclass", "a decorator named task"],
)
def test_code_that_is_reached_indirectly_counts(body, root, host):
    for number in (1, 2):
        write_workflow(root, body.format(number))
        assert run(host, "value") == (number, False)


READ_N = "\n@task\ndef value():\n    return str(N)"
ACROSS_FILES = {
    "a set-up call that is assigned": (
        {},
        "def set_up():\n    os.environ['SCOUT_N'] = '<n>'\nok = set_up()\n"
        "@task\ndef value():\n    return os.environ['SCOUT_N']",
    ),
    "a global that only a function binds": ({}, f"def set_up():\n    global N\n    N = <n>\nok = set_up(){READ_N}"),
    "a docstring used as a prompt": ({"m.py": "def f():\n    '<n>'"}, f"import m\nN = m.f.__doc__{READ_N}"),
    "a module's docstring": ({"m.py": "'<n>'"}, f"from m import __doc__ as N{READ_N}"),
    "the order of two imports": (
        {"m1.py": "N = 1", "m2.py": "N = 2"},
        f"from m<o> import N\nfrom m<n> import N{READ_N}",
    ),
    "__all__": ({"m.py": "N = 1\n__all__ = ['N'][: 2 - <n>]"}, f"N = 2\nfrom m import *{READ_N}"),
    "a package used as a whole": (
        {"p/__init__.py": "", "p/a.py": "X = <n>"},
        f"import p\nfrom p import a\nN = getattr(p, 'a').X{READ_N}",
    ),
    "a package that takes all from its module": (
        {"p/__init__.py": "from .a import *\nfrom .b import *", "p/a.py": "from .b import X", "p/b.py": "X = <n>"},
        f"import p\nN = p.X{READ_N}",
    ),
    "a function with the name of its module": (
        {"p/__init__.py": "from p.f import f", "p/f.py": "def f():\n    return <n>"},
        f"from p import f\nimport p.f as g\nN = f() if g is f else 0{READ_N}",
    ),
    "a keyword's default that fills a table": (
        {"m.py": "T = {}\ndef f(*, a=T.update(n=<n>)):\n    pass"},
        f"from m import T\nN = T['n']{READ_N}",
    ),
    "a listed folder": ({"in/<n>": ""}, f"N = max(os.listdir(Path(__file__).with_name('in'))){READ_N}"),
    "a file that a native library reads": (
        {"data/a.csv": "x\n<n>\n"},
        f"import polars\nN = polars.read_csv(str(Path(__file__).parent / 'data' / 'a.csv'))['x'][0]{READ_N}",
    ),
    "a file loaded through importlib": (
        {"scripts/s.py": "N = <n>"},
        f"import runpy\nN = runpy.run_path(str(Path(__file__).parent / 'scripts/s.py'))['N']{READ_N}",
    ),
    "a sum too long to analyse": ({"m.py": "N = <n>" + " + 0" * 600}, f"from m import N{READ_N}"),
    "a huge literal": ({"m.py": "D = [<n>,\n" + "0,\n" * 2000 + "]"}, f"from m import D\nN = D[0]{READ_N}"),
}


@pytest.mark.parametrize("case", ACROSS_FILES)
@pytest.mark.slow
def test_what_is_set_up_while_modules_load_counts(case, root, host):
    files, source = ACROSS_FILES[case]
    for number, other in ("12", "21"):
        write_files(root, {name.replace("<n>", number): text.replace("<n>", number) for name, text in files.items()})
        write_workflow(root, source.replace("<n>", number).replace("<o>", other))
        assert run(host, "value") == (number, False)


@pytest.mark.parametrize(
    "expression",
    [
        "importlib.import_module('parts.p_one').N",
        "importlib.import_module(f'parts.p_{name}').N",
        "importlib.import_module('.p_' + name, 'parts').N",
        "getattr(importlib.import_module('.'.join(['par' + 'ts', f'p_{name}'])), 'N')",
        "getattr(__import__('%s.p_%s' % ('PARTS'.lower(), name), fromlist=['N']), 'N')",
        "renamed(f'parts.p_{name}').N",
        "next(map(importlib.import_module, [f'loose.{name}'])).N",
        "parts.load(name).N",
    ],
)
def test_a_module_imported_by_text_is_found_and_counts(expression, root, host):
    imports = "import importlib.util, parts\nfrom importlib import import_module as renamed\n"
    write_workflow(root, f"{imports}@task\ndef value(name: str) -> int:\n    return {expression}")
    loader = "from importlib import import_module\ndef load(name):\n    return import_module(f'{__name__}.p_{name}')"
    for number in (1, 2):
        write_files(
            root, {"parts/__init__.py": loader} | dict.fromkeys(["parts/p_one.py", "loose/one.py"], f"N = {number}")
        )
        assert run(host, "value", name="one") == (number, False)


def test_a_cached_description_never_outlives_its_code_and_may_be_damaged(root):
    write_workflow(root, f"from m import N{READ_N}")
    for number, is_replay in (("1", False), ("1", True), ("2", False), ("1", True)):
        write_files(root, {"m.py": f"N = {number}"})
        assert run(Host(root), "value") == (number, is_replay)
    [file] = root.glob("var/cache/projects/*")
    for damage in ("[1]", '{"key": '):
        file.write_text(damage)
        assert run(Host(root), "value") == ("1", True)


def test_code_installed_from_the_project_counts_with_its_imports_and_never_runs_from_old_bytecode(root, cli):
    write_workflow(root, f"from outer import N{READ_N}")
    write_files(root, {"src/outer.py": "from inner import N", "src/inner.py": "N = 1"})
    first = (root / "src/inner.py").stat()
    for number in "12":
        (root / "src/inner.py").write_text(f"N = {number}")
        os.utime(root / "src/inner.py", ns=(first.st_atime_ns, first.st_mtime_ns))
        assert cli("workflow", "task", "W", "value", env={"PYTHONPATH": str(root / "src")}).stdout == f'"{number}"\n'


def test_a_memoized_helper_does_not_outlive_its_file(root, host):
    body = "import functools\nload = functools.cache(Path.read_text)\n"
    body += "@task\ndef value(file: InputFile):\n    return load(file)"
    write_workflow(root, body)
    for text in "123":
        (root / "a").write_text(text)
        assert run(host, "value", file="a") == (text, False)


def test_paths_in_a_result_follow_the_project(root, host, tmp_path):
    write_workflow(root, "@task\ndef value(file: InputFile) -> list[Path]:\n    return [file]")
    assert run(host, "value", file="workflow.py") == ([root / "workflow.py"], False)
    copy = shutil.copytree(root, tmp_path / "copy").resolve()
    assert run(Host(copy), "value", file="workflow.py") == ([copy / "workflow.py"], True)


def test_a_file_read_while_the_module_loads_counts(root, host):
    write_workflow(
        root, "TEXT = Path(__file__).with_name('a.txt').read_text()\n@task\ndef value() -> str:\n    return TEXT"
    )
    for text in ("one", "two"):
        (root / "a.txt").write_text(text)
        assert run(host, "value") == (text, False)


@pytest.mark.parametrize("is_versioned", [True, False], ids=["upgraded", "edited in place"])
def test_an_imported_package_counts(is_versioned, root, tmp_path, cli):
    write_workflow(root, "import shelf\n@task\ndef value() -> int:\n    return shelf.N")
    for number in (1, 22):
        site = tmp_path / "site"
        shutil.rmtree(site, ignore_errors=True)
        record = {f"other_name-{number}.0.dist-info/RECORD": "shelf/__init__.py,,\n"} if is_versioned else {}
        write_files(site, {"shelf/__init__.py": f"N = {number}\n", **record})
        assert cli("workflow", "task", "W", "value", env={"PYTHONPATH": str(site)}).stdout == f"{number}\n"


def test_a_folder_counts_by_all_that_it_holds_but_our_own_state(root, host):
    write_workflow(root, "@task\ndef value(folder: InputDir) -> int:\n    return len(list(folder.rglob('*.txt')))")
    assert [run(host, "value", folder=".") for _ in range(2)] == [(0, False), (0, True)]
    write_files(root, {"deep/er/a.txt": ""})
    assert run(host, "value", folder=".") == (1, False)


def test_a_large_file_edited_under_its_old_mtime_recomputes(root):
    write_workflow(root, "@task\ndef value(file: InputFile) -> int:\n    return file.read_bytes()[0]")
    file = root / "big"
    file.write_bytes(b"a" * 300_000)
    before = file.stat()
    while not list(root.glob("var/cache/digests/*")):
        assert run(Host(root), "value", file="big")[0] == ord("a")
    file.write_bytes(b"b" * 300_000)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(Host(root), "value", file="big") == (ord("b"), False)


@pytest.mark.parametrize(
    "damage", ["result gone", "result cut", "result altered", "output gone", "output altered", "record cut"]
)
def test_a_damaged_hit_is_a_miss(damage, root, host):
    write_workflow(
        root, "@task\ndef value(job: Context) -> str:\n    (job.files / 'x').write_text('x')\n    return 'whole'"
    )
    job = host.job("W", "value")
    job.run()
    output = job.record.files / "x"
    {
        "result gone": job.path.unlink,
        "result cut": lambda: job.path.write_text("wh"),
        "result altered": lambda: (job.path.write_text("WHOLE"), os.utime(job.path, (1, 1))),
        "output gone": output.unlink,
        "output altered": lambda: (output.write_text("y"), os.utime(output, (1, 1))),
        "record cut": lambda: job.path.with_suffix(".info").write_text('{"format"'),
    }[damage]()
    assert job.status != "done"
    assert run(host, "value") == ("whole", False)


def test_a_copied_project_replays(root, host, tmp_path):
    write_files(root, FILES)
    first, _ = run(host, file=root / "in.txt")
    copy = shutil.copytree(root, tmp_path / "else where", copy_function=shutil.copyfile)
    assert run(Host(copy), file="in.txt") == (first, True)
    assert not any(str(root) in info.read_text() for info in copy.rglob("*.info"))


def test_an_input_that_changes_during_the_run_is_not_replayed(root, host):
    write_workflow(
        root, "@task\ndef value(file: InputFile) -> str:\n    file.write_text('new')\n    return file.read_text()"
    )
    for _ in range(2):
        (root / "a").write_text("old")
        job = host.job("W", "value", file="a")
        job.run()
        assert not job.replayed
        assert "a changed while value ran" in job.warnings[0]


def test_a_dependent_follows_a_dependency_that_was_recomputed_differently(root, host):
    body = """
        import os
        @task
        def base() -> str:
            return os.urandom(8).hex()
        @task
        def value(text: Annotated[str, Dep(base)]) -> str:
            return text
    """
    write_workflow(root, body)
    first, _ = run(host, "value")
    second = host.job("W", "base").run(clean=True)
    assert second != first
    assert run(host, "value") == (second, False)
    host.job("W", "base").clean()
    assert run(host, "value")[0] not in (first, second)


def test_a_handle_takes_the_code_as_it_is_at_each_run(root, host):
    write_workflow(root, "@task\ndef value() -> int:\n    return 1")
    job = host.job("W", "value")
    assert job.run() == 1
    write_workflow(root, "@task\ndef value() -> int:\n    return 2")
    assert job.run() == 2


def test_a_secret_of_several_lines_is_scrubbed_and_the_altered_result_is_not_replayed(root, host):
    write_workflow(root, "@task\ndef value() -> str:\n    return 'key: first\\nsecond\\nrest'")
    job = host.job("W", "value")
    job.run()
    host.jobs.scrub(job.id, lambda text: text.replace("first\nsecond", "***"))
    assert (job.path.read_text(), job.status) == ("key: ***\nrest", "done")
    job.run()
    assert not job.replayed
