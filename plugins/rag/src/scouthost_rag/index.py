"""Writing the index: one SQLite file, in which an excerpt's number is its row in each table."""

import hashlib
import json
import re
import sqlite3
from contextlib import closing
from typing import Any

from scouthost import Context, ParameterError
from scouthost_rag import terms
from scouthost_rag.prefixes import prefixes_of
from scouthost_rag.splitting import Excerpt

INDEX_FILE = "index.sqlite"
_SCHEMA = """
    PRAGMA user_version = 1;
    PRAGMA journal_mode = OFF;
    CREATE TABLE embedder (identity TEXT NOT NULL);
    CREATE TABLE excerpts (number INTEGER PRIMARY KEY, text TEXT NOT NULL, heading TEXT, page INTEGER);
    CREATE TABLE vectors (number INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE files (number INTEGER PRIMARY KEY, file TEXT NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5(words, names, content='', tokenize='porter unicode61 remove_diacritics 2');
"""
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")


def build_index(
    context: Context, excerpts: list[Excerpt], embedder: dict[str, str] | None, files: list[str] | None = None
) -> dict[str, Any]:
    """Write the index among the job's files, and describe it. The digest tells `query` that the index has changed.

    `files` names the file of each excerpt, where they come from several.
    """
    if not excerpts:
        raise ParameterError("The text is empty, so there is nothing to search.")
    texts = [_in_context(excerpt) for excerpt in excerpts]
    vectors = []
    if embedder:
        from scouthost_rag.vectors import embed_all

        prefix = prefixes_of(embedder["model"]).excerpt
        # The address behind a link says little, and would take up most of the tokens.
        vectors = embed_all(context, embedder, [prefix + _LINK_TARGET.sub("]", text) for text in texts])
    path = context.files / INDEX_FILE
    with closing(sqlite3.connect(path)) as index, index:
        index.executescript(_SCHEMA)
        index.execute("INSERT INTO embedder VALUES (?)", [json.dumps(embedder)])
        index.executemany(
            "INSERT INTO excerpts VALUES (?, ?, ?, ?)", ((n, *excerpt) for n, excerpt in enumerate(excerpts))
        )
        index.executemany("INSERT INTO vectors VALUES (?, ?)", enumerate(vectors))
        # As JSON, since a name need not be valid Unicode.
        index.executemany("INSERT INTO files VALUES (?, ?)", enumerate(map(json.dumps, files or [])))
        index.executemany(
            "INSERT INTO terms (rowid, words, names) VALUES (?, ?, ?)",
            ((n, " ".join(terms.words(text)), " ".join(terms.names(text))) for n, text in enumerate(texts)),
        )
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"excerpts": len(excerpts), "embed_model": embedder["model"] if embedder else "none", "sha256": digest}


def _in_context(excerpt: Excerpt) -> str:
    """Return an excerpt with its nearest heading, which often alone says what it is about."""
    title = (excerpt.heading or "").rpartition(" > ")[2]
    return excerpt.text if title in excerpt.text else f"{title}\n{excerpt.text}"
