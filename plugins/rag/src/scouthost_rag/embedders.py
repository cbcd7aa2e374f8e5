"""Choosing what embeds. An embedder's identity is plain JSON, which job hashes and the cache of vectors both use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from scouthost import Context, ParameterError, install_command
from scouthost_rag.default_models import DEFAULT_ENDPOINT_MODEL, DEFAULT_LOCAL_MODEL

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Embedder(Protocol):
    def embed_excerpts(self, texts: list[str]) -> ArrayLike:
        """Return a row for each text."""

    def embed_prompt(self, prompt: str) -> ArrayLike:
        """Return one row. Some models treat a question differently from a passage."""


def identify(context: Context, embed_model: str | None) -> dict[str, str] | None:
    settings = context.host.settings("rag")
    model = embed_model or settings["embed_model"]
    if model.lower() == "none":
        return None
    if settings["endpoint"]:
        from scouthost_rag.endpoint import Endpoint

        return Endpoint(settings["endpoint"], model or DEFAULT_ENDPOINT_MODEL).identity()
    return {"model": model or DEFAULT_LOCAL_MODEL, "fastembed": _fastembed_version()}


def _fastembed_version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("fastembed")
    except PackageNotFoundError:
        install = install_command()
        raise ParameterError(
            "Embedding on this machine needs the extra `embeddings`. "
            f"Run `{install} 'fastembed>=0.10' 'huggingface-hub>=2'`, or pass embed_model=none to match words only."
        ) from None


def open_embedder(context: Context, identity: dict[str, str]) -> Embedder:
    if "endpoint" in identity:
        from scouthost_rag.endpoint import Endpoint

        # From the settings, which are trusted; an index file could name any server.
        return Endpoint(context.host.settings("rag")["endpoint"], identity["model"])
    from scouthost_rag.local_model import LocalModel

    return LocalModel(context, identity["model"])
