"""Plugins are found by entry point, and none can break another."""

import json
import subprocess
import sys

import pytest

from scouthost import Host
from support.files import write_files
from support.plugins import install_plugin
from support.projects import write_workflow

TASKS = """
    from scouthost import *
    @task
    def greet_user(name: str) -> str:
        return "Hello " + name
    @task(name="pwd")
    def impostor() -> str:
        return "wrong"
    @hookimpl
    def scouthost_tasks():
        return [Workflow("ComputerUse", [greet_user{}])]
    """


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('no good')",
        "import sys; sys.exit('no good')",
        "from scouthost import hookimpl\n@hookimpl\ndef scouthost_tasks():\n    raise RuntimeError('no good')",
    ],
    ids=["raises on import", "exits on import", "raises in a hook"],
)
def test_a_broken_plugin_is_named_and_breaks_nothing_else(source, root, tmp_path, monkeypatch, cli):
    install_plugin(tmp_path, monkeypatch, "broken", source)
    done = cli("workflow", "task", "ComputerUse", "pwd")
    assert done.stdout == f"{root}\n"
    assert "Plugin broken failed" in done.stderr
    assert "no good" in cli("doctor", status=1).stdout


def test_scouthost_tasks_joins_a_workflow_and_a_name_claimed_twice_names_both_owners(root, tmp_path, monkeypatch):
    install_plugin(tmp_path, monkeypatch, "zz", TASKS.format(", impostor"))
    host = Host(root)
    assert host.job("ComputerUse", "greet_user", name="you").run() == "Hello you"
    assert host.job("ComputerUse", "pwd").run() == str(root)
    assert "The task name pwd is claimed by both plugin files and plugin zz" in host.plugins.faults[0]


def test_an_edit_to_a_plugin_recomputes_its_jobs(tmp_path, monkeypatch, cli):
    module = install_plugin(tmp_path, monkeypatch, "zz", TASKS.format(""))
    greet = ("workflow", "task", "ComputerUse", "greet_user", "--name", "you")
    assert cli(*greet).stdout == "Hello you\n"
    module.write_text(module.read_text().replace("Hello", "Goodbye"))
    assert cli(*greet).stdout == "Goodbye you\n"


def test_scouthost_commands_scouthost_checks_and_scouthost_hookspecs(tmp_path, monkeypatch, cli, root):
    source = """
    import sys, click
    from scouthost.cli import pass_host
    @click.command()
    @pass_host
    def colours(host):
        print(host.plugins.collect("scouthost_colours"), host.access.git)
    @hookimpl
    def scouthost_commands():
        group = CommandGroup("greet", "ComputerUse", "")
        return [Command("job colours", __name__ + ":colours", "Lists colours."), group]
    @hookspec
    def scouthost_colours(): ...
    @hookimpl
    def scouthost_hookspecs():
        return [sys.modules[__name__]]
    @hookimpl
    def scouthost_checks():
        return [Check("warning", "The paint is wet.")]
    """
    install_plugin(tmp_path, monkeypatch, "palette", TASKS.format("") + source)
    red = """
        from scouthost import hookimpl
        @hookimpl
        def scouthost_colours():
            return ['red']
        @hookimpl
        def scouthost_taks(): ...
        """
    install_plugin(tmp_path, monkeypatch, "red", red)
    assert cli("job", "colours", "--allow-git").stdout == "['red'] True\n"
    assert cli("greet", "user", "--name", "you").stdout == "Hello you\n"
    doctor = cli("doctor", status=None).stdout
    assert "The paint is wet." in doctor
    assert "Plugin red implements scouthost_taks" in doctor
    [palette] = [each for each in json.loads(cli("plugins", "list", "--json").stdout) if each["name"] == "palette"]
    assert palette["contributes"]["ComputerUse tasks"] == ["greet_user"]
    assert palette["contributes"]["commands"] == ["job colours", "greet"]


def test_scouthost_executors_get_orders_that_are_plain_json(root, tmp_path, monkeypatch):
    source = """
        import contextlib, json
        from concurrent.futures import ThreadPoolExecutor
        from scouthost import Executor, Host, hookimpl, perform
        @contextlib.contextmanager
        def start(host, workers):
            other = Host.from_json(host.to_json())
            with ThreadPoolExecutor(workers, "mine") as threads:
                yield lambda order: threads.submit(perform, other, json.loads(json.dumps(order | {"client": "mine"})))
        @hookimpl
        def scouthost_executors():
            return [Executor("threads", start)]
        """
    install_plugin(tmp_path, monkeypatch, "threads", source)
    write_workflow(root, "@task\ndef one() -> int:\n    return 1")
    job = Host(root).job("W", "one")
    assert (job.run(executor="threads"), job.record.info["client"]) == (1, "mine")


def test_with_no_plugin_the_host_runs_a_projects_workflow_and_its_promoted_files(root, host):
    write_files(
        root,
        {
            "plugins.toml": "".join(f"[plugins.{name}]\nenabled = false\n" for name in host.plugins.installed),
            "share/helpers/number.py": "N = 7",
            "lib/W/tasks/seven.py": """
                from scouthost import task
                from helpers.number import N
                @task
                def seven():
                    return N
                """,
            "workflow.py": """
                from scouthost import Workflow
                workflow = Workflow('W')
                workflow.include('lib/W/tasks/seven.py')
                """,
        },
    )
    bare = Host(root)
    assert bare.workflows() == ["W"]
    assert bare.job("W", "seven").run() == 7


def test_a_trivial_task_loads_no_heavy_library(root):
    write_workflow(root, "@task\ndef one() -> int:\n    return 1")
    script = "import sys, scouthost; scouthost.Host().job('W', 'one').run(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split())
    assert "scouthost_files.plugin" in loaded
    heavy = {
        "asyncio",
        "cattrs",
        "docstring_parser",
        "markdown_it",
        "mcp",
        "numpy",
        "polars",
        "pydantic",
        "regex",
        "rich",
    }
    assert loaded & heavy == set()
