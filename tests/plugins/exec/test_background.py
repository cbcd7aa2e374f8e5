"""Commands that outlive their calls, the localhost that they share, and the port for the person."""

import shlex
import subprocess
import urllib.request

import pytest

from scouthost import Host, ParameterError
from support.cli import SCOUTHOST
from support.sandbox import SERVER, background, bash, fetching, loopback_page, output, until


def call(host, task, **inputs):
    return host.job("ComputerUse", task, **inputs).run()


@pytest.mark.slow
def test_a_server_is_reached_by_the_projects_commands_alone_and_has_its_own_change(root, host, outside):
    (root / "page.txt").write_text("hello")
    with background(host, f"echo $$ > server.pid; {SERVER}") as started:
        assert started["running"]
        until(lambda: bash(root, fetching("http://localhost:8123/page.txt"))["stdout"] == "hello\n")
        assert "refused" in bash(outside, fetching("http://localhost:8123/page.txt"))["stderr"]
        with loopback_page("the machine's") as url:
            assert "refused" in bash(root, fetching(url))["stderr"]
        assert output(root, "tail -n +3 /proc/net/dev | cut -d: -f1 | grep -v tunl0").split() == ["lo"]
        assert bash(root, "echo other > other.txt")["changed"]["created"] == ["other.txt"]
        assert "GET /page.txt" in call(host, "bash_status", job=started["job"])["output"]
        assert [row["job"] for row in call(host, "bash_status")["running"]] == [started["job"]]
        stopped = call(host, "bash_stop", job=started["job"])
    assert (stopped["running"], stopped["stopped"], stopped["exit_status"]) == (False, True, 143)
    assert stopped["changed"]["created"] == ["server.pid"]
    assert "GET /page.txt" in (root / stopped["log"]).read_text()
    host.undo(stopped["changed"]["change"])
    assert not (root / "server.pid").exists()
    assert (root / "other.txt").exists()
    assert not list(root.glob("var/cache/exec/localhost*"))


def test_only_a_background_command_can_be_stopped(host):
    (job := host.job("ComputerUse", "bash", cmd="true")).run()
    with pytest.raises(ParameterError, match="not a background command"):
        call(host, "bash_stop", job=job.id)


@pytest.mark.slow
def test_a_failure_and_a_timeout_are_results(host):
    started = call(host, "bash", cmd=r"printf '\033[31mno config\033[0m\n' >&2; exit 3", background=True)
    ended = call(host, "bash_status", job=started["job"], wait=60)
    assert (ended["running"], ended["exit_status"], ended["output"]) == (False, 3, "no config\n")
    started = call(host, "bash", cmd="sleep 600", timeout=0.2, background=True)
    ended = call(host, "bash_status", job=started["job"], wait=60)
    assert (ended["timed_out"], ended["exit_status"]) == (True, 124)


@pytest.mark.slow
def test_what_it_plants_is_set_aside_while_it_runs(root, host):
    with background(host, "echo planted > .envrc; sleep 600") as started:
        until(lambda: "set aside" in call(host, "bash_status", job=started["job"])["output"])
        assert not (root / ".envrc").exists()
        assert call(host, "bash_status", job=started["job"])["running"]


@pytest.mark.slow
def test_a_repository_that_the_user_makes_meanwhile_stays_and_ends_the_command(root, host):
    with background(host, "sleep 600") as started:
        call(host, "bash_status", job=started["job"], wait=3)
        (root / ".git").mkdir()
        ended = call(host, "bash_status", job=started["job"], wait=60)
    assert "cannot guard .git" in ended["hint"]
    assert (root / ".git").is_dir()


@pytest.mark.slow
def test_the_person_opens_a_port_before_the_server_starts(root):
    (root / "page.txt").write_text("hello")
    command = [SCOUTHOST, "-C", root, "port", "8123", "--as", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forwarder:
        try:
            url = shlex.split(forwarder.stdout.readline())[0] + "/page.txt"
            with pytest.raises(urllib.error.HTTPError, match="502"):
                urllib.request.urlopen(url)
            with background(Host(root), SERVER):
                until(lambda: bash(root, fetching("http://localhost:8123/"))["exit_status"] == 0)
                assert urllib.request.urlopen(url).read() == b"hello"
        finally:
            forwarder.terminate()
