"""Servers that OpenAI's SDK reaches, and which of its two APIs each is asked through."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import openai

from scouthost_agent.providers import openai_chat, openai_responses
from scouthost_agent.providers.api import Capacity, Completion, Request
from scouthost_agent.providers.capacities import ask_capacity

_WANTS_RESPONSES = "wants the Responses API"


def complete(request: Request, on_text: Callable[[str], None]) -> Completion:
    """Ask OpenAI through the Responses API, which its newest models need, and others through Chat Completions."""
    if not is_openai(request.base_url) and _WANTS_RESPONSES not in request.quirks:
        try:
            with _client(request) as client:
                return openai_chat.complete(client, request, on_text)
        except (openai.BadRequestError, openai.NotFoundError) as refusal:
            # A gateway in front of OpenAI passes on its advice to use the other API.
            if "v1/responses" not in str(refusal):
                raise
            request.quirks.add(_WANTS_RESPONSES)
    return complete_by_responses(request, on_text)


def complete_by_responses(request: Request, on_text: Callable[[str], None]) -> Completion:
    with _client(request) as client:
        return openai_responses.complete(client, request, on_text)


def capacity(request: Request) -> Capacity:
    if is_openai(request.base_url):
        return Capacity()  # its list of models holds no sizes

    def fetch(url: str, body: Any, timeout: float) -> Any:
        with _client(request) as client:
            if body is None:
                return client.get(url, cast_to=object, options={"timeout": timeout})
            return client.post(url, cast_to=object, body=body, options={"timeout": timeout})

    base_url = str(request.base_url).rstrip("/")
    return ask_capacity(request, fetch, openai.APIError, f"{base_url}/models", base_url.removesuffix("/v1"))


def is_openai(base_url: str | None) -> bool:
    """Return whether a base URL is that of OpenAI's own service, in any of its regions."""
    return base_url is None or f".{urlsplit(base_url).hostname}".endswith(".api.openai.com")


def _client(request: Request) -> openai.OpenAI:
    # Without a key of ours the SDK would look for one, and send it to a server that it was not meant for.
    key = request.key or "none"
    return openai.OpenAI(api_key=key, base_url=request.base_url, timeout=request.timeout, max_retries=0)
