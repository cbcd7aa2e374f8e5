"""The sandbox as other plugins use it."""

import pytest

from scouthost import AccessDenied, ParameterError, Process, TaskError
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
    assert tuple(confined) == (confined.command, confined.cwd, confined.env, None)
    assert "LD_LIBRARY_PATH" not in confined.env


def test_without_a_sandbox_it_gives_the_command_and_a_warning(host, monkeypatch):
    monkeypatch.setenv("BWRAP_PATH", "false")
    confined = confine(host, ["bash", "-c", "true"])
    assert confined.command == ["bash", "-c", "true"]
    assert "unconfined" in confined.warning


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
