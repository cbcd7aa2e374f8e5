"""A tour of scouthost: what an agent does over MCP, and the person beside it on the command line.

It needs no model, key or sandbox, and works in a scratch folder. The data is the IANA time zone database
(public domain), from the `tzdata` package.
"""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from importlib.resources import files
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

SCOUTHOST = str(Path(sys.executable).with_name("scouthost"))

HELPER = '''\
def countries(row: str) -> list[str]:
    """The countries of one row of zone1970.tab."""
    return row.split("\\t")[0].split(",")[:1]
'''
TASK = '''\
from collections import Counter

from helpers.zones import countries
from scouthost import InputFile, task


@task
def zones_per_country(file: InputFile, top: int = 5) -> dict[str, int]:
    """Count the time zones of each country, most first.

    Args:
        file: A zone1970.tab.
        top: How many countries to give.
    """
    rows = [row for row in file.read_text(encoding="utf-8").splitlines() if not row.startswith("#")]
    return dict(Counter(country for row in rows for country in countries(row)).most_common(top))
'''
TEST = """\
from tasks.zones_per_country import zones_per_country


def test_counts_rows_and_skips_comments(tmp_path):
    file = tmp_path / "zones.tab"
    file.write_text("# a comment\\nES\\t\\tEurope/Madrid\\nES\\t\\tAfrica/Ceuta\\nAD\\t\\tEurope/Andorra\\n")
    assert zones_per_country(file) == {"ES": 2, "AD": 1}
"""


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


def show(text: str, most: int = 4) -> None:
    lines = [line if len(line) < 150 else f"{line[:147]}..." for line in text.strip().splitlines()]
    print(textwrap.indent("\n".join([*lines[:most], *["..."] * (len(lines) > most)]), "     "), flush=True)


def expect(condition: object, claim: str) -> None:
    if not condition:
        sys.exit(f"The demo expected that {claim}.")
    print(f"   * {claim}", flush=True)


class Workbench:
    """One project, reached both ways."""

    def __init__(self, root: Path, client: Client) -> None:
        self.root = root
        self.client = client

    async def call(self, tool: str, /, **inputs: Any) -> dict[str, Any]:
        shown = (f"{name}={'...' if len(text := json.dumps(value)) > 60 else text}" for name, value in inputs.items())
        print(f"mcp> {tool}({', '.join(shown)})")
        answer = await self.client.call_tool(tool, inputs)
        for block in answer.content:
            show(block.text)
        if answer.is_error:
            sys.exit(f"{tool} failed.")
        return answer.structured_content

    async def tools(self) -> set[str]:
        return {tool.name for tool in (await self.client.list_tools()).tools}

    def command(self, *words: str) -> str:
        print(f"   $ scouthost {shlex.join(words)}")
        printed = subprocess.run(
            [SCOUTHOST, *words], cwd=self.root, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        show(printed, most=14)
        return printed


async def join_the_tables(bench: Workbench) -> str:
    step("The agent turns two tables of the time zone database into clean ones, and joins them")
    zones = await bench.call(
        "tsv_read", file="zone1970.tab", sep2=",", key_field="TZ", fields=["codes"], return_path=True
    )
    names = await bench.call(
        "tsv_read", file="iso3166.tab", new_key_field="code", rename_fields=["name"], return_path=True
    )
    keys = {"match_key": "codes", "other_key": "code"}
    joined = await bench.call("tsv_attach", source=zones["result"], other=names["result"], **keys, return_path=True)
    zurich = await bench.call("tsv_query", file=joined["result"], keys=["Europe/Zurich"], column="name")
    expect(
        zurich["result"]["queries"][0]["value"] == ["Switzerland", "Germany", "Liechtenstein"],
        "a zone names its countries",
    )
    return joined["job"]


async def write_a_task(bench: Workbench) -> None:
    step("It drafts a task and its helper, and checks them")
    expect("zones_per_country" not in await bench.tools(), "there is no tool zones_per_country yet")
    await bench.call("write", path="share/helpers/zones.py", content=HELPER)
    await bench.call("path_write", kind="task", path="zones_per_country", content=TASK)
    for check in ("path_validate", "path_smoke"):
        reply = await bench.call(check, kind="task", path="zones_per_country")
        expect(reply["result"]["ok"], f"{check} passes")

    step("It writes a test, and runs it in a fresh process")
    await bench.call("path_write", kind="test_file", path="task/zones_per_country", content=TEST)
    expect((await bench.call("run_test", path="task/zones_per_country"))["result"]["ok"], "the test passes")


async def run_the_task(bench: Workbench) -> dict[str, Any]:
    step("The draft is a tool already; the second call is a replay")
    expect("zones_per_country" in await bench.tools(), "the server now lists zones_per_country")
    first, second = [await bench.call("zones_per_country", file="zone1970.tab") for _ in range(2)]
    expect(second["replayed"] and second["job"] == first["job"], "nothing was computed again")

    step("Countries can share a zone. It mends the helper, and the result is fresh")
    edit = {"operation": "delete", "selector": "[:1]", "replacement": "", "expect_matches": 1}
    await bench.call("precise_edit", path="share/helpers/zones.py", **edit)
    third = await bench.call("zones_per_country", file="zone1970.tab")
    expect(not third["replayed"] and third["result"] != first["result"], "the edit gave a new job and new counts")
    return third


async def promote_the_task(bench: Workbench, job: str) -> None:
    step("It promotes the draft, and wires it into workflow.py")
    wiring = (await bench.call("path_promote", kind="task", path="zones_per_country"))["result"]["wiring"]
    show(f"the line to add: {wiring}")
    workflow = (bench.root / "workflow.py").read_text()
    await bench.call("write", path="workflow.py", content=f"{workflow}{wiring}\n")
    path = bench.command("workflow", "task", "Zones", "zones_per_country", "--file", "zone1970.tab", "--return-path")
    expect(path.strip().endswith(job), "the command line replays the agent's own job")


async def patch_and_undo(bench: Workbench) -> None:
    step("It patches a file, and the person takes that back")
    helper = bench.root / "share/helpers/zones.py"
    before = helper.read_text()
    patch = "--- a/share/helpers/zones.py\n+++ b/share/helpers/zones.py\n@@\n+# Rows are tab-separated.\n"
    await bench.call("patch", patch=f"{patch} {before.splitlines()[0]}\n")
    expect(helper.read_text() != before, "the patch applied without line numbers")
    bench.command("undo")
    expect(helper.read_text() == before, "the file is as it was")


async def record_the_finding(bench: Workbench, counted: dict[str, Any], table: str) -> None:
    step("It records the finding in Cortex, with the jobs that it rests on")
    country, zones = next(iter(counted["result"].items()))
    claim = f"{country} has the most time zones: {zones}.\n"
    await bench.call("cortex_write", path="claims/zones.md", content=claim, evidence=[counted["job"], table])

    step("The person reads it, and follows it back to the data")
    bench.command("cortex", "read", "--name", "claims/zones.md")
    provenance = bench.command("job", "prov", "cortex:artifacts/claims/zones.md")
    expect(counted["job"] in provenance and "iso3166.tab" in provenance, "the claim leads to its jobs and their files")


async def tour(root: Path) -> None:
    for name in ("zone1970.tab", "iso3166.tab"):
        shutil.copyfile(str(files("tzdata") / "zoneinfo" / name), root / name)
    subprocess.run([SCOUTHOST, "init", "Zones"], cwd=root, stdout=subprocess.DEVNULL, check=True)
    server = StdioServerParameters(command=SCOUTHOST, args=["-C", str(root), "mcp", "--all"], env=dict(os.environ))
    async with Client(server) as client:
        bench = Workbench(root, client)
        table = await join_the_tables(bench)
        await write_a_task(bench)
        counted = await run_the_task(bench)
        await promote_the_task(bench, counted["job"])
        await patch_and_undo(bench)
        await record_the_finding(bench, counted, table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="scouthost-demo-") as scratch:
        asyncio.run(tour(Path(scratch).resolve()))
    print("\nThe tour is over. docs/getting-started.md goes on from here.")
