"""Embeddings from a fastembed model on this machine, kept in Hugging Face's own cache."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import constants, snapshot_download
from numpy.typing import ArrayLike
from tqdm import tqdm  # type: ignore[import-untyped]

from scouthost import Context, ParameterError, TaskError, suggest
from scouthost_rag.default_models import DEFAULT_LOCAL_MODEL

_TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json"]
_OPTIONAL_FILES = ["config.json", "special_tokens_map.json", "preprocessor_config.json"]


class LocalModel:
    def __init__(self, context: Context, name: str) -> None:
        _download(context, _description(name))
        threads = context.host.settings("rag")["threads"]
        self._model = TextEmbedding(
            name, cache_dir=constants.HF_HUB_CACHE, threads=threads if threads > 0 else None, local_files_only=True
        )

    def embed_excerpts(self, texts: list[str]) -> ArrayLike:
        # A batch is padded to its longest text, which on a CPU costs more than batching saves.
        return np.array(list(self._model.passage_embed(texts, batch_size=1)))

    def embed_prompt(self, prompt: str) -> ArrayLike:
        return np.array(list(self._model.query_embed(prompt)))


def _description(name: str) -> dict[str, Any]:
    with suppress(ValueError):  # It is registered already.
        source = ModelSource(hf=DEFAULT_LOCAL_MODEL)
        TextEmbedding.add_custom_model(DEFAULT_LOCAL_MODEL, PoolingType.MEAN, True, source, dim=384, size_in_gb=0.09)
    known = TextEmbedding.list_supported_models()
    for description in known:
        if description["model"].lower() == name.lower():
            return description
    raise ParameterError(
        f"embed_model {name[:200]} is not a fastembed model. For a server's model, set plugins.rag.endpoint. "
        + suggest(name, [description["model"] for description in known])
    )


def _download(context: Context, model: dict[str, Any]) -> None:
    """fastembed could do this, but it would show no progress to an MCP client, and retry at length when offline."""
    repository = model["sources"]["hf"]
    needed = [model["model_file"], *model["additional_files"], *_TOKENIZER_FILES]
    patterns = needed + _OPTIONAL_FILES
    with suppress(OSError):
        folder = snapshot_download(repository, allow_patterns=patterns, local_files_only=True)
        if all(Path(folder, name).exists() for name in needed):
            return

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            super().update(n)
            if self.unit == "B":
                context.progress(self.n, self.total or None, "bytes of the model")

    context.log(f"Downloading the embedding model {model['model']} ({model['size_in_GB'] * 1000:.0f} MB), once.")
    try:
        snapshot_download(repository, allow_patterns=patterns, tqdm_class=Progress)
    except (OSError, httpx2.HTTPError) as error:
        raise TaskError(
            f"the model {model['model']} could not be downloaded from Hugging Face. Check the network, or pass "
            f"embed_model=none, which works offline. ({str(error).strip().splitlines()[0]})"
        ) from None
