"""No command leaves a file in force from which git, a client or an editor would start a program."""

import json
import os
import threading
import time

import pytest

from scouthost import Caller, Cancelled, Host, Process
from scouthost_exec import confine
from support.files import tree, write_files
from support.sandbox import bash, git, make_repository, output
from support.system import wait_until

SETTINGS = [".mcp.json", ".envrc", ".claude/settings.json", ".vscode/tasks.json", "web/.idea/workspace.xml"]


def set_aside(root):
    """The files that were set aside, by their paths below the folder of their command."""
    store = root / "var/set_aside"
    return sorted(path.relative_to(store).as_posix().partition("/")[2] for path in store.glob("*/**/*.set-aside"))


def test_existing_ones_cannot_be_changed_moved_or_added_to(root):
    write_files(root, dict.fromkeys(SETTINGS, "mine"))
    before = tree(root)
    attempts = [f"echo x > {path}" for path in SETTINGS]
    attempts += ["touch .claude/new", "rm .envrc", "mv .vscode old", "mv web old", "ln .mcp.json alias"]
    result = bash(root, " || ".join([*attempts, "cat .envrc"]))
    assert result["stdout"] == "mine"
    assert "--allow-write .mcp.json " in result["hint"]
    assert tree(root) == before
    assert "warning" not in result


def test_new_ones_are_set_aside_and_the_result_says_so(root, cli):
    cmd = "mkdir -p .codex a/b/c; echo planted | tee .mcp.json .codex/config.toml a/b/c/.envrc a/kept plugins.toml"
    result = json.loads(cli("workflow", "task", "ComputerUse", "bash", "--cmd", f"{cmd}; git init -q").stdout)
    assert sorted(os.listdir(root)) == ["a", "var"]
    assert tree(root) == {"a/kept": b"planted\n"}
    names = [".codex", ".git", ".mcp.json", "a/b/c/.envrc", "plugins.toml"]
    assert set_aside(root) == [f"{name}.set-aside" for name in names]
    (kept,) = root.glob("var/set_aside/*/.mcp.json.set-aside")
    assert kept.read_text() == "planted\n"
    assert f".mcp.json was set aside as {kept.relative_to(root)}." in result["warning"]
    assert "--allow-write .mcp.json " in result["warning"]
    assert "--allow-git " in result["warning"]
    assert bash(root, f"echo other > {kept}")["exit_status"] == 1


def test_they_are_set_aside_after_a_timeout_and_whatever_was_left_running(root):
    assert bash(root, "touch .envrc; sleep 60", timeout=0.5)["timed_out"]
    bash(root, "(while :; do : > .mcp.json; done) > /dev/null 2>&1 & until [ -e .mcp.json ]; do :; done")
    assert os.listdir(root) == ["var"]
    assert set_aside(root) == [".envrc.set-aside", ".mcp.json.set-aside"]


def test_they_are_set_aside_when_the_command_is_cancelled(root):
    caller = Caller()
    threading.Thread(target=lambda: wait_until((root / ".envrc").exists) and caller.cancel.set()).start()
    with pytest.raises(Cancelled):
        Host(root, caller=caller).job("ComputerUse", "bash", cmd="touch .envrc; sleep 60").run()
    assert set_aside(root) == [".envrc.set-aside"]


def test_a_locked_folder_shields_none(root):
    output(root, "mkdir -p web/.vscode; touch .envrc; chmod 0 web/.vscode web; chmod 500 .")
    assert [path.stat().st_mode & 0o777 for path in (root, root / "web")] == [0o500, 0]
    for folder in (root, root / "web"):
        folder.chmod(0o700)
    assert (sorted(os.listdir(root)), os.listdir(root / "web")) == (["var", "web"], [])


def test_a_crowded_folder_hides_none(root):
    write_files(root, {".envrc": "mine", **{f"f{number}": "" for number in range(1100)}})
    assert output(root, "touch .mcp.json; rm .envrc || echo held") == "held\n"
    assert set_aside(root) == [".mcp.json.set-aside"]


@pytest.mark.slow
def test_a_repository_that_lay_too_deep_to_be_seen_is_not_taken_for_new(root):
    write_files(root, {"data/sets/one/.git/HEAD": "", **{f"data/f{number}": "" for number in range(1100)}})
    time.sleep(1.1)
    assert "warning" not in bash(root, "rm data/f*; mv data/sets sets")
    assert (root / "sets/one/.git/HEAD").exists()


def test_nothing_outside_is_moved_through_a_link(root, outside):
    write_files(outside, {".envrc": "mine", "hooks/run": "mine"})
    (root / "docs").mkdir()
    output(root, f"rmdir docs; ln -s {outside} docs; ln -s {outside} .github")
    assert tree(outside).keys() == {".envrc", "hooks/run", "data.txt"}
    assert sorted(os.listdir(root)) == ["docs", "var"]


@pytest.mark.parametrize("name", [".envrc", "plugins.toml"])
@pytest.mark.parametrize("plant", ["echo x > NAME", "ln -s other NAME", "true"])
def test_a_link_is_put_back_and_its_target_is_read_only(root, name, plant):
    write_files(root, {"conf/real": "# mine"})
    (root / name).symlink_to("conf/real")
    result = bash(root, f"echo x > conf/real; rm {name}; {plant.replace('NAME', name)}")
    assert f"The link {name} was put back." in result["warning"]
    assert (os.readlink(root / name), (root / name).read_text()) == ("conf/real", "# mine")


def test_naming_one_permits_it_and_no_other(root):
    write_files(root, {".claude/settings.json": "mine", ".claude/commands/old.md": "", ".envrc": "mine"})
    cmd = """
        mkdir .vscode
        echo new | tee .mcp.json .envrc .claude/{settings.json,commands/new.md} .vscode/{settings,tasks}.json
    """
    bash(root, cmd, allow_write=[".mcp.json", ".envrc", ".claude/commands", ".vscode/settings.json"])
    written = [name for name, content in tree(root).items() if content == b"new\n"]
    assert sorted(written) == [".claude/commands/new.md", ".envrc", ".mcp.json", ".vscode/settings.json"]
    assert set_aside(root) == [".vscode/tasks.json.set-aside"]


def test_a_project_inside_a_clients_folder_is_writable(root):
    write_files(root, {".claude/settings.json": "mine", ".claude/worktrees/fix/.envrc": "mine"})
    cmd = "touch made; touch ../../settings.json || touch ../beside || touch .envrc || echo held"
    assert output(root / ".claude/worktrees/fix", cmd, allow_write=[root]) == "held\n"
    assert (root / ".claude/worktrees/fix/made").exists()


@pytest.mark.parametrize("level", ["--local", "--global"])
def test_the_hooks_folder_is_protected_whether_or_not_it_exists(root, home, level):
    make_repository(root, home)
    git(root, "config", level, "core.hooksPath", "tools/hooks")
    plant = "mkdir -p tools/hooks; echo x > tools/hooks/pre-commit"
    assert "--allow-git" in bash(root, plant)["warning"]
    assert "tools was set aside" in bash(root, "mv tools t; mkdir t/hooks; ln -s t tools")["warning"]
    assert not (root / "tools").exists()
    output(root, plant, allow_git=True)
    assert "--allow-git" in bash(root, "echo y > tools/hooks/pre-commit")["hint"]
    assert (root / "tools/hooks/pre-commit").read_text() == "x\n"


def test_a_second_command_cannot_keep_what_a_running_one_planted(host, root):
    def start(cmd):
        confined = confine(host, ["bash", "-c", cmd])
        return confined, Process(confined.command, cwd=confined.cwd, env=confined.env)

    first, first_process = start("touch .mcp.json")
    first_process.wait()
    second, second_process = start("touch ready; until [ -e go ]; do sleep 0.01; done; echo x > .mcp.json")
    wait_until((root / "ready").exists)
    first.final_warning()
    (root / "go").touch()
    assert second_process.wait(60).exit_status == 0
    assert ".mcp.json was set aside" in second.final_warning()
    # Once both have ended, a new file is the user's own.
    write_files(root, {".mcp.json": "mine"})
    assert "warning" not in bash(root, "true")
    assert not list(root.glob("var/cache/exec/launch-*"))
