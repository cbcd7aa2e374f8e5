import functools

import pytest

from support.tables import run_tsv


@pytest.fixture
def tsv(host):
    return functools.partial(run_tsv, host)
