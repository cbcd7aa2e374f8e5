"""The rules that html2md and download share. Nothing is fetched but from the test's own server."""

import gzip
import socket
import threading
import time
from base64 import b64encode

import pytest

from scouthost import AccessDenied, Caller, Cancelled, Grant, Host, ParameterError, TaskError, ToolSpec
from scouthost_convert.web import addresses
from scouthost_convert.web.fetching import parse_url
from support.files import tree
from support.mcp import serve
from support.web import serve_site


@pytest.fixture(params=["html2md", "download"])
def fetch(request, root):
    def fetch(url, **options):
        inputs = {"html": url} if request.param == "html2md" else {"url": url, "path": "saved"}
        return Host(root, **options).job("ComputerUse", request.param, **inputs).run()

    return fetch


def configure(root, keys):
    (root / "plugins.toml").write_text(f"[plugins.convert]\n{keys}\n")


def drip(start):
    def answer(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(b"a")
            time.sleep(0.02)

    return answer


@pytest.mark.parametrize(
    ("address", "is_forbidden"),
    [
        *((each, True) for each in ("169.254.0.0", "169.254.169.254", "169.254.255.255", "fe80::1%eth0", "febf::1")),
        *((each, True) for each in ("::ffff:169.254.1.1", "64:ff9b::a9fe:101", "2002:a9fe:101::")),
        *((each, True) for each in ("100.100.100.200", "fd00:ec2::254")),
        *((each, False) for each in ("169.253.255.255", "169.255.0.0", "127.0.0.1", "10.0.0.1", "::1", "2001:db8::1")),
    ],
)
def test_the_link_local_rule(address, is_forbidden):
    assert addresses.is_forbidden(address) is is_forbidden


@pytest.mark.parametrize(("allowed_checks", "requests"), [(0, []), (1, []), (2, ["/a"]), (3, ["/a"])])
def test_the_rule_is_applied_before_and_after_connecting_at_each_hop(
    fetch, site, monkeypatch, allowed_checks, requests
):
    # The rule is made to refuse the test's own server, from one of its four checks on.
    verdicts = iter([False] * allowed_checks)
    monkeypatch.setattr(addresses, "is_forbidden", lambda _: next(verdicts, True))
    site.page("/b", "<p>b</p>")
    with pytest.raises(AccessDenied, match=r"127\.0\.0\.1"):
        fetch(site.redirect("/a", "/b"))
    assert site.requests == requests


@pytest.mark.parametrize(
    "scheme", ["file://{root}/a.html", "file:{root}/a.html", "ftp://{server}/", "data:text/html,a"]
)
def test_other_schemes_are_refused(fetch, root, site, scheme):
    (root / "a.html").write_text("<p>a</p>")
    with pytest.raises(ParameterError, match="starts with http"):
        fetch(scheme.format(root=root, server=site.url.removeprefix("http://")))


@pytest.mark.parametrize("url", ["http://example.invalid:99999/", "http://example.invalid:x/", "http://", "http://a\0"])
def test_a_malformed_url(url):
    with pytest.raises(ParameterError):
        parse_url(url)


def test_a_redirect_to_another_scheme_is_refused(fetch, site):
    with pytest.raises(ParameterError, match="starts with http"):
        fetch(site.redirect("/a", site.url.replace("http", "ftp")))


def test_redirects_are_limited(fetch, site):
    with pytest.raises(TaskError, match="more than 10 times"):
        fetch(site.redirect("/a", "/a"))
    assert len(site.requests) == 11


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_slow_server_runs_out_of_time(fetch, root, site, start):
    configure(root, "page_timeout = 0.2\ndownload_timeout = 0.2")
    with pytest.raises(TaskError, match=r"took over 0\.2 s"):
        fetch(site.route("/slow", drip(start)))
    assert list(tree(root)) == ["plugins.toml"]


def test_cancelling_cuts_a_silent_connection(fetch, site):
    caller = Caller()
    with pytest.raises(Cancelled):
        fetch(site.route("/silent", lambda handler: caller.cancel.set() or handler.rfile.read()), caller=caller)


@pytest.mark.parametrize("is_declared", [True, False])
def test_size_is_limited(fetch, root, site, is_declared):
    configure(root, "download_megabytes = 50")
    if is_declared:
        url = site.page("/big", "", headers={"Content-Length": 50_000_001})
    else:
        url = site.page("/big", gzip.compress(bytes(1_000_000)) * 51, headers={"Content-Encoding": "gzip"})
    with pytest.raises(ParameterError, match="over 50 MB"):
        fetch(url)


def test_failures_are_named_and_write_nothing(fetch, root, site):
    with pytest.raises(TaskError, match="answered 404"):
        fetch(f"{site.url}/missing")
    with pytest.raises(TaskError, match="could not be fetched"):
        fetch(site.page("/cut", "<p>a", headers={"Content-Length": 100}))
    with pytest.raises(ParameterError, match="not a valid URL"):
        fetch(f"{site.url}x/")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(TaskError, match="could not be fetched"):
            fetch(f"http://127.0.0.1:{deaf.getsockname()[1]}/")
    assert tree(root) == {}


@pytest.mark.parametrize(
    ("status", "headers", "message"),
    [
        (202, {}, "202 Accepted. The file is not ready"),
        (204, {"Content-Length": None}, "204 No Content. Such a reply holds no file"),
        (206, {"Content-Range": "bytes 0-7/900"}, "only a part of the file"),
        (206, {}, "only a part of the file"),
        (429, {}, "429 Too Many Requests. Try again later"),
        (429, {"Retry-After": 7200}, "a wait of 7200 s"),
        (503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, r"a wait of \d{9,} s"),
        (200, {"Content-Encoding": "br"}, "encoded as 'br'"),
        (200, {"Content-Encoding": "zstd, gzip"}, "encoded as 'zstd'"),
    ],
)
def test_a_reply_that_is_not_the_file(fetch, root, site, status, headers, message):
    with pytest.raises(TaskError, match=message):
        fetch(site.page("/a", "<p>a</p>", status, headers))
    assert (tree(root), site.requests) == ({}, ["/a"])


@pytest.mark.parametrize("status", [202, 429, 503])
def test_it_asks_again_a_few_times(fetch, site, status):
    with pytest.raises(TaskError, match=f"answered {status}"):
        fetch(site.page("/a", "", status, {"Retry-After": 0}))
    assert len(site.requests) == 4


def test_a_wait_can_be_cancelled(fetch, site):
    caller = Caller()
    threading.Timer(0.1, caller.cancel.set).start()
    with pytest.raises(Cancelled):
        fetch(site.page("/a", "", 429, {"Retry-After": 50}), caller=caller)


def with_password(url, password="s3cret"):
    return url.replace("://", f"://keeper:{password}@")


def test_credentials_go_to_their_own_origin_alone(fetch, site):
    seen = {}

    def noting(*reply):
        def answer(handler):
            seen[handler.path] = handler.headers
            handler.reply(*reply)

        return answer

    with serve_site() as other:
        site.route("/b", noting("", 302, {"Location": other.route("/c", noting("<p>c</p>"))}))
        fetch(with_password(site.route("/a?token=s3cret", noting("", 302, {"Location": "/b"})), "s3cret%2F"))
    basic = f"Basic {b64encode(b'keeper:s3cret/').decode()}"
    assert [headers["Authorization"] for headers in seen.values()] == [basic, basic, None]
    assert "s3cret" not in str(seen["/c"])


def test_no_result_shows_credentials(fetch, site):
    url = site.page("/a?v=2&api_key=s3cret", '<a href="b">b</a> <a href="#top">top</a> <a href="">here</a>')
    result = str(fetch(with_password(url)))
    assert site.url in result
    assert "s3cret" not in result


def test_no_error_shows_credentials(fetch, root, site):
    configure(root, "page_timeout = 0.2\ndownload_timeout = 0.2")
    failing = [
        f"{site.url}/missing?t=s3cret",
        site.redirect("/loop?t=s3cret", "/loop?t=s3cret"),
        site.redirect("/ftp", with_password(site.url).replace("http", "ftp")),
        site.page("/cut?t=s3cret", "<p>a", headers={"Content-Length": 100}),
        site.page("/big?t=s3cret", "", headers={"Content-Length": 10**10}),
        site.page("/packed?t=s3cret", "a", headers={"Content-Encoding": "br"}),
        site.route("/slow?t=s3cret", drip(b"HTTP/1.0 200 OK\r\n\r\n")),
        f"{site.url}x/?t=s3cret",
        site.url.replace("http", "ftp"),
    ]
    for url in map(with_password, failing):
        with pytest.raises((TaskError, ParameterError)) as caught:
            fetch(url)
        assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("password", ["s3cret/x", "s3cret#x", "s3cret?x"])
def test_a_password_that_breaks_the_url_is_not_shown(password):
    with pytest.raises(ParameterError, match="percent-encoded") as caught:
        parse_url(with_password("http://example.invalid/a", password))
    assert "s3cret" not in str(caught.value)


def test_a_proxy_that_cannot_be_used_is_named(fetch, site, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", site.url.replace("http", "ftp"))
    with pytest.raises(TaskError, match="Check HTTPS_PROXY"):
        fetch(site.page("/a", "<p>a</p>"))


@pytest.mark.slow
def test_a_model_fetches_only_with_the_network_and_a_person_always(fetch, root, site):
    url = site.page("/a", "<p>a</p>")
    calls = {"html2md": {"html": url}, "download": {"url": url, "path": "a.html"}}
    with serve(root) as session:
        assert all("--allow-network" in session.error(tool, **inputs) for tool, inputs in calls.items())
    as_agent = Host(root, caller=Caller(grant=Grant((ToolSpec("ComputerUse"),))))
    with pytest.raises(AccessDenied, match="--allow-network"):
        as_agent.job("ComputerUse", "html_query", html=url, prompt="a", embed_model="none").run()
    assert site.requests == []
    with serve(root, "--allow-network") as session:
        assert session.call("html2md", html=url).strip() == "a"
    assert fetch(url)
