import pytest

from scouthost import ParameterError
from scouthost_agent.taking_back import take_back_turn
from support.files import write_files
from support.model_server import call


@pytest.fixture
def ask(host, model):
    def run(prompt, *calls, **inputs):
        model.script(*calls, "Done.")
        host.job("Agent", "ask", prompt=prompt, tools=["ComputerUse write", "Agent ask"], **inputs).run()

    return run


def write(path, content):
    return call("write", path=path, content=content)


def test_turns_are_taken_back_one_by_one_and_others_changes_stay(root, host, cli, ask):
    ask("One", write("a", "1"), chat="talk")
    after_one = (root / "talk").read_bytes()
    inner = call("ask", prompt="Inner", tools=["ComputerUse write"])
    ask("Two", write("a", "2"), write("a", "3"), inner, write("new/b", "x"), "Inner done.", chat="talk")
    host.job("ComputerUse", "write", path="mine", content="kept").run()
    ask("No chat", write("c", "x"))

    assert cli("agent", "undo", "--chat", "talk").stdout == 'Took back the turn "Two": a, new/b, talk\n'
    assert ((root / "a").read_text(), (root / "talk").read_bytes()) == ("1", after_one)
    assert [take_back_turn(host), take_back_turn(host)] == [("No chat", ["c"]), ("One", ["a", "talk"])]
    assert sorted(path.name for path in root.iterdir()) == ["mine", "var"]
    with pytest.raises(ParameterError, match="no turn to take back"):
        take_back_turn(host)


def test_a_later_edit_keeps_the_whole_turn_in_place(root, host, cli, ask):
    ask("Go", write("a", "1"), write("b", "1"), write("c", "1"), chat="talk")
    before = (root / "talk").read_bytes()
    write_files(root, {"a": "edited"})
    assert "Nothing of the turn was taken back" in cli("agent", "undo", status=2).stderr
    assert [(root / name).read_bytes() for name in ("a", "b", "talk")] == [b"edited", b"1", before]
    # What has been taken back by hand is no obstacle, and is not named.
    (root / "a").unlink()
    assert take_back_turn(host).paths == ["b", "c", "talk"]
    assert [path.name for path in root.iterdir()] == ["var"]


def test_a_projects_own_task_is_taken_back_with_the_turn(root, host, model):
    workflow = '''
        from scouthost import Context, Workflow, task

        @task(effect="write")
        def note(context: Context) -> str:
            """Write a note."""
            with context.change("note") as change:
                change.write("note", "x")
            return "Noted."

        workflow = Workflow("Notes", [note])
    '''
    write_files(root, {"workflow.py": workflow})
    model.script(call("note"), "Done.")
    host.job("Agent", "ask", prompt="Go", tools=["Notes"]).run()
    assert take_back_turn(host).paths == ["note"]
    assert not (root / "note").exists()


def test_what_undo_has_passed_over_does_not_block_earlier_turns(root, host, ask):
    ask("One", write("a", "1"))
    host.job("ComputerUse", "write", path="mine", content="x").run()
    ask("Two", write("b", "1"), write("b", "2"))
    (root / "b").unlink()
    assert host.undo().paths == ["mine"]
    assert take_back_turn(host) == ("One", ["a"])
