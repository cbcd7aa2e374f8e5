"""What a command can reach: files, variables and the network."""

import os
import shlex
import tempfile
from pathlib import Path

import pytest

from scouthost import Host, TaskError
from support.files import tree, write_files
from support.plugins import install_plugin
from support.sandbox import bash, loopback_page, output, user_settings, write_program


def test_outside_folders_follow_the_policy(root, outside):
    read, write = f"cat {outside}/data.txt", f"echo new > {outside}/new.txt"
    assert f"--allow-read {outside} " in bash(root, read)["hint"]
    assert f"--allow-write {outside} " in bash(root, write)["hint"]
    assert output(root, read, allow_read=[outside]) == "outside\n"
    refused = bash(root, write, allow_read=[outside])
    assert refused["hint"].startswith(f"{outside}/new.txt is outside the folders that tools may write")
    assert not (outside / "new.txt").exists()
    output(root, write, allow_write=[outside])
    assert (outside / "new.txt").read_text() == "new\n"


@pytest.mark.parametrize("path", ["../beside", "~/note", "/note"])
def test_a_write_that_would_vanish_fails(root, path):
    result = bash(root, f"echo x > {path}")
    assert result["exit_status"] == 1
    assert "--allow-write" in result["hint"]


def test_home_is_hidden_even_through_a_link(root, home):
    write_files(home, {".ssh/key": "secret"})
    (root / "link").symlink_to(home / ".ssh/key")
    result = bash(root, "find ~ -type f -o -name .ssh; cat link")
    assert result["stdout"] == ""
    assert f"{home}/.ssh/key lies outside the sandbox" in result["hint"]


def test_a_command_has_no_capability_to_change_mounts(root):
    assert output(root, "grep CapEff /proc/self/status").split()[1] == "0" * 16


def test_scratch_lasts_and_belongs_to_one_project(root, outside):
    name = f"/tmp/note-{os.urandom(8).hex()}"
    output(root, f"echo kept > {name}; mkdir -p $XDG_CACHE_HOME")
    assert output(root, f"cat {name}") == "kept\n"
    assert bash(outside, f"cat {name}")["exit_status"] == 1
    assert not os.path.exists(name)


@pytest.mark.parametrize("parent", ["/tmp", "/var/tmp"])
def test_a_root_in_and_out_of_tmp(parent):
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        root = Path(folder)
        assert output(root, "echo a > a; echo b > /tmp/b; cat a /tmp/b") == "a\nb\n"
        assert bash(root, f"mv {root} /tmp/moved")["exit_status"] == 1 or parent != "/tmp"
        assert Path(Host(root).access.scratch, "b").exists()


def test_the_hint_for_a_file_of_the_machines_tmp_works(root):
    with tempfile.NamedTemporaryFile(dir="/tmp", suffix=".sh") as file:
        assert f"--allow-read {file.name} " in bash(root, f"cat {file.name}")["hint"]
        assert output(root, f"cat {file.name}", allow_read=[file.name]) == ""


def test_a_link_left_in_scratch_does_not_redirect_a_later_mount(root, outside):
    with tempfile.TemporaryDirectory(dir="/tmp") as granted:
        output(root, f"ln -s {outside} {granted}")
        output(root, f"echo x > {granted}/x", allow_write=[granted])
        assert os.listdir(granted) == ["x"]
    assert os.listdir(outside) == ["data.txt"]


@pytest.mark.parametrize("is_scratch", [True, False])
def test_a_folder_of_ours_that_is_a_link_is_refused(root, host, outside, is_scratch):
    folder = Path(host.access.scratch) if is_scratch else root / "var/cache/exec"
    folder.parent.mkdir(parents=True)
    folder.symlink_to(outside)
    with pytest.raises(TaskError, match="Remove the link"):
        bash(root, "touch /tmp/x")


def test_only_the_jobs_own_files_folder_is_writable(host, root):
    job = host.job("ComputerUse", "bash", cmd='echo x > "$SCOUTHOST_JOB_FILES/plot.txt"')
    assert job.run()["exit_status"] == 0
    folder = Path(f"{job.path}.files")
    assert os.listdir(folder) == ["plot.txt"]
    assert "scouthost keeps its own records" in bash(root, f"echo y > {folder}/plot.txt")["hint"]


def test_a_log_cannot_be_turned_into_a_link(root, outside):
    result = bash(root, f'ln -sf {outside}/data.txt "$SCOUTHOST_JOB_FILES/stdout_full.log"; seq 300000')
    assert (outside / "data.txt").read_text() == "outside\n"
    assert (root / result["stdout_full"]).read_text().endswith("300000\n")


@pytest.mark.parametrize(
    "cmd",
    [
        "echo '[access]' >> plugins.toml",
        "rm plugins.toml",
        "ln plugins.toml alias && echo '[access]' >> alias",
        "mv var moved",
        "mv var/jobs var/moved",
        "mkdir -p var/journal && touch var/journal/planted",
        "touch var/cache/planted",
    ],
)
def test_settings_and_state_are_read_only(root, cmd):
    write_files(root, {"plugins.toml": "# mine\n"})
    assert bash(root, cmd)["exit_status"] == 1
    assert tree(root) == {"plugins.toml": b"# mine\n"}
    assert not list(root.glob("var/*/planted"))


def test_the_rest_of_var_is_the_users(root):
    output(root, "mkdir var/log && touch var/log/app.log")
    assert "var cannot be moved" in bash(root, "mv var moved")["hint"]


def test_a_plugins_store_is_protected_before_it_exists(root, tmp_path, monkeypatch):
    source = """
        from pathlib import Path
        from scouthost import ProtectedPath, hookimpl

        @hookimpl
        def scouthost_protected_paths():
            return [ProtectedPath(Path("deep/down/store"), "it is the plugin's")]
    """
    install_plugin(tmp_path, monkeypatch, "store", source)
    assert "it is the plugin's" in bash(root, "mkdir -p deep/down/store && touch deep/down/store/x")["hint"]
    assert output(root, "mv deep a || mv deep/down deep/b || echo held") == "held\n"


def test_a_wider_grant_does_not_free_what_is_protected(root, home):
    grants = {"allow_write": [root.parent, root / "var/jobs/ComputerUse", home]}
    cmd = f"""
        mv {root} ../moved || echo 1
        touch var/jobs/ComputerUse/x || echo 2
        mkdir -p ~/.config/scouthost; touch ~/.config/scouthost/plugins.toml || echo 3
        touch ../beside ~/note
    """
    assert output(root, cmd, **grants) == "1\n2\n3\n"


def test_reading_everything_still_writes_only_the_project(root):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as other:
        cmd = f"ls -d {other}; touch {other}/x || echo held; touch mine /tmp/scratch"
        assert output(root, cmd, allow_read=["/"]) == f"{other}\nheld\n"


@pytest.mark.parametrize("target", ["conf/real.toml", "../outside/real.toml"])
def test_linked_settings_work_and_stay_as_they_are(root, outside, target):
    write_files(root, {target: "# mine\n"})
    (root / "plugins.toml").symlink_to(target)
    assert output(root, "echo x >> plugins.toml || echo held") == "held\n"
    assert (root / target).read_text() == "# mine\n"


def test_a_linked_var_works(host, root, outside):
    (root / "var").symlink_to(outside)
    result = host.job("ComputerUse", "python", code="open('/tmp/x', 'w'); print('x' * 40000)").run()
    assert result["exit_status"] == 0
    assert (root / result["stdout_full"]).stat().st_size == 40001
    assert bash(root, "touch var/jobs/x")["exit_status"] == 1


@pytest.mark.parametrize("flag", ["allow_read", "allow_write"])
def test_a_granted_path_that_a_command_turns_into_a_link_opens_nothing(root, outside, flag):
    host = Host(root, **{flag: ["notes"]})
    host.job("ComputerUse", "bash", cmd=f"ln -s {outside} notes").run()
    assert host.job("ComputerUse", "bash", cmd="cat notes/data.txt || echo held").run()["stdout"] == "held\n"


def test_missing_linked_and_single_file_grants_are_tolerated(root, outside):
    (root.parent / "link").symlink_to(outside)
    (root / "plugins.toml").symlink_to("gone")
    write_files(root.parent, {"one file": "one\n"})
    grants = {"allow_read": ["../gone", "../link", "../one file"], "allow_write": ["../gone too"]}
    assert output(root, f"cat {outside}/data.txt '../one file'", **grants) == "outside\none\n"


def test_no_placeholder_appears(root):
    write_files(root, {"a.txt": "a"})
    assert output(root, "ls -A") == "a.txt\nvar\n"
    assert sorted(os.listdir(root)) == ["a.txt", "var"]
    assert all(path.is_dir() for path in (root / "var").iterdir())


def test_variables_are_withheld_unless_trusted_settings_pass_them(root, cli, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "s3cret")
    assert "s3cret" not in output(root, "env; cat /proc/[0-9]*/environ; true")
    write_files(root, {"plugins.toml": '[plugins.exec]\npass_env = ["SHOP_*"]\n'})
    assert 'pass_env = ["SHOP_TOKEN"]' in bash(root, "set -u; echo $SHOP_TOKEN")["hint"]
    cli("trust", input="y\n")
    assert output(root, "echo $SHOP_TOKEN") == "s3cret\n"


def test_variables_are_withheld_without_a_sandbox_too(root, home, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "s3cret")
    user_settings(home, 'sandbox = "off"')
    assert "s3cret" not in output(root, "env")


def test_the_network_needs_a_grant(root):
    with loopback_page("served") as url:
        code = f"from urllib.request import urlopen; print(urlopen('{url}').read().decode())"
        refused = bash(root, f"python -c {shlex.quote(code)}")
        assert refused["exit_status"] == 1
        assert "--allow-network" in refused["hint"]
        assert output(root, f"python -c {shlex.quote(code)}", allow_network=True) == "served\n"


@pytest.mark.parametrize(
    "cmd", ["cat typo.txt", "cat /tmp/typo ~/typo /etc/typo /typo", "no-such-program", "echo failed >&2; false"]
)
def test_an_ordinary_failure_gets_no_hint(root, cmd):
    result = bash(root, cmd)
    assert result["exit_status"] != 0
    assert "hint" not in result


@pytest.mark.parametrize(
    "cmd", ['cat "$F"', "python -c 'import sys; open(sys.argv[1])' \"$F\"", 'ls "$F"; true', 'read x < "$F"']
)
def test_a_hint_finds_a_path_with_spaces(root, cmd):
    write_files(root.parent, {"my data/a b.txt": "x"})
    file = root.parent / "my data/a b.txt"
    assert f"--allow-read '{file.parent}' " in bash(root, f"F='{file}'; {cmd}")["hint"]


def test_a_refused_program_is_named_and_the_shell_is_not(root, outside):
    program = write_program(outside / "tool", "true")
    assert bash(root, f"/bin/sh -c 'echo x > {program}'", allow_read=[outside])["hint"].startswith(str(program))


def test_sandbox_paths_tells_what_commands_can_do(root, outside):
    host = Host(root, allow_read=[outside, "../gone"])
    paths = host.job("ComputerUse", "sandbox_paths").run()
    assert os.listdir(root) == []
    assert [(each["path"], each["origin"]) for each in paths["writable"]] == [(str(root), "root"), ("/tmp", "dirs")]
    assert paths["readable"][1] == {
        "path": str(root.parent / "gone"),
        "symlink": False,
        "readlink": None,
        "realpath": None,
        "exists": False,
        "type": "missing",
        "origin": "read_paths",
    }
    table = host.job("ComputerUse", "bash", cmd="cat /proc/mounts").run()["stdout"]
    realized = {fields[1]: fields[3][:2] for fields in map(str.split, table.splitlines())}
    planned = {each["destination"]: each["mode"] for each in paths["mounts"]}
    assert planned.items() <= realized.items()
    assert (planned[str(root)], planned[str(outside)], planned[f"{root}/var/jobs"]) == ("rw", "ro", "ro")
