"""The providers that come with the plugin. Their SDKs load at the first request."""

from collections.abc import Callable

from scouthost_agent.providers.api import Completion, Provider, Request


def _openai(request: Request, on_text: Callable[[str], None]) -> Completion:
    from scouthost_agent.providers.openai_chat import complete

    return complete(request, on_text)


def _anthropic(request: Request, on_text: Callable[[str], None]) -> Completion:
    from scouthost_agent.providers.anthropic_messages import complete

    return complete(request, on_text)


PROVIDERS = (
    Provider("openai", _openai, key_variables=["OPENAI_API_KEY"], url_variable="OPENAI_BASE_URL", package="openai"),
    Provider(
        "anthropic",
        _anthropic,
        key_variables=["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        url_variable="ANTHROPIC_BASE_URL",
        package="anthropic",
    ),
)
