"""Ranking an index's excerpts for a prompt."""

import json
import math
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from scouthost import Context, ParameterError
from scouthost_rag import terms
from scouthost_rag.index import INDEX_FILE
from scouthost_rag.prefixes import prefixes_of
from scouthost_rag.source import check_unicode

Scores = dict[int, float]
"""By the excerpt's number."""

_LONGEST_PROMPT = 10_000
_WORDS_WEIGHT = 0.4
_EXCERPT = "SELECT text, heading, page, file FROM excerpts LEFT JOIN files USING (number) WHERE number = ?"


def search(context: Context, folder: Path, prompt: str, num: int, ranking: str) -> list[dict[str, Any]]:
    if not prompt.strip() or len(prompt) > _LONGEST_PROMPT:
        raise ParameterError(f"prompt must be a question or some words, of at most {_LONGEST_PROMPT:,} characters.")
    check_unicode(prompt, "prompt")
    if num < 1:
        raise ParameterError(f"num must be 1 or more, not {num}.")
    with closing(sqlite3.connect(f"{(folder / INDEX_FILE).as_uri()}?immutable=1", uri=True)) as index:
        scores = _score(context, index, prompt, ranking)
        matches: dict[tuple[str, str | None], dict[str, Any]] = {}
        for number in sorted(scores, key=lambda number: (-scores[number], number)):
            text, heading, page, file = index.execute(_EXCERPT, [number]).fetchone()
            match = {"text": text, "score": round(scores[number], 4), "heading": heading, "page": page}
            if file:
                match["file"] = json.loads(file)
            matches.setdefault((text, file), match)
            if len(matches) == num:
                break
    if not matches:
        context.warn("No excerpt holds a word of the prompt. Try other words, or rank by embeddings too.")
    return list(matches.values())


def _score(context: Context, index: sqlite3.Connection, prompt: str, ranking: str) -> Scores:
    embedder = json.loads(index.execute("SELECT identity FROM embedder").fetchone()[0])
    if ranking == "embeddings" and not embedder:
        raise ParameterError("ranking=embeddings needs a model, but embed_model is none. Change one of them.")
    if ranking == "bm25" or not embedder:
        return _by_words(index, prompt)
    by_meaning = _by_meaning(context, index, embedder, prompt)
    return by_meaning if ranking == "embeddings" else _fused(_by_words(index, prompt), by_meaning)


def _by_words(index: sqlite3.Connection, prompt: str) -> Scores:
    """BM25, scaled so that an excerpt of average length that holds each term of the prompt once gets about 1.

    Excerpts that hold none are left out.
    """
    if not (wanted := terms.of_prompt(prompt)):
        return {}
    [total] = index.execute("SELECT count(*) FROM excerpts").fetchone()
    counts = [index.execute("SELECT count(*) FROM terms WHERE terms MATCH ?", [term]).fetchone()[0] for term in wanted]
    # Each term's inverse document frequency, as FTS5 reckons it.
    ideal = sum(max(math.log((total - count + 0.5) / (count + 0.5)), 1e-6) for count in counts)
    rows = index.execute("SELECT rowid, -bm25(terms) FROM terms WHERE terms MATCH ?", [" OR ".join(wanted)])
    return {number: score / ideal for number, score in rows}


def _by_meaning(context: Context, index: sqlite3.Connection, embedder: dict[str, str], prompt: str) -> Scores:
    """Return the cosine of each excerpt's vector and the prompt's."""
    import numpy as np

    from scouthost_rag.embedders import open_embedder
    from scouthost_rag.vectors import STORED, unit_rows

    rows = [vector for (vector,) in index.execute("SELECT vector FROM vectors ORDER BY number")]
    vectors = np.frombuffer(b"".join(rows), dtype=STORED).reshape(len(rows), -1)
    [wanted] = unit_rows(open_embedder(context, embedder).embed_prompt(prefixes_of(embedder["model"]).prompt + prompt))
    return dict(enumerate((vectors @ wanted).tolist()))


def _fused(by_words: Scores, by_meaning: Scores) -> Scores:
    """Meaning decides, unless an excerpt holds most of the prompt's terms: the square makes little of a stray word.

    Fusing by rank would treat the best of many poor matches like the one excerpt that holds an identifier.
    """
    return {number: cosine + _WORDS_WEIGHT * by_words.get(number, 0) ** 2 for number, cosine in by_meaning.items()}
