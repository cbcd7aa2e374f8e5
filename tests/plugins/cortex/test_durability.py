"""Many processes at once, and kill -9 at every step."""

import itertools
import json
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from scouthost import ParameterError, StorageMap
from scouthost_agent import read_chat
from scouthost_cortex.artifacts.artifact import Artifact
from scouthost_cortex.store.shelf import Resource, Shelf
from support.cortex import Cortex, fingerprint
from support.cortex_kills import killer
from support.files import write_files

pytestmark = pytest.mark.slow

FORK = multiprocessing.get_context("fork")


def in_processes(count, work):
    """Run `work(number)` in processes that start together, and return their exit codes."""
    barrier = FORK.Barrier(count)
    processes = [FORK.Process(target=lambda n=n: (barrier.wait(), work(n))) for n in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_eight_processes_in_two_projects_append_to_one_artifact(cortex, other):
    other.write(path="log", content="start")
    cortex.history(name="log")  # or each process would load the plugins anew
    maps = ("other", None)

    def append(number):
        for line in range(5):
            (cortex, other)[number % 2].write(
                path="log", content=f"{number}-{line}", mode="append", map=maps[number % 2]
            )
            assert "external" not in cortex.history(name="log")

    assert in_processes(8, append) == [0] * 8
    lines = other.text("log").split("\n")
    assert sorted(lines[1:]) == [f"{number}-{line}" for number in range(8) for line in range(5)]
    assert other.all_texts("log") == ["\n".join(lines[:count]) for count in range(1, 42)]


def test_of_eight_writers_that_expect_one_version_one_wins(cortex):
    cortex.write(path="a", content="start")

    def write(number):
        try:
            cortex.write(path="a", content=str(number), expected_version=1)
        except ParameterError:
            sys.exit(2)

    codes = in_processes(8, write)
    assert sorted(codes) == [0] + [2] * 7
    assert cortex.all_texts("a") == ["start", str(codes.index(0))]


def test_appends_follow_an_artifact_that_is_being_moved(cortex, other, monkeypatch):
    cortex.write(path="log", content="start")
    monkeypatch.setenv("SCOUTHOST_CORTEX_WRITE_MAP", "other")  # so that both maps may be changed unnamed

    def work(number):
        for line in range(6):
            if number:
                cortex.write(path="log", content=f"{number}-{line}", mode="append")
            else:
                cortex.move(type="artifacts", name="log", to=("other", "current")[line % 2])

    assert in_processes(3, work) == [0] * 3
    assert cortex.rows() == [("log", "current")]
    assert len(set(cortex.text("log").split())) == 13


def test_eight_processes_continue_one_conversation(cortex, model):
    model.default = lambda request: f"{request.prompt} after {len(request.messages) // 2}"
    cortex.turn(conversation="c", prompt="first")
    assert in_processes(8, lambda number: cortex.turn(conversation="c", prompt=f"p{number}")) == [0] * 8
    messages = read_chat(cortex.store / "conversations/c")
    prompts, answers = ([text for role, text in messages if role == wanted] for wanted in ("user", "assistant"))
    assert sorted(prompts) == ["first", *(f"p{number}" for number in range(8))]
    assert answers == [f"{prompt} after {turns}" for turns, prompt in enumerate(prompts)]


def test_a_killed_turn_leaves_the_conversation_free_and_the_prompt_kept(cortex, model):
    model.script("One.", lambda _: os.kill(turn.pid, signal.SIGKILL) or "Lost.", "Three.")
    cortex.turn(conversation="c", prompt="1")
    turn = FORK.Process(target=lambda: cortex.turn(conversation="c", prompt="2"))
    turn.start()
    turn.join()
    cortex.turn(conversation="c", prompt="3")
    assert [text for _, text in model.requests[-1].messages] == ["1", "One.", "3"]
    assert "2" in [path.read_text() for path in cortex.host.jobs.folder.rglob("prompt.txt")]


@pytest.fixture
def far(root):
    """A project on another file system, attached as the map `far`."""
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == root.stat().st_dev:
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        write_files(root, {"cortex_path_map.yaml": f"maps: {{far: {folder}}}"})
        yield Cortex(Path(folder))


@pytest.fixture(scope="module")
def is_killed():
    with killer() as run:
        yield run


@pytest.fixture
def after_each_kill(cortex, is_killed):
    def kills(owner, task, inputs, stores):
        """Yield after a kill at each step of a change to `d/a` in the owner's store, and after a whole run."""
        for text in ("one", "two"):
            owner.write(path="d/a", content=text)
        start = shutil.copytree(owner.store, cortex.host.root / "start")
        is_killed(cortex, task, inputs)
        for step in itertools.count():
            for each in stores:
                shutil.rmtree(each.store, ignore_errors=True)
            shutil.copytree(start, owner.store)
            was_killed = is_killed(cortex, task, inputs, step)
            yield
            assert not [path for each in stores for path in each.store.rglob(".pending")]
            if not was_killed:
                assert step > 8
                return

    return kills


def state_of(cortex, **others):
    """Each artifact's name, map and versions. Only the list, which recovers, is a call: one per version is costly."""
    owners, state = {"current": cortex, **others}, []
    for name, map in cortex.rows():
        shelf = Shelf("artifacts", StorageMap(map, owners[map].store), owners[map].artifacts)
        artifact = Artifact(Resource(shelf, name), cortex.host.access)
        state.append((name, map, *(artifact.content_at(at + 1).decode() for at in range(len(artifact.versions)))))
    return tuple(state)


@pytest.mark.parametrize(
    ("task", "inputs", "after"),
    [
        ("write", {"path": "d/a", "content": "new"}, (("d/a", "current", "one", "two", "new"),)),
        ("write", {"path": "d/a", "content": "+", "mode": "append"}, (("d/a", "current", "one", "two", "two\n+"),)),
        ("rename", {"type": "artifacts", "name": "d/a", "new_name": "e/b"}, (("e/b", "current", "one", "two", "two"),)),
        ("remove", {"type": "artifacts", "name": "d/a"}, ()),
    ],
)
def test_the_next_call_of_another_project_finds_a_killed_change_whole(after_each_kill, other, task, inputs, after):
    seen = set()
    for _ in after_each_kill(other, task, inputs | {"map": "other"}, [other]):
        seen.add(state := state_of(other))
        assert len(list(other.artifacts.glob("[!.]*/*"))) == 3 * len(state)
        if not state:
            other.restore(name="d/a")
            assert state_of(other) == (("d/a", "current", "one", "two"),)
    assert seen == {(("d/a", "current", "one", "two"),), after}


@pytest.mark.parametrize("map", ["other", "far"])
def test_a_killed_move_leaves_exactly_one_whole_copy(after_each_kill, cortex, request, map):
    target, seen = request.getfixturevalue(map), set()
    kills = after_each_kill(cortex, "move", {"type": "artifacts", "name": "d/a", "to": map}, [cortex, target])
    for step, _ in enumerate(kills):
        if step % 2:
            target.list()  # a project that sees only one end comes first
        seen.add(state_of(cortex, **{map: target}))
    assert seen == {(("d/a", "current", "one", "two"),), (("d/a", map, "one", "two", "two"),)}


def test_an_edit_by_hand_after_a_kill_is_kept(after_each_kill, cortex):
    seen = set()
    for _ in after_each_kill(cortex, "write", {"path": "d/a", "content": "new"}, [cortex]):
        (cortex.artifacts / "d/a").write_text("by hand")
        seen.add(tuple(cortex.all_texts("d/a")))
    assert seen == {("one", "two", "by hand"), ("one", "two", "new", "by hand")}


def test_a_killed_change_in_a_read_only_store_is_reported_not_touched(is_killed, cortex, root, other):
    other.write(path="a", content="one")
    for step in itertools.count():
        assert is_killed(other, "write", {"path": "a", "content": "two"}, step)
        if (other.artifacts / ".pending/plan.json").exists():
            break
    write_files(root, {"cortex_path_map.yaml": "maps: {other: {dir: ../other, read_only: true}}"})
    before = fingerprint(other.store)
    assert cortex.text("a") == "one"
    assert "was interrupted" in cortex.job.warnings[0]
    assert fingerprint(other.store) == before


def test_a_shipped_plan_cannot_reach_outside_its_store(cortex, root):
    plan = {"format": 1, "steps": [[".pending/0", "a"], [".pending/1", "../../../planted"]], "witness": None}
    write_files(cortex.artifacts, {".pending/plan.json": json.dumps(plan), ".pending/1": "x"})
    with pytest.raises(ParameterError, match="cannot finish"):
        cortex.list()
    assert not (root / "planted").exists()
