"""The settings that connect each client, in its own shape, and where they go. It needs no SDK."""

import json
import os
import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from scouthost import ParameterError
from scouthost_mcp.variables import MODEL_VARIABLES, Variable

TOKEN_VARIABLE = "SCOUTHOST_MCP_TOKEN"
# Codex waits 10 seconds by default, which a first start on a busy machine can exceed.
_CODEX_SECONDS_TO_START = 60


class Client(NamedTuple):
    """How a client is set up.

    Attributes:
        title: Its name in a sentence.
        place: The file of its settings.
        table: The key under which it keeps servers.
        variables: How a server gets variables: all are `inherited`, they are `listed` by name, or each is given as a
            `reference` to the client's own, or as a `literal` value.
        reference: The form of such a reference.
        url_key: The key of a server's address; None if the file takes no HTTP server.
        has_type: Whether an entry names its transport.
    """

    title: str
    place: str
    variables: Literal["inherited", "listed", "reference", "literal"]
    reference: str = "${env:%s}"
    table: str = "mcpServers"
    url_key: str | None = "url"
    has_type: bool = False


_DESKTOP_FOLDER = "~/Library/Application Support/Claude" if sys.platform == "darwin" else "~/.config/Claude"
CLIENTS = {
    "claude-code": Client("Claude Code", ".mcp.json in the project", "inherited", has_type=True),
    "claude-desktop": Client(
        "Claude's desktop app", f"{_DESKTOP_FOLDER}/claude_desktop_config.json", "literal", url_key=None
    ),
    "codex": Client("Codex", "~/.codex/config.toml", "listed", table="mcp_servers"),
    "gemini": Client("Gemini CLI", ".gemini/settings.json in the project", "reference", "${%s}", url_key="httpUrl"),
    "vscode": Client("VS Code", ".vscode/mcp.json in the project", "reference", table="servers", has_type=True),
    "cursor": Client("Cursor", ".cursor/mcp.json in the project", "reference"),
}


class Config(NamedTuple):
    """Settings to paste, and sentences for the person who pastes them."""

    text: str
    advice: list[str]


def stdio_config(client: Client, words: Sequence[str], variables: Sequence[Variable]) -> Config:
    entry: dict[str, Any] = {"command": words[0], "args": list(words[1:])}
    advice = []
    if client.table == "servers":  # the others take stdio for granted
        entry = {"type": "stdio"} | entry
    if client.variables == "listed":
        # Naming a variable that is not set does no harm, and a model is often set up later.
        entry["env_vars"] = sorted({*MODEL_VARIABLES, *(variable.name for variable in variables)})
        # Codex begins its first turn without any server that is not required and takes over a second to start.
        entry |= {"required": True, "startup_timeout_sec": _CODEX_SECONDS_TO_START}
    elif client.variables == "reference" and variables:
        entry["env"] = {variable.name: client.reference % variable.name for variable in variables}
    elif client.variables == "literal":
        # A desktop app is not started from a shell, so its PATH lacks the user's programs.
        entry["env"] = {"PATH": os.environ.get("PATH", os.defpath)}
        entry["env"] |= {variable.name: variable.value for variable in variables if variable.value is not None}
        if secrets := [variable.name for variable in variables if variable.value is None]:
            advice.append(
                f"These may be secrets, so add them to env yourself if tools need them: {', '.join(secrets)}."
            )
    return _config(client, entry, advice)


def http_config(client: Client, url: str, token: str | None) -> Config:
    if client.url_key is None:
        raise ParameterError(f"The settings file of {client.title} takes no HTTP server. Leave out --http.")
    if not token:
        raise ParameterError(
            f"A client's settings need a lasting token and port. Set {TOKEN_VARIABLE}, and not --port 0."
        )
    entry: dict[str, Any] = {"type": "http"} if client.has_type else {}
    entry[client.url_key] = url
    advice = ["Start the server yourself, best with --lean."]
    if client.variables == "listed":
        entry["bearer_token_env_var"] = TOKEN_VARIABLE
    else:
        entry["headers"] = {"Authorization": f"Bearer {token}"}
        advice.append("These settings hold the token, so keep them out of git.")
    return _config(client, entry, advice)


def _config(client: Client, entry: dict[str, Any], advice: list[str]) -> Config:
    if client.place.endswith(".toml"):
        # Strings, numbers, booleans and lists are written in TOML as they are in JSON.
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items()]
        text = "\n".join([f"[{client.table}.scouthost]", *lines])
    else:
        text = json.dumps({client.table: {"scouthost": entry}}, indent=2, ensure_ascii=False)
    return Config(text, [f"For {client.title}, add this to {client.place}.", *advice])
