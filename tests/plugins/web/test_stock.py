"""How a large project is read in the background. A project that is really large is in bench_web.py."""

import threading

import pytest

from scouthost_web.stock.jobs import JobIndex
from scouthost_web.stock.survey import Survey
from support.files import write_info
from support.system import wait_until


def test_a_large_survey_answers_with_its_last_finding_and_says_so():
    values, may_end = iter(["first", "second"]), threading.Semaphore(1)

    def compute():
        with may_end:
            return next(values)

    survey = Survey(compute, "", most_awaited=3)
    survey.begin().join()
    with may_end:
        survey.hurry()
        finding = survey.get()
    assert (finding.value, finding.is_fresh) == ("first", False)
    wait_until(lambda: survey.get().value == "second")


def test_a_surveys_error_reaches_the_page_until_it_is_mended():
    divisors = iter([0, 2])
    survey = Survey(lambda: [4 // next(divisors)], [], most_awaited=3)
    with pytest.raises(ZeroDivisionError):
        survey.get()
    assert survey.get().value == [2]


def test_the_index_follows_new_killed_and_deleted_jobs(host):
    index, id = JobIndex(host), "W/t/Default_1"
    info = {"format": 1, "status": "running", "start": 1, "type": "text", "inputs": {"n": 1}, "dependencies": []}
    assert index.update().rows == []
    with host.jobs.lock(id):
        write_info(host, id, info)
        assert [(row.id, row.summary) for row in index.update().running] == [(id, "n=1")]
    assert [row.status for row in index.update().rows] == ["aborted"]
    host.jobs.remove(id)
    assert index.update().rows == []
