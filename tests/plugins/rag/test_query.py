"""Ranking, by words alone and with the real local model."""

import json

import pytest

from scouthost import ParameterError
from support.documents import write_pdf
from support.mcp import serve
from support.web import serve_site

SECTIONS = {
    "Tides": "The sea rises twice a day, and falls as often.",
    "Fuel": "Each lamp burns two litres of paraffin in a night.",
    "Wages": "Keepers are paid monthly, in cash, by the harbour board.",
}
NOTES = "\n\n".join(f"# {heading}\n\n{text}" for heading, text in SECTIONS.items())
SETTINGS = [
    "The size of a lamp, its max size and the max lamp size are all set in the lamp file.",
    "Set max_lamp_size_hint to have the lamp report its size.",
    "Nothing may be larger than lamps.max_lamp_size, which the harbour board fixes once a year.",
]


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    monkeypatch.setenv("SCOUTHOST_EMBED_THREADS", "1")


@pytest.fixture
def query(host):
    return lambda prompt, **inputs: host.job("ComputerUse", "query", prompt=prompt, **inputs).run()


@pytest.mark.slow
def test_the_model_finds_a_passage_that_shares_no_word(query):
    prompt = "salary for employees"
    assert query(prompt, text=NOTES, ranking="bm25") == []
    for ranking in ("embeddings", "fusion"):
        assert query(prompt, text=NOTES, ranking=ranking, num=1) == [f"# Wages\n\n{SECTIONS['Wages']}"]


@pytest.mark.parametrize("embed_model", ["none", pytest.param(None, marks=pytest.mark.slow)])
def test_an_exact_identifier_outranks_its_parts(query, embed_model):
    text = "\n\n".join([*SETTINGS, NOTES])
    assert query("What is MAX_LAMP_SIZE?", text=text, embed_model=embed_model)[0] == SETTINGS[2]


def test_details_give_the_heading_and_page(query):
    text = f"<!-- page 1 -->\n\n# Sea\n\n## Old\n\nGone.\n\n## Tides\n\n{SECTIONS['Fuel']}\n\n<!-- page 2 -->\n\n"
    assert query("rising", text=text + SECTIONS["Tides"], embed_model="none", details=True) == [
        {"text": SECTIONS["Tides"], "score": pytest.approx(1, abs=0.2), "heading": "Sea > Tides", "page": 2}
    ]


@pytest.mark.parametrize("prompt", ['"paraffin', "paraffin NOT (", "names:paraffin* ^", "paraffin'); --", "PARAFFÍN\0"])
def test_a_prompt_is_never_query_syntax(query, prompt):
    assert query(prompt, text=NOTES, embed_model="none") == [f"# Fuel\n\n{SECTIONS['Fuel']}"]


def test_a_word_within_text_without_spaces(query):
    assert query("灯台", text=f"{NOTES}\n\n# 仕事\n\n毎晩灯台守は塔へ登る。", embed_model="none") == [
        "# 仕事\n\n毎晩灯台守は塔へ登る。"
    ]


def test_rag_describes_the_index_that_query_then_uses(host):
    job = host.job("ComputerUse", "rag", text=NOTES, embed_model="none")
    assert job.run().items() >= {"excerpts": 3, "embed_model": "none"}.items()
    asked = host.job("ComputerUse", "query", text=NOTES, embed_model="none", prompt="sea")
    assert [each.id.split("/")[1] for each in asked.plan() if each.runs] == ["query"]


def test_no_match_gets_a_warning(host):
    job = host.job("ComputerUse", "query", prompt="?!", text=NOTES, embed_model="none")
    assert job.run() == []
    assert "No excerpt" in job.warnings[0]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"prompt": " "}, "prompt must be"),
        ({"prompt": "a" * 10_001}, "at most 10,000"),
        ({"prompt": "caf\udce9"}, "not UTF-8"),
        ({"num": 0}, "1 or more"),
        ({"text": "\n"}, "is empty"),
        ({"ranking": "embeddings"}, "needs a model"),
        ({"embed_model": "mxbai-embed-large"}, "set plugins.rag.endpoint.*mixedbread-ai/mxbai-embed-large-v1"),
    ],
)
def test_bad_input(query, inputs, message):
    with pytest.raises(ParameterError, match=message):
        query(**{"prompt": "sea", "text": NOTES, "embed_model": "none"} | inputs)


@pytest.mark.slow
def test_a_model_that_cannot_be_downloaded(cli, tmp_path):
    with serve_site() as hub:
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_CACHE": str(tmp_path / "hf")}
        done = cli("workflow", "task", "ComputerUse", "query", "--text", NOTES, "--prompt", "sea", status=1, env=env)
    assert "could not be downloaded" in done.stderr
    assert "embed_model=none" in done.stderr


@pytest.mark.slow
def test_pdf_query_by_the_cli_and_mcp(cli, root):
    write_pdf(root / "a.pdf", SECTIONS)
    inputs = {"pdf": "a.pdf", "prompt": "paraffin", "embed_model": "none", "backend": "pdfium", "details": True}
    done = cli("workflow", "task", "--json", "--inputs", json.dumps(inputs), "ComputerUse", "pdf_query")
    assert [(each["heading"], each["page"]) for each in json.loads(done.stdout)] == [("Fuel", 2)]
    with serve(root, "--plugin", "rag") as session:
        assert session.tools()["pdf_query"].input_schema["required"] == ["prompt", "pdf"]
        reply = session.reply("pdf_query", **inputs)
    assert (reply["result"], reply["replayed"]) == (json.loads(done.stdout), True)
