import gzip
import hashlib
import json
import time
from datetime import UTC, datetime

import pytest

from scouthost import AccessDenied, Caller, Host, Observer, ParameterError, TaskError
from support.files import tree

CONTENT = bytes(range(256)) * 1000
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def url(site):
    return site.page("/files/tide%20table.bin?v=2", CONTENT, headers={"Content-Type": "application/octet-stream"})


def test_it_saves_records_and_reports_progress(root, site, url):
    seen = []
    observer = Observer()
    observer.progress = lambda _, *report: seen.append(report)
    start = datetime.now(UTC).replace(microsecond=0)
    moved = site.redirect("/moved", url)
    job = Host(root, caller=Caller(observer=observer)).job("ComputerUse", "download", url=moved, path="data/a.bin")
    result = job.run()
    assert tree(root) == {"data/a.bin": CONTENT}
    assert json.loads(job.record.path.read_text()) == result
    assert start <= datetime.fromisoformat(result.pop("date")) <= datetime.now(UTC)
    assert result == {
        "path": "data/a.bin",
        "url": moved,
        "final_url": url,
        "sha256": DIGEST,
        "bytes": len(CONTENT),
        "content_type": "application/octet-stream",
    }
    assert seen[-1] == (len(CONTENT), len(CONTENT), "bytes")


def test_replacing_needs_overwrite_and_can_be_undone(cli, run, host, root, site, url):
    (root / "tide table.bin").write_text("mine")
    assert "already exists" in cli("workflow", "task", "ComputerUse", "download", "--url", url, status=2).stderr
    assert site.requests == []
    run("download", url=url, overwrite=True, sha256=DIGEST.upper())
    assert tree(root) == {"tide table.bin": CONTENT}
    host.undo()
    assert tree(root) == {"tide table.bin": b"mine"}


def test_a_file_that_appears_meanwhile_is_kept(run, root, site):
    url = site.route("/a.bin", lambda handler: (root / "a.bin").write_text("mine") and handler.reply(CONTENT))
    with pytest.raises(ParameterError, match="already exists"):
        run("download", url=url)
    assert tree(root) == {"a.bin": b"mine"}


def test_a_wrong_digest_writes_nothing(run, root, url):
    with pytest.raises(TaskError, match=DIGEST):
        run("download", url=url, sha256="0" * 64)
    with pytest.raises(ParameterError, match="64 hexadecimal"):
        run("download", url=url, sha256="abc")
    assert tree(root) == {}


def test_an_archive_stays_packed_and_other_content_is_unpacked(run, root, site):
    packed = gzip.compress(CONTENT)
    for path in ("/a.tar.gz", "/a.bin"):
        run("download", url=site.page(path, packed, headers={"Content-Encoding": "gzip"}))
    assert tree(root) == {"a.tar.gz": packed, "a.bin": CONTENT}


@pytest.mark.parametrize(
    ("path", "status", "headers", "body"),
    [
        ("/a", 206, {"Content-Range": f"bytes 0-{len(CONTENT) - 1}/{len(CONTENT)}"}, CONTENT),
        ("/a", 200, {"Content-Encoding": "X-Gzip"}, gzip.compress(CONTENT)),
        ("/a", 200, {"Content-Encoding": "UTF-8"}, CONTENT),
        ("/a.br", 200, {"Content-Encoding": "br"}, CONTENT),
        ("/a.zst", 200, {"Content-Encoding": "gzip"}, gzip.compress(CONTENT)),
    ],
    ids=["a range that is all", "gzip's old name", "no coding", "a brotli file", "an archive packed again"],
)
def test_odd_replies_that_hold_the_file(run, site, path, status, headers, body):
    assert run("download", url=site.page(path, body, status, headers))["sha256"] == DIGEST


def test_an_archive_behind_a_redirect_stays_packed(run, root, site):
    packed = gzip.compress(CONTENT)
    run("download", url=site.redirect("/latest", site.page("/a.tgz", packed, headers={"Content-Encoding": "gzip"})))
    assert tree(root) == {"latest": packed}


def test_it_waits_as_long_as_the_server_asks(run, root, site):
    times = []

    def answer(handler):
        times.append(time.monotonic())
        handler.reply(*(("busy", 429, {"Retry-After": 1}) if len(times) == 1 else (CONTENT,)))

    run("download", url=site.route("/a.bin", answer))
    assert times[1] - times[0] >= 1
    assert tree(root) == {"a.bin": CONTENT}


def test_the_command_line_shows_no_credentials(cli, site):
    url = site.page("/a.bin?t=s3cret", CONTENT).replace("://", "://keeper:s3cret@")
    done = cli("workflow", "task", "ComputerUse", "download", "--url", url, "--sha256", "0" * 64, status=1)
    assert f"{site.url}/a.bin" in done.stderr
    assert "s3cret" not in done.stdout + done.stderr


def test_the_target_passes_the_access_policy(run, site, url):
    for inputs in ({"url": url, "path": "../a.bin"}, {"url": f"{site.url}/plugins.toml"}):
        with pytest.raises(AccessDenied):
            run("download", **inputs)
    for ending in ("", "a%2F..", ".envrc", "a%00b"):
        with pytest.raises(ParameterError, match="Give path"):
            run("download", url=f"{site.url}/{ending}")
    assert site.requests == []
