"""Over MCP alone, an agent fixes a real bug in a real sdist, tests it, serves it, and takes it all back."""

import os
import sys

import pytest

from support.mcp import serve
from support.sandbox import fetching, until
from support.sdists import unpack_sdist
from support.system import require

pytestmark = pytest.mark.slow

# In Bottle 0.13.2, a route whose callback is an object cannot be printed. A later release mended that.
NEW_TEST = """\
import unittest, bottle

class Greeter:
    def __call__(self):
        return 'hello'

class TestRepr(unittest.TestCase):
    def test_an_object_as_callback(self):
        self.assertIn('Greeter', repr(bottle.Route(bottle.Bottle(), '/', 'GET', Greeter())))
"""
APP = """\
import bottle
from test.test_repr import Greeter

bottle.route('/hello', callback=Greeter())

@bottle.route('/')
def routes():
    with open('visits.log', 'a') as log:
        log.write('visit')
    return repr(bottle.request.app.routes[0])
"""
FIX = "sed -i \"s/cb.__module__, cb.__name__)/cb.__module__, getattr(cb, '__name__', type(cb).__name__))/\" bottle.py"


def tree(root):
    """A command that made nothing but bytecode is no change to take back."""
    paths = (path for path in root.rglob("*") if not {"var", "__pycache__"} & set(path.relative_to(root).parts))
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def test_fix_test_serve_and_take_it_all_back(tmp_path, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    root = unpack_sdist("bottle", "0.13.2", tmp_path)
    before = tree(root)

    with serve(root) as agent:
        agent.call("write", path="test/test_repr.py", content=NEW_TEST)
        failing = agent.call("bash", cmd="python -m unittest test.test_repr")
        assert "no attribute '__name__'" in failing["stderr"]
        assert "bottle.py" in str(agent.call("search", query="cb.__name__"))
        assert agent.call("bash", cmd=FIX)["changed"]["modified"] == ["bottle.py"]
        passing = agent.call("bash", cmd="python -m unittest discover -t . -s test 2> /tmp/report.txt")
        assert passing["exit_status"] == 0
        assert "\nOK" in agent.call("read", path="/tmp/report.txt")

        agent.call("write", path="app.py", content=APP)
        server = agent.call("bash", cmd="python -m bottle --bind 127.0.0.1:8080 app", background=True)
        try:
            until(lambda: "Listening on" in agent.call("bash_status", job=server["job"])["output"])
            until(lambda: "refused" not in agent.call("bash", cmd=fetching("http://127.0.0.1:8080/"))["stderr"])
            page = agent.call("bash", cmd=fetching("http://127.0.0.1:8080/"))
            assert "Greeter" in page["stdout"], agent.call("bash_status", job=server["job"])["output"]
        finally:
            stopped = agent.call("bash_stop", job=server["job"])
        assert stopped["changed"]["created"] == ["visits.log"]
        assert "test/test_wsgi.py" in agent.call("bash", cmd="rm -rf test/test_w*")["changed"]["deleted"]

        assert tree(root) != before
        while not agent.raw("undo_change").is_error:
            pass
    assert tree(root) == before
