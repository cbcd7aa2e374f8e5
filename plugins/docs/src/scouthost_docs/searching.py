"""Ranking the sections of every document against some words, with SQLite's BM25."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from scouthost import Context, ParameterError, markdown_sections
from scouthost_docs.documents import Source
from scouthost_docs.sources import all_names, find_source

_MOST_RESULTS = 100
_MOST_WORDS = 200
_TEXT_CHARACTERS = 3000
# A manual seldom uses the words that frame a question, so as rare words they would outweigh its subject.
_FRAMING = "a an and are can do does for how i in is it me my of on or should the to was what when where which why with"


class Passage(NamedTuple):
    """A heading and the text below it, up to the next heading of any level."""

    repo: str
    document: str
    headings: list[str]
    line: int
    text: str


def search(context: Context, query: str, repo: str | None, most: int) -> list[dict[str, Any]]:
    words = list(dict.fromkeys(re.findall(r"\w+", query.lower())))
    if not 1 <= len(words) <= _MOST_WORDS:
        raise ParameterError(f"query must hold from 1 to {_MOST_WORDS} words, not {len(words)}.")
    if not 1 <= most <= _MOST_RESULTS:
        raise ParameterError(f"max_results must be from 1 to {_MOST_RESULTS}, not {most}.")
    subject = [word for word in words if word not in _FRAMING.split()]
    sources = (find_source(context.host, name) for name in ([repo] if repo else all_names(context.host)))
    passages = [passage for document in readable(context, sources) for passage in _passages(*document)]
    return [_hit(passages[number], score) for number, score in _rank(passages, subject or words, most)]


def readable(context: Context, sources: Iterable[Source]) -> Iterator[tuple[str, str, str]]:
    """Yield each document's source, identifier and text. One that cannot be read is warned of."""
    for source in sources:
        for document in source.documents:
            context.check_cancelled()
            try:
                yield source.name, document, source.read(document)
            except ParameterError as error:
                context.warn(f"Passed over: {error}")


def _passages(repo: str, document: str, text: str) -> Iterator[Passage]:
    sections = markdown_sections(text)
    starts = [*(section.start for section in sections), len(text)]
    if opening := text[: starts[0]].strip():
        yield Passage(repo, document, [], 1, opening)
    line, counted, above = 1, 0, dict[int, str]()
    for section, end in zip(sections, starts[1:], strict=True):
        line, counted = line + text.count("\n", counted, section.start), section.start
        above = {level: title for level, title in above.items() if level < section.level}
        above[section.level] = section.title
        if body := text[section.body : end].strip():
            yield Passage(repo, document, list(above.values()), line, body)


def _rank(passages: list[Passage], words: list[str], most: int) -> list[tuple[int, float]]:
    rows = (
        (number, "".join(passage.headings[-1:]), _above(passage), passage.text)
        for number, passage in enumerate(passages)
    )
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE passages USING fts5(heading, above, text, content='', tokenize=porter)")
        database.executemany("INSERT INTO passages (rowid, heading, above, text) VALUES (?, ?, ?, ?)", rows)
        # Quoted, a word is never an operator, and a name such as path_write matches only whole. In a heading it
        # scores a second time, so that a word which is common in the text still finds the section about it.
        return database.execute(
            "SELECT rowid, -rank FROM passages(?) ORDER BY rank, rowid LIMIT ?",
            (" OR ".join(f'"{word}" OR heading:"{word}"' for word in words), most),
        ).fetchall()


def _above(passage: Passage) -> str:
    # Every task's entry stands under `# Tasks`, which would make the word worthless in a query.
    return " ".join([passage.document, *(heading for heading in passage.headings[:-1] if heading != "Tasks")])


def _hit(passage: Passage, score: float) -> dict[str, Any]:
    rest = "\n[cut; help_get_repo_document gives the rest]" if len(passage.text) > _TEXT_CHARACTERS else ""
    return {
        "repo": passage.repo,
        "document": passage.document,
        "section": " > ".join(passage.headings),
        "line": passage.line,
        "score": round(score, 3),
        "text": passage.text[:_TEXT_CHARACTERS] + rest,
    }
