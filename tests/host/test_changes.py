"""Changes are all or nothing, survive a kill at any step, and can be undone."""

import os
import shutil
import signal
import stat
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import AccessDenied, Caller, Host, ParameterError
from support.files import tree, write_files
from support.projects import write_workflow

BEFORE = {"a.txt": b"a", "dir/b.txt": b"b", "dir/sub/c.txt": b"c", "swap": b"file", "z.txt": b"z"}
AFTER = {"a.txt": b"A", "new/deep/n.txt": b"n", "swap/inner": b"inner", "moved.txt": b"z"}
SYSTEM_CALLS = ("replace", "rename", "unlink", "rmdir", "mkdir", "link", "fsync")


def make_change(host):
    with host.change("rework") as change:
        change.write("a.txt", "A")
        change.write("new/deep/n.txt", "n")
        change.delete("dir")
        change.delete("swap")
        change.write("swap/inner", "inner")
        change.move("z.txt", "moved.txt")


def interrupt_at(step, action, patch=setattr):
    """Have the nth call that alters the file system perform an action first."""
    calls = iter(range(10_000))
    for name in SYSTEM_CALLS:

        def counted(*args, original=getattr(os, name), **kwargs):  # noqa: B008
            if next(calls) == step:
                action()
            return original(*args, **kwargs)

        patch(os, name, counted)


def killed_at(step, function):
    """Run a function in a forked process that gets SIGKILL at a step. False if it finished first."""
    if (pid := os.fork()) == 0:
        try:
            interrupt_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL))
            function()
        finally:
            os._exit(int(sys.exc_info()[0] is not None))
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def next_call(host):
    job = host.job("ComputerUse", "pwd")
    job.run()
    return job.warnings


def reset(root):
    shutil.rmtree(root)
    write_files(root, BEFORE)


def leave_half_a_change(root, host):
    for step in range(100):
        reset(root)
        killed_at(step, lambda: make_change(host))
        if tree(root).get("a.txt") == b"A":
            return


def test_a_kill_at_any_step_leaves_the_old_tree_or_the_new(root, host):
    torn = 0
    for step in range(200):
        reset(root)
        if not killed_at(step, lambda: make_change(host)):
            break
        was_torn = tree(root) not in (BEFORE, AFTER)
        warnings = next_call(host)
        assert tree(root) in (BEFORE, AFTER)
        assert not was_torn or "has been rolled back" in warnings[0]
        assert tree(root) == AFTER or not (root / "new").exists()
        torn += was_torn
    assert torn > 5
    assert tree(root) == AFTER


def test_a_kill_during_the_rollback_is_rolled_back_too(root, host):
    leave_half_a_change(root, host)
    assert sum(killed_at(step, host.journal.recover) for step in range(30)) > 3
    assert tree(root) == BEFORE


def test_an_error_at_any_step_leaves_the_old_tree(root, host):
    def fail():
        raise OSError(28, "No space left on device")

    failures = 0
    for step in range(60):
        reset(root)
        with pytest.MonkeyPatch.context() as patch:
            interrupt_at(step, fail, patch.setattr)
            try:
                make_change(host)
            except OSError:
                failures += 1
                assert tree(root) == BEFORE
            else:
                assert tree(root) == AFTER
    assert failures > 10


def test_a_file_edited_after_the_kill_is_kept_and_named(root, host):
    leave_half_a_change(root, host)
    (root / "a.txt").write_text("by hand")
    [warning] = next_call(host)
    assert tree(root) == BEFORE | {"a.txt": b"by hand"}
    assert (root / warning.partition("a.txt (earlier content: ")[2].partition(")")[0]).read_text() == "a"


def test_a_journal_that_came_with_a_copy_is_not_acted_on_unasked(root, host, tmp_path):
    leave_half_a_change(root, host)
    copy = Host(shutil.copytree(root, tmp_path / "copy"))
    assert "`scouthost undo 1` rolls it back" in next_call(copy)[0]
    assert tree(copy.root) == tree(root)
    copy.undo(1)
    assert tree(copy.root) == BEFORE


def test_a_refused_part_leaves_everything_as_it_was(root, host):
    reset(root)
    with pytest.raises(AccessDenied), host.change("two") as change:  # noqa: PT012
        change.write("a.txt", "A")
        change.write("../outside", "x")
    assert tree(root) == BEFORE


def test_modes_and_links_survive_a_change_and_its_undo(root, host):
    write_files(root, {"bin/run.sh": "old"})
    (root / "bin/run.sh").chmod(0o751)
    (root / "bin/link").symlink_to("run.sh")
    with host.change("through a link") as change:
        change.write("bin/link", "new")
    with host.change("remove") as change:
        change.delete("bin")
    for content in ("new", "old"):
        host.undo()
        assert (root / "bin/link").readlink() == Path("run.sh")
        assert ((root / "bin/run.sh").read_text(), stat.S_IMODE((root / "bin/run.sh").stat().st_mode)) == (
            content,
            0o751,
        )


def test_a_change_of_mode_alone_is_undone_and_a_later_chmod_is_kept(root, host):
    (file := root / "run.sh").write_text("one")
    file.chmod(0o644)
    with host.change("mode") as change:
        change.write(file, "one", mode=0o755)
    assert file.stat().st_mode & 0o777 == 0o755
    host.undo()
    assert file.stat().st_mode & 0o777 == 0o644

    with host.change("content") as change:
        change.write(file, "two")
    file.chmod(0o700)
    host.undo()
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("one", 0o700)


@pytest.mark.parametrize("make", [lambda path: path.write_text("mine"), lambda path: path.symlink_to("gone")])
def test_something_else_named_var_is_named_and_kept(root, host, make):
    make(root / "var")
    write_workflow(root, "@task\ndef one() -> int:\n    return 1")
    with pytest.raises(ParameterError, match="var is not a folder"):
        host.job("W", "one").run()
    with pytest.raises(ParameterError, match="var is not a folder"), host.change("write"):
        pass
    assert sorted(path.name for path in root.iterdir()) == ["var", "workflow.py"]


def test_undo_on_the_command_line(root, host, cli):
    assert "nothing to undo" in cli("undo", status=2).stderr
    for name, content in (("a", "1"), ("b", "1"), ("a", "2")):
        host.job("ComputerUse", "write", path=f"d/{name}", content=content).run()
    assert "have changed since: d/a" in cli("undo", "1", status=2).stderr
    cli("undo", "2")
    assert tree(root) == {"d/a": b"2"}
    assert "write d/b (undone)" in cli("undo", "--list").stdout
    (root / "d/a").write_text("by hand")
    with pytest.raises(ParameterError, match="changed since"):
        host.undo()
    (root / "d/a").write_text("2")
    host.undo()
    host.undo()
    assert not (root / "d").exists()
    host.undo(next(host.journal.entries()).number)
    assert tree(root) == {"d/a": b"1"}


def test_going_back_over_several_changes_keeps_a_chmod_between_them(root, host):
    write_files(root, {"a": "0"})
    for content in "12":
        with host.change("write") as change:
            change.write("a", content)
        (root / "a").chmod(0o600)
    host.undo_together([1, 2])
    assert ((root / "a").read_text(), stat.S_IMODE((root / "a").stat().st_mode)) == ("0", 0o600)


def test_a_folder_that_is_merged_into_its_parent_loses_nothing(root, host):
    before = {"p/lib/README": b"outer", "p/lib/lib/README": b"inner"}
    write_files(root, before)
    mode = (root / "p/lib/lib").stat().st_mode
    with host.change("merge") as change:
        change.move("p/lib", "p")
    assert (tree(root), (root / "p/lib").stat().st_mode) == ({"p/README": b"outer", "p/lib/README": b"inner"}, mode)
    host.undo()
    assert tree(root) == before


def test_a_change_cannot_move_what_it_writes(root, host):
    write_files(root, {"a": "old"})
    with pytest.raises(ParameterError, match="a cannot be moved"), host.change("both") as change:  # noqa: PT012
        change.write("a", "new")
        change.move("a", "z")
    assert tree(root) == {"a": b"old"}


def test_undo_keeps_a_folder_that_has_gained_other_files(root, host):
    host.job("ComputerUse", "write", path="d/ours", content="").run()
    (root / "d/theirs").touch()
    host.undo()
    assert tree(root) == {"d/theirs": b""}


def write(host, path, content):
    host.job("ComputerUse", "write", path=path, content=content).run()


@pytest.mark.parametrize("contents", [["made"], ["made", "edited"]])
def test_undo_passes_over_a_file_that_was_deleted_by_hand(root, host, cli, contents):
    write(host, "older", "1")
    for content in contents:
        write(host, "tmp/scratch", content)
    (root / "tmp/scratch").unlink()
    done = cli("undo")
    assert done.stdout == "Undid change 1 (write older): older\n"
    assert "passed over" in done.stderr
    assert tree(root) == {}


def test_a_change_that_was_passed_over_does_not_block_the_next_undo(root, host):
    write_files(root, {"a": "0"})
    for path, content in (("b", "1"), ("a", "1"), ("a", "2")):
        write(host, path, content)
    (root / "a").write_text("1")
    assert [host.undo().number, host.undo().number] == [2, 1]
    assert tree(root) == {"a": b"0"}


def test_passing_over_everything_forgets_nothing(root, host):
    write(host, "a", "1")
    (root / "a").rename(root / "aside")
    with pytest.raises(ParameterError, match="nothing to undo"):
        host.undo()
    (root / "aside").rename(root / "a")
    assert host.undo().number == 1


def test_undo_stops_at_an_edit_of_the_users_own_file_that_is_gone(root, host):
    write_files(root, {"mine": "0"})
    write(host, "older", "1")
    write(host, "mine", "1")
    (root / "mine").rename(root / "renamed")
    with pytest.raises(ParameterError, match=r"changed since: mine \(earlier content"):
        host.undo()
    assert tree(root) == {"older": b"1", "renamed": b"1"}


def test_undo_after_a_kill_takes_back_only_the_interrupted_change(root, host, cli):
    for step in range(100):
        reset(root)
        write(host, "older", "1")
        killed_at(step, lambda: make_change(host))
        if tree(root).get("a.txt") == b"A":
            break
    assert cli("undo").stdout.startswith("Undid the interrupted change (rework): a.txt")
    assert tree(root) == BEFORE | {"older": b"1"}


def test_an_undo_that_was_killed_is_done_once_when_it_is_repeated(root, host):
    for step in range(100):
        reset(root)
        write(host, "older", "1")
        write(host, "a.txt", "A")
        killed_at(step, host.undo)
        if next(host.journal.entries()).undoes:
            break
        assert host.undo().number == 2
        assert tree(root) == BEFORE | {"older": b"1"}
    assert step > 3


def test_undo_chooses_its_change_once_it_has_its_turn(root, host):
    class Waiting(threading.Event):
        """A cancel event that tells when it is looked at, as it is between attempts at the lock."""

        def is_set(self):
            is_waiting.set()
            return False

    is_waiting = threading.Event()
    write(host, "older", "1")
    undoing = threading.Thread(target=host.acting_for(Caller(cancel=Waiting())).undo)
    with host.change("newer") as change:
        undoing.start()
        is_waiting.wait(10)
        change.write("newer", "2")
    undoing.join()
    assert tree(root) == {"older": b"1"}


def test_undo_in_a_folder_without_changes_leaves_nothing_there(root, host):
    with pytest.raises(ParameterError, match="nothing to undo"):
        host.undo()
    assert list(root.iterdir()) == []


def test_names_cannot_forge_lines_or_steer_the_terminal(root, host, cli):
    name, shown = "é\n9 forged\x1b[2J\x9b\u202e", r"é\n9 forged\x1b[2J\x9b\u202e"
    write(host, name, "1")
    (root / name).write_text("by hand")
    printed = [cli("undo", "--list").stdout, cli("undo", status=2).stderr]
    (root / name).write_text("1")
    printed.append(cli("undo").stdout)
    for step in range(100):
        killed_at(step, lambda: write(host, name, "2"))
        if notices := host.journal.recover():
            break
    for text in [*printed, *notices]:
        assert shown in text
        assert text.removesuffix("\n").isprintable()
    assert notices


def test_a_change_on_another_file_system(root):
    if not os.path.isdir("/dev/shm"):
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        write_files(Path(other), {"a": "old"})
        host = Host(root, allow_write=other)
        host.job("ComputerUse", "write", path=f"{other}/a", content="new").run()
        assert tree(Path(other)) == {"a": b"new"}
        with pytest.raises(AccessDenied):
            Host(root).undo()
        host.undo()
        assert tree(Path(other)) == {"a": b"old"}


PATHS = st.sampled_from(["a.txt", "dir", "dir/b.txt", "dir/sub", "swap", "swap/x", "p/q/r", "p"])


@given(st.lists(st.tuples(st.sampled_from(["write", "delete", "copy", "move"]), PATHS, PATHS), max_size=5))
def test_undoing_every_change_gives_the_first_tree(root, host, operations):
    reset(root)
    for operation, first, second in operations:
        before = tree(root)
        try:
            with host.change(operation) as change:
                getattr(change, operation)(*([first] if operation == "delete" else [first, second]))
        except ParameterError:
            assert tree(root) == before
    for _ in list(host.journal.entries()):
        host.undo()
    assert tree(root) == BEFORE
    assert not (root / "p").exists()
