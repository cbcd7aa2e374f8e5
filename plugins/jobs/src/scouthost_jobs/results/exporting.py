"""The task `export`: a result with its data, code, commands and versions, as an RO-Crate 1.1 in a zip file."""

from __future__ import annotations

import mimetypes
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs
from rocrate.model import ContextEntity
from rocrate.rocrate import ROCrate

from scouthost import Context, ParameterError
from scouthost_jobs.results.checking import Checker
from scouthost_jobs.results.claims import Claim, Evidence
from scouthost_jobs.results.conventions import is_script
from scouthost_jobs.results.portable import PROJECT
from scouthost_jobs.results.recipes import MISSING, Recipe, Step, path_in
from scouthost_jobs.results.steps import result_digest
from scouthost_jobs.results.targets import Target, all_evidence, check_target, find_target, recipe_of
from scouthost_jobs.results.typed_secrets import inputs_without_typed_secrets, without_typed_secrets
from scouthost_secrets import Secrets, is_env_file

_NO_LICENCE = "No licence was stated. Ask the authors before you use this."
_LARGEST_TEXT_PIECE = 1 << 20
_CREDENTIALS = re.compile(
    r"(?i)(?:^|/)(?:\.(?:git|ssh|aws|gnupg)/.*|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]*\.(?:pem|key|p12|pfx)"
    r"|\.(?:netrc|pgpass|npmrc|pypirc|git-credentials|Renviron|my\.cnf)|kaggle\.json"
    r"|\.?(?:client_)?(?:credentials?|secrets?|token)(?:\.(?:json|ya?ml|toml|ini|txt))?)$"
)


def export(context: Context, name: str, to: Path, licence: str | None, overwrite: bool) -> dict[str, Any]:
    """Write the archive, and return its path and the files in it."""
    host, checker = context.host, Checker(context.host)
    target = find_target(checker, name)
    verdict = check_target(checker, target)
    if verdict.state == "stale":
        raise ParameterError(
            f"{target.name} is stale, so the files at hand are not those that it was made from: {verdict.causes[0]}. "
            "Refresh it, and correct it if its evidence has changed."
        )
    if absent := _absent_results(checker, target):
        raise ParameterError(f"The {absent[0]} is not here. Refresh {target.name}, which makes it, and export again.")
    if to.exists() and not overwrite:
        raise ParameterError(f"{host.access.relative(to)} already exists. Pass overwrite, or choose a new path.")
    with tempfile.TemporaryDirectory() as folder:
        crate = _Crate(context, checker, Path(folder))
        crate.describe(target, licence)
        archive = crate.write()
        with context.change(f"export {target.name}") as change, archive.open("rb") as file:
            change.write(to, iter(lambda: file.read(1 << 20), b""))
    return {"path": host.access.relative(to), "files": sorted(crate.files)[:100], "count": len(crate.files)}


def _absent_results(checker: Checker, target: Target) -> list[str]:
    """In a clone a claim is current without its derived evidence, but an archive would be hollow."""
    absent = []
    for _, evidence in all_evidence(checker, target.claim) if target.claim else ():
        path = evidence.project / evidence.path
        if evidence.project == checker.host.root and not path.exists():
            absent.append(str(evidence))
    return absent


class _Crate:
    """One archive as it is put together. Files keep their paths in the project."""

    def __init__(self, context: Context, checker: Checker, scratch: Path) -> None:
        self.files: dict[str, Any] = {}
        self._context = context
        self._host = context.host
        self._checker = checker
        self._scratch = scratch
        self._secrets = Secrets(context.host)
        self._crate = ROCrate(version="1.1")
        self._actions: dict[str, Any] = {}
        self._results: dict[str, Any] = {}

    def describe(self, target: Target, licence: str | None) -> None:
        crate = self._crate
        crate.name = self._secrets.redact(target.name)
        crate.description = f"{crate.name}, with the data, the code and the commands that it was made from."
        crate.license = licence or _NO_LICENCE
        if target.claim is None:
            assert target.recipe
            main = self._add_recipe(target.recipe)
        else:
            main = self._add_file(self._host.access.relative(target.claim.file))
            for citing, evidence in all_evidence(self._checker, target.claim):
                self._add_evidence(citing, evidence)
        if main:
            crate.root_dataset["mainEntity"] = main
        if self._actions:
            crate.root_dataset["mentions"] = list(self._actions.values())

    def write(self) -> Path:
        self._crate.write_zip(archive := self._scratch / "crate.zip")
        return archive

    def _add_evidence(self, citing: Claim, evidence: Evidence) -> None:
        if evidence.project != self._host.root:
            self._context.warn(f"The {evidence} belongs to {evidence.project}, and is left out.")
            return
        if recipe := recipe_of(self._checker, evidence):
            self._add_recipe(recipe)
        entity = self._add_file(evidence.file) if evidence.file else self._add_result(evidence.job)
        claim = self._add_file(self._host.access.relative(citing.file))
        if entity and claim:
            claim.append_to("isBasedOn", entity)

    def _add_recipe(self, recipe: Recipe) -> Any:
        text = self._scratch / f"recipe-{recipe.digest[:12]}.json"
        text.write_text(recipe.to_text(self._secrets.redact_data))
        about = {"name": f"The recipe of {recipe.path or recipe.steps[-1].task}", "encodingFormat": "application/json"}
        self.files[f"recipes/{text.name}"] = self._crate.add_file(text, f"recipes/{text.name}", properties=about)
        final = recipe.final_digests()
        for step in recipe.steps:
            self._add_step(step, final)
        if recipe.path and not recipe.is_in_store:
            return self._add_file(recipe.path)
        return self._results.get(recipe.digest)

    def _add_step(self, step: Step, final: dict[str, str]) -> None:
        if step.call in self._actions:
            return
        read = [
            path_in(fact)
            for fact, state in step.reads.items()
            if fact.startswith(("file ", "code ")) and state != MISSING
        ]
        inputs = [*map(self._add_file, read), *map(self._results.get, step.uses)]
        outputs = [self._add_file(path) for path in step.writes if self._checker.lineage.digest(path) == final[path]]
        if step.result:
            outputs.append(self._results.setdefault(step.result, self._add_result(self._job_with(step))))
        safe = attrs.evolve(step, inputs=self._secrets.redact_data(inputs_without_typed_secrets(dict(step.inputs))))
        text = safe.inputs.get("cmd") or safe.inputs.get("code") or str(safe)
        properties = {"name": safe.label(), "description": str(text).replace(PROJECT, ".")}
        self._actions[step.call] = self._crate.add_action(
            self._software(step),
            f"#step-{len(self._actions) + 1}",
            object=list(filter(None, inputs)),
            result=list(filter(None, outputs)),
            properties=properties,
        )

    def _software(self, step: Step) -> Any:
        def application(name: str, release: str) -> Any:
            about = {"@type": "SoftwareApplication", "name": name, "softwareVersion": release}
            return self._crate.add(ContextEntity(self._crate, f"#{name}-{release}".replace(" ", "-"), about))

        task = application(f"scouthost task {step.task}", version("scouthost"))
        for name, release in step.versions.items():
            task.append_to("softwareRequirements", application(name, release))
        return task

    def _job_with(self, step: Step) -> str | None:
        """A stored recipe names no job, so one with the same result is looked for."""
        jobs = self._host.jobs
        records = filter(None, map(jobs.read, [step.job] if step.job else jobs.newest(None, step.task)))
        return next((record.id for record in records if result_digest(record) == step.result), None)

    def _add_result(self, id: str | None) -> Any:
        return self._add_file(f"var/jobs/{id}") if id else None

    def _add_file(self, path: str) -> Any:
        """Add a file or a folder, and return its entity; or None if it is absent, a secret or out of reach."""
        name = path if not path.startswith(("/", "../")) else f"outside/{os.path.normpath(self._host.root / path)[1:]}"
        source = self._host.root / path
        if name in self.files or not (source.is_file() or source.is_dir()):
            return self.files.get(name)
        if _holds_credentials(path) or _holds_credentials(self._host.access.relative(source.resolve())):
            self._context.warn(f"{path} may hold credentials, and is left out.")
            return None
        if not self._host.access.may_read(source):
            self._context.warn(f"{path} lies outside the folders that may be read, and is left out.")
            return None
        if source.is_dir():
            inner = (os.path.join(parent, file) for parent, _, files in os.walk(source) for file in sorted(files))
            parts = [self._add_file(self._host.access.relative(file)) for file in inner]
            self.files[name] = self._crate.add_dataset(None, name, properties={"name": name})
            self.files[name]["hasPart"] = list(filter(None, parts))
            return self.files[name]
        if (safe := self._without_secrets(source)) is None:
            return None
        about: dict[str, Any] = {"name": name, "contentSize": str(safe.stat().st_size)}
        about["encodingFormat"] = mimetypes.guess_type(name)[0] or "application/octet-stream"
        about["@type"] = ["File", "SoftwareSourceCode"] if is_script(name) else "File"
        self.files[name] = self._crate.add_file(safe, name, properties=about)
        return self.files[name]

    def _without_secrets(self, source: Path) -> Path | None:
        """Return the file itself, or a copy with its secrets taken out; or None if that would ruin it."""
        name = self._host.access.relative(source)

        def screened(text: str) -> str:
            return self._secrets.redact(without_typed_secrets(text) if is_script(name) else text)

        # Without its NULs, UTF-16 shows its secrets too.
        if all(screened(text) == text for text in (piece.replace("\0", "") for piece in _pieces_of(source))):
            return source
        if any("\0" in piece for piece in _pieces_of(source)):
            self._context.warn(f"{name} holds a secret and is not UTF-8 text, so it is left out.")
            return None
        copy = self._scratch / f"screened-{len(self.files)}"
        with copy.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            file.writelines(map(screened, _pieces_of(source)))
        shutil.copymode(source, copy)
        self._context.warn(f"A secret was taken out of the archive's {name}.")
        return copy


def _holds_credentials(path: str) -> bool:
    return is_env_file(os.path.basename(path)) or _CREDENTIALS.search(path) is not None


def _pieces_of(source: Path) -> Iterator[str]:
    """Yield any file as text, in pieces of whole lines."""
    with source.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        while text := "".join(file.readlines(_LARGEST_TEXT_PIECE)):
            yield text
