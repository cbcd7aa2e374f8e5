import json

import pytest
from click.testing import CliRunner

from scouthost.cli.main import root_command
from support.files import write_files
from support.projects import write_workflow

SOURCE = """
def split(text):
    return text.split()

@task
def words(job: Context, file: InputFile) -> int:
    job.log(f"counting {file.name}")
    return len(split(file.read_text()))

@task
def minutes(words: Annotated[int, Dep(words)], speed: int = 2) -> float:
    return words / speed

@task
def total(files: list[str], counts: Annotated[list[int], Dep.each(
    lambda files: [Dep(words, inputs={"file": file}) for file in files]
)]) -> int:
    return sum(counts)

@task(effect="read")
def clock(job: Context) -> str:
    return (job.root / "now").read_text()

@task
def stamped(time: Annotated[str, Dep(clock)]) -> str:
    return time

@task
def echo(job: Context, text: str, fail: bool = False) -> str:
    job.log(text[:100])
    job.warn(text[:100])
    if fail:
        raise ValueError(text)
    return text
"""


class Project:
    def __init__(self, host):
        self.host = host

    def edit(self, old="", new="", more=""):
        write_workflow(self.host.root, SOURCE.replace(old, new) + more)

    def run(self, task, /, **inputs):
        job = self.host.job("W", task, **inputs)
        job.run()
        return job.id

    def job(self, *arguments):
        """`scouthost job ...`, in this process."""
        return CliRunner().invoke(root_command(), ["job", *map(str, arguments)], catch_exceptions=False)

    def json(self, *arguments):
        return json.loads(self.job(*arguments).stdout)


@pytest.fixture
def project(root, host, monkeypatch):
    monkeypatch.chdir(root)
    write_files(root, {"a.txt": "one two", "b.txt": "three", "c.txt": "four five six", "now": "noon"})
    project = Project(host)
    project.edit()
    return project
