"""A job's record, parsed."""

import json
import random

import pytest

from scouthost import JobDetails, TaskError
from support.files import write_info
from support.projects import write_workflow

SOURCE = """
@task(effect="read")
def look() -> str:
    return "seen"

@task
def broken() -> int:
    raise ValueError("no")

@task
def rich(job: Context, looked: Annotated[str, Dep(look)], lost: Annotated[int | None, Dep(broken, may_fail=True)]):
    job.log("begun")
    job.warn("careful")
    (job.files / "part").write_text(looked)
    Path("out.txt").write_text("written")

@task(effect="write")
def marked(job: Context) -> str:
    job.note_files(wrote={"gone": None}, seen={}, unseen=["its input"], repeat=("look", {}))
    job.mark_failed("not good")
    return "partial"

@task
def dying() -> int:
    os._exit(3)
"""


@pytest.fixture
def records(root, host):
    write_workflow(root, SOURCE)
    host.job("W", "rich").run()
    host.job("W", "marked").run()
    with pytest.raises(TaskError):
        host.job("W", "dying").run()
    return {id.split("/")[1]: host.jobs.get(id) for id in host.jobs.ids()}


def test_details_say_all_that_a_record_does(records):
    assert {name: record.status for name, record in records.items()} == {
        "rich": "done",
        "broken": "error",
        "marked": "error",
        "dying": "aborted",
    }
    for record in records.values():
        assert json.loads(json.dumps(record.details.to_json())) == record.info
        assert "warnings" in record.info

    rich, marked = records["rich"].details, records["marked"].details
    assert [(used.task, used.id is None, used.digest is None) for used in rich.dependencies] == [
        ("W#look", True, False),
        ("W#broken", False, True),
    ]
    assert (rich.outputs["part"].size, list(rich.wrote), rich.call.task) == (4, ["out.txt"], "rich")
    assert (marked.error.message, marked.call.task) == ("not good", "look")
    assert records["dying"].info["error"].keys() == {"type", "message", "traceback"}


def test_any_optional_keys_may_be_missing_and_unknown_ones_are_ignored(records):
    chance = random.Random(7)
    for _ in range(200):
        info = chance.choice(list(records.values())).info
        kept = {
            key: value for key, value in info.items() if key not in JobDetails._field_defaults or chance.random() < 0.5
        }
        assert JobDetails.from_json(kept | {"later": 1}).to_json() == kept


@pytest.mark.parametrize("key", ["dependencies", "error", "result", "outputs"])
def test_a_record_that_was_edited_into_another_shape_reads_as_none(host, records, key):
    record = records["rich"]
    write_info(host, record.id, record.info | {key: "text"})
    assert host.jobs.read(record.id) is None
