"""Results stay right under the commands that people and agents really type."""

import json
import subprocess
import sys
import tempfile
import venv
import zipfile

import pytest

from scouthost import Caller, ParameterError
from scouthost_jobs.results.portable import command_in_folder, without_folder
from scouthost_jobs.results.typed_secrets import inputs_without_typed_secrets, without_typed_secrets
from support.cli import SCOUTHOST
from support.files import write_files
from support.results import Study
from support.sandbox import make_repository, user_settings
from support.system import require, wait_until

SUM = "awk '{n += $1} END {print n}' raw.csv"
KEY = "q7Zk2Lm9" * 3
slow = pytest.mark.slow


@pytest.fixture
def study(root):
    require("bwrap")
    write_files(root, {"raw.csv": "3\n4\n", "sum.sh": f"{SUM} > total.txt # draft\n", ".gitignore": "total.txt\n"})
    return Study(root)


def claim_after(study, *commands):
    for command in commands:
        study.run(command)
    study.claim("total.md", "total.txt")


def recipes_in(root):
    return list(root.glob("var/cortex/**/recipes/*"))


@pytest.mark.parametrize(
    "commands",
    [
        ["sed -i s/draft/final/ sum.sh && sh sum.sh"],
        [f"{SUM} >> total.txt"],
        pytest.param(["test -e total.txt || sh sum.sh"], marks=slow),
        pytest.param(["sh sum.sh; date >> a.log", "echo '#' >> sum.sh", "sh sum.sh; date >> a.log"], marks=slow),
        pytest.param(['cd "$ROOT" && project=. && ls -d ${project}/ && sh $ROOT/sum.sh'], marks=slow),
        pytest.param(
            ["sqlite3 d 'create table t(n int)' '.import raw.csv t'", "sqlite3 d 'select sum(n) from t' > total.txt"],
            marks=slow,
        ),
        pytest.param(["Rscript - <<'R'\nwriteLines(format(sum(scan('raw.csv'))), 'total.txt')\nR"], marks=slow),
    ],
    ids=["edit and run", "append", "cache", "log", "absolute", "sqlite", "R"],
)  # fmt: skip
def test_a_result_is_reproduced_in_a_clone_and_refreshed_by_one_run_of_each_step(commands, study, root, home):
    if commands[0].startswith(("sqlite3", "Rscript")):
        require(commands[0].split()[0])
    claim_after(study, *(command.replace("$ROOT", str(root)) for command in commands))
    assert study.stale() == set()
    assert study.clone(home).reproduce(target="total.md")["same"]
    write_files(root, {"raw.csv": "3\n9\n"})
    assert "total.md" in study.stale()
    steps = study.refreshed()
    assert (study.text("total.txt"), study.stale(), len(steps)) == ("12\n", {"total.md"}, len(set(steps)))
    study.host.undo()
    assert study.text("total.txt") == "7\n"


@slow
def test_an_export_of_a_query_runs_once_and_not_at_the_next_refresh(study, root):
    write_files(root, {"raw.csv": "n\n3\n4\n"})
    study.sql_query(query="SELECT sum(n) AS n FROM raw", files=["raw.csv"])
    study.tsv_export(job=study.job.id, target="total.txt")
    study.claim("total.md", "total.txt")
    write_files(root, {"raw.csv": "n\n12\n"})
    assert [step.partition("(")[0] for _, step in study.refreshed()] == ["sql_query", "tsv_export"]
    assert (study.refreshed(), study.text("total.txt").split()[-1]) == ([], "12")


def test_what_went_through_tmp_is_not_called_current(study):
    claim_after(study, f"{SUM} > /tmp/n", "cat /tmp/n > total.txt")
    assert "read /tmp/n" in study.status()["claims"][0]["causes"][0]
    assert study.states()["total.md"] == "uncheckable"


def test_a_python_that_is_installed_in_tmp_is_no_scratch_work(study, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as environment:
        venv.create(environment, symlinks=True)
        monkeypatch.setenv("VIRTUAL_ENV", environment)
        monkeypatch.setenv("PATH", f"{environment}/bin", prepend=":")
        claim_after(study, "python -c 'import sys; print(sys.prefix, open(\"raw.csv\").read())' > total.txt")
        assert study.text("total.txt").startswith(environment)
        assert study.states()["total.md"] == "current"


def test_a_script_that_one_command_wrote_and_ran_counts_and_is_kept(study, root):
    claim_after(study, f"cat > new.sh <<'END'\n{SUM} > total.txt\nEND\nsh new.sh")
    write_files(root, {"new.sh": "mine"})
    assert ("total.md" in study.stale(), study.refreshed()[0][0], study.text("new.sh")) == (True, "kept", "mine")


@slow
def test_a_setting_in_env_counts_where_the_result_was_made(study, root, home):
    write_files(root, {".env": "N=1\n", ".gitignore": ".env\n"})
    claim_after(study, ". ./.env; echo $N > total.txt")
    assert (study.stale(), study.clone(home).stale()) == (set(), set())
    write_files(root, {".env": "N=2\n"})
    assert study.status()["claims"][0]["causes"] == ["file total.txt was made from .env, which has changed"]


@slow
def test_a_tasks_glob_counts_only_new_files_of_its_kind(study, root):
    body = "def lines() -> int:\n    return sum(len(open(name).readlines()) for name in glob.glob('*.csv'))"
    write_files(root, {"share/tasks/lines.py": f"import glob\nfrom scouthost import task\n@task\n{body}"})
    (job := study.host.job(root.name, "lines")).run()
    study.claim("lines.md", job.id)
    write_files(root, {"notes.md": ""})
    assert study.stale() == set()
    write_files(root, {"more.csv": ""})
    assert study.stale() == {"lines.md"}


@slow
def test_a_draft_that_run_task_ran_is_confirmed_after_its_promotion(study, root):
    body = "def size(file: InputFile) -> int:\n    return len(file.read_text())"
    write_files(root, {"share/tasks/size.py": f"from scouthost import InputFile, task\n@task\n{body}"})
    study.run_task(workflow=root.name, task="size", inputs={"file": "raw.csv"})
    study.claim("size.md", study.job.id)
    workflow = 'from scouthost import Workflow\nworkflow = Workflow("Demo")\n'
    write_files(root, {"workflow.py": workflow})
    wiring = study.path_promote(kind="task", path="size")["wiring"]
    write_files(root, {"workflow.py": workflow + wiring})
    assert study.stale() == {"size.md"}
    assert (study.refreshed(), study.states()) == ([("ran", 'size(file="raw.csv")')], {"size.md": "current"})


def test_refresh_leaves_backups_alone(study, root):
    claim_after(study, "sh sum.sh", "cp raw.csv first.csv", "cp total.txt total.bak")
    write_files(root, {"raw.csv": "1\n"})
    assert study.refreshed() == [("ran", "sh sum.sh")]
    assert (study.text("first.csv"), study.text("total.bak")) == ("3\n4\n", "7\n")


@slow
@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        ("sh sum.sh && git add sum.sh && git commit -qm Sum --allow-empty", "kept"),
        ("mv old.txt new.txt && sh sum.sh", "kept"),
        ("echo 1 >> old.txt && sh sum.sh", "failed"),
    ],
)
def test_refresh_repeats_neither_a_commit_nor_a_change_to_a_source(command, outcome, study, root, home):
    make_repository(root, home, {"old.txt": "mine\n"})
    study.bash(cmd=command)
    study.claim("total.md", "total.txt")
    write_files(root, {"raw.csv": "1\n"})
    before = {file.name: file.read_text() for file in root.glob("*.txt")}
    assert study.refreshed() == [(outcome, command)]
    assert {file.name: file.read_text() for file in root.glob("*.txt")} == before


def test_a_step_that_no_longer_writes_the_result_does_not_cost_it(study, root):
    claim_after(study, "sh sum.sh")
    write_files(root, {"sum.sh": f"{SUM} > sum.txt"})
    assert "no longer writes total.txt" in study.refresh()["steps"][0]["reason"]
    assert study.text("total.txt") == "7\n"


@slow
def test_an_interrupted_refresh_leaves_the_earlier_result(study, root):
    claim_after(study, "sh sum.sh")
    write_files(root, {"sum.sh": "echo half > total.txt; touch started; sleep 60"})
    with subprocess.Popen([SCOUTHOST, "-C", root, "refresh"]) as refresh:
        wait_until((root / "started").exists)
        refresh.terminate()
    assert study.text("total.txt") == "7\n"


@slow
def test_a_clone_makes_a_claims_evidence_before_it_exports_it(study, home):
    claim_after(study, "sh sum.sh")
    clone = study.clone(home)
    with pytest.raises(ParameterError, match=r"total\.txt is not here"):
        clone.export(target="total.md", to="out.zip")
    assert clone.refreshed(target="total.md") == [("ran", "sh sum.sh")]
    assert "total.txt" in clone.export(target="total.md", to="out.zip")["files"]
    assert clone.text("var/cortex/artifacts/total.md.info") == study.text("var/cortex/artifacts/total.md.info")


@slow
def test_the_copy_takes_the_place_of_a_project_that_is_installed_in_its_venv(study, root):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    [packages] = root.glob(".venv/lib/*/site-packages")
    write_files(packages, {"project.pth": str(root / "src"), "seven.py": "N = 7"})
    write_files(root, {"src/report.py": "import seven; print(seven.N)"})
    claim_after(study, "python -m report > total.txt")
    assert study.reproduce(target="total.md")["same"], study.job.failure


def test_a_recipe_shows_a_client_nothing_outside_the_project(study, root):
    claim_after(study, "sh sum.sh")
    write_files(root.parent, {"private/diary.txt": "dear diary"})
    [file] = recipes_in(root)
    recipe = json.loads(file.read_text()) | {"path": "../private/diary.txt"}
    recipe["steps"][0]["reads"] = {"matches ../private/*": "", "file raw.csv": "0"}
    file.write_text(json.dumps(recipe))
    client = Study(root, caller=Caller(client="editor"))
    assert "diary" not in json.dumps([client.status(), client.reproduce(target="total.md"), client.refresh()])


def test_no_recorded_command_runs_without_the_sandbox(study, root, home):
    claim_after(study, "sh sum.sh")
    write_files(root, {"raw.csv": "1\n"})
    user_settings(home, 'sandbox = "off"')
    assert "only in the sandbox" in Study(root).refresh()["steps"][0]["reason"]
    assert study.text("total.txt") == "7\n"


def test_secrets_that_no_env_file_names_stay_out_of_recipes_and_archives(study, root):
    known = "hunter2-" + "x9" * 8
    files = {"key.pem": KEY, "sum.sh": f"API_KEY={KEY}\n{SUM} > total.txt", "dump.bin": f"\0{known}"}
    write_files(root, files | {".env": f"DB_PASSWORD={known}\n"})
    claim_after(study, "cat key.pem dump.bin > /dev/null; PGPASSWORD=tiger7 sh sum.sh")
    assert "tiger7" not in recipes_in(root)[0].read_text()
    study.export(target="total.md", to="out.zip")
    with zipfile.ZipFile(root / "out.zip") as archive:
        content = b"".join(map(archive.read, archive.namelist())).decode()
        assert {"sum.sh", "raw.csv"} < set(archive.namelist())
    assert [secret for secret in (KEY, known, "tiger7") if secret in content] == []


@pytest.mark.parametrize(
    "text",
    [
        "export OPENAI_API_KEY=SECRET; python a.py",
        "curl -H 'Authorization: Bearer SECRET' example.org",
        "curl -s -u me:SECRET example.org",
        "tool --token SECRET",
        'connect(password="SECRET")',
        '{"api_key": "SECRET"}',
        "os.environ['HF_TOKEN'] = 'SECRET'",
    ],
)
def test_a_typed_secret_is_taken_out(text):
    assert without_typed_secrets(text.replace("SECRET", KEY)) == text.replace("SECRET", "[key removed]")
    assert inputs_without_typed_secrets({"password": "tiger"}) == {"password": "[key removed]"}


@pytest.mark.parametrize(
    "text",
    [
        "PGPASSWORD=$DB_PASSWORD psql",
        "password = os.environ['PASSWORD1']",
        "token = tokenizer_v2.encode(text)",
        "python a.py --max_tokens=100 --sort_key=column_2024_total",
        "grep password users_2024.csv",
        "grep secret GSE12345_counts.tsv",
        "API_KEY=$(cat key2024.txt) sh a.sh",
    ],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert without_typed_secrets(text) == text


@pytest.mark.parametrize(
    ("typed", "moved"),
    [
        ("cd /a/p && ls /a/p2 /b/a/p", "cd '/n w' && ls /a/p2 /b/a/p"),
        ("""sh "--in=/a/p/x" 'y' /a/p/z""", """sh "--in=/n w/x" 'y' '/n w'/z"""),
        ("echo {project}/x", "echo {project}/x"),
    ],
)
def test_a_command_moves_to_another_folder(typed, moved):
    assert command_in_folder(without_folder(typed, "/a/p"), "/n w") == moved
