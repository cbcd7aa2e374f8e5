"""`var/` stays within its limits by itself."""

import json
import time

import pytest

from scouthost import Host, ParameterError
from scouthost_jobs.gc.stock import measure
from support.files import write_files, write_info


def host_with(root, settings):
    write_files(root, {"plugins.toml": f"[plugins.jobs]\n{settings}\n"})
    return Host(root)


def edit(host, number):
    inputs = {"operation": "replace", "selector": f"<{number}>", "replacement": f"<{number + 1}>", "expect_matches": 1}
    host.job("ComputerUse", "precise_edit", path="table.csv", **inputs).run()


def test_many_edits_of_a_large_file_keep_the_latest_versions_and_the_original(root):
    original = "<0>" + "x" * 4_000_000
    write_files(root, {"table.csv": original})
    host = host_with(root, "journal_megabytes = 10")
    for number in range(12):
        edit(host, number)
    assert measure(root / "var")[0] < 30_000_000
    assert [host.undo().number for _ in range(3)] == [12, 11, 10]
    with pytest.raises(ParameterError, match=r"no longer kept.*undo --to"):
        host.undo()
    host.undo_together(host.journal.numbers())
    assert (root / "table.csv").read_text() == original


def test_a_deleted_original_outlasts_the_limit_but_not_for_ever(root):
    write_files(root, {f"data{number}": str(number) * 11_000_000 for number in range(7)})
    host = host_with(root, "journal_megabytes = 3")
    for number in range(7):
        host.job("ComputerUse", "delete", file=f"data{number}").run()
    assert sorted(host.journal.numbers()) == [3, 4, 5, 6, 7]


def test_once_a_day_old_jobs_go_but_never_a_cited_one(root):
    host = host_with(root, "jobs_megabytes = 0.001")
    jobs = [host.job("ComputerUse", "html2md", html=f"<p>{word}</p>") for word in ("old", "cited", "new")]
    for job in jobs:
        job.run()
    host.job("Cortex", "cortex_write", path="a.md", content="A", evidence=[jobs[1].id]).run()
    long_ago = time.time() - 3 * 86_400
    for job in jobs[:2]:
        write_info(host, job.id, job.record.info | {"end": long_ago})
    write_files(root, {"var/jobs/.measured.json": json.dumps({"time": long_ago})})
    host.job("ComputerUse", "write", path="a", content="").run()
    assert [job.record is not None for job in jobs] == [False, True, True]
