"""Embeddings from an OpenAI-compatible server."""

import os
import ssl
import time
from functools import cached_property
from typing import Any

import httpx2

from scouthost import ParameterError, TaskError

_KEY_VARIABLE = "SCOUTHOST_EMBED_KEY"
_PROBES = ["The kettle boils at dawn.", "SELECT 7 FROM orbit;"]
_SECONDS = 120
_PAUSES = (0.5, 2, 8)
_BUSY = (429, 502, 503, 504)


class Endpoint:
    def __init__(self, base_url: str, model: str) -> None:
        try:
            base = httpx2.URL(base_url)
        except httpx2.InvalidURL:
            base = httpx2.URL()
        if base.scheme not in ("http", "https"):
            raise ParameterError("plugins.rag.endpoint is not an http(s) URL. Give one like http://localhost:11434/v1.")
        self._url = base.copy_with(path=f"{base.path.rstrip('/').removesuffix('/embeddings')}/embeddings")
        # Records and messages get no password or key that the URL may hold.
        self._shown = str(self._url.copy_with(userinfo=b"", query=None))
        self._model = model
        self._key = _read_key()

    def identity(self) -> dict[str, str]:
        """Return the server, the model, and a mark of how it embeds now, since a name may come to mean another model.

        The places of a vector's extremes tell models apart, and rounding noise rarely moves them.
        """
        vectors = self.embed_excerpts(_PROBES)
        marks = [(len(vector), vector.index(min(vector)), vector.index(max(vector))) for vector in vectors]
        return {"model": self._model, "endpoint": self._shown, "probe": str(marks)}

    def embed_prompt(self, prompt: str) -> list[list[float]]:
        return self.embed_excerpts([prompt])

    def embed_excerpts(self, texts: list[str]) -> list[list[float]]:
        response = self._post(texts)
        try:
            by_index = {embedding["index"]: embedding["embedding"] for embedding in response.json()["data"]}
            vectors = [[float(number) for number in by_index[index]] for index in range(len(texts))]
        except (ValueError, KeyError, TypeError):
            vectors = [[]]
        if not vectors[0] or any(len(vector) != len(vectors[0]) for vector in vectors):
            raise TaskError(
                f"{self._shown} did not answer with an embedding for each text. Check plugins.rag.endpoint."
            )
        return vectors

    def _post(self, texts: list[str]) -> httpx2.Response:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        response = self._send(body)
        for pause in _PAUSES:
            if response.status_code not in _BUSY:
                break
            time.sleep(pause)
            response = self._send(body)
        if not response.is_success:
            said = response.text.replace(self._key, "...") if self._key else response.text
            is_denied = response.status_code in (401, 403)
            cure = f"Set {_KEY_VARIABLE}." if is_denied else "Check embed_model and the server."
            raise TaskError(f"{self._shown} answered {response.status_code} for {self._model}: {said[:300]} {cure}")
        return response

    def _send(self, body: dict[str, Any]) -> httpx2.Response:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            return httpx2.post(self._url, json=body, headers=headers, timeout=_SECONDS, verify=self._certificates)
        except httpx2.HTTPError as error:
            raise TaskError(
                f"{self._shown} could not be reached: {error}. Start the server, or check plugins.rag.endpoint."
            ) from None
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            raise TaskError(
                f"{self._shown} could not be reached: {error}. Check the proxy settings and SSL_CERT_FILE."
            ) from None

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """Loading them can take longer than a request, so it is done once for all batches."""
        return httpx2.create_ssl_context()


def _read_key() -> str:
    key = os.environ.get(_KEY_VARIABLE, "").strip()
    # The HTTP library's own complaint would quote the key.
    if not (key.isascii() and key.isprintable()):
        raise ParameterError(f"{_KEY_VARIABLE} holds a line break or a character that is not ASCII. Copy it again.")
    return key
