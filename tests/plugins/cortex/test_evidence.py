import shutil

import pytest

from scouthost import AccessDenied, Caller, Citation, ParameterError
from support.cortex import Cortex
from support.files import write_files

WORKFLOW = '''
    from typing import Annotated
    from scouthost import Dep, InputFile, Workflow, task

    @task
    def words(file: InputFile) -> int:
        """Count."""
        return len(file.read_text().split())

    @task
    def double(count: Annotated[int, Dep(words)]) -> int:
        """Double."""
        return 2 * count

    workflow = Workflow("Study", [words, double])
'''


@pytest.fixture
def study(cortex, root):
    write_files(root, {"workflow.py": WORKFLOW, "data.txt": "a b c", "more.txt": "d"})
    (job := cortex.host.job("Study", "double", file="data.txt")).run()
    return job


def test_a_changed_file_flags_the_claim_until_it_is_confirmed(cortex, root, study):
    cortex.write(path="c", content="Three words.", evidence=["data.txt"])
    (root / "data.txt").touch()
    assert cortex.flags("c") == []
    (root / "data.txt").write_text("a b")
    assert cortex.flags("c") == ["[stale] evidence changed: file data.txt has changed"]
    cortex.edit(name="c", find="Three", replace="Two", evidence=["./data.txt"])
    assert cortex.flags("c") == []
    cortex.restore(name="c", version=1)
    (root / "data.txt").unlink()
    assert cortex.flags("c") == ["[stale] evidence changed: file data.txt is gone"]


def test_a_job_is_stale_when_a_file_behind_it_changes(cortex, root, study):
    cortex.write(path="c", content="Six.", evidence=[study.id, f"job={study.id}", str(study.path)])
    assert {item["digest"] for item in cortex.versions("c")[0]["evidence"]} == {study.record.digest}
    assert cortex.flags("c") == []
    (root / "data.txt").write_text("a b")
    assert cortex.flags("c") == [f"[stale] evidence changed: job {study.id} read data.txt, which has changed"]


def test_a_job_is_stale_when_its_result_is_altered_or_gone(cortex, study):
    cortex.write(path="c", content="Six.", evidence=[study.id])
    study.path.write_text("7")
    assert cortex.flags("c")[0].endswith("gone or altered")
    cortex.host.jobs.remove(study.id)
    assert cortex.flags("c")[0].endswith("no longer recorded")
    study.run()
    assert cortex.flags("c") == []


def test_how_evidence_carries_from_version_to_version(cortex, root, study):
    cortex.write(path="c", content="1", evidence=["data.txt"])
    cortex.write(path="c", content="2", mode="append", evidence=["more.txt"])
    cortex.write(path="c", content="3")
    cortex.write(path="c", content="4", evidence=["more.txt"])
    cortex.edit(name="c", find="4", replace="5", evidence=[])
    write_files(root, {"data.txt": "", "more.txt": ""})
    assert [len(cortex.flags("c", version=number)) for number in range(1, 6)] == [1, 2, 2, 1, 0]


def test_bad_evidence_stops_the_write(cortex, root):
    (root.parent / "outside").write_text("x")
    with pytest.raises(ParameterError, match="neither a file in the project nor a job"):
        cortex.write(path="c", content="x", evidence=["typo.txt"])
    with pytest.raises(AccessDenied):
        cortex.write(path="c", content="x", evidence=["../outside"])
    assert cortex.rows() == []


def test_evidence_survives_a_move_of_the_project(cortex, root, study):
    cortex.write(path="c", content="x", evidence=["data.txt", study.id])
    moved = Cortex(shutil.move(root, root.with_name("moved")))
    assert moved.flags("c") == []


def test_in_a_shared_store_evidence_is_checked_in_its_own_project(cortex, root, study):
    cortex.write(path="c", content="x", evidence=["data.txt", study.id])
    cortex.move(type="artifacts", name="c", to="user")
    write_files(root.parent, {"reader/data.txt": "something else"})
    reader = Cortex(root.parent / "reader")
    assert reader.flags("c") == []
    (root / "data.txt").write_text("changed")
    assert reader.flags("c")[0] == f"[stale] evidence changed: file data.txt of {root} has changed"
    confined = Cortex(root.parent / "reader", caller=Caller(client="editor"))
    assert [line.split()[0] for line in confined.flags("c")] == ["[unchecked]"] * 2

    cortex.move(type="artifacts", name="c", to="current", map="user")
    assert all("project" not in item for item in cortex.versions("c")[0]["evidence"])


def test_artifacts_cite_their_jobs_and_evidence(cortex, study):
    cortex.write(path="claims/c", content="x", evidence=["more.txt", study.id])
    first = cortex.job.id
    cortex.write(path="claims/c", content="y", evidence=[])
    cited = cortex.host.plugins.collect("scouthost_citations", host=cortex.host)
    assert cited == [Citation("cortex:artifacts/claims/c", (first, study.id, cortex.job.id), ("more.txt",))]


def test_an_unreadable_sidecar_fails_the_citations(cortex):
    write_files(cortex.artifacts, {"a": "", "a.info": "{"})
    with pytest.raises(ParameterError, match="not valid JSON"):
        cortex.host.plugins.call("scouthost_citations", host=cortex.host)


def _count_of_count(cortex, file):
    """Return the id of a job that is given another job, which reads the file."""
    (job := cortex.host.job("Study", "words", file=cortex.host.job("Study", "words", file=file))).run()
    return job.id


@pytest.mark.parametrize("at_once", [True, False])
def test_one_task_on_two_other_jobs_is_two_items(cortex, root, study, at_once):
    first, second = _count_of_count(cortex, "data.txt"), _count_of_count(cortex, "more.txt")
    cortex.write(path="c", content="Equal.", evidence=[first, second] if at_once else [first])
    if not at_once:
        cortex.write(path="c", content="Both.", mode="append", evidence=[second])
    (root / "data.txt").write_text("a b")
    assert cortex.flags("c") == [f"[stale] evidence changed: job {first} read data.txt, which has changed"]
    cortex.write(path="c", content="Still.", mode="append", evidence=[_count_of_count(cortex, "data.txt")])
    assert cortex.flags("c") == []


def test_a_stored_call_without_its_given_jobs_is_replaced_by_a_later_run(cortex, root, study):
    cortex.write(path="c", content="One.", evidence=[_count_of_count(cortex, "data.txt")])
    call, info = cortex.versions("c")[0]["evidence"][0]["call"], cortex.artifacts / "c.info"
    info.write_text(info.read_text().replace(call, call[:16]))
    (root / "data.txt").write_text("a b")
    assert cortex.flags("c") != []
    cortex.write(path="c", content="Still.", mode="append", evidence=[_count_of_count(cortex, "data.txt")])
    assert cortex.flags("c") == []
