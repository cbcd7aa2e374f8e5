"""The tasks' declarations. Their implementations load on first use."""

from types import EllipsisType
from typing import Annotated, Any, Literal

from scouthost import (
    Context,
    Dep,
    Effect,
    InputDir,
    InputFile,
    JobRecord,
    Setting,
    Task,
    Workflow,
    alias,
    hookimpl,
    task,
)

_INSTRUCTIONS = (
    "To answer a question from a long document, use pdf_query, html_query or query rather than reading all of it; "
    "details gives the heading and page to cite, and folder_query asks many documents at once. The first question "
    "indexes them, which can take minutes for a book (embed_model=none is instant, and matches words only); later "
    "ones reuse the index."
)
Strategy = Literal["paragraph", "sentences", "sliding"]
Ranking = Literal["fusion", "embeddings", "bm25"]


@task
def _split(
    context: Context,
    text: str | None = None,
    file: InputFile | None = None,
    strategy: Strategy = "paragraph",
    chunk_words: int = 50,
    overlap: int = 10,
) -> list[dict[str, Any]]:
    """Give each excerpt with its heading and page. Ids alone would not show that an excerpt has moved.

    Args:
        text: The Markdown or plain text itself.
        file: A Markdown or text file, in place of text.
        strategy: An excerpt is a paragraph (a long one is windowed), whole sentences, or a sliding window.
        chunk_words: The most words in an excerpt.
        overlap: The words that a window shares with the one before it.
    """
    from scouthost_rag.source import read_source
    from scouthost_rag.splitting import Sizes, split

    sizes = Sizes(chunk_words, overlap)
    return [excerpt._asdict() for excerpt in split(read_source(context, text, file), strategy, sizes)]


@task
def excerpts(context: Context, found: Annotated[list[dict[str, Any]], Dep(_split)]) -> list[str]:
    """Split Markdown into excerpts, and give their ids. Each is a file, named by its id, among the job's files."""
    import hashlib

    texts = {hashlib.sha256(excerpt["text"].encode()).hexdigest()[:32]: excerpt["text"] for excerpt in found}
    for id, text in texts.items():
        (context.files / id).write_bytes(text.encode())
    return list(texts)


# An effect function is not given an input that another job has yet to compute; hence the default of `...`.
def _embedder_effect(embed_model: str | EllipsisType | None = ...) -> Effect:
    return "pure" if embed_model == "none" else "read"


@task(effect=_embedder_effect)
def _embedder(context: Context, embed_model: str | None = None) -> dict[str, str] | None:
    """Identify what embeds under the present settings, so that a change of model or endpoint builds a new index.

    Args:
        embed_model: A fastembed model, or the endpoint's if one is set; none matches words only, and works offline.
    """
    from scouthost_rag.embedders import identify

    return identify(context, embed_model)


@task
def rag(
    context: Context,
    found: Annotated[list[dict[str, Any]], Dep(_split)],
    embedder: Annotated[dict[str, str] | None, Dep(_embedder)],
) -> dict[str, Any]:
    """Build the search index of a text's excerpts, among the job's files. query does this by itself."""
    from scouthost_rag.index import build_index
    from scouthost_rag.splitting import Excerpt

    return build_index(context, [Excerpt(**excerpt) for excerpt in found], embedder)


@task
def query(
    context: Context,
    index: Annotated[JobRecord, Dep(rag)],
    prompt: str,
    num: int = 3,
    details: bool = False,
    ranking: Ranking = "fusion",
) -> list[Any]:
    """Find the excerpts of a text that best match a prompt, best first.

    Args:
        prompt: A question, or words or identifiers to look for.
        num: How many excerpts to return.
        details: Give each as an object with its text, score, heading and page.
        ranking: By meaning (embeddings), by words (bm25), or by both.
    """
    from scouthost_rag.searching import search

    matches = search(context, index.files, prompt, num, ranking)
    return matches if details else [match["text"] for match in matches]


def _each_document(
    folder: InputDir,
    backend: Literal["auto", "pdfium", "docling"] = "pdfium",
    strategy: Strategy = "paragraph",
    chunk_words: int = 50,
    overlap: int = 10,
) -> list[Dep]:
    from scouthost_rag.folders import contents_of, source_of
    from scouthost_rag.splitting import Sizes

    Sizes(chunk_words, overlap)  # Refused here, or it would pass for a fault of each document.
    cut = {"strategy": strategy, "chunk_words": chunk_words, "overlap": overlap}
    documents = contents_of(folder).documents
    return [Dep(_split, inputs=source_of(document, backend) | cut, may_fail=True) for document in documents]


@task
def _folder_index(
    context: Context,
    folder: InputDir,
    found: Annotated[list[list[dict[str, Any]] | None], Dep.each(_each_document)],
    embedder: Annotated[dict[str, str] | None, Dep(_embedder)],
) -> dict[str, Any]:
    """Build one index of a folder's documents, so that their excerpts' scores can be compared.

    Args:
        folder: Its PDF, HTML and Markdown files are searched, in subfolders too.
        backend: What converts PDFs. docling reads scans, but gives no pages.
        strategy: An excerpt is a paragraph (a long one is windowed), whole sentences, or a sliding window.
        chunk_words: The most words in an excerpt.
        overlap: The words that a window shares with the one before it.
    """
    from scouthost_rag.folders import gather
    from scouthost_rag.index import build_index

    pieces, files = gather(context, folder, found)
    return build_index(context, pieces, embedder, files)


@task
def folder_query(
    context: Context,
    index: Annotated[JobRecord, Dep(_folder_index)],
    prompt: str,
    num: int = 5,
    ranking: Ranking = "fusion",
) -> list[dict[str, Any]]:
    """Find the excerpts of a folder's documents that best match a prompt, each with its file, page and heading.

    Args:
        prompt: A question, or words or identifiers to look for.
        num: How many excerpts to return.
        ranking: By meaning (embeddings), by words (bm25), or by both.
    """
    from scouthost_rag.searching import search

    return search(context, index.files, prompt, num, ranking)


pdf_query = alias(
    "pdf_query",
    Dep(query, inputs={"text": Dep("ComputerUse#pdf2md"), "file": None}),
    "Find the excerpts of a PDF that best match a prompt. Further questions convert and embed nothing again.",
)
html_query = alias(
    "html_query",
    Dep(query, inputs={"text": Dep("ComputerUse#html2md"), "file": None}),
    "Find the excerpts of a web page or of HTML that best match a prompt. A URL is fetched anew each time.",
)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [_split, excerpts, _embedder, rag, query, pdf_query, html_query]
    tasks += [_folder_index, folder_query]
    return [Workflow("ComputerUse", tasks, instructions=_INSTRUCTIONS)]


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting("embed_model", str, "", "The default of that input.", variable="SCOUTHOST_EMBED_MODEL"),
        Setting(
            "endpoint",
            str,
            "",
            "The base URL of an OpenAI-compatible server that embeds in place of a local model.",
            variable="SCOUTHOST_EMBED_ENDPOINT",
            needs_trust=bool,
        ),
        Setting("threads", int, 0, "For a local model; 0 is every core.", variable="SCOUTHOST_EMBED_THREADS"),
    ]
