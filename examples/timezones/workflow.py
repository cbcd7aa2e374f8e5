"""Time zones by country, from the tz database."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from scouthost import Dep, InputFile, Workflow, task


@task
def zones_per_country(zones: InputFile = Path("data/zone1970.tab")) -> dict[str, int]:
    """Count each country's time zones. A zone that several countries share counts for each of them.

    Args:
        zones: A table like zone1970.tab, whose lines start with country codes.
    """
    lines = zones.read_text(encoding="utf-8-sig").splitlines()
    rows = (line.split("\t") for line in lines if line.strip() and not line.startswith("#"))
    return dict(sorted(Counter(code for row in rows for code in row[0].split(",")).items()))


@task
def most_zones(counts: Annotated[dict[str, int], Dep(zones_per_country)], top: int = 3) -> dict[str, int]:
    """Find the countries with the most time zones.

    Args:
        top: How many countries.
    """
    return dict(Counter(counts).most_common(top))


workflow = Workflow("Timezones", [zones_per_country, most_zones])
