"""Tables through the command line, a project's own tasks and another plugin.

MCP is tested in ../entities/test_doors.py, where one server does for both plugins.
"""

import json
import subprocess
import sys

from scouthost import Host
from support.files import write_files
from support.plugins import install_plugin
from support.tables import run_tsv

TABLE = "#k\tv\nx\t1\nx\t2\n"
DUMP = "#: :sep2=|#:type=:double\n#k\tv\nx\t2\n"
WORKFLOW = '''
    from scouthost import Workflow, task
    from scouthost_tsv import Table

    @task
    def shout(table: Table) -> Table:
        """Raise the keys."""
        frame = table.to_polars()
        return Table.from_polars(frame.with_columns(frame["k"].str.to_uppercase()))

    workflow = Workflow("Loud", [shout])
'''


def test_command_line_shows_warnings_on_a_replay_too(cli, root):
    write_files(root, {"t.tsv": TABLE})
    for _ in range(2):
        done = cli("tsv", "read", "--file", "t.tsv", "--merge", "false")
        assert done.stdout == DUMP
        assert "overwritten by the last: 1 ('x')" in done.stderr
    assert json.loads(cli("tsv", "query", "--file", "t.tsv", "--keys", "x").stdout)["queries"][0]["value"] == [
        ["1", "2"]
    ]


def test_replay_does_not_import_polars(tsv, root):
    tsv("read", TABLE, merge=False)
    script = (
        "import sys; from scouthost import Host\n"
        "print(Host('.').job('ComputerUse', 'tsv_read', file='t.tsv', merge=False).run(), 'polars' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True)
    assert done.stdout == f"{DUMP} False\n"


def test_project_task_takes_and_returns_a_table(host, root):
    write_files(root, {"workflow.py": WORKFLOW, "t.tsv": "#: :type=:list\n#k\tv\nx\t2\ny\n"})
    job = host.job("Loud", "shout", table="t.tsv")
    table = job.run()
    assert job.path.suffix == ".tsv"
    assert "Ragged" in job.warnings[0]
    job.clean()
    assert table == {"X": ["2"], "Y": [""]}
    assert host.job("Loud", "shout", table=table).run() == table
    assert host.job("Loud", "shout", table=host.job("ComputerUse", "tsv_read", file="t.tsv")).run() == {
        "X": [["2"]],
        "Y": [[]],
    }


def test_info_learns_formats_through_scouthost_entity_formats(tmp_path, monkeypatch, root):
    source = """
        from scouthost import hookimpl

        @hookimpl(optionalhook=True)
        def scouthost_entity_formats(host):
            return ["Gene", "Drug"]
    """
    install_plugin(tmp_path, monkeypatch, "formats", source)
    info = run_tsv(Host(root), "info", "#Drug\tTarget (Gene)\tGene count\n").result
    assert info["entity_field_candidates"] == ["Drug", "Target (Gene)"]
    assert {"Drug", "Gene"} <= set(info["registered_entity_formats"])
