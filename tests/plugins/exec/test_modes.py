"""With, without, and with a broken bubblewrap; and what `doctor` says of each."""

import shutil
import tempfile
from types import SimpleNamespace

import pytest

from scouthost import Host, TaskError
from support.files import write_files
from support.sandbox import bash, user_settings, write_program


@pytest.fixture
def no_bwrap(outside, monkeypatch):
    (outside / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(outside))


def checks(root):
    host = Host(root)
    return "\n".join(f"{each.level}: {each.message}" for each in host.plugins.collect("scouthost_checks", host=host))


@pytest.mark.parametrize("task", ["bash", "delegate_bash", "delegate_probe"])
def test_without_bubblewrap_nothing_runs(root, no_bwrap, task):
    workflow, inputs = {
        "bash": ("ComputerUse", {"cmd": "> ran"}),
        "delegate_bash": ("Delegate", {"command": "> ran"}),
        "delegate_probe": ("Delegate", {"job_id": "render", "probe_command": "> ran"}),
    }[task]
    with pytest.raises(TaskError, match=r'`sudo apt install bubblewrap`.*BWRAP_PATH=false, or sandbox = "off"'):
        Host(root).job(workflow, task, **inputs).run()
    assert not (root / "ran").exists()


def test_without_bubblewrap_doctor_and_sandbox_paths_say_why(root, no_bwrap):
    assert "error: No command can run, because there is no sandbox: bubblewrap is not installed" in checks(root)
    paths = Host(root).job("ComputerUse", "sandbox_paths").run()
    assert (paths["bwrap"], paths["network"], paths["writable"][0]["path"]) == (None, False, str(root))
    assert paths["warning"].startswith("No command can run")


def test_on_macos_nothing_runs_either(host, no_bwrap, monkeypatch):
    monkeypatch.setattr("scouthost_exec.sandbox.bubblewrap.sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(TaskError, match=r"exists only for Linux.*BWRAP_PATH=false"):
        host.job("ComputerUse", "bash", cmd="true").run()


def test_when_the_person_does_without_it_every_result_says_so(root, outside, no_bwrap, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "false")
    for _ in range(2):
        result = bash(root, f"echo $(<{outside}/data.txt)")
        assert result["stdout"] == "outside\n"
        assert "unconfined, with no sandbox, because BWRAP_PATH" in result["warning"]
    assert "warning: Commands run unconfined" in checks(root)


def test_a_cloned_project_cannot_lift_the_refusal(root, cli, no_bwrap):
    write_files(root, {"plugins.toml": '[plugins.exec]\nsandbox = "off"\nbwrap_path = "false"\n'})
    with pytest.raises(TaskError, match="no sandbox"):
        bash(root, "true")
    cli("trust")
    assert "unconfined" in bash(root, "true")["warning"]


def test_required_needs_no_trust(root, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "false")
    write_files(root, {"plugins.toml": '[plugins.exec]\nsandbox = "required"\n'})
    with pytest.raises(TaskError, match=r'"required", but BWRAP_PATH'):
        bash(root, "> ran")
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("version", "is_old"), [("0.8.0", True), ("0.11.2", True), ("0.12.0", False), ("1.0.0", False)]
)
def test_doctor_advises_on_a_version_before_the_latest_security_fix(root, outside, bwrap, monkeypatch, version, is_old):
    body = f'[ "$1" = --version ] && echo bubblewrap {version} || exec {bwrap} "$@"'
    monkeypatch.setenv("BWRAP_PATH", str(write_program(outside / "bwrap", body)))
    report = checks(root)
    assert "ok: Commands run in a sandbox" in report
    assert (f"warning: bubblewrap {version} is older than 0.12.0" in report) == is_old


def test_the_variable_turns_it_off_unless_it_is_required(root, home, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "false")
    assert "BWRAP_PATH" in bash(root, "true")["warning"]
    paths = Host(root).job("ComputerUse", "sandbox_paths").run()
    assert (paths["bwrap"], paths["mounts"]) == (None, [])
    user_settings(home, 'sandbox = "required"')
    with pytest.raises(TaskError, match="required"):
        bash(root, "true")


@pytest.mark.parametrize("setting", ['sandbox = "off"', 'bwrap_path = "none"'])
def test_a_project_cannot_turn_it_off_without_trust(root, home, setting):
    write_files(root, {"plugins.toml": f"[plugins.exec]\n{setting}\n"})
    assert "warning" not in bash(root, "true")
    user_settings(home, setting)
    assert "unconfined" in bash(root, "true")["warning"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "uid map: Permission denied"),
        ("exit 1", "status 1 and no message"),
        ("exit 0", "status 0 and no message"),
    ],
)
def test_one_that_cannot_start_is_an_error_with_cause_and_cure(root, outside, monkeypatch, body, cause):
    write_program(outside / "bwrap", body)
    monkeypatch.setenv("PATH", str(outside), prepend=":")
    with pytest.raises(TaskError, match=rf"(?s){cause}.*namespaces.*BWRAP_PATH=false"):
        bash(root, "> ran")
    assert not (root / "ran").exists()
    assert f"error: The sandbox ({outside}/bwrap) could not start" in checks(root)


def test_a_wrong_path_is_an_error(root, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "/gone/bwrap")
    with pytest.raises(TaskError, match="/gone/bwrap, which is no program"):
        bash(root, "true")


def test_doctor_warns_of_a_root_under_tmp(cli):
    with tempfile.TemporaryDirectory(dir="/tmp") as root, tempfile.TemporaryDirectory(dir="/var/tmp") as other:
        report = cli("-C", root, "doctor", status=None).stdout
        assert "Commands run in a sandbox" in report
        assert "clearing /tmp deletes it" in report
        assert "clearing /tmp" not in checks(other)


def test_doctor_warns_of_a_missing_program(root, no_bwrap):
    (line,) = (each for each in checks(root).splitlines() if "playwright needs" in each)
    assert line.startswith("warning: Some optional tasks cannot run yet: ruby needs Ruby; ")
