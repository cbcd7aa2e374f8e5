"""The jobs and files that a claim rests on, as its sidecar stores them.

An item is `{"file", "digest"}` or `{"job", "digest"}`, relative to the project that holds the store, or to the item's
`project` if it has one. If it was made from other files, `recipe` names a file in `<name>.files/recipes` that says how.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from scouthost import Host, ParameterError
from scouthost_cortex.screening import Screen
from scouthost_cortex.store.names import clean_name
from scouthost_cortex.store.places import owner_of
from scouthost_cortex.store.shelf import Shelf
from scouthost_cortex.store.sidecar import Record
from scouthost_cortex.store.workspace import Workspace
from scouthost_jobs import Checker, Evidence, Recipe

MAX_ITEMS = 1000

_CLAIM = "cortex:artifacts/"
_SHORT = 16
_JOB_AS_INPUT = re.compile(r"\{job:(\w{12})\}")


class Cited:
    """The evidence that one call stores.

    Attributes:
        items: For the sidecar.
        recipes: The text of each recipe, by its path below `<name>.files`.
    """

    def __init__(self, screen: Screen) -> None:
        self.items: list[Record] = []
        self.recipes: dict[str, bytes] = {}
        self._screen = screen

    def gather(self, host: Host, references: Sequence[str]) -> None:
        """Add the jobs, files and claims of the host's project that a caller names."""
        if len(references) > MAX_ITEMS:
            raise ParameterError(f"evidence has over {MAX_ITEMS} items. Cite their folder, or the job that read them.")
        checker = Checker(host)
        self.items += [self.item_for(_evidence(checker, reference)) for reference in dict.fromkeys(references)]

    def item_for(self, evidence: Evidence) -> Record:
        item: Record = {"job": evidence.job} if evidence.job else {"file": evidence.file}
        item["digest"] = evidence.digest
        if evidence.recipe and evidence.recipe.steps:
            # Named by its content, a recipe never conflicts in a merge.
            text = evidence.recipe.to_text(self._screen.data)
            item["recipe"] = _short_digest(text)
            self.recipes[recipe_file(item)] = text.encode()
            if evidence.job:
                # From the stored text, since even the digest of a call could give a short password away.
                item["call"] = _digest_of_call(Recipe.from_text(text))
        return item


def recipe_file(item: Record) -> str:
    return f"recipes/{Path(str(item['recipe'])).name}.json"


def rehomed(item: Record, project: Path, shelf: Shelf) -> Record:
    """An item of a project, as a shelf stores it."""
    home = owner(shelf)
    plain = {key: value for key, value in item.items() if key != "project"}
    if project == home:
        return plain
    return plain | {"project": str(project.relative_to(home) if project.is_relative_to(home) else project)}


def project_of(item: Record, shelf: Shelf) -> Path:
    return owner(shelf) / str(item.get("project", ""))


def items_in(version: Record) -> list[Record]:
    items = version.get("evidence")
    return [each for each in items if isinstance(each, dict) and name_of(each)] if isinstance(items, list) else []


def name_of(item: Record) -> str:
    return str(item.get("job") or item.get("file") or "")


def standing(versions: Iterable[Record]) -> list[Record]:
    """What the last of these versions rests on. An append or an edit adds to the evidence; the rest replace it."""
    found: dict[tuple[str, str], Record] = {}
    for version in (each for each in versions if "evidence" in each):
        if not version["evidence"] or version.get("mode") not in ("append", "edit"):
            found.clear()
        for item in items_in(version):
            project = str(item.get("project"))
            if len(call := str(item.get("call", ""))) > _SHORT:
                # A stored call may lack the part for the jobs that it was given. Citing it again still replaces it.
                found.pop((project, call[:_SHORT]), None)
            found[project, _identity(item)] = item
    return list(found.values())


def owner(shelf: Shelf) -> Path:
    """Return the project that holds a shelf."""
    return owner_of(shelf.map.directory).resolve()


def _identity(item: Record) -> str:
    """A job has a new id whenever it gives a new result, and citing that is citing the same item again."""
    return str(item.get("call") or name_of(item))


def _digest_of_call(recipe: Recipe) -> str:
    """Return a digest of the last step's call, followed by one of the calls of any jobs among its inputs.

    The call alone does not say which jobs those are, so `score(model=A)` would pass for a rerun of `score(model=B)`.
    """
    by_result: dict[str, str] = {}
    for step in recipe.steps:
        digest = _short_digest(step.call)
        if given := _JOB_AS_INPUT.findall(json.dumps(step.inputs, sort_keys=True)):
            digest += _short_digest(" ".join(by_result.get(result, "") for result in given))
        by_result[(step.result or "")[:12]] = digest
    return digest


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_SHORT]


def _evidence(checker: Checker, reference: str) -> Evidence:
    host, lineage = checker.host, checker.lineage
    if reference.startswith(_CLAIM):
        workspace = Workspace(host, host.caller.observer.warning)
        file = workspace.find("artifacts", clean_name(reference.removeprefix(_CLAIM))).path
        return Evidence(project=host.root, file=host.access.relative(file), digest=host.digests.of(file))
    path = host.access.resolve(reference, follow=False)
    job = host.jobs.id_of(path)
    if os.path.lexists(path) and not (job and path in (host.jobs.location(job), f"{host.jobs.location(job)}.info")):
        host.access.check_read(path)
        if (digest := host.digests.of(path)) in ("missing", "unreadable", "special"):
            raise ParameterError(f"The evidence {reference} is not a file that can be read. Check the path.")
        name = host.access.relative(path)
        return Evidence(project=host.root, file=name, digest=digest, recipe=lineage.recipe_for_file(name, digest))
    try:
        record = host.jobs.get(job or reference.removeprefix("job="))
    except ParameterError as error:
        raise ParameterError(f"The evidence {reference} is neither a file in the project nor a job. {error}") from None
    if record.digest is None or record.status not in ("done", "error"):
        raise ParameterError(f"The job {record.id} has no result to rest on: it is {record.status}. Run it first.")
    return Evidence(project=host.root, job=record.id, digest=record.digest, recipe=lineage.recipe_for_job(record))
