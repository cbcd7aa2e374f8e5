"""The lasting Python session."""

import gc
import os
import threading

import psutil
import pytest

from scouthost import Caller, Cancelled, Grant, Host, ParameterError, ToolSpec
from support.files import write_files
from support.plugins import install_plugin
from support.sandbox import SERVER, background, bash, fetching, loopback_page, until, user_settings


def repl(host, code="", **inputs):
    return host.job("ComputerUse", "python_repl", code=code, **inputs).run()


def value(host, code):
    result = repl(host, code)
    assert "error" not in result, result
    return result.get("value")


@pytest.fixture
def host(root):
    yield (host := Host(root))
    repl(host, reset=True)


def kernels(root):
    """The sessions of a project that this process has started."""
    children = psutil.Process().children()
    lines = (" ".join(child.cmdline()) for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return [line for line in lines if "kernel.py" in line and str(root) in line]


def test_variables_output_values_and_errors(root, host):
    write_files(root, {"rates.py": "def rate(x):\n    return 1 / x\n", "select.py": "raise SystemExit"})
    assert repl(host, "import os, rates; x = 0; print('a'); os.system('echo b >&2'); 6 * 7") == {
        "stdout": "a\n",
        "stderr": "b\n",
        "value": "42",
    }
    error = repl(host, "y = _\nrates.rate(x)")["error"]
    assert error.startswith('  File "<call 2>", line 2, in <module>\n    rates.rate(x)')
    assert error.endswith("ZeroDivisionError: division by zero\n")
    assert "SyntaxError" in repl(host, "x = (")["error"]
    assert "SystemExit: 3" in repl(host, "raise SystemExit(3)")["error"]
    assert "EOFError" in repl(host, "input()")["error"]
    assert "frames omitted" in repl(host, "def f(n): return g(n)\ndef g(n): return f(n)\nf(1)")["error"]
    assert value(host, "import pickle\nclass A: pass\ntype(pickle.loads(pickle.dumps(A()))).__name__, y") == "('A', 42)"
    flood = repl(host, "print('line\\n' * 400_000); 'v' * 10**6")
    assert len(flood["stdout"]) <= 30_000 > len(flood["value"])
    assert (root / flood["stdout_full"]).stat().st_size > 10**6
    with pytest.raises(ParameterError, match="reset=true"):
        repl(host, " ")


@pytest.mark.slow
def test_await_tasks_between_calls_and_interrupts(root, host):
    code = """
import asyncio, os, subprocess, time
async def later():
    while not os.path.exists("go"):
        await asyncio.sleep(0.01)
    print("went")
    open("gone", "w").close()
task = asyncio.create_task(later())
"""
    assert value(host, code) is None
    (root / "go").touch()
    until((root / "gone").exists)
    result = repl(host, "await task; await asyncio.sleep(0, 5)")
    assert (result["stdout"], result["value"], result["changed"]["created"]) == ("went\n", "5", ["gone"])
    assert value(host, "asyncio.run(asyncio.sleep(0, 6))") == "6"
    for code in ("while True: pass", "time.sleep(600)", "await asyncio.sleep(600)", "os.system('sleep 600')"):
        assert repl(host, f"kept = {code!r}\n{code}", timeout=0.1)["timed_out"]
        assert value(host, "kept") == repr(code)
    caller = Caller()
    threading.Thread(target=lambda: (until((root / "began").exists), caller.cancel.set())).start()
    with pytest.raises(Cancelled):
        repl(host.acting_for(caller), "kept = 1; open('began', 'w').close(); time.sleep(600)")
    assert value(host, "kept") == "1"
    assert host.undo().paths == ["began"]


@pytest.mark.slow
def test_a_death_and_a_reset_lose_the_variables_and_no_change(root, host):
    died = repl(host, "import os; x = 1; open('a', 'w').close(); os._exit(9)")
    assert "status 9. Its variables are gone" in died["error"]
    assert died["changed"]["created"] == ["a"]
    after = repl(host, "x")
    assert "variables are gone" in after["warning"]
    assert "NameError" in after["error"]
    repl(host, "x = open('b', 'w'); x.write('buffered')")
    assert repl(host, "'x' in dir()", reset=True) == {"stdout": "", "stderr": "", "value": "False"}
    assert (root / "b").read_text() == "buffered"


def test_each_call_is_undone_alone_even_through_a_file_that_stays_open(root, host):
    write_files(root, {"log": "0"})
    assert repl(host, "f = open('log', 'a'); print(1, end='', file=f, flush=True)")["changed"]["modified"] == ["log"]
    assert "changed" not in repl(host, "f.name")
    assert repl(host, "print(2, end='', file=f, flush=True)")["changed"]["modified"] == ["log"]
    assert host.undo().description.startswith("python_repl print(2")
    assert (root / "log").read_text() == "01"
    host.undo()
    assert (root / "log").read_text() == "0"


@pytest.mark.parametrize("middle", ["n = sum(rows)", "import asyncio; n = await asyncio.sleep(0, sum(rows)); 1 / 0"])
def test_a_files_recipe_is_the_calls_so_far_and_rests_on_all_that_they_read(root, host, middle):
    write_files(root, {"data/a.txt": "1", "data/b.txt": "2"})
    repl(host, "from pathlib import Path; files = sorted(Path('data').glob('*.txt')); Path('own').write_text('7')")
    repl(host, "rows = [int(file.read_text()) for file in [*files, Path('own')]]")
    repl(host, "not python at all")
    repl(host, middle)
    (job := host.job("ComputerUse", "python_repl", code="Path('total').write_text(str(n))")).run()
    info = job.record.info
    assert (list(info["wrote"]), info["unseen"]) == (["total"], [])
    assert {"file data/a.txt", "file data/b.txt", "matches data/*.txt"} <= set(info["seen"])
    assert "file own" not in info["seen"]
    assert all(host.facts.state(fact) == state for fact, state in info["seen"].items())
    write_files(root, {"data/c.txt": "10"})
    again = host.job("ComputerUse", info["repeat"]["task"], **info["repeat"]["inputs"]).run()
    assert (again["exit_status"], (root / "total").read_text()) == (0, "20")


def test_it_reaches_what_bash_does_and_no_more(root, host, home, outside, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    write_files(root, {".git/config": ""})
    assert "--allow-read" in repl(host, f"open('{outside}/data.txt')")["hint"]
    assert "--allow-git" in repl(host, "open('.git/config', 'w')")["hint"]
    with loopback_page("the machine's") as url:
        assert "refused" in repl(host, f"import urllib.request as r; r.urlopen({url!r})")["error"]
    assert value(host, "import os; 'MY_TOKEN' in os.environ") == "False"
    descriptors = value(
        host, "[os.readlink(f'/proc/self/fd/{n}') for n in range(99) if os.path.lexists(f'/proc/self/fd/{n}')]"
    )
    assert [link for link in eval(descriptors) if not link.startswith(("pipe:", "socket:", "anon_"))] == ["/dev/null"]
    assert "set aside" in repl(host, "open('.envrc', 'w').close()")["warning"]
    assert not (root / ".envrc").exists()
    # What the user makes later stays, and gets the guard of a new sandbox.
    write_files(root, {".mcp.json": "{}"})
    result = repl(host, "open('.mcp.json', 'w')")
    assert "cannot guard .mcp.json" in result["warning"]
    assert "Read-only" in result["error"]
    # Checking a file out anew, as git does, takes the mount away too.
    (root / ".mcp.json").unlink()
    write_files(root, {".mcp.json": "{}"})
    assert "Read-only" in repl(host, "open('.mcp.json', 'w')")["error"]
    assert (root / ".mcp.json").read_text() == "{}"


@pytest.mark.slow
def test_each_owner_has_its_own_which_ends_with_its_host(root):
    host = Host(root)
    value(host, "x = 1")
    narrow = Grant((ToolSpec("ComputerUse", "python_repl"),))
    for caller in (Caller(client="other"), Caller(agent="reviewer"), Caller(grant=narrow)):
        assert value(host.acting_for(caller), "'x' in dir()") == "False"
    assert len(kernels(root)) == 4
    del host
    gc.collect()
    until(lambda: not kernels(root) and not os.listdir(root / "var/journal/running"))


@pytest.mark.slow
def test_code_that_will_not_stop_is_killed(host):
    result = repl(host, "import signal, time; signal.signal(2, signal.SIG_IGN); time.sleep(600)", timeout=2)
    assert result["timed_out"]
    assert "did not stop" in result["error"]
    assert value(host, "1") == "1"


@pytest.mark.slow
def test_figures_become_files(root, host):
    result = repl(host, "import matplotlib.pyplot as plt; fig = plt.figure(); plt.plot([1, 2]); plt.show(); fig")
    (figure,) = result["figures"]
    assert (root / figure).read_bytes().startswith(b"\x89PNG")
    assert "show" not in result["stderr"]
    assert "figures" not in repl(host, "1")
    assert len(repl(host, "fig")["figures"]) == 1


@pytest.mark.slow
def test_it_shares_the_localhost_of_a_server_that_starts_later(root, host):
    value(host, "import urllib.request as r")
    with background(host, SERVER):
        until(lambda: bash(root, fetching("http://localhost:8123"))["exit_status"] == 0)
        assert value(host, "r.urlopen('http://localhost:8123').status") == "200"


@pytest.mark.slow
@pytest.mark.parametrize("settings", ['sandbox = "off"', "[plugins.observe]\nenabled = false"])
def test_without_the_sandbox_or_the_tracer_it_works_and_says_so(root, home, settings):
    user_settings(home, settings)
    host = Host(root)
    assert repl(host, "import time; x = 1; open('a', 'w').close(); time.sleep(600)", timeout=3)["timed_out"]
    result = repl(host, "x")
    assert result["value"] == "1"
    assert ("unconfined" if "sandbox" in settings else "cannot be undone") in result["warning"]
    repl(host, reset=True)
    assert not kernels(root)


def test_scouthost_session_extensions_lets_a_session_ask_a_plugin(root, tmp_path, monkeypatch):
    source = """
        from pathlib import Path
        from scouthost import hookimpl
        @hookimpl
        def scouthost_session_extensions(host):
            from scouthost_exec import SessionExtension
            inside = Path(__file__).with_name("inside.py")
            return [SessionExtension({"shouting": inside}, lambda asked, stop: asked.upper(), lambda: None)]
        """
    plugin = install_plugin(tmp_path, monkeypatch, "shouting", source)
    plugin.with_name("inside.py").write_text("def install(ask, namespace):\n    namespace['shout'] = ask\n")
    host = Host(root)
    assert value(host, "shout('hello').result()") == "'HELLO'"
    repl(host, reset=True)
