import json
import subprocess
import sys

from support.files import write_files
from support.mcp import serve


def test_the_command_group(cli):
    listed = {line.split()[0] for line in cli("cortex", "--help").stdout.split("Commands:")[1].splitlines() if line}
    assert listed >= {"brief", "continue", "edit", "history", "list", "move", "read", "remove", "rename", "restore"}
    written = cli("cortex", "write", "--path", "a.md", "--content", "-", input="from stdin\n")
    assert written.stdout == "Artifact written: a.md (11 bytes, v1)\n"
    assert json.loads(cli("cortex", "search", "--json", "--query", "STDIN").stdout).endswith(
        "\tfrom stdin\twithout evidence"
    )
    assert "a.md\tcurrent\t11\t" in cli("cortex", "task", "cortex_list").stdout
    assert "Did you mean a.md?" in cli("cortex", "read", "--name", "b.md", status=2).stderr


def test_all_but_turns_work_without_any_sdk(root):
    script = """if True:
        import sys
        sys.modules.update(openai=None, anthropic=None)
        from scouthost import Host
        Host().job("Cortex", "cortex_brief", conversation="b", agent="Worker", prompt="hello").run()
        print(Host().job("Cortex", "cortex_search", query="hello").run())
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True)
    assert done.stdout == "briefs\tb\tcurrent\t0:user: hello\n"


def test_over_mcp_the_client_is_recorded_and_outside_stores_need_trust(cortex, root, other, cli):
    other.write(path="theirs", content="shared")
    with serve(root, "--all") as server:
        server.call("cortex_write", path="ours", content="x")
        client = cortex.versions("ours")[0]["client"]
        assert client
        assert f"\t{client}\t" in server.call("cortex_history", name="ours")

        listing = server.reply("cortex_list")
        assert "theirs" not in listing["result"]
        assert "scouthost trust" in listing["warnings"][0]
        assert "scouthost trust" in server.error("cortex_move", type="artifacts", name="ours", to="other")
        assert "scouthost trust" in server.error("cortex_read", name="theirs")

        assert "cortex_path_map.yaml" in cli("trust").stdout
        assert server.call("cortex_read", name="theirs").endswith("shared")
        write_files(root, {"cortex_path_map.yaml": "maps: {other: ../other, inside: sub}", "sub/x": ""})
        server.error("cortex_read", name="theirs")
        server.call("cortex_move", type="artifacts", name="ours", to="inside")
    cortex.write(path="local", content="x")
    assert "client" not in cortex.versions("local")[0]
