"""From a table to the knowledge base's answers, through MCP and the command line."""

import json

import pytest

from support.files import write_files
from support.mcp import serve

DUMP = "#: :sep2=|#:type=:double\n#TF\tTarget\nMDM2\tTP53\n"


@pytest.mark.slow
def test_a_table_is_read_kept_registered_and_asked_about(cli, root):
    write_files(root, {"t.tsv": "#TF\tTarget\nMDM2\tBAX\nMDM2\tTP53\n"})
    with serve(root) as session:
        reply = session.reply("tsv_read", file="t.tsv", merge=False)
        assert reply["result"] == DUMP
        assert "overwritten" in reply["warnings"][0]
        session.call("tsv_export", job=reply["job"], target="kept.tsv")
        assert (root / "kept.tsv").read_text() == DUMP
        session.call("kb_register", name="regulates", source_file="kept.tsv", source="TF=~Symbol", target="Target")
        reply = session.reply("kb_traverse", rules=["BAX regulates ?gene"])
        assert "BAX is in no pair as Symbol" in reply["warnings"][0]
    printed = cli("kb", "query", "--database", "regulates", "--entities", "MDM2", "--json").stdout
    assert json.loads(printed)["matches"][0]["target"] == "TP53"
