"""The providers that come with the plugin. Their SDKs load at the first request."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import attrs

from scouthost_agent.providers.api import Provider


def _lazily(module: str, function: str) -> Callable[..., Any]:
    """Return a stand-in for a function, which imports its module when it is called."""

    def call(*arguments: Any) -> Any:
        return getattr(import_module(f"{__package__}.{module}"), function)(*arguments)

    return call


_OPENAI = Provider(
    "openai",
    _lazily("openai_service", "complete"),
    key_variables=["OPENAI_API_KEY"],
    url_variable="OPENAI_BASE_URL",
    package="openai",
    capacity=_lazily("openai_service", "capacity"),
    max_tools=128,
)
_OPENAI_RESPONSES = attrs.evolve(
    _OPENAI, name="openai-responses", complete=_lazily("openai_service", "complete_by_responses"), only_by_name=True
)
_ANTHROPIC = Provider(
    "anthropic",
    _lazily("anthropic_messages", "complete"),
    key_variables=["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    url_variable="ANTHROPIC_BASE_URL",
    package="anthropic",
    capacity=_lazily("anthropic_messages", "capacity"),
)

PROVIDERS = (_OPENAI, _OPENAI_RESPONSES, _ANTHROPIC)
