"""`--print-config`, for each client."""

import json
import sys
import tomllib

import pytest

from scouthost import ParameterError
from scouthost.cli.main import root_command
from support.cli import SCOUTHOST
from support.files import write_files

SETTINGS = """
[plugins.agent.endpoints.lab]
base_url = "http://127.0.0.1:9"
key_variable = "LAB_ACCESS"
[plugins.exec]
pass_env = ["BUCKET_*"]
"""
SECRETS = {"OPENAI_API_KEY": "hush-1", "LAB_ACCESS": "hush-2", "BUCKET_ID": "hush-3", "HTTPS_PROXY": "http://a:hush@b"}
PLAIN = {"SCOUTHOST_MODEL": "small", "SANDBOX_TIMEOUT": "9", "SCOUTHOST_CONTEXT_TOKENS": "8000"}


@pytest.fixture
def printed(root, home, monkeypatch, capfd):
    write_files(home, {".config/scouthost/plugins.toml": SETTINGS})
    for name, value in (SECRETS | PLAIN | {"UNRELATED_TOKEN": "hush-4"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(root)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["scouthost", "mcp", *arguments])
        root_command().main(sys.argv[1:], standalone_mode=False)
        settings, advice = capfd.readouterr()
        assert "hush" not in settings + advice
        assert "UNRELATED" not in settings + advice
        return settings, advice

    return run


@pytest.mark.parametrize(
    ("client", "table", "place", "reference"),
    [
        ("gemini", "mcpServers", ".gemini/settings.json", "${%s}"),
        ("vscode", "servers", ".vscode/mcp.json", "${env:%s}"),
        ("cursor", "mcpServers", ".cursor/mcp.json", "${env:%s}"),
    ],
)
def test_variables_are_passed_by_reference(printed, root, client, table, place, reference):
    settings, advice = printed("--print-config", client, "--all")
    entry = json.loads(settings)[table]["scouthost"]
    assert (entry["command"], entry["args"]) == (SCOUTHOST, ["-C", str(root), "mcp", "--all", "--lean"])
    assert {name: reference % name for name in SECRETS | PLAIN}.items() <= entry["env"].items()
    assert place in advice


def test_codex_gets_toml_that_names_the_variables(printed, root):
    spec = 'ComputerUse read path="é \\"x\\""'
    settings, advice = printed("--print-config=codex", "--no-lean", "--tool", spec)
    entry = tomllib.loads(settings)["mcp_servers"]["scouthost"]
    assert entry["args"] == ["-C", str(root), "mcp", "--no-lean", "--tool", spec]
    assert {*SECRETS, *PLAIN, "ANTHROPIC_API_KEY"} <= set(entry["env_vars"])
    assert "~/.codex/config.toml" in advice


def test_the_desktop_app_gets_values_but_no_secret(printed):
    settings, advice = printed("--print-config", "claude-desktop")
    variables = json.loads(settings)["mcpServers"]["scouthost"]["env"]
    assert PLAIN.items() <= variables.items()
    assert "/bin" in variables["PATH"]
    assert all(name in advice for name in [*SECRETS, "claude_desktop_config.json"])


@pytest.mark.parametrize(
    ("client", "expected"),
    [("claude-code", ["type", "url", "headers"]), ("gemini", ["httpUrl", "headers"]), ("cursor", ["url", "headers"])],
)
def test_http_settings_hold_the_address_and_the_token(printed, monkeypatch, client, expected):
    monkeypatch.setenv("SCOUTHOST_MCP_TOKEN", "t")
    entry = json.loads(printed("--http", "--print-config", client)[0])["mcpServers"]["scouthost"]
    assert list(entry) == expected
    assert list(entry.values())[-2:] == ["http://127.0.0.1:8765/mcp", {"Authorization": "Bearer t"}]


def test_http_settings_need_a_lasting_token_and_a_client_that_takes_them(printed, monkeypatch):
    with pytest.raises(ParameterError, match="SCOUTHOST_MCP_TOKEN"):
        printed("--http", "--print-config")
    with pytest.raises(ParameterError, match="Leave out --http"):
        printed("--http", "--print-config", "claude-desktop")
    monkeypatch.setenv("SCOUTHOST_MCP_TOKEN", "hush")
    entry = tomllib.loads(printed("--http", "--print-config", "codex")[0])["mcp_servers"]["scouthost"]
    assert entry == {"url": "http://127.0.0.1:8765/mcp", "bearer_token_env_var": "SCOUTHOST_MCP_TOKEN"}
