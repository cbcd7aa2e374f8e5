"""Which model a chat talks to, and with which key. A chat can name an endpoint, but only settings define one."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import attrs

from scouthost import ParameterError, install_command, suggest
from scouthost_agent.providers.api import Provider

if TYPE_CHECKING:
    from scouthost import Host

_ENDPOINT_KEYS = ("provider", "model", "base_url", "key_variable", "context_tokens")
_WAYS_IN = (
    "OPENAI_API_KEY for OpenAI, ANTHROPIC_API_KEY for Anthropic, or OPENAI_BASE_URL for a local server "
    "(Ollama's is http://localhost:11434/v1)"
)


class NoModel(ParameterError):
    """Nobody has tried to set up a model."""


@attrs.frozen
class Endpoint:
    provider: Provider
    model: str
    base_url: str | None = attrs.field(repr=False)
    key_variable: str | None
    context_tokens: int

    @property
    def key(self) -> str | None:
        return _variable(self.key_variable)

    def __str__(self) -> str:
        # A URL's user part and query may hold credentials.
        place = f" at {urlsplit(self.base_url).netloc.rpartition('@')[2]}" if self.base_url else ""
        return f"{self.model} ({self.provider.name}{place})"


def choose_endpoint(host: Host, name: str | None = None, model: str | None = None) -> Endpoint:
    """Return the endpoint of that name, or else the default one, checked as far as it can be without contacting it."""
    settings = host.settings("agent")
    name = name or settings["endpoint"]
    table = _table(settings["endpoints"], name) if name else {}
    model = model or table.get("model") or settings["model"]
    if not model:
        raise NoModel(
            "No model is set up. Set SCOUTHOST_MODEL (or `model` under [plugins.agent] in plugins.toml) to the "
            f"model's name, and set {_WAYS_IN}."
        )
    default_provider = "openai" if "base_url" in table else settings["provider"]
    provider = _provider(_providers(host), table.get("provider") or default_provider)
    base_url = table.get("base_url") or _variable(provider.url_variable)
    if base_url and not _is_web_url(base_url):
        source = f"base_url of the endpoint {name}" if "base_url" in table else provider.url_variable
        raise ParameterError(f"{source} is not a URL. Write it like http://localhost:11434/v1.")
    context_tokens = table.get("context_tokens", settings["context_tokens"])
    endpoint = Endpoint(provider, model, base_url, _key_variable(provider, table, base_url), context_tokens)
    if provider.package and find_spec(provider.package) is None:
        install = install_command()
        raise ParameterError(
            f"The provider {provider.name} needs the package {provider.package}. Run `{install} {provider.package}`."
        )
    return endpoint


def model_keys(host: Host) -> list[str]:
    """Return the keys that the environment holds for any provider or endpoint."""
    if "agent" not in host.plugins:  # Cortex saves briefs with this plugin switched off, too
        return []
    variables: list[str | None] = [name for provider in _providers(host).values() for name in provider.key_variables]
    variables += [str(table.get("key_variable", "")) for table in host.settings("agent")["endpoints"].values()]
    return [key for name in variables if (key := _variable(name))]


def _providers(host: Host) -> dict[str, Provider]:
    given = host.plugins.by_name("scouthost_model_providers", "model provider")
    return {name: offered.value for name, offered in given.items()}


def _table(endpoints: Mapping[str, Mapping[str, Any]], name: str) -> Mapping[str, Any]:
    if name not in endpoints:
        shown = name[:80] if "/" not in name else "with a URL for its name"
        raise ParameterError(
            f"There is no endpoint {shown}. Define one as [plugins.agent.endpoints.<name>] in plugins.toml; in a "
            f"project's file it counts after `scouthost trust`. {suggest(name, endpoints)}"
        )
    for key, value in endpoints[name].items():
        if key not in _ENDPOINT_KEYS:
            raise ParameterError(f"The endpoint {name} has the unknown key {key}. {suggest(key, _ENDPOINT_KEYS)}")
        if key == "context_tokens" and (type(value) is not int or value < 0):
            raise ParameterError(f"context_tokens of the endpoint {name} must be a whole number, without quotes.")
        if key != "context_tokens" and not isinstance(value, str):
            raise ParameterError(f"{key} of the endpoint {name} must be text. Put it in quotes.")
    return endpoints[name]


def _provider(providers: Mapping[str, Provider], name: str | None) -> Provider:
    if name:
        if name not in providers:
            raise ParameterError(f"There is no model provider {name[:80]}. {suggest(name, providers)}")
        return providers[name]
    ready = []
    for provider in providers.values():
        if not provider.only_by_name and any(map(_variable, (*provider.key_variables, provider.url_variable))):
            ready.append(provider)
    if not ready:
        raise ParameterError(f"A model is named, but not where to reach it. Set {_WAYS_IN}.")
    if len(ready) > 1:
        names = " and ".join(provider.name for provider in ready)
        raise ParameterError(
            f"Variables are set for {names}. Set SCOUTHOST_PROVIDER (or `provider` "
            "under [plugins.agent] in plugins.toml) to the one that serves the model."
        )
    return ready[0]


def _key_variable(provider: Provider, table: Mapping[str, str], base_url: str | None) -> str | None:
    if "key_variable" in table:
        found = table["key_variable"]
        if not _variable(found):
            # It is not quoted, since a key is easily pasted there by mistake.
            raise ParameterError(
                "The endpoint's key_variable names an environment variable that is not set. Set that variable to the "
                "key; the key itself does not belong in plugins.toml."
            )
    elif "base_url" in table:
        # The provider's usual key is not meant for this server.
        return None
    elif not (found := next(filter(_variable, provider.key_variables), "")):
        if provider.key_variables and not base_url:
            raise ParameterError(f"The provider {provider.name} has no key. Set {provider.key_variables[0]}.")
        return None
    if not all("!" <= character <= "~" for character in _variable(found) or ""):
        raise ParameterError(f"{found} holds a space or a character that no key has. Copy the key again.")
    return found


def _is_web_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _variable(name: str | None) -> str | None:
    return os.environ.get(name or "", "").strip() or None
