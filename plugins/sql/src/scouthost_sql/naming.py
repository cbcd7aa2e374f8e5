"""The names by which a query knows its files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from scouthost import Host, ParameterError
from scouthost_sql.messages import Table


def name_tables(host: Host, files: Sequence[Path], given: Sequence[str]) -> list[Table]:
    """Give each file its one chosen name, or else its stem and any easier names that no other file could have."""
    if given and (len(given) != len(files) or not all(given)):
        raise ParameterError(f"names needs one name for each of the {len(files)} files, in their order.")
    if not given:
        files = list(dict.fromkeys(files))
    stems = list(given) or [_stem(file) for file in files]
    # SQL does not tell capitals from small letters.
    owners: dict[str, Path] = {}
    for file, stem in zip(files, stems, strict=True):
        if stem.lower() in owners:
            first, second = host.access.relative(owners[stem.lower()]), host.access.relative(file)
            raise ParameterError(f"{first} and {second} would both be the table {stem}. Give each its own in names.")
        owners[stem.lower()] = file
    others = [[] if given else _easier_names(host, file) for file in files]
    claims = Counter(name.lower() for names in others for name in names) + Counter(list(owners))
    tables = []
    for file, stem, names in zip(files, stems, others, strict=True):
        free = [name for name in names if claims[name.lower()] == 1]
        # The plainest name comes first, since it is the one that messages show.
        tables.append(Table(path=str(file), names=sorted([stem, *free], key=lambda name: ("." in name, name == stem))))
    return tables


def _stem(file: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", file.name)).stem


def _easier_names(host: Host, file: Path) -> list[str]:
    """Return a job result's task, or a name that needs no quotes, such as sales_2024 for `sales 2024.csv`.

    The file's own name follows, since DuckDB's users are in the habit of writing FROM 'sales 2024.csv'.
    """
    is_result = host.jobs.id_of(str(file)) and file.parent.suffix != ".files"
    easiest = file.parent.name if is_result else re.sub(r"\W+", "_", _stem(file))
    return list(dict.fromkeys([easiest, file.name, host.access.relative(file)]))
