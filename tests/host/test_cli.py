"""The command line, as a real process."""

import json
import subprocess
import sys

import pytest

from support.files import tree, write_files
from support.projects import write_workflow

SOURCE = '''
print("noise while loading")

@task
def loose(anything: Any = None, numbers=[1], header: bool | str = True) -> list:
    return [anything, numbers, header]

@task
def show(text: str = "", keys: list[str] = [], dry_run: bool = False, loud: bool = True, n: int = 0) -> dict:
    """Show the inputs.

    Args:
        text: Any text.
    """
    return {name: value for name, value in locals().items() if value}

@task
def noisy(context: Context) -> str:
    print("printed")
    subprocess.run(["echo", "from a child"])
    context.log("logged")
    context.warn("careful")
    return os.urandom(4).hex()

@task
def crash() -> int:
    raise ValueError("no good")

@task
def refuse(context: Context) -> Lines:
    context.mark_failed("It did not fit.")
    return ["a", "b"]
'''


@pytest.fixture
def task(root, cli):
    write_workflow(root, SOURCE)
    return lambda *arguments, **options: cli("workflow", "task", *arguments, **options)


@pytest.mark.parametrize(
    ("arguments", "stdin", "inputs"),
    [
        (["--text", " workflow.py ", "--n", "-3", "--no-loud"], "", {"text": " workflow.py ", "n": -3}),
        (["--keys", "a,b", "--keys", "[c]", "--loud", "false"], "", {"keys": ["a,b", "[c]"]}),
        (["--keys", '["a", "é"]', "--dry-run", "--loud=no"], "", {"keys": ["a", "é"], "dry_run": True}),
        (["--dry_run", "--text", "-", "--no_loud"], " x\n\n", {"text": " x\n\n", "dry_run": True}),
        (["--inputs", "-", "--n", "2"], '{"text": "-", "n": 1, "loud": false}', {"text": "-", "n": 2}),
    ],
)
def test_inputs(task, arguments, stdin, inputs):
    assert json.loads(task("W", "show", *arguments, "--json", input=stdin).stdout) == inputs


@pytest.mark.parametrize("stdin", ["\ufeffa\r\nb\r\n", '\ufeff["a", "b"]'])
def test_a_byte_order_mark_is_no_part_of_a_list(task, stdin):
    assert json.loads(task("W", "show", "--keys", "-", input=stdin).stdout)["keys"] == ["a", "b"]


def test_inputs_of_open_types_get_what_was_meant_and_not_its_text(task):
    given = task("W", "loose", "--anything", '{"a": 1}', "--numbers", "3", "--no-header")
    assert json.loads(given.stdout) == [{"a": 1}, [3], False]
    assert json.loads(task("W", "loose", "--anything", "007", "--header", "name").stdout) == ["007", [1], "name"]


def test_an_input_hides_a_host_option_only_after_the_tasks_name(task):
    assert task("--dry-run", "W", "show").stdout.startswith("run  W/show/Default_")


def test_only_the_result_reaches_stdout_and_warnings_are_replayed(task, root):
    first, replayed = task("W", "noisy"), task("--json", "W", "noisy")
    assert json.loads(replayed.stdout) + "\n" == first.stdout
    assert first.stderr.split("\n") == [
        "noise while loading",
        "printed",
        "from a child",
        "logged",
        "Warning: careful",
        "",
    ]
    assert replayed.stderr == "Warning: careful\n"
    assert task("W", "noisy", "--exec").stdout != first.stdout
    assert (root / task("W", "noisy", "--return-path").stdout.strip()).read_text() + "\n" == first.stdout
    assert task("--clean", "W", "noisy").stdout != first.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["W", "crash"], 1, "crash failed: workflow.py:34: ValueError: no good"),
        (["W", "shwo"], 2, "Did you mean show?"),
        (["Computeruse", "read"], 2, "Did you mean ComputerUse?"),
        (["W", "read"], 2, "belongs to the workflow ComputerUse"),
        (["W", "show", "--txet", "a"], 2, "--text"),
        (["W", "show", "--n", "x"], 2, "n must be a whole number"),
        (["W", "show", "--n", "1", "--n", "2"], 2, "Give it once"),
        (["--inputs", "{n: 1}", "W", "show"], 2, "not valid JSON"),
        (["ComputerUse", "read"], 2, "read needs the input path (file). The file."),
    ],
)
def test_errors(task, arguments, status, message):
    done = task(*arguments, status=status)
    assert (done.stdout, "Traceback" in done.stderr) == ("", False)
    assert message in done.stderr


def test_debug_shows_the_traceback_and_a_failed_result_is_printed(task):
    assert 'raise ValueError("no good")' in task("W", "crash", "--debug", status=1).stderr
    refused = task("W", "refuse", status=1)
    assert (refused.stdout, "Error: It did not fit." in refused.stderr) == ("a\nb\n", True)


def test_help_is_made_from_the_declaration(task, cli):
    assert "Show the inputs." in task("W", "--help").stdout
    assert '--text STRING Any text. [default: ""]' in " ".join(task("W", "show", "--help").stdout.split())
    assert json.loads(cli("workflow", "list", "W", "--json").stdout)["show"] == "Show the inputs."
    assert cli("--version").stdout.startswith("scouthost 0.")


def test_job_commands(root, host, cli):
    write_workflow(root, SOURCE)
    (done := host.job("W", "noisy")).run()
    (failed := host.job("W", "refuse")).run()
    assert [
        (each["id"], each["status"])
        for each in json.loads(cli("job", "list", "W", "--json", "--status", "error").stdout)
    ] == [(failed.id, "error")]
    assert "warning careful" in " ".join(cli("job", "info", done.id[:-20]).stdout.split())
    assert "no job" in cli("job", "clean", "../../workflow.py", status=2).stderr
    cli("job", "clean", done.path)
    assert [line.split()[0] for line in cli("job", "list").stdout.splitlines()] == [failed.id]


def test_init_gives_a_task_and_a_test_that_pass_and_overwrites_nothing(tmp_path, cli):
    write_files(root := tmp_path / "my project é", {"test/Reading/notes": "one two"})
    cli("-C", root, "init", "Reading")
    assert (
        cli("-C", root, "workflow", "task", "Reading", "minutes", "--file", "test/Reading/notes", "--speed", "4").stdout
        == "0.5\n"
    )
    assert "1 passed" in subprocess.check_output([sys.executable, "-P", "-m", "pytest", "-q"], cwd=root, text=True)
    before = tree(root)
    cli("-C", root, "init", "Other")
    assert tree(root) == before


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("workflow task Comp", "ComputerUse"),
        ("workflow list Comp", "ComputerUse"),
        ("workflow task W sh", "show"),
        ("workflow task W show --te", "--text"),
        ("workflow task ComputerUse read --file-end t", "tail"),
    ],
)
def test_shell_completion(task, cli, line, expected):
    words = {
        "_SCOUTHOST_COMPLETE": "bash_complete",
        "COMP_WORDS": f"scouthost {line}",
        "COMP_CWORD": str(len(line.split())),
    }
    assert cli(env=words).stdout == f"plain,{expected}\n"


def test_shell_completion_of_jobs(host, cli):
    (job := host.job("ComputerUse", "write", path="a", content="")).run()
    words = {"_SCOUTHOST_COMPLETE": "bash_complete", "COMP_WORDS": "scouthost job info Comp", "COMP_CWORD": "3"}
    assert cli(env=words).stdout == f"plain,{job.id}\n"
