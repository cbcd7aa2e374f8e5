"""What is embedded again, and what is not, as an OpenAI-compatible server on loopback sees it."""

import json
import zlib

import pytest

from scouthost import Host, ParameterError, TaskError
from scouthost_rag import endpoint
from support.documents import write_pdf
from support.web import serve_site

SECTIONS = {"Tides": "The sea rises twice a day.", "Fuel": "Each lamp burns paraffin."}
NOTES = "\n\n".join(f"# {heading}\n\n{text}" for heading, text in SECTIONS.items())


class Embeddings:
    """Embeds by counting hashed words; another `salt` is another model."""

    def __init__(self):
        self.salt = 0
        self.texts = []
        self.refusals = []

    def __call__(self, handler):
        self.request = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        self.authorization = handler.headers["Authorization"]
        if self.refusals and (refusal := self.refusals.pop(0)):
            return handler.reply(*refusal)
        self.texts += self.request["input"]
        data = [{"index": index, "embedding": self.vector(text)} for index, text in enumerate(self.request["input"])]
        return handler.reply(json.dumps({"data": data[::-1]}))

    def vector(self, text):
        places = [zlib.crc32(word.encode(), self.salt) % 251 for word in text.split()]
        return [places.count(place) for place in range(251)]

    def excerpts(self):
        """The excerpts that were embedded since the last call."""
        texts, self.texts = self.texts, []
        return [text for text in texts if text.startswith("#")]


@pytest.fixture
def site(monkeypatch):
    # The site has no TLS, and each client would load this file's certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with serve_site() as site:
        yield site


@pytest.fixture
def server(site, monkeypatch):
    site.route("/v1/embeddings", embeddings := Embeddings())
    monkeypatch.setenv("SCOUTHOST_EMBED_ENDPOINT", f"{site.url}/v1/")
    return embeddings


@pytest.fixture
def ask(root):
    def ask(task, prompt, **inputs):
        job = Host(root).job("ComputerUse", task, prompt=prompt, ranking="embeddings", num=1, details=True, **inputs)
        return job.run()[0]

    return ask


def records(root):
    return {path: path.stat().st_mtime_ns for path in root.glob("var/jobs/*/*/*.info")}


def test_a_second_question_converts_and_embeds_nothing_again(ask, root, server):
    write_pdf(root / "a.pdf", SECTIONS)
    assert ask("pdf_query", "lamp burns", pdf="a.pdf")["page"] == 2
    assert (len(server.excerpts()), server.request["model"]) == (2, "mxbai-embed-large")
    before = records(root)
    assert {path.parent.name for path in before} >= {"pdf2md_full", "rag", "query"}
    assert ask("pdf_query", "sea rises", pdf="a.pdf")["page"] == 1
    assert server.excerpts() == []
    assert [path.parent.name for path, _ in records(root).items() - before.items()] == ["query"]


def test_an_edit_embeds_only_what_is_new_and_moves_the_pages(ask, root, server):
    write_pdf(root / "a.pdf", SECTIONS)
    ask("pdf_query", "lamp burns", pdf="a.pdf")
    server.excerpts()
    write_pdf(root / "a.pdf", {"Wages": "Keepers are paid monthly."} | SECTIONS)
    assert ask("pdf_query", "lamp burns", pdf="a.pdf")["page"] == 3
    assert server.excerpts() == ["# Wages\n\nKeepers are paid monthly."]


def test_html_query_follows_a_url_and_a_file(ask, root, site, server):
    for fuel in ("paraffin", "gas"):
        html = f"<h1>Tides</h1><p>The sea rises.</p><h1>Fuel</h1><p>Each lamp burns {fuel}</p>"
        (root / "a.html").write_text(html)
        for source in ({"html": site.page("/page", html)}, {"file": "a.html"}, {"html": html}):
            assert ask("html_query", "lamp burns", **source)["text"].endswith(fuel)
    assert len(server.excerpts()) == 3


@pytest.mark.parametrize("change", ["endpoint", "model", "model behind the name"])
def test_another_embedder_is_never_replayed(ask, site, server, monkeypatch, change):
    ask("query", "lamp burns", text=NOTES)
    server.excerpts()
    if change == "endpoint":
        monkeypatch.setenv("SCOUTHOST_EMBED_ENDPOINT", site.route("/v2/embeddings", server))
    elif change == "model":
        monkeypatch.setenv("SCOUTHOST_EMBED_MODEL", "another")
    else:
        server.salt = 1
    assert ask("query", "lamp burns", text=NOTES)["heading"] == "Fuel"
    assert len(server.excerpts()) == 2


@pytest.mark.parametrize(
    ("model", "excerpt", "prompt"),
    [
        ("nomic-embed-text:latest", "search_document: ", "search_query: "),
        ("intfloat/multilingual-e5-large", "passage: ", "query: "),
        ("snowflake-arctic-embed2", "", "query: "),
        ("mxbai-embed-large", "", "Represent this sentence for searching relevant passages: "),
        ("text-embedding-3-small", "", ""),
    ],
)
def test_a_model_gets_the_prefixes_that_it_was_trained_with(ask, server, model, excerpt, prompt):
    assert ask("query", "sea", text="The sea rises.", embed_model=model)["text"] == "The sea rises."
    assert server.texts[-2:] == [f"{excerpt}The sea rises.", f"{prompt}sea"]


def test_a_failed_run_goes_on_where_it_stopped(ask, server, monkeypatch):
    monkeypatch.setenv("SCOUTHOST_EMBED_MODEL", "without-prefixes")
    text = "\n\n".join(f"# Lamp {number}\n\nIt burns." for number in range(40))
    server.refusals = [None, None, ("out of memory", 500)]
    with pytest.raises(TaskError, match=r"answered 500.*out of memory"):
        ask("query", "Lamp 39", text=text)
    assert ask("query", "Lamp 39", text=text)["heading"] == "Lamp 39"
    assert len(server.excerpts()) == 40


def test_a_busy_server_is_asked_again(ask, server, monkeypatch):
    monkeypatch.setattr(endpoint, "_PAUSES", [0])
    server.refusals = [("slow down", 429)]
    assert ask("query", "sea", text=NOTES)["heading"] == "Tides"


@pytest.mark.parametrize("body", ["<html>", "[]", '{"data": []}', '{"data": [{"index": 0, "embedding": "AAAA"}]}'])
def test_an_answer_without_embeddings(ask, server, body):
    server.refusals = [(body, 200)]
    with pytest.raises(TaskError, match="did not answer with an embedding"):
        ask("query", "sea", text=NOTES)


def test_the_key_is_sent_but_never_shown_or_stored(ask, root, server, monkeypatch):
    monkeypatch.setenv("SCOUTHOST_EMBED_KEY", "sesame")
    ask("query", "sea", text=NOTES)
    assert server.authorization == "Bearer sesame"
    server.refusals = [None, ("sesame has expired", 401)]
    with pytest.raises(TaskError, match=r"\.\.\. has expired Set SCOUTHOST_EMBED_KEY"):
        ask("query", "lamp", text=NOTES)
    assert not any(b"sesame" in path.read_bytes() for path in root.rglob("*") if path.is_file())


@pytest.mark.parametrize("key", ["open\nsesame", "“sesame”"])
def test_a_key_that_cannot_be_sent_is_not_shown(ask, server, monkeypatch, key):
    monkeypatch.setenv("SCOUTHOST_EMBED_KEY", key)
    with pytest.raises(ParameterError, match="SCOUTHOST_EMBED_KEY holds") as raised:
        ask("query", "sea", text=NOTES)
    assert "sesame" not in str(raised.value)


def test_a_proxy_that_cannot_be_used_is_named(ask, site, server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", site.url.replace("http", "ftp"))
    with pytest.raises(TaskError, match="proxy settings"):
        ask("query", "sea", text=NOTES)


def test_a_projects_endpoint_needs_trust(ask, cli, root, site, server, monkeypatch):
    monkeypatch.delenv("SCOUTHOST_EMBED_ENDPOINT")
    (root / "plugins.toml").write_text(f'[plugins.rag]\nendpoint = "{site.url}/v1"\nembed_model = "none"\n')
    assert "rag.endpoint" in Host(root).notices[0]
    with pytest.raises(ParameterError, match="not a fastembed model"):
        ask("query", "sea", text=NOTES, embed_model="served")
    assert site.requests == []
    cli("trust")
    assert ask("query", "sea", text=NOTES, embed_model="served")["heading"] == "Tides"


def test_a_damaged_cache_names_its_cure(ask, root, server):
    ask("query", "sea", text=NOTES)
    [cache] = root.glob("var/cache/rag/*")
    cache.write_text("damaged" * 100)
    with pytest.raises(TaskError, match=f"Delete var/cache/rag/{cache.name}"):
        ask("query", "sea", text=f"{NOTES} More.")
