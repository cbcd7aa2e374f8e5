"""Exports pass the public validator, roc-validator. `make test-crate` installs it and runs these tests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.files import write_files
from support.results import Study

CONTEXT = "https://w3id.org/ro/crate/1.1/context"
DRAFT = """
from scouthost import InputFile, task

@task
def size(file: InputFile) -> int:
    return len(file.read_text())
"""


def faults_of(archive, spoil=None):
    """Return the validator's findings. It runs offline, so the context is written into the unpacked metadata."""
    environment, crate = Path(os.environ["VALIDATOR"]), archive.with_suffix("")
    shutil.unpack_archive(archive, crate)
    [context] = [json.loads(file.read_text()) for file in environment.glob("lib/*/*/rocrate/data/ro-crate.jsonld")]
    metadata = json.loads((crate / "ro-crate-metadata.json").read_text())
    assert metadata["@context"] == context["@id"] == CONTEXT
    (crate / "ro-crate-metadata.json").write_text(json.dumps(metadata | {"@context": context["@context"]}))
    if spoil:
        spoil(crate)
    report = archive.with_suffix(".json")
    options = ["--offline", "-p", "ro-crate-1.1", "--output-format", "json", "--output-file", report]
    subprocess.run([environment / "bin/rocrate-validator", "-y", "validate", *options, crate], check=False)
    found = json.loads(report.read_text())
    assert found["passed"] == (not found["issues"])
    return [issue["message"] for issue in found["issues"]]


@pytest.fixture
def study(root):
    write_files(root, {"raw data/año #1.csv": "3\n4\n", "sum.py": "print(7)", "share/tasks/size.py": DRAFT})
    study = Study(root)
    study.run("mkdir -p out && cat raw\\ data/* > out/all.csv && python sum.py > out/total.txt")
    (job := study.host.job(root.name, "size", file="out/all.csv")).run()
    study.size = job.id
    study.claim("first claim.md", "out", job.id)
    study.claim("second.md", "cortex:artifacts/first claim.md", "out/total.txt")
    return study


@pytest.mark.parametrize("kind", ["claim", "file", "job"])
def test_an_export_is_a_valid_crate(kind, study, root):
    target = {"claim": "cortex:artifacts/second.md", "file": "out/total.txt", "job": study.size}[kind]
    study.export(target=target, to="crate.zip", license="https://spdx.org/licenses/CC0-1.0" if kind == "file" else None)
    assert faults_of(root / "crate.zip") == []


def test_the_validator_notices_a_missing_file(study, root):
    study.export(target="out/total.txt", to="crate.zip")
    [fault] = faults_of(root / "crate.zip", spoil=lambda crate: (crate / "sum.py").unlink())
    assert "sum.py" in fault
