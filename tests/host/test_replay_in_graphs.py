"""What a replay rests on where jobs use other jobs, and in a copy of the project."""

import os
import shutil
import time

import pytest

from scouthost import Host
from support.files import write_files
from support.projects import run_value, write_workflow

pytestmark = pytest.mark.slow

READ = """
@task
def read(file: str = "n") -> int:
    return int(Path(file).read_text())
"""
NESTING = """
@task
def value(job: Context, inner: str) -> int:
    try:
        return job.host.job("W", inner).run()
    except TaskError:
        return -1
"""
TOTAL = """
@task
def {name}(parts: Annotated[list[int], Dep.each(lambda: [Dep(read, {{"file": str(file)}}) for file in {files}])]):
    return sum(parts)
"""
NEWEST = "max(Path('runs').iterdir(), key=os.path.getmtime)"


def test_a_job_that_caught_anothers_failure_runs_again(root):
    write_workflow(root, READ + NESTING)
    assert run_value(root, inner="read") == (-1, False)
    write_files(root, {"n": "5"})
    assert [run_value(root, inner="read") for _ in range(2)] == [(5, False), (5, True)]


def test_a_job_rests_on_what_listed_the_dependencies_of_a_job_that_it_ran(root):
    write_workflow(root, READ + NESTING + TOTAL.format(name="total", files="Path('data').iterdir()"))
    write_files(root, {"data/a": "1"})
    assert [run_value(root, inner="total") for _ in range(2)] == [(1, False), (1, True)]
    write_files(root, {"data/b": "5"})
    assert run_value(root, inner="total") == (6, False)


@pytest.mark.parametrize(
    ("source", "inputs"),
    [
        (READ + TOTAL.format(name="value", files=f"[{NEWEST} / 'n']"), {}),
        (f"{NESTING}\n@task\ndef newest() -> int:\n    return int(({NEWEST} / 'n').read_text())", {"inner": "newest"}),
    ],
    ids=["in Dep.each", "in a job that it runs"],
)
def test_the_time_of_a_folder_counts(root, source, inputs):
    write_workflow(root, source)
    write_files(root, {"runs/a/n": "1", "runs/b/n": "2"})
    os.utime(root / "runs/a", (5, 5))
    assert run_value(root, **inputs)[0] == 2
    os.utime(root / "runs/b", (1, 1))
    assert run_value(root, **inputs)[0] == 1


def test_the_times_of_folders_that_do_not_matter_keep_no_job_from_replaying(root, tmp_path):
    source = f"""
        OUT = Path("results").resolve()

        @task
        def value() -> int:
            return 1

        @task
        def timed() -> int:
            return int(os.path.getmtime("n")) + os.path.isdir({str(tmp_path / "busy")!r})
    """
    write_workflow(root, source)
    write_files(tmp_path, {"busy/a": "", "project/results/a": "", "project/n": ""})
    timed = Host(root).job("W", "timed")
    timed.run()
    run_value(root)
    write_files(tmp_path, {"busy/b": ""})
    timed.run()
    write_files(root, {"results/b": ""})
    assert (timed.replayed, run_value(root)) == (True, (1, True))


@pytest.mark.parametrize("dep", ["Dep(same, {'n': NOW})", "Dep.each(lambda: [Dep(same, {'n': time.time_ns()})])"])
def test_a_dependencys_input_from_the_clock_is_taken_anew_by_each_command(root, dep):
    source = f"""
        NOW = time.time_ns()

        @task
        def same(n: int) -> int:
            return n

        @task
        def value(n: Annotated[Any, {dep}]) -> int:
            return n[0] if isinstance(n, list) else n
    """
    write_workflow(root, source)
    run_value(root)
    between = time.time_ns()
    assert run_value(root)[0] > between


def test_a_dependency_that_times_itself_costs_a_replay_no_load(root):
    source = """
        print(file=open("loads", "a"))

        def fit():
            return time.time()

        @task
        def timed(method: Literal["fit"] = "fit") -> int:
            return int(fit() > 0)

        @task
        def value(one: Annotated[int, Dep(timed)], many: Annotated[list[int], Dep.each(lambda: [Dep(timed)])]) -> int:
            return one
    """
    write_workflow(root, source)
    assert [run_value(root), run_value(root), (root / "loads").read_text()] == [(1, False), (1, True), "\n"]


def test_the_same_bytes_under_another_type_or_extension_are_another_dependency(root):
    results = []
    for options, returns, result in (("", "str", "'21'"), ("", "int", "21"), ("extension='tsv'", "int", "21")):
        source = f"""
            @task({options})
            def made() -> {returns}:
                return {result}

            @task
            def value(n: Annotated[Any, Dep(made)], file: Annotated[Path, Dep(made)]) -> list:
                return [n * 2, file.suffix]
        """
        write_workflow(root, source)
        results.append(run_value(root)[0])
    assert results == [["2121", ""], [42, ".json"], [42, ".tsv"]]


def test_a_job_sees_what_a_write_job_before_it_has_changed(root):
    source = """
@task(effect="write")
def fetch() -> str:
    if not os.path.exists("n") or Path("n").read_text() != Path("remote").read_text():
        Path("n").write_text(Path("remote").read_text())
    return "done"

@task
def value(fetched: Annotated[str, Dep(fetch)], n: Annotated[int, Dep(read)]) -> int:
    return n
"""
    write_workflow(root, READ + source)
    runs = []
    for text in ("1", "1", "22"):
        write_files(root, {"remote": text})
        runs.append(run_value(root))
    assert runs == [(1, False), (1, True), (22, False)]


COPIED = {
    "a result": "@task\ndef where() -> str:\n    return os.path.abspath('n')\n"
    "@task\ndef value(file: Annotated[str, Dep(where)]) -> int:\n    return int(Path(file).read_text())",
    "a default": "@task\ndef value(file: str = os.path.abspath('n')) -> int:\n    return int(Path(file).read_text())",
    "a listed dependency": READ + TOTAL.format(name="value", files="[os.path.abspath('n')]"),
}


@pytest.mark.parametrize("name", COPIED)
def test_a_copy_reads_its_own_files_though_the_originals_path_was_in(name, root, tmp_path):
    write_workflow(root, COPIED[name])
    write_files(root, {"n": "1"})
    assert run_value(root) == (1, False)
    copy = shutil.copytree(root, tmp_path / "copy")
    write_files(copy, {"n": "22"})
    assert run_value(copy) == (22, False)


def test_a_copy_whose_code_names_the_original_rests_on_the_originals_files(root, tmp_path):
    write_workflow(root, f"@task\ndef value() -> int:\n    return int(Path({str(root / 'n')!r}).read_text())")
    write_files(root, {"n": "1"})
    run_value(root)
    copy = shutil.copytree(root, tmp_path / "copy")
    write_files(root, {"n": "22"})
    assert run_value(copy) == (22, False)


def test_a_link_inside_an_input_folder_counts_by_its_target(root):
    write_workflow(root, "@task\ndef value(folder: InputDir) -> str:\n    return (folder / 'latest').resolve().name")
    write_files(root, {"d/a": "same", "d/b": "same"})
    for name in "ab":
        (root / "d/latest").unlink(missing_ok=True)
        (root / "d/latest").symlink_to(name)
        assert [run_value(root, folder="d") for _ in range(2)] == [(name, False), (name, True)]
