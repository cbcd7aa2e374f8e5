"""Embedding through a cache, so that an edited document or an interrupted run embeds only what is new."""

import hashlib
import json
import sqlite3
from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scouthost import Context, TaskError, make_ignored_folder
from scouthost_rag.embedders import open_embedder

STORED = np.dtype("<f4")
_BATCH = 32


def unit_rows(vectors: ArrayLike) -> NDArray[np.float32]:
    rows = np.asarray(vectors, dtype=STORED)
    if not np.isfinite(rows).all():
        raise TaskError("the embedding model gave values that are not numbers. Try another embed_model.")
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-12), dtype=STORED)


def embed_all(context: Context, identity: dict[str, str], texts: list[str]) -> list[bytes]:
    """Return each text's vector, of length 1, as it is stored."""
    folder = make_ignored_folder(context.root / "var/cache") / "rag"
    folder.mkdir(exist_ok=True)
    path = folder / f"{_digest(json.dumps(identity, sort_keys=True)).hex()[:32]}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            known = {text: _look_up(cache, text) for text in texts}
            if missing := [text for text, vector in known.items() if not vector]:
                known |= _embed(context, identity, missing, cache)
    except sqlite3.DatabaseError as error:
        shown = context.host.access.relative(path)
        raise TaskError(f"the cache of embeddings cannot be used: {error}. Delete {shown}; it is made again.") from None
    return [known[text] for text in texts]


def _look_up(cache: sqlite3.Connection, text: str) -> bytes:
    row = cache.execute("SELECT vector FROM vectors WHERE digest = ?", [_digest(text)]).fetchone()
    return row[0] if row else b""


def _embed(context: Context, identity: dict[str, str], texts: list[str], cache: sqlite3.Connection) -> dict[str, bytes]:
    embedder = open_embedder(context, identity)
    vectors: dict[str, bytes] = {}
    for start in range(0, len(texts), _BATCH):
        context.progress(start, len(texts), "excerpts")
        batch = texts[start : start + _BATCH]
        vectors |= zip(batch, (row.tobytes() for row in unit_rows(embedder.embed_excerpts(batch))), strict=True)
        with cache:
            cache.executemany("REPLACE INTO vectors VALUES (?, ?)", [(_digest(text), vectors[text]) for text in batch])
    context.progress(len(texts), len(texts), "excerpts")
    return vectors


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
