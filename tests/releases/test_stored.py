"""What a release stored opens whole. Each project-*.json holds the files of a project as that version left them."""

import json
from pathlib import Path

import pytest

from support.files import write_files


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("project-*.json")), ids=lambda path: path.stem)
def stored_project(request, root):
    write_files(root, {name: text.encode() for name, text in json.loads(request.param.read_bytes()).items()})


def test_its_job_records_open(host, cli):
    records = [host.jobs.read(id) for id in host.jobs.ids()]
    assert [record.status for record in records] == ["done"] * 6
    [minutes] = [record for record in records if record.id.startswith("Reading/minutes/")]
    assert "book.txt" in cli("job", "prov", minutes.id).stdout
    assert float(minutes.path.read_text()) == 2.0


def test_its_tasks_still_run(host):
    assert host.job("Reading", "minutes", file="book.txt").run() == 2.0


def test_its_change_is_undone(host, root):
    host.undo()
    assert (root / "notes.txt").read_text() == "first\n"


def test_its_artifact_has_its_history_and_its_evidence(host, cli):
    assert "It takes 2 minutes." in host.job("Cortex", "cortex_read", name="claims/time.md").run()
    assert "reads: book.txt" in cli("job", "prov", "cortex:artifacts/claims/time.md").stdout
    host.job("Cortex", "cortex_restore", name="claims/time.md", version=1).run()
    assert "It takes two minutes." in host.job("Cortex", "cortex_read", name="claims/time.md").run()


def test_its_claim_is_checked_by_the_files_and_the_job_that_it_names(host, root):
    claim = "cortex:artifacts/claims/time.md"

    def results(task, **inputs):
        return host.job("Results", task, **inputs).run()

    sidecar = (root / "var/cortex/artifacts/claims/time.md.info").read_bytes()
    assert results("status")["claims"] == [{"name": claim, "state": "current", "causes": []}]
    assert [(item["same"], item["new"]) for item in results("reproduce", target=claim)["results"]] == [
        (True, "2.0"),
        (True, None),
    ]
    assert "book.txt" in results("export", target=claim, to="time.zip")["files"]
    write_files(root, {"book.txt": "uno dos"})
    by_job, by_file = results("status")["claims"][0]["causes"]
    assert (by_job.endswith("read book.txt, which has changed"), by_file) == (True, "file book.txt has changed")
    [refreshed] = results("refresh")["claims"]
    assert (refreshed["state"], refreshed["evidence"][0]["old"], refreshed["evidence"][0]["new"]) == (
        "stale",
        "2.0",
        "0.8",
    )
    assert (root / "var/cortex/artifacts/claims/time.md.info").read_bytes() == sidecar


def test_its_knowledge_base_answers(host):
    found = host.job("ComputerUse", "kb_query", database="regulates", entities=["TP53"]).run()
    assert [match["target"] for match in found["matches"]] == ["CDKN1A", "MDM2"]
