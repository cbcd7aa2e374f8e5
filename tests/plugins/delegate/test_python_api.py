import asyncio
import subprocess
import sys
import threading

import pytest

from scouthost import AccessDenied, Cancelled, Host
from scouthost_delegate import job_watch, using
from support.delegation import PROBE, granted
from support.files import write_files

WORKFLOW = '''
from scouthost import Workflow, task
from scouthost_delegate import rlm

@task(effect="write")
def publish() -> str:
    """Stage the page."""
    return rlm.workflow.stage_delivery("draft", "site", ["page.txt"]).destination

workflow = Workflow("Press", [publish])
'''


def test_inside_a_job_it_acts_for_that_jobs_project_and_caller(root, tmp_path):
    write_files(root, {"workflow.py": WORKFLOW, "draft/page.txt": "news"})
    with using(Host(tmp_path)), pytest.raises(AccessDenied, match="delegate_stage"):
        granted(root, "Press").job("Press", "publish").run()
    job = granted(root, "Press", "Delegate delegate_stage").job("Press", "publish")
    assert job.run() == str(root / "site")
    assert [link.split("/")[1] for link in job.record.links] == ["delegate_stage"]


def test_many_waits_do_not_hold_back_the_call_that_ends_them(host):
    async def main():
        id = (await job_watch.watch(job_id="render-7", probe_command=PROBE))["id"]
        waits = [asyncio.create_task(job_watch.wait([id], timeout=3600)) for _ in range(8)]
        await asyncio.sleep(0)
        await job_watch.unregister(id)
        return [each["timed_out"] for each in await asyncio.gather(*waits)]

    with using(host):
        assert asyncio.run(main()) == [False] * 8


def test_cancelling_the_caller_ends_a_wait(host):
    with using(host):
        asyncio.run(job_watch.watch(job_id="render-7", probe_command=PROBE))
        threading.Timer(0.05, host.caller.cancel.set).start()
        with pytest.raises(Cancelled):
            asyncio.run(job_watch.wait(timeout=3600))


def test_the_entry_point_only_declares():
    program = "import sys, scouthost_delegate.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"asyncio", "psutil", "scouthost_agent", "scouthost_delegate.shapes"} & set(loaded)
