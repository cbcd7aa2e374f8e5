"""Whatever a command does to the project's files can be taken back exactly."""

import os
import random
import shlex
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from scouthost import Host, ParameterError, Process
from scouthost_exec import confine
from support.files import write_files
from support.mcp import serve
from support.sandbox import bash, user_settings
from support.system import require, wait_until

FILES = {"a": "a\n", "b": "b\n", "d/x": "x\n", "d/e/y": "y\n", "other/x": "other\n", ".gitignore": "d\n"}
MMAP = "import mmap; f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0] = 90; m.flush()"
EXCHANGE = "import ctypes; assert ctypes.CDLL(None).renameat2(-100, b'd', -100, b'other', 2) == 0"


@pytest.fixture(autouse=True)
def tree(root):
    require("bwrap")
    write_files(root, FILES)
    (root / "link").symlink_to("a")
    (root / "empty").mkdir(0o750)
    os.link(root / "b", root / "b2")


def snapshot(root):
    found = {}
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if f"{parent}/{name}" != f"{root}/var"]
        for path in (f"{parent}/{name}" for name in (*folders, *files)):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = mode, content
    return found


def python(code):
    return f"python -c {shlex.quote(code)}"


@pytest.mark.parametrize(
    "cmd",
    [
        "sed -i s/a/z/ a; echo more >> d/x; : > d/e/y; touch new",
        "rm -rf d empty link",
        "mv d moved && echo more >> moved/x && rm moved/e/y && echo new > moved/e/z",
        "mv a t; mv d/x a; mv t d/x",
        "chmod 600 a; chmod 700 d; chmod a-w d/x empty; echo more >> a",
        "echo through >> link; ln -sfn b link",
        "echo both >> b",
        "ln a a2 && echo more >> a2",
        "ln -s $PWD/a /tmp/l$$ && echo more >> /tmp/l$$; exec 3< d/x; echo more >> /dev/fd/3",
        "rm -r d && ln -s other d",
        "rm a link && mkdir a link && touch a/f link/f; rm -r d; echo file > d",
        "mkdir -p /tmp/t$$/in && echo i > /tmp/t$$/in/f && mv /tmp/t$$ came && mv d /tmp/gone$$",
        "chmod +x a && gzip a && mv d/x z && gzip z",
        "printf x > $'odd\\n\\xff name'; rm a; exit 3",
        python(MMAP),
        python(EXCHANGE),
        python("import os; os.fchmod(os.open('a', os.O_RDONLY), 0o700); os.truncate('d/x', 1)"),
    ],
)
def test_undo_and_redo_are_exact(cmd, root, host):
    before = snapshot(root)
    result = bash(root, cmd)
    after = snapshot(root)
    assert (result["stderr"], result.get("warning"), after != before) == ("", None, True)
    host.undo()
    assert snapshot(root) == before
    host.redo()
    assert snapshot(root) == after


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cmd", "modified"),
    [
        ("rm -r d; mkdir n; echo new > n/x; sleep 2; mv n d", ["d/x"]),
        ("mv d away; sleep 2; mv away d; echo z > a", ["a"]),
        ("rm -r d; ln -s other d; sleep 2", ["d"]),
        ("echo 1 > a; sleep 2; touch -c a; echo 2 >> a", ["a"]),
        ("(echo 1; sleep 2; echo 2) >> b; echo 3 >> b", ["b", "b2"]),
    ],
)
def test_what_a_command_does_after_a_pause_is_not_taken_for_anothers_edit(cmd, modified, root, host):
    before = snapshot(root)
    changed = bash(root, cmd)["changed"]
    assert changed["modified"] == modified
    assert not any(os.path.lexists(root / path) for path in set(changed["deleted"]) - {"d/x"})
    host.undo()
    assert snapshot(root) == before


def random_command(chance):
    def path():
        return chance.choice(["a", "b", "b2", "c", "d", "d/x", "d/e", "d/e/y", "other", "other/x", "link", "empty/n"])

    return chance.choice(
        [
            f"echo {chance.random()} > {path()}",
            f"echo {chance.random()} >> {path()}",
            f"sed -i s/./Q/ {path()}",
            f"rm -rf {path()}",
            f"mv -T {path()} {path()}",
            f"mv {path()} {path()}",
            f"cp -r {path()} {path()}",
            f"mkdir -p {path()}",
            f"ln -sfn {path()} {path()}",
            f"ln {path()} {path()}",
            f"chmod {chance.choice(['700', '755', '744'])} {path()}",
        ]
    )


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))])
def test_random_commands_are_taken_back_one_by_one_and_all_at_once(seed, root, host):
    chance, states = random.Random(seed), [snapshot(root)]
    for _ in range(4):
        result = bash(root, "; ".join(random_command(chance) for _ in range(6)))
        assert ("changed" in result) == (snapshot(root) != states[-1])
        states += [snapshot(root)] * ("changed" in result)
    host.undo_together(host.journal.numbers())
    assert snapshot(root) == states[0]
    host.redo()
    while len(states) > 1:
        assert snapshot(root) == states.pop()
        host.undo()
    assert snapshot(root) == states[0]


def test_the_result_says_what_changed_within_bounds(root, host):
    assert "changed" not in bash(root, "cat a; ls; cp a /tmp/a; touch a; echo a > a")
    changed = bash(root, "echo z > a; rm -r d; mkdir many; touch many/{10..40}")["changed"]
    assert changed.pop("created") == [f"many/{number}" for number in range(10, 30)]
    counts = {"created": 31, "modified": 1, "deleted": 2}
    assert changed == {"modified": ["a"], "deleted": ["d/e/y", "d/x"], "counts": counts, "change": 1}


def test_a_deleted_file_is_kept_by_a_link_and_a_moved_one_not_at_all(root, host):
    inode = (root / "a").stat().st_ino
    bash(root, "rm a; mv d/x d/z")
    assert [path.stat().st_ino for path in host.journal.entry(1).folder.glob("*.before")] == [inode]


def test_past_the_cap_the_result_names_what_cannot_come_back(root, home, cli):
    user_settings(home, "undo_megabytes = 0.001")
    write_files(root, {"large": "x" * 2000, "only_opened": "x" * 2000})
    result = bash(root, "echo more >> large; : >> only_opened; echo z > a")
    assert (result["changed"]["cannot_undo"], result["changed"]["modified"]) == (["large"], ["a"])
    assert "cannot come back: large." in result["warning"]
    assert "stay as they are: large" in cli("undo").stderr
    assert (root / "a").read_text() == "a\n"


def test_undo_stops_at_a_command_of_which_nothing_was_kept(root, home, cli):
    user_settings(home, "undo_megabytes = 0.001")
    write_files(root, {"large": "x" * 2000})
    earlier = bash(root, "echo z > a")["changed"]["change"]
    bash(root, "echo more >> large")
    assert "no earlier state was kept of large" in cli("undo", status=2).stderr
    assert (root / "a").read_text() == "z\n"
    assert cli("undo", "--to", earlier).stdout == f"Went back to before change {earlier}: a\n"
    assert (root / "a").read_text() == "a\n"


def test_a_file_that_was_moved_onto_an_equal_one_comes_back(root, host):
    write_files(root, {"a.new": FILES["a"]})
    before = snapshot(root)
    bash(root, "mv a.new a")
    host.undo()
    assert snapshot(root) == before


@pytest.mark.parametrize(("cmd", "folder"), [("mkdir out", "out"), ("rm a; mkdir a; touch a/f", "a")])
def test_undo_refuses_while_a_folder_that_must_go_has_gained_files(root, host, cmd, folder):
    bash(root, "echo earlier > d/x")
    before = snapshot(root)
    bash(root, cmd)
    write_files(root, {f"{folder}/mine": ""})
    after = snapshot(root)
    with pytest.raises(ParameterError, match=f"changed since: {folder}"):
        host.undo()
    assert snapshot(root) == after
    (root / folder / "mine").unlink()
    host.undo()
    assert snapshot(root) == before


def test_a_diff_shows_the_file_that_took_the_place_of_a_moved_one(root, host):
    lines = list(host.diff(bash(root, "mv a a.bak; echo two > a")["changed"]["change"]))
    assert {"a: moved to a.bak", "+two"} <= set(lines)


def test_caches_neither_make_an_entry_nor_block_an_undo(root, host):
    write_files(root, {"m.py": "N = 1\n"})
    assert bash(root, "echo 'N = 22' > m.py; python -c 'import m'")["changed"]["counts"]["created"] == 0
    assert "changed" not in bash(root, "echo junk >> __pycache__/m.*")
    host.undo()
    assert (root / "m.py").read_text() == "N = 1\n"


def test_an_undo_never_overwrites_a_later_edit(root, host):
    bash(root, "echo 1 > a; echo 1 > d/x")
    (root / "a").write_text("mine\n")
    with pytest.raises(ParameterError, match="changed since: a "):
        host.undo()
    bash(root, "echo 2 >> a")
    with pytest.raises(ParameterError, match="a was also edited in some other way before change 2"):
        host.undo_together([1, 2])
    assert ((root / "a").read_text(), (root / "d/x").read_text()) == ("mine\n2\n", "1\n")


def test_commands_that_overlap_have_an_entry_each_and_leave_anothers_edit_alone(root, host):
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(bash, root, "echo slow > a; until [ -e go ]; do sleep 0.05; done; echo slow > d/x")
        wait_until(lambda: any("settled" in log.read_text() for log in root.glob("var/journal/running/*/log")))
        assert bash(root, "echo quick > a; touch go")["changed"]["change"] == 1
        assert slow.result()["changed"]["modified"] == ["a", "d/x"]
    with pytest.raises(ParameterError, match="changed since: a "):
        host.undo(2)
    host.undo(1)
    host.undo(2)
    assert [(root / name).read_text() for name in ("a", "d/x")] == ["a\n", "x\n"]


def test_a_command_that_timed_out_is_taken_back(root, host):
    before = snapshot(root)
    assert bash(root, "rm -r d; echo z >> a; sleep 60", timeout=0.7)["timed_out"]
    host.undo()
    assert snapshot(root) == before


@pytest.mark.parametrize("victim", ["tracer", "caller"])
def test_a_command_that_was_killed_with_its_tracer_or_its_caller_is_taken_back(victim, root, cli):
    before = snapshot(root)
    words = [sys.executable, "-m", "scouthost", "run", "--", "sh", "-c", "rm -r d; echo z >> a; touch up; sleep 60"]
    with subprocess.Popen(words, cwd=root, stdin=subprocess.DEVNULL) as caller:
        wait_until((root / "up").exists)
        tree = psutil.Process(caller.pid).children(recursive=True)
        (caller if victim == "caller" else tree[0]).send_signal(signal.SIGKILL)
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in tree))
    cli("undo")
    assert snapshot(root) == before


def test_scouthost_abandoned_recording_does_not_take_a_later_edit_for_the_commands(root, host):
    script = "import os, scouthost, scouthost_exec as e; c = e.confine(scouthost.Host(), ['sh', '-c', 'echo 1 > a'])\n"
    subprocess.run(
        [sys.executable, "-c", f"{script}scouthost.Process(c.command, cwd=c.cwd, env=c.env).wait()"], cwd=root
    )
    [log] = root.glob("var/journal/running/*/log")
    os.utime(log, (time.time() - 60,) * 2)
    (root / "a").write_text("mine\n")
    with pytest.raises(ParameterError, match="changed since: a "):
        host.undo()


@pytest.mark.slow
def test_run_streams_takes_input_and_exits_with_the_commands_status(root, cli):
    done = cli("run", "--", "sh", "-c", "cat > a; echo out; echo err >&2; exit 7", input="given\n", status=7)
    assert (done.stdout, done.stderr, (root / "a").read_text()) == ("out\n", "err\n", "given\n")
    assert cli("undo", "--diff").stdout == "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+given\n"
    assert "not found" in cli("run", "no-such-program", "--flag", status=127).stderr
    assert cli("undo", "--to", "1").stdout == "Went back to before change 1: a\n"
    assert cli("redo").stdout.startswith("Redid 1: run sh -c")
    assert "nothing to redo" in cli("redo", status=2).stderr


def test_a_plugins_own_launch_is_recorded(root, host):
    confined = confine(host, ["sh", "-c", "echo z > x"], cwd="d")
    Process(confined.command, cwd=confined.cwd, env=confined.env).wait()
    assert (confined.final_warning(), confined.changed["modified"]) == (None, ["d/x"])
    host.undo()
    assert (root / "d/x").read_text() == "x\n"


def test_without_a_sandbox_a_command_is_recorded_all_the_same(root, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "false")
    before = snapshot(root)
    bash(root, "rm a; mv d ../outside; echo more >> ../outside/x")
    Host(root).undo()
    assert snapshot(root) == before


def test_where_tracing_is_not_allowed_the_result_says_so(root, home, host):
    asked = host.job("ComputerUse", "bash", cmd="rm a", observe=False).run()
    assert "cannot be undone, because it ran unobserved" in asked["warning"]
    words = [require("strace"), "-f", "-o", "/dev/null", "-e", "trace=none", sys.executable, "-m", "scouthost", "run"]
    done = subprocess.run([*words, "rm", "b"], cwd=root, capture_output=True, text=True, check=True)
    assert "cannot be undone, because tracing is not allowed here" in done.stderr
    assert "observe=false" in bash(root, "strace true")["hint"]
    assert (host.journal.numbers(), (root / "b").exists()) == ([], False)


@pytest.mark.slow
def test_a_client_moves_lists_and_takes_back(root):
    before = snapshot(root)
    with serve(root) as session:
        assert "already exists" in session.error("move", source="a", target="b")
        session.call("move", source="d", target="deep/d")
        session.call("bash", cmd="sed -i s/x/z/ deep/d/x")
        session.call("python", code="open('a', 'w').write('new')")
        changes = session.call("list_changes")["changes"]
        assert [(each["number"], each["paths"]) for each in changes[:2]] == [(3, ["a"]), (2, ["deep/d/x"])]
        assert session.call("list_changes", number=2)["diff"].endswith("-x\n+z\n")
        assert session.call("undo_change")["undone"][0]["number"] == 3
        assert session.call("undo_change", number=1, and_later=True)["count"] == 4
    assert snapshot(root) == before
