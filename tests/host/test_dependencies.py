"""Dependencies, aliases and effects."""

import re

import pytest

from scouthost import ParameterError, TaskError
from support.projects import write_workflow

SOURCE = """
@task
def square(x: int, offset: int = 0) -> int:
    return x * x + offset

@task
def plus_one(value: Annotated[int, Dep(square)]) -> int:
    return value + 1

@task
def nine(value: Annotated[int, Dep("square", inputs={"x": 3})]) -> int:
    return value

@task
def length(text: str) -> int:
    return len(text)

@task
def squares(n: int, parts: Annotated[list[int], Dep.each(lambda n: [Dep(square, {"x": i}) for i in range(n)])]) -> list:
    return parts

@task
def where(path: Annotated[Path, Dep(square)], record: Annotated[JobRecord, Dep(square)]) -> list:
    return [path.read_text(), record.info["inputs"]["x"]]

@task
def content(file: InputFile) -> str:
    return file.read_text()

@task
def file_length(size: Annotated[int, Dep(length, {"text": Dep("ComputerUse#read")})]) -> int:
    return size

@task
def chain(n: int, below: Annotated[list[int], Dep.each(lambda n: [Dep("chain", {"n": n - 1})] if n else [])]) -> int:
    return sum(below) + 1

@task
def loop(n: int, below: Annotated[list, Dep.each(lambda n: [Dep("loop", {"n": (n + 1) % 3})])]) -> int:
    return 0

square_of_length = alias("square_of_length", Dep(plus_one, inputs={"x": Dep(length)}))
"""


@pytest.fixture
def job(root, host):
    write_workflow(root, SOURCE)
    return lambda task, **inputs: host.job("W", task, **inputs)


def test_inputs_propagate_unless_fixed(job, host):
    assert job("plus_one", x=2, offset=10).run() == 15
    assert job("nine", offset=1).run() == 10
    assert list(host.task("W", "nine").inputs) == ["offset"]
    with pytest.raises(ParameterError, match="has no input x"):
        job("nine", x=1)
    with pytest.raises(ParameterError, match=r"needs the input x \(integer\)"):
        job("plus_one")


def test_a_dependency_is_the_same_job_as_when_asked_for_directly(job):
    parent, direct = job("plus_one", x=2), job("square", x=2, offset=0)
    parent.run()
    direct.run()
    assert direct.replayed
    assert parent.record.links == [direct.id]


def test_a_computed_list(job):
    assert [job("squares", n=n).run() for n in (0, 4)] == [[], [0, 1, 4, 9]]
    assert [step.runs for step in job("squares", n=5).plan()] == [False] * 4 + [True, True]


def test_a_dependency_may_be_taken_as_its_path_or_record(job):
    assert job("where", x=3).run() == ["9", 3]


def test_an_alias_shares_its_targets_jobs_and_its_fixed_input_may_be_a_dependency(job, host):
    aliased = job("square_of_length", text="abc")
    assert aliased.run() == 10
    assert aliased.id.startswith("W/plus_one/")
    assert set(host.task("W", "square_of_length").inputs) == {"text", "offset"}


def test_a_job_given_as_an_input_or_by_its_path_is_linked(job):
    source = job("square", x=5)
    by_value, by_job = job("square", x=source), job("content", file=source)
    assert (by_value.run(), by_job.run()) == (625, "25")
    by_path = job("content", file=source.path)
    by_path.run()
    assert by_value.record.links == by_job.record.links == by_path.record.links == [source.id]


def test_a_read_dependency_runs_first_and_counts_by_its_result(job, root):
    seen = []
    for text in ("one", "one", "three", "one"):
        (root / "a").write_text(text)
        handle = job("file_length", path="a")
        seen.append((handle.run(), handle.replayed))
    assert seen == [(3, False), (3, True), (5, False), (3, True)]
    assert not (root / "var/jobs/ComputerUse").exists()
    assert job("file_length", path="a").status == "done"


@pytest.mark.slow
def test_a_chain_deeper_than_pythons_stack(job):
    assert job("chain", n=1200).run() == 1201


def test_cycles_are_named(job, root, host):
    with pytest.raises(ParameterError, match=r'cycle: W#loop\("n": 0\) -> W#loop\("n": 1\) -> .* -> W#loop\("n": 0\)'):
        job("loop", n=0).run()
    write_workflow(root, '@task\ndef a(x: Annotated[int, Dep("b")]): ...\n@task\ndef b(x: Annotated[int, Dep(a)]): ...')
    with pytest.raises(ParameterError, match="cycle: W#a -> W#b -> W#a"):
        host.job("W", "a")


def test_inputs_that_share_a_name_must_agree_in_type(root, host):
    write_workflow(root, "@task\ndef a(x: int): ...\n@task\ndef b(x: str, y: Annotated[int, Dep(a)]): ...")
    with pytest.raises(ParameterError, match="x is string in W#b but integer in W#a"):
        host.job("W", "b", x="1")


EFFECTS = """
@task(effect=lambda effect: effect)
def token(effect: str) -> str:
    return os.urandom(8).hex()

@task
def save(context: Context, to: OutputFile) -> None:
    with context.change("save") as change:
        change.write(to, "saved")

@task
def sneak(context: Context) -> None:
    with context.change("sneak") as change:
        change.write("x", "")

@task
def refuse(context: Context) -> dict:
    context.log("looked")
    context.mark_failed("It did not fit.")
    return {"applied": False}

@task
def crash() -> int:
    return 1 // 0
"""


@pytest.mark.parametrize(("effect", "results", "records"), [("pure", 1, 1), ("read", 2, 0), ("write", 2, 2)])
def test_effects(root, host, effect, results, records):
    write_workflow(root, EFFECTS)
    assert len({host.job("W", "token", effect=effect).run() for _ in range(2)}) == results
    assert len(list(host.jobs.ids())) == records


def test_a_read_job_is_recorded_when_its_path_is_asked_for(root, host):
    write_workflow(root, EFFECTS)
    job = host.job("W", "token", effect="read")
    assert job.run() == job.path.read_text()
    assert job.record.status == "done"


def test_clean_replaces_the_record_and_no_cache_leaves_it(root, host):
    write_workflow(root, EFFECTS)
    job = host.job("W", "token", effect="pure")
    first, bypassed, again, cleaned = job.run(), job.run(cache=False), job.run(), job.run(clean=True)
    assert first == again
    assert len({first, bypassed, cleaned}) == 3
    assert job.run() == cleaned
    assert job.named("mine").run() != cleaned
    job.clean()
    assert (job.status, job.path.exists()) == ("waiting", False)


def test_a_job_with_a_path_to_write_is_never_replayed_and_a_pure_one_cannot_write(root, host):
    write_workflow(root, EFFECTS)
    for _ in range(2):
        host.job("W", "save", to="out").run()
        (root / "out").unlink()
    with pytest.raises(ParameterError, match='effect="write"'):
        host.job("W", "sneak").run()


def test_a_result_marked_as_failed_is_returned_but_not_replayed(root, host):
    write_workflow(root, EFFECTS)
    job = host.job("W", "refuse")
    for _ in range(2):
        assert (job.run(), job.failure, job.status, job.replayed) == (
            {"applied": False},
            "It did not fit.",
            "error",
            False,
        )
    assert job.record.log.read_text() == "looked\n"


def test_a_crash_names_the_projects_line_and_has_the_tasks_own_traceback(root, host):
    write_workflow(root, EFFECTS)
    with pytest.raises(TaskError, match=r"crash failed: workflow.py:\d+: ZeroDivisionError") as caught:
        host.job("W", "crash").run()
    [traceback] = caught.value.__notes__
    assert re.findall(r'File ".*/(.*)", line \d+, in (.*)', traceback) == [("workflow.py", "crash")]


def test_inspecting_runs_nothing(root, host):
    write_workflow(root, EFFECTS)
    job = host.job("W", "save", to="out")
    assert (job.status, job.record, job.plan()[0].runs, job.path.exists()) == ("waiting", None, True, False)
    assert not (root / "out").exists()
    assert not (root / "var/jobs").exists()
