"""The sandbox as other plugins use it."""

import pytest

from scouthost import AccessDenied, Host, ParameterError, Process, TaskError
from scouthost_exec import confine
from support.sandbox import write_program


def test_a_process_gets_the_policy_a_folder_and_variables(host, root, outside):
    (root / "sub").mkdir()
    cmd = f"echo $PWD $MODE $LD_LIBRARY_PATH; cat {outside}/data.txt || touch ../var/jobs/x || echo held"
    confined = confine(host, ["bash", "-c", cmd], cwd="sub", env={"MODE": "fast", "LD_LIBRARY_PATH": "/mine"})
    process = Process(confined.command, cwd=confined.cwd, env=confined.env)
    assert process.wait().exit_status == 0
    assert process.stdout.text() == f"{root}/sub fast /mine\nheld\n"
    assert confined.warning is confined.final_warning() is None
    assert "LD_LIBRARY_PATH" not in confined.env


def test_without_a_sandbox_it_gives_the_command_and_a_warning(host, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "false")
    confined = confine(host, ["bash", "-c", "true"])
    assert confined.command[-3:] == ["bash", "-c", "true"]
    assert not any(word.endswith("bwrap") for word in confined.command)
    assert "unconfined" in confined.warning


def test_the_final_warning_sets_aside_what_was_planted_and_can_be_asked_again(host, root):
    confined = confine(host, ["touch", ".envrc"])
    Process(confined.command, cwd=confined.cwd, env=confined.env).wait()
    assert ".envrc was set aside" in confined.final_warning()
    (root / ".envrc").write_text("the user's own")
    assert ".envrc was set aside" in confined.final_warning()
    assert (root / ".envrc").exists()


def test_a_project_that_turns_the_plugin_off_gets_no_command(root):
    (root / "plugins.toml").write_text("[plugins.exec]\nenabled = false\n")
    with pytest.raises(TaskError, match="need the plugin exec"):
        confine(Host(root), ["true"])


def test_refusals(host, outside, monkeypatch):
    with pytest.raises(AccessDenied, match="--allow-read"):
        confine(host, ["true"], cwd=outside)
    with pytest.raises(ParameterError, match="not a directory"):
        confine(host, ["true"], cwd="gone")
    with pytest.raises(ParameterError, match="as a list"):
        confine(host, "true")
    monkeypatch.setenv("BWRAP_PATH", str(write_program(outside / "bwrap", "exit 1")))
    with pytest.raises(TaskError, match="could not start"):
        confine(host, ["true"])
