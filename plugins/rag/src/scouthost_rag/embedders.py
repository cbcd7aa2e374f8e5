"""Choosing what embeds. An embedder's identity is plain JSON, which job hashes and the cache of vectors both use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from scouthost import Context

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

DEFAULT_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_ENDPOINT_MODEL = "mxbai-embed-large"


class Embedder(Protocol):
    def embed_excerpts(self, texts: list[str]) -> ArrayLike:
        """A row for each text."""

    def embed_prompt(self, prompt: str) -> ArrayLike:
        """One row. Some models treat a question differently from a passage."""


def identify(context: Context, embed_model: str | None) -> dict[str, str] | None:
    settings = context.host.settings("rag")
    model = embed_model or settings["embed_model"]
    if model.lower() == "none":
        return None
    if settings["endpoint"]:
        from scouthost_rag.endpoint import Endpoint

        return Endpoint(settings["endpoint"], model or _DEFAULT_ENDPOINT_MODEL).identity()
    from importlib.metadata import version

    return {"model": model or DEFAULT_LOCAL_MODEL, "fastembed": version("fastembed")}


def open_embedder(context: Context, identity: dict[str, str]) -> Embedder:
    if "endpoint" in identity:
        from scouthost_rag.endpoint import Endpoint

        # From the settings, which are trusted; an index file could name any server.
        return Endpoint(context.host.settings("rag")["endpoint"], identity["model"])
    from scouthost_rag.local_model import LocalModel

    return LocalModel(context, identity["model"])
