"""What a job is seen to read and write: each change that must recompute it, and each that must not.

The cases share one project and one worker. Each has a folder of its own, which its task enters first. Without the
tracer a job may be recomputed more often, but must be just as right.
"""

import os
import shutil
import subprocess
import textwrap
from typing import NamedTuple

import pytest

from scouthost import Host
from support.files import write_files
from support.projects import write_workflow


class Case(NamedTuple):
    """Shell commands make the files and then change them. Without a `second` result, the job must replay."""

    body: str
    before: str
    first: object
    change: str
    second: object = None


def child(*words):
    return f"return subprocess.check_output({list(words)!r}, text=True).strip()"


def python(*words):
    return f"return subprocess.check_output([sys.executable, *{words!r}], text=True).strip()"


READ = "return Path('n').read_text()"
ONE, TWO = "printf 1 > n", "printf 2 > n"
ZIP = "printf {} > n; python -m zipfile -c a.zip n; rm n"
DBM = "python -c \"import dbm.dumb as d; f = d.open('db', 'c'); f['k'] = '{}'; f.close()\""
CASES = {
    "a file replaced by a rename": Case(READ, ONE, "1", "printf 2 > m; mv m n", "2"),
    "a file changed through another hard link": Case(READ, f"{ONE}; ln n m", "1", "printf 2 > m", "2"),
    "a linked folder on the way": Case(
        "return Path('d/n').read_text()", "mkdir a b; printf 1 >a/n; printf 2 >b/n; ln -s a d", "1", "ln -sfn b d", "2"
    ),
    "a linked folder that it enters": Case(
        f"os.chdir('d/e'); {READ}",
        "mkdir -p a/e b/e; printf 1 > a/e/n; printf 2 > b/e/n; ln -s a d",
        "1",
        "ln -sfn b d",
        "2",
    ),
    "the target of a link": Case("return os.readlink('l')", "ln -s a l", "a", "ln -sfn b l", "b"),
    "a dangling link whose target appears": Case("return os.path.exists('l')", "ln -s a l", False, "touch a", True),
    "a file that becomes a folder": Case("return Path('n').is_dir()", ONE, False, "rm n; mkdir n", True),
    "a mode": Case("return os.stat('n').st_mode & 0o100", ONE, 0, "chmod +x n", 0o100),
    "the time of a file that it also reads": Case(
        "return [Path('n').read_text(), os.path.getmtime('n')]",
        f"{ONE}; touch -d @5 n",
        ["1", 5],
        "touch -d @6 n",
        ["1", 6],
    ),
    "sizes from scandir": Case("return [e.stat().st_size for e in os.scandir()]", ONE, [1], "printf 22 > n", [2]),
    "a walk that gains a deep file": Case(
        "return len(list(Path().rglob('*.txt')))", "mkdir -p a/b", 0, "touch a/b/c.txt", 1
    ),
    "a plain name in a glob": Case("return len(list(Path().glob('*/done')))", "mkdir a", 0, "touch a/done", 1),
    "a listing that loses a name": Case("return os.listdir()", ONE, ["n"], "rm n", []),
    "a path relative to a descriptor": Case(
        "return os.read(os.open('n', os.O_RDONLY, dir_fd=os.open('d', os.O_RDONLY)), 9).decode()",
        "mkdir d; printf 1 > d/n",
        "1",
        "printf 2 > d/n",
        "2",
    ),
    "a name that is not UTF-8": Case(
        "return open(b'\\xff').read()", "printf 1 > $'\\xff'", "1", "printf 2 > $'\\xff'", "2"
    ),
    "a member of an archive": Case(
        "import zipfile; return zipfile.ZipFile('a.zip').read('n').decode()", ZIP.format(1), "1", ZIP.format(2), "2"
    ),
    "a dbm file": Case(
        "import dbm.dumb; return dbm.dumb.open('db', 'r')['k'].decode()", DBM.format(1), "1", DBM.format(2), "2"
    ),
    "a read by the C library": Case(
        "import ctypes; c = ctypes.CDLL(None); return os.read(c.open(b'n', 0), 9).decode()", ONE, "1", TWO, "2"
    ),
    "a copy that the kernel makes": Case(
        "import shutil; shutil.copyfile('n', 'm'); return Path('m').read_text()", ONE, "1", TWO, "2"
    ),
    "a file that it reads and then updates": Case(
        "n = int(Path('n').read_text()); Path('n').write_text('9'); return n", "printf 9 > n", 9, ONE, 1
    ),
    "a redirection in a shell": Case(child("sh", "-c", "tr 1 x < n"), ONE, "x", TWO, "2"),
    "a test in a shell": Case(child("sh", "-c", "[ -e m ] && echo y || echo n"), ONE, "n", "touch m", "y"),
    "a glob in a shell": Case(child("sh", "-c", "echo *"), ONE, "n", "touch m", "m n"),
    "a script that is run by its first line": Case(
        child("./s"), "printf '#!/bin/sh\\necho 1' > s; chmod +x s", "1", "printf '#!/bin/sh\\necho 2' > s", "2"
    ),
    "a script that another sources": Case(
        child("sh", "s"), "echo '. ./t; echo $N' > s; echo N=1 > t", "1", "echo N=2 > t", "2"
    ),
    "a program that comes earlier on the path": Case(
        "return subprocess.check_output('basename x', shell=True, text=True, env={'PATH': 'bin:/usr/bin'}).strip()",
        "mkdir bin",
        "x",
        "printf '#!/bin/sh\\necho y' > bin/basename; chmod +x bin/basename",
        "y",
    ),
    "a module of a Python script, in the same second": Case(
        python("s.py"),
        "echo 'import m; print(m.N)' > s.py; echo N=1 > m.py; python s.py",
        "1",
        "touch -r m.py t; echo N=2 > m.py; touch -r t m.py",
        "2",
    ),
    "a child that leaves its session": Case(child("setsid", "-w", "cat", "n"), ONE, "1", TWO, "2"),
    "a spawned pool": Case(
        "import multiprocessing as m\nwith m.get_context('spawn').Pool(1) as p: return p.apply(Path('n').read_text)",
        ONE,
        "1",
        TWO,
        "2",
    ),
    "an event loop's thread": Case(
        "import asyncio; return asyncio.run(asyncio.to_thread(Path('n').read_text))", ONE, "1", TWO, "2"
    ),
    "a file that a job which it runs reads": Case("return job.host.job('W', 'inner').run()", ONE, "1", TWO, "2"),
    "a tool that it runs": Case(
        "return job.host.job('ComputerUse', 'read', path=os.path.abspath('n')).run()", ONE, "1", TWO, "2"
    ),
    "an output that was edited": Case(f"Path('n').write_text('1'); {READ}", "", "1", TWO, "1"),
    "an output that a child moved into place": Case(
        child("sh", "-c", "mkdir t; echo 1 > t/n; rm -rf out; mv t out"), "", "", "rm out/n", ""
    ),
    "a listing of a folder that it made": Case(
        "Path('d').mkdir(exist_ok=True); return os.listdir('d')", "", [], "touch d/n", ["n"]
    ),
    "a missing file in a folder that it made": Case(
        "Path('d').mkdir(exist_ok=True); return os.path.exists('d/n')", "", False, "touch d/n", True
    ),
    "a file that it made empty and then read": Case(f"open('n', 'a').close(); {READ}", "", "", TWO, "2"),
    "a read through a link in its scratch folder": Case(
        "import tempfile\nwith tempfile.TemporaryDirectory() as d:\n"
        "    os.symlink(os.path.abspath('n'), d + '/l'); return Path(d, 'l').read_text()",
        ONE,
        "1",
        TWO,
        "2",
    ),
    "a read through a link to a folder, among its own files": Case(
        "(job.files / 'l').symlink_to(os.getcwd()); return (job.files / 'l/n').read_text()", ONE, "1", TWO, "2"
    ),
    "reads through a link that it points at one file after another": Case(
        child("sh", "-c", "for f in m n; do ln -sf $f l; cat l; done; rm l"), f"{ONE}; cp n m", "11", TWO, "12"
    ),
    "the time of a folder": Case("return os.path.getmtime('d')", "mkdir d; touch -d @5 d", 5, "touch -d @6 d", 6),
    "replays though it lists its new folder and then adds to it": Case(
        "d = Path(os.urandom(4).hex()); d.mkdir(); n = len(os.listdir(d)); (d / 'a').touch(); return n", "", 0, ONE
    ),
    "replays though it empties its output folder first": Case(
        "import shutil; shutil.rmtree('out'); os.mkdir('out'); Path('out/n').write_text('1'); return 1",
        f"mkdir out; cd out; {ONE}",
        1,
        "touch other",
    ),
    "replays after a rewrite with the same bytes": Case(READ, ONE, "1", f"rm n; {ONE}"),
    "replays after a change and its reversal": Case(READ, ONE, "1", f"{TWO}; {ONE}"),
    "replays after a child's file is touched": Case(child("cat", "n"), ONE, "1", "touch n"),
    "replays after a file appears beside a Python script": Case(
        python("s.py"), "echo 'import json; print(1)' > s.py", "1", "touch other.py"
    ),
    "replays after an edit to a file that it only lists": Case("return os.listdir()", ONE, ["n"], "printf 22 > n"),
    "replays after others add to its log": Case("print(file=open('log', 'a')); return 1", "", 1, "echo more >> log"),
    "replays though it works through a scratch file": Case(
        f"Path('t').write_text('1'); os.rename('t', 'n'); {READ}", "", "1", "touch other"
    ),
    "replays though it makes its folder only once": Case(
        "Path('out').mkdir(exist_ok=True); Path('out/n').write_text('1'); return 1", "", 1, "touch out/other"
    ),
    "replays with the job that it runs": Case("return job.host.job('W', 'steady').run()", "", 7, "touch other"),
}
OTHER_TASKS = """
@task
def inner() -> str:
    return Path("case{}/n").read_text()

@task
def steady() -> int:
    return 7
""".format(list(CASES).index("a file that a job which it runs reads"))
NEVER_REPLAYS = {"a file that it reads and then updates"}


@pytest.fixture(scope="module", params=["ptrace", "audit"])
def shared(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("observed").resolve()
    tasks = (
        f"@task\ndef case{number}(job: Context):\n    os.chdir('case{number}')\n{textwrap.indent(case.body, '    ')}\n"
        for number, case in enumerate(CASES.values())
    )
    write_workflow(root, "".join(tasks) + OTHER_TASKS)
    if request.param == "audit":
        write_files(root, {"plugins.toml": "[plugins.observe]\nenabled = false\n"})
    # A worker serves only the variables that it began with, and each test has a home folder of its own.
    return Host(root), request.param, dict(os.environ, HOME=str(tmp_path_factory.mktemp("home")))


@pytest.mark.parametrize("name", CASES)
def test_case(name, shared, monkeypatch):
    host, method, environment = shared
    for variable in ("HOME", "PYTEST_CURRENT_TEST"):
        monkeypatch.setenv(variable, environment[variable] if variable == "HOME" else "")
    case, number = CASES[name], list(CASES).index(name)
    shutil.rmtree(folder := host.root / f"case{number}", ignore_errors=True)
    folder.mkdir()
    job = host.job("W", f"case{number}")

    subprocess.run(["bash", "-ec", case.before], cwd=folder, check=True, capture_output=True)
    assert (job.run(), job.record.info["observed"]) == (case.first, method)
    if method == "ptrace" and name not in NEVER_REPLAYS:
        assert (job.run(), job.replayed) == (case.first, True)
    subprocess.run(["bash", "-ec", case.change], cwd=folder, check=True)
    assert job.run() == (case.first if case.second is None else case.second)
    if case.second is not None or method == "ptrace":
        assert job.replayed == (case.second is None)


VARIABLES = {
    "through the standard library": "return os.path.expandvars('$CASE_N')",
    "as bytes": "return os.environb[b'CASE_N'].decode()",
    "from a copy": "return dict(os.environ)['CASE_' + 'N']",
    "in a thread": "import concurrent.futures as f; return f.ThreadPoolExecutor().submit(os.getenv, 'CASE_N').result()",
    "in a fork": "import multiprocessing as m; return m.get_context('fork').Pool(1).apply(os.getenv, ['CASE_N'])",
    "on a command line": child("sh", "-c", "echo $CASE_N"),
    "in a shell script": child("sh", "s.sh"),
    "by a Python child": python("-c", "import os; print(os.environ['_'.join(['CASE', 'N'])])"),
    "by a job that it runs": "return job.host.job('W', 'case0').run()",
}


@pytest.mark.parametrize("observe", ["true", "false"])
def test_a_variable_counts_however_it_is_read_and_its_value_is_never_stored(observe, root, home, monkeypatch):
    write_files(home, {".config/scouthost/plugins.toml": f"[plugins.observe]\nenabled = {observe}\n"})
    write_files(root, {"s.sh": 'echo "${CASE_N}"'})
    tasks = (f"@task\ndef case{n}(job: Context):\n    {body}\n" for n, body in enumerate(VARIABLES.values()))
    write_workflow(root, "".join(tasks))
    host = Host(root)
    for value, is_replay in (("first-secret", False), ("second-secret", False), ("first-secret", True)):
        monkeypatch.setenv("CASE_N", value)
        for number, name in enumerate(VARIABLES):
            job = host.job("W", f"case{number}")
            assert (name, job.run(), job.replayed) == (name, value, is_replay)
    assert not any("-secret" in file.read_text() for file in (*root.rglob("*.info"), *root.glob("var/cache/*/*.json")))


def test_results_are_never_overwritten_and_earlier_data_replays_its_own(root, host, cli):
    write_workflow(root, f"@task\ndef value() -> str:\n    {READ}")
    job, runs = host.job("W", "value"), []
    for text in ("1", "22", "1"):
        write_files(root, {"n": text})
        if text == "22":
            assert cli("workflow", "task", "--dry-run", "W", "value").stdout.endswith("  file n changed\n")
        runs.append((job.run(), job.replayed, job.id))
    assert [run[:2] for run in runs] == [("1", False), ("22", False), ("1", True)]
    assert runs[0][2] == runs[2][2] != runs[1][2]
    assert [host.jobs.get(id).path.read_text() for _, _, id in runs] == ["1", "22", "1"]
    assert cli("job", "why", runs[1][2]).stdout.endswith("\n  file n changed\n")
    assert "reads: n  changed" in cli("job", "prov", runs[1][2]).stdout
    copy = shutil.copytree(root, root.with_name("copy"), ignore=shutil.ignore_patterns("var"))
    (same := Host(copy).job("W", "value")).run()
    assert same.id == runs[0][2]


def test_a_clean_run_with_other_bytes_gets_another_id_and_is_the_one_that_replays(root, host):
    write_workflow(root, "@task\ndef value() -> str:\n    return os.urandom(8).hex()")
    job = host.job("W", "value")
    first, path = job.run(), job.path
    second = job.run(clean=True)
    assert (path.read_text(), job.path.read_text(), job.run(), job.replayed) == (first, second, second, True)
    job.clean()
    assert list(path.parent.iterdir()) == []


def test_a_path_into_its_own_files_stays_true_and_those_files_count_for_a_dependent(root, host):
    source = """
        @task
        def split(job: Context) -> str:
            (job.files / "part").write_text(Path("n").read_text())
            return "done"

        @task
        def where(job: Context) -> str:
            (job.files / "part").write_text(Path("n").read_text())
            return str(job.files / "part")

        @task
        def joined(result: Annotated[Path, Dep(split)]) -> str:
            return Path(f"{result}.files/part").read_text()
    """
    write_workflow(root, source)
    for text in "121":
        write_files(root, {"n": text})
        assert (host.job("W", "joined").run(), (root / host.job("W", "where").run()).read_text()) == (text, text)


def test_observe_false_is_the_authors_word_and_allows_another_tracer(root, host):
    body = "subprocess.run(['strace', '-o', '/dev/null', 'true'], check=True)\n    import late"
    write_workflow(root, f"@task(observe=False)\ndef value():\n    {body}\n    return late.N + Path('n').read_text()")
    job, results = host.job("W", "value"), []
    for code, data in ("aa", "ab", "bb"):
        write_files(root, {"late.py": f"N = {code!r}", "n": data})
        results.append(job.run())
    assert results == ["aa", "aa", "bb"]


def test_an_unobserved_job_rests_on_a_module_that_it_finds_through_a_link_and_a_parent_folder(root, host):
    write_workflow(
        root,
        """
        @task(observe=False)
        def value():
            sys.path.insert(0, os.path.abspath("scripts") + "/../lib")
            import late
            return late.N
        """,
    )
    (root / "shared/scripts").mkdir(parents=True)
    (root / "scripts").symlink_to("shared/scripts")
    for number in (1, 22):
        write_files(root, {"shared/lib/late.py": f"N = {number}"})
        assert host.job("W", "value").run() == number


def test_what_a_job_reads_counts_also_if_a_dependency_left_no_record(root, host):
    source = """
        @task(effect="read")
        def look() -> str:
            return "same"

        @task
        def value(looked: Annotated[str, Dep(look)]) -> str:
            return Path("n").read_text()
    """
    write_workflow(root, source)
    job, runs = host.job("W", "value"), []
    for text in "112":
        write_files(root, {"n": text})
        runs.append((job.run(), job.replayed))
    assert runs == [("1", False), ("1", True), ("2", False)]


def test_a_version_stands_for_the_code_alone(root, host):
    write_workflow(root, "@task(version='1')\ndef value():\n    import late\n    return late.N + Path('n').read_text()")
    job, results = host.job("W", "value"), []
    for code, data in ("aa", "ba", "bb"):
        write_files(root, {"late.py": f"N = {code!r}", "n": data})
        results.append(job.run())
    assert results == ["aa", "aa", "bb"]


def test_a_file_that_another_process_changes_during_the_job_keeps_it_from_replaying(root, host):
    edit = "Path('/proc/self/cwd/n').write_text('22')"  # by a way that is not taken for the job's own
    write_workflow(root, f"@task\ndef value():\n    n = Path('n').read_text()\n    {edit}\n    return n")
    write_files(root, {"n": "1"})
    job = host.job("W", "value")
    assert (job.run(), job.warnings) == ("1", ["n changed while value ran, so this result will not be replayed."])
    assert job.run() == "22"


def test_the_network_is_recorded_and_shown_on_each_replay(root, host):
    body = "with socket.create_server(('127.0.0.1', 0)) as s, socket.create_connection(s.getsockname()): return 1"
    write_workflow(root, f"import socket\n@task\ndef value():\n    {body}")
    job = host.job("W", "value")
    for is_replay in (False, True):
        assert (job.run(), job.replayed) == (1, is_replay)
        assert job.warnings[0].startswith("value used the network (127.0.0.1:")
    assert job.record.info["network"][0].startswith("127.0.0.1:")


def test_what_a_dep_each_function_lists_counts(root, host):
    source = """
        @task
        def size(file: InputFile) -> int:
            return len(file.read_text())

        @task
        def total(n: Annotated[list[int], Dep.each(lambda: [Dep(size, {"file": f}) for f in Path("in").glob("*")])]):
            return sum(n)
    """
    write_workflow(root, source)
    for name, expected in (("a", 1), ("b", 2)):
        write_files(root, {f"in/{name}": "x"})
        assert Host(root).job("W", "total").run() == expected


LOOKUPS = {
    "a name from a data file": "import pkgutil; return pkgutil.resolve_name(Path('name').read_text())()",
    "a module that is imported late": "import late; return late.f()",
    "a query that is given its name": "import asks; return asks.caller_for(Path('name').read_text()[-3:].upper())",
}


@pytest.mark.parametrize("lookup", LOOKUPS)
def test_code_that_no_syntax_names_counts_once_it_is_seen_to_be_looked_up(lookup, root, host, monkeypatch):
    asks = "import sys\ndef caller_for(name):\n    return sys._getframe(1).f_globals[name]"
    write_files(root.parent, {"lib/site-packages/asks.py": asks})
    monkeypatch.syspath_prepend(root.parent / "lib/site-packages")
    write_files(root, {"name": "helpers.h:one", "late.py": "from helpers.h import one as f"})
    for number in (1, 2):
        write_files(root, {"share/helpers/h.py": f"def one():\n    return {number}"})
        write_workflow(root, f"ONE = {number}\n@task\ndef value():\n    {LOOKUPS[lookup]}")
        assert host.job("W", "value").run() == number


def test_a_module_that_was_missing_counts_when_it_is_installed(root, host, monkeypatch):
    (site := root.parent / "lib/site-packages").mkdir(parents=True)
    monkeypatch.syspath_prepend(site)
    body = "try:\n        import faster\n    except ImportError:\n        return 'slow'\n    return 'fast'"
    write_workflow(root, f"@task\ndef value():\n    {body}")
    job = host.job("W", "value")
    for files, expected in (
        ({}, ("slow", False)),
        ({"other.py": ""}, ("slow", True)),
        ({"faster.py": ""}, ("fast", False)),
    ):
        write_files(site, files)
        assert (job.run(), job.replayed) == expected


def test_a_new_draft_recomputes_no_other_task(root, host):
    draft = (
        "from pathlib import Path\nfrom scouthost import *\nLIMIT = 3\n@task\ndef {}():\n    return Path('n').exists()"
    )
    write_files(root, {"share/tasks/a.py": draft.format("a")})
    job = host.job("project", "a")
    job.run()
    write_files(root, {"share/tasks/b.py": draft.format("b"), "share/helpers/h.py": "def h(): ...", "notes.md": ""})
    assert (job.run(), job.replayed) == (False, True)
