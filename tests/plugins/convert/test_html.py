import gzip

import pytest

from scouthost import AccessDenied, ParameterError
from support.files import write_files

PAGE = """<html><head><style>p { color: red }</style><script>track()</script></head><body><form>
<header><nav><a href="/">Menu</a></nav><h1>Tides</h1></header>
<p>See <a href="../winds.html#west">winds</a>. <img alt="Chart" src="data:image/png;base64,AAAA"></p>
<table><tr><th>Port</th><th>Range</th></tr><tr><td>a|b</td><td>4</td></tr></table>
<pre><code class="language-python">if high:
    sail()</code></pre></form></body></html>"""


def expected(link):
    return (
        f"# Tides\n\nSee [winds]({link}winds.html#west). Chart\n\n| Port | Range |\n| --- | --- |\n| a\\|b | 4 |\n\n"
        "```python\nif high:\n    sail()\n```\n"
    )


def test_a_string(run):
    assert run("html2md", html=PAGE) == expected("../")
    assert run("html2md", html=PAGE, base_url="https://example.org/a/b/") == expected("https://example.org/a/")


def test_raised_and_lowered_text_does_not_run_into_its_base(run):
    assert run("html2md", html="<p>10<sup>6</sup> drops</p>") == "10^6^ drops\n"
    assert run("html2md", html="<p>log<sub>2</sub>8</p>") == "log~2~8\n"


def test_a_file_links_from_the_project_and_is_not_replayed_stale(host, root):
    write_files(root, {"docs/sea/tides.html": PAGE})
    job = host.job("ComputerUse", "html2md", file="docs/sea/tides.html")
    assert job.run() == job.run() == expected("./docs/")
    assert job.replayed
    write_files(root, {"docs/sea/tides.html": "<p>New</p>"})
    assert job.run() == "New\n"


def test_a_url_links_from_where_it_ends(run, site):
    site.page("/docs/sea/tides", PAGE)
    assert run("html2md", html=site.redirect("/old", "/docs/sea/tides") + "\n") == expected(f"{site.url}/docs/")


@pytest.mark.parametrize("is_given_as_job", [False, True])
def test_a_url_is_fetched_each_time(host, root, site, is_given_as_job):
    url = site.page("/news", "<p>Calm</p>")
    if is_given_as_job:
        write_files(root, {"workflow.py": f"from scouthost import *\n@task\ndef url() -> str:\n    return {url!r}\n"})
        with (root / "workflow.py").open("a") as file:
            file.write("workflow = Workflow('Links', [url])\n")
    job = host.job("ComputerUse", "html2md", html=host.job("Links", "url") if is_given_as_job else url)
    assert job.run() == job.run() == "Calm\n"
    assert (job.replayed, len(site.requests)) == (True, 2)
    site.page("/news", "<p>Storm</p>")
    assert job.run() == "Storm\n"


@pytest.mark.parametrize(
    ("head", "encoding"),
    [("", "utf-8"), ("", "utf-8-sig"), ("", "utf-16"), ('<meta charset="iso-8859-1">', "cp1252")],
)
def test_encodings_of_a_file(run, root, head, encoding):
    (root / "a.html").write_bytes(f"{head}<p>“Café”</p>\r\n<pre>a\r\nb</pre>".encode(encoding))
    assert run("html2md", file="a.html") == "“Café”\n\n```\na\nb\n```\n"


def test_a_wrong_charset_is_reported(host, root):
    (root / "a.html").write_bytes('<meta charset="utf-8"><p>Café</p>'.encode("cp1252"))
    job = host.job("ComputerUse", "html2md", file="a.html")
    assert job.run() == "Caf\ufffd\n"
    assert "declared charset" in job.warnings[0]


def test_a_packed_file_is_not_read_as_text(run, root):
    (root / "a.html.gz").write_bytes(gzip.compress(b"<p>x</p>"))
    with pytest.raises(ParameterError, match="packed with gzip"):
        run("html2md", file="a.html.gz")


def test_the_servers_charset_counts(run, site):
    url = site.page("/", "<p>Маяк</p>".encode("koi8-r"), headers={"Content-Type": "text/html; charset=koi8-r"})
    assert run("html2md", html=url) == "Маяк\n"


def test_plain_text_comes_as_it_is(run, site):
    text = "# Tides\n\n    a <b>\n"
    assert run("html2md", html=site.page("/a.md", text, headers={"Content-Type": "text/plain"})) == text


@pytest.mark.parametrize("media_type", ["application/pdf", None])
def test_a_pdf_is_sent_to_pdf2md(run, site, media_type):
    with pytest.raises(ParameterError, match="pdf2md"):
        run("html2md", html=site.page("/a", b"%PDF-1.4", headers={"Content-Type": media_type}))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "either html"),
        ({"html": "<p>a</p>", "file": "a.html"}, "either html"),
        ({"html": "a.html"}, "Give a file as file"),
        ({"html": "example.org/docs/"}, "with its https://"),
        ({"html": "<p>a</p>", "base_url": "docs/"}, "whole URL"),
        ({"html": "<p>caf\udce9</p>"}, "not UTF-8"),
        ({"html": "<font>row<br>" * 1500}, "nests over 1,024"),
        ({"file": "a.png"}, "cannot be read as HTML"),
        ({"file": "huge.html"}, "over 50 MB"),
    ],
)
def test_bad_input(run, root, inputs, message):
    write_files(root, {"a.html": "<p>a</p>", "a.png": b"\x89PNG\r\n\x1a\n" + bytes(200)})
    with (root / "huge.html").open("wb") as file:
        file.truncate(50_000_001)
    with pytest.raises(ParameterError, match=message):
        run("html2md", **inputs)


def test_a_page_without_text_gets_a_warning(host):
    job = host.job("ComputerUse", "html2md", html="<script>draw()</script>")
    job.run()
    assert "no text" in job.warnings[0]


def test_a_file_outside_the_project_is_denied(run, root):
    (root.parent / "a.html").write_text("<p>a</p>")
    with pytest.raises(AccessDenied):
        run("html2md", file="../a.html")
