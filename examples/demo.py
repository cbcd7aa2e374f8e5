"""A tour of scouthost: an agent works over MCP, and the person beside it checks that work on the command line.

It needs no model, key or sandbox, and works in a scratch folder. Where there is no sandbox, the agent writes a task
in place of its commands. The data is the IANA time zone database (public domain), from the `tzdata` package.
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
CLAIM = "cortex:artifacts/zones.md"

COUNT = """\
from collections import Counter
from pathlib import Path

country, zones = Counter(Path("countries.txt").read_text().split()).most_common(1)[0]
Path("most.txt").write_text(f"{country} {zones}\\n")
"""
TASK = """\
from collections import Counter
from pathlib import Path

from scouthost import task


@task
def most_zones() -> str:
    \"\"\"Name the country with the most time zones.\"\"\"
    rows = [line for line in Path("zone1970.tab").read_text("utf-8").splitlines() if not line.startswith("#")]
    country, zones = Counter(code for row in rows for code in row.split()[0].split(",")).most_common(1)[0]
    return f"{country} {zones}"
"""


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


def show(text: str, most: int) -> None:
    lines = [line if len(line) < 140 else f"{line[:137]}..." for line in text.strip().splitlines()]
    if len(lines) > most:
        lines[most:] = ["..."]
    print(textwrap.indent("\n".join(lines), "     "), flush=True)


def expect(condition: object, claim: str) -> None:
    if not condition:
        sys.exit(f"The demo expected that {claim}.")
    print(f"   * {claim}", flush=True)


class Workbench:
    """One project, as the agent and the person each reach it."""

    def __init__(self, root: Path, client: Client) -> None:
        self.root = root
        self.client = client

    async def agent(self, tool: str, /, **inputs: Any) -> dict[str, Any]:
        """Call a tool over MCP, and return its structured result."""
        shown = []
        for name, value in inputs.items():
            text = json.dumps(value)
            shown.append(f"{name}={text if len(text) < 90 else '...'}")
        print(f"agent> {tool}({', '.join(shown)})")
        answer = await self.client.call_tool(tool, inputs)
        if answer.is_error:
            sys.exit(f"{tool} failed: {answer.content[0].text}")
        return answer.structured_content

    def person(self, *words: str) -> str:
        """Run a scouthost command, and return what it printed."""
        print(f"$ scouthost {shlex.join(words)}")
        done = subprocess.run([SCOUTHOST, *words], cwd=self.root, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        show(done.stdout, most=14)
        return done.stdout

    def read(self, name: str) -> str:
        return (self.root / name).read_text("utf-8")

    async def can_record_commands(self) -> bool:
        """Say whether commands run in a sandbox here, and are traced. If not, they fail or carry a warning."""
        answer = await self.client.call_tool("bash", {"cmd": "true"})
        return not answer.is_error and "warning" not in answer.structured_content["result"]


async def count_with_commands(bench: Workbench) -> tuple[str, str]:
    """Return the answer, and the file to cite for it."""
    step("The agent asks which country has the most time zones. It runs commands, and declares no pipeline")
    await bench.agent("bash", cmd="grep -v '^#' zone1970.tab | cut -f1 | tr , '\\n' > countries.txt")
    await bench.agent("write", path="count.py", content=COUNT)
    await bench.agent("bash", cmd="python count.py")
    return bench.read("most.txt"), "most.txt"


async def count_with_a_task(bench: Workbench) -> tuple[str, str]:
    """Return the answer, and the job to cite for it."""
    step("The agent writes the question as a task, which is a tool at once. It does not declare the file that it reads")
    await bench.agent("path_write", kind="task", path="most_zones", content=TASK)
    first = await bench.agent("most_zones")
    second = await bench.agent("most_zones")
    expect(second["replayed"] and second["result"] == first["result"], "the second call is a replay")
    return first["result"], first["job"]


async def follow_a_claim(bench: Workbench) -> None:
    has_commands = await bench.can_record_commands()
    count = count_with_commands if has_commands else count_with_a_task
    answer, evidence = await count(bench)
    country, zones = answer.split()
    claim = f"{country} has the most time zones: {zones}."
    await bench.agent("cortex_write", path="zones.md", content=claim, evidence=[evidence])

    step("The person follows the claim back to the data")
    expect("zone1970.tab" in bench.person("job", "prov", CLAIM), "the claim leads to the raw data")

    step("The data gains a row, and the claim says that it is stale")
    with open(bench.root / "zone1970.tab", "a", encoding="utf-8") as table:
        table.write(f"{country}\t+0000+00000\tExample/New_Zone\n")
    expect("zone1970.tab" in bench.person("status"), "status names the file that changed")

    step("refresh runs the stale steps again, and shows the old value beside the new")
    corrected = str(int(zones) + 1)
    expect(f"{country} {corrected}" in bench.person("refresh"), "the count has grown by one")

    step("The agent corrects the claim")
    if not has_commands:
        evidence = (await bench.agent("most_zones"))["job"]
    await bench.agent("cortex_edit", name="zones.md", find=zones, replace=corrected, evidence=[evidence])
    expect("stale" not in bench.person("status", "--check"), "the claim is current again")

    step("reproduce makes the result again in a clean copy, from the raw data alone")
    expect("Reproduced" in bench.person("reproduce", CLAIM), "the result is the same")

    step("The agent deletes the data by mistake, and the person takes that back")
    before = bench.read("zone1970.tab")
    if has_commands:
        await bench.agent("bash", cmd="rm *.tab")
    else:
        await bench.agent("delete", file="zone1970.tab")
    bench.person("undo")
    expect(bench.read("zone1970.tab") == before, "the file is back")


async def tour(root: Path) -> None:
    shutil.copyfile(str(files("tzdata") / "zoneinfo/zone1970.tab"), root / "zone1970.tab")
    server = StdioServerParameters(command=SCOUTHOST, args=["-C", str(root), "mcp", "--all"], env=dict(os.environ))
    async with Client(server) as client:
        await follow_a_claim(Workbench(root, client))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="scouthost-demo-") as scratch:
        project = Path(scratch).resolve() / "Zones"
        project.mkdir()
        asyncio.run(tour(project))
    print("\nThe tour is over. docs/getting-started.md goes on from here.")
