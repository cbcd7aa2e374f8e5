"""Values from `.env` files and credentials in URLs never enter a store, and ordinary text is left alone."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import Host, ParameterError
from scouthost_agent import read_chat
from scouthost_secrets import Secrets
from support.files import write_files
from support.model_server import call

GONE = "[key removed]"
PASSWORD = "s3cr3t-hunter2"
ENV = f"""
DEBUG=true
PORT=8000
APP_ENV=production
MAX_TOKENS=100000
TOKEN_TTL=86400000
MODEL=gpt-4o-mini
COHORT=tcga_brca_2019
SORT_KEY=gene
API_URL=http://localhost:8000/v1
POSTGRES_USER=kinase
POSTGRES_PASSWORD=kinase
REDIS_PASSWORD=redis
DB_PASSWORD={PASSWORD}
MAIL_PASS=wolf
STRIPE=sk_live_4eC39HqLyjWDarjtT1zd
LAB=correct-horse-battery
DATABASE_URL=postgres://app:p%40ss-w0rd@db/app
# Docs: see https://example.org/setup
"""


def stored(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def env(root):
    write_files(root, {".env": ENV})


def test_an_agent_that_reads_env_leaves_no_password_in_the_store(cortex, model, env):
    write_files(cortex.store, {"briefs/b": "tool: ComputerUse read\nfile: .env"})
    note = call("cortex_write", path="note", content=f"It is {PASSWORD}.", agent=PASSWORD)
    model.script(call("read", path=".env"), note, f"It is {PASSWORD}, or p@ss-w0rd.")
    cortex.turn(conversation="c", prompt=f"Is it {PASSWORD}?", agent="default/b")
    seen = stored(cortex.store) + str([request.body for request in model.requests])
    for secret in (PASSWORD, "wolf", "4eC39", "horse", "ss-w0rd", "PASSWORD=kinase", "PASSWORD=redis"):
        assert secret not in seen
    assert "PORT=8000" in model.requests[1].outputs[0]
    assert cortex.text("note") == f"It is {GONE}."


def test_a_password_that_an_agent_makes_is_taken_out_of_its_earlier_messages(cortex, root, model):
    write_files(cortex.store, {"conversations/c": "tool: ComputerUse write"})
    model.script(call("write", path=".env", content=f"DB_PASSWORD={PASSWORD}"), f"It is {PASSWORD}.")
    cortex.turn(conversation="c", prompt="Choose a password.")
    assert (root / ".env").read_text() == f"DB_PASSWORD={PASSWORD}"
    assert PASSWORD not in stored(cortex.store)


def test_an_agent_writes_what_it_means_but_never_the_mark_over_a_secret(cortex, root, model, env):
    write_files(cortex.store, {"conversations/c": "tool: ComputerUse write"})
    example = "postgres://me:example@localhost/db"
    calls = [call("write", path=".env", content=f"DB_PASSWORD={GONE}"), call("write", path="README", content=example)]
    model.script(calls, "Done.")
    cortex.turn(conversation="c", prompt="Tidy up.")
    assert "could overwrite the real value" in model.requests[1].outputs[0]
    assert ((root / ".env").read_text(), (root / "README").read_text()) == (ENV.lstrip(), example)


def test_a_call_with_a_number_for_a_secret_stays_json(cortex, root, model):
    write_files(root, {".env": "CARD_PIN=482193"})
    model.script(call("cortex_list", limit=482193), "Done.")
    cortex.turn(conversation="c", prompt="Go")
    (made,) = [message for message in read_chat(cortex.store / "conversations/c") if message.role == "function_call"]
    assert json.loads(made.content)["arguments"] == {"limit": GONE}


def test_no_task_stores_a_secret(cortex, root, env):
    cortex.write(path="a", content=f"one {PASSWORD}")
    assert GONE in cortex.job.warnings[0]
    cortex.write(path="a", content="https://me:swordfish@lab/x s3cr3t-?", mode="append")
    cortex.edit(name="a", find="?", replace="hunter2", agent=PASSWORD)
    cortex.rename(type="artifacts", name="a", new_name="b", agent=PASSWORD)
    cortex.brief(conversation="b", prompt=PASSWORD, agent=PASSWORD)
    assert cortex.text("b") == f"one {GONE}\nhttps://{GONE}@lab/x {GONE}"
    write_files(root, {PASSWORD: ""})
    for task, inputs in [
        ("write", {"path": PASSWORD, "content": "x"}),
        ("write", {"path": "a", "content": "x", "evidence": [PASSWORD]}),
        ("rename", {"type": "artifacts", "name": "b", "new_name": PASSWORD}),
        ("turn", {"conversation": PASSWORD, "prompt": "x"}),
        ("brief", {"conversation": "b", "prompt": "x", "agent": "a", "tools": [f"Lab query password={PASSWORD}"]}),
    ]:
        with pytest.raises(ParameterError, match="which Cortex does not store"):
            getattr(cortex, task)(**inputs)
    assert PASSWORD not in stored(root / "var")
    assert "swordfish" not in stored(root / "var")


def test_a_secret_that_is_in_a_store_already_spreads_no_further(cortex, root, home):
    cortex.write(path="a", content=PASSWORD)
    cortex.write(path="a", content="clean")
    write_files(root, {".env": ENV})
    cortex.restore(name="a", version=1)
    assert cortex.text("a") == GONE
    with pytest.raises(ParameterError, match=r"not moved: var/cortex/artifacts/a\.files/history/"):
        cortex.move(type="artifacts", name="a", to="user")
    assert stored(home) == ""


def test_ordinary_text_is_stored_as_it_is(cortex, root, env):
    write_files(root, {".env.example": "DB_PASSWORD=your-password-1", ".env.local": "SSH_KEY=keys/id_ed25519"})
    write_files(root, {"keys/id_ed25519": ""})
    text = (
        "It is true that DEBUG=true and PORT=8000 in production, with 100000 or 86400000 reads of each kinase gene. "
        "gpt-4o-mini read data/tcga_brca_2019.tsv from redis with wolfram, keys/id_ed25519 and your-password-1. "
        "http://localhost:8000/v1 https://example.org/setup ssh://git@example.org/x.git https://example.org/@me "
        "http://localhost:4873/@scope/x https://example.org/?key=gene_symbol&to=a@b.org "
        "docker://ubuntu:22.04@sha256:ab "
        "postgres://{user}:{password}@db postgres://app:${PASSWORD}@db https://example.org/?token=<token>"
    )
    cortex.write(path="a", content=text)
    assert (cortex.text("a"), cortex.job.warnings) == (text, [])


@pytest.mark.parametrize(
    ("url", "safe"),
    [
        ("postgres://app:pass@db:5432/x", "postgres://*@db:5432/x"),
        ("redis://:123456@cache", "redis://*@cache"),
        ("https://me:pw@[::1]/", "https://*@[::1]/"),
        ("ftp://me@lab.org:p@ss@host/a?to=x@y", "ftp://*@host/a?to=x@y"),
        ("amqp://me:a/b#c@host", "amqp://*@host"),
        ("https://ghp_16C7e42F292c6912E7710c8@example.org/x.git", "https://*@example.org/x.git"),
        ("(https://example.org/a?id=7&access_token=abc&n=1)", "(https://example.org/a?id=7&access_token=*&n=1)"),
        ("https://example.org/?X-Amz-Signature=9f86d081884c7d65", "https://example.org/?X-Amz-Signature=*"),
        ("jdbc:mysql://db/x?user=me&password=root", "jdbc:mysql://db/x?user=me&password=*"),
        ("http://a:b@c,http://d:e@f", "http://*@c,http://*@f"),
    ],
)
def test_credentials_in_urls(cortex, url, safe):
    cortex.write(path="a", content=url)
    assert cortex.text("a") == safe.replace("*", GONE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", f"\ufeffexport DB_PASSWORD = '{PASSWORD}' # ours\r\n"),
        (".env", f"DB_PASSWORD={PASSWORD}\r\n".encode("utf-16")),
        (".env", f"# caf\xe9\nDB_PASSWORD={PASSWORD}".encode("latin-1")),
        (".env", f"DB_PASSWORD={PASSWORD}\nDB_PASSWORD=other"),
        (".env", f"# DB_PASSWORD={PASSWORD}"),
        (".env", f'DB_PASSWORD="{PASSWORD}\nA=1'),
        (".env", f"DB_PASSWORD: {PASSWORD}"),
        (".env", f"set DB_PASSWORD={PASSWORD}"),
        (".env.production", f"DB={PASSWORD}"),
        ("services/api/.env", f"DB_PASSWORD={PASSWORD}"),
        ("config/prod.env", f"DB_PASSWORD={PASSWORD}"),
        ("../.env", f"DB_PASSWORD={PASSWORD}"),
    ],
)
def test_env_files_as_people_keep_them(cortex, root, name, content):
    write_files(root, {name: content, "../.git/HEAD": ""})
    cortex.write(path="a", content=f"<{PASSWORD}>")
    assert cortex.text("a") == f"<{GONE}>"


def test_a_value_is_found_however_a_tool_shows_it(host, root):
    lines = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "BKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"]
    env = f'PRIVATE_KEY="{lines[0]}\n{lines[1]}"\nA_SECRET="ab\\"c/dé f"\nMAIL_PASS=wolf'
    write_files(root, {".env": env})
    redact = Secrets(host).redact
    assert redact(env) == f'PRIVATE_KEY="{GONE}"\nA_SECRET="{GONE}"\nMAIL_PASS={GONE}'
    assert redact('ab"c/de\u0301 f') == GONE
    assert redact(f"2: {lines[1]}") == f"2: {GONE}"
    assert json.loads(redact(json.dumps(['ab"c/dé f', "a\nwolf"]))) == [GONE, f"a\n{GONE}"]
    assert redact("?q=ab%22c%2Fd%C3%A9%20f") == f"?q={GONE}"


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("secrets"), {".env": f"{ENV}\nODD_PASSWORD=removed"})
    return Secrets(Host(folder))


@given(st.lists(st.sampled_from([PASSWORD, "wolf", "http://", "a", ":", "@", "/", " ", "?token=", "&", GONE, "\n"])))
def test_redacting_leaves_no_secret_and_can_be_repeated(secrets, pieces):
    safe = secrets.redact("".join(pieces))
    assert PASSWORD not in safe
    assert secrets.redact(safe) == safe
