"""Running commands through the exec plugin, and the repositories and servers that they act on."""

import shlex
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scouthost import Host
from support.files import write_files
from support.system import require

SERVER = "python -m http.server 8123 --bind 127.0.0.1"


def bash(root, cmd, timeout=None, **authority):
    """The result of the `bash` task, from a new host."""
    return Host(root, **authority).job("ComputerUse", "bash", cmd=cmd, timeout=timeout).run()


def output(root, cmd, **authority):
    """What a command that must succeed prints."""
    result = bash(root, cmd, **authority)
    assert result["exit_status"] == 0, result
    return result["stdout"]


@contextmanager
def background(host, cmd):
    """Start a background command, yield the result of its start, and leave no process behind."""
    started = host.job("ComputerUse", "bash", cmd=cmd, background=True).run()
    try:
        yield started
    finally:
        host.job("ComputerUse", "bash_stop", job=started["job"]).run()


def fetching(url):
    """A command that prints a page."""
    return "python -c " + shlex.quote(f"import urllib.request as r; print(r.urlopen({url!r}).read().decode())")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)


def user_settings(home, text):
    write_files(home, {".config/scouthost/plugins.toml": f"[plugins.exec]\n{text}\n"})


def write_program(path, body):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)
    return path


def git(folder, *arguments):
    """Run git outside the sandbox."""
    return subprocess.run([require("git"), *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def make_repository(folder, home, files=None):
    """A repository with one commit, whose user is named only in the global configuration."""
    write_files(home, {".gitconfig": "[user]\nname = Test User\nemail = user@example.org\n"})
    write_files(folder, files or {"a.txt": "a\n"})
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


@contextmanager
def loopback_page(html):
    """Serve one page on 127.0.0.1, and yield its URL."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
