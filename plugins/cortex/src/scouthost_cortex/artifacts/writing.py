"""Making a new version of an artifact: write, append, edit and restore."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from scouthost import Context, ParameterError
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.artifacts.artifact import BY_HAND, Artifact
from scouthost_cortex.artifacts.pins import pin_version
from scouthost_cortex.screening import Screen
from scouthost_cortex.store.names import clean_name
from scouthost_cortex.store.shelf import MAX_SIZE, Resource
from scouthost_cortex.store.sidecar import Record, client_of, timestamp
from scouthost_cortex.store.workspace import Workspace


class Author:
    """One call that changes an artifact: who makes it, on what grounds, and from which version."""

    def __init__(
        self,
        context: Context,
        agent: str | None,
        expected_version: int | None,
        map: str | None,
        cites: Sequence[str] | None = None,
    ) -> None:
        self._context = context
        self._screen = Screen(context)
        self._agent = self._screen.agent(agent)
        self._expected_version = expected_version
        self._workspace = Workspace(context.host, context.warn, map)
        for reference in cites or ():
            self._screen.check("The evidence", reference)
        # Before any lock is taken, since a large file takes a while to digest.
        self._evidence = evidence.Cited(self._screen)
        self._evidence.gather(context.host, cites or ())
        self._cites = cites is not None

    def write(self, name: str, text: str, mode: str) -> str:
        name, text = clean_name(name), self._screen.text(text)
        content = _encoded(text)
        with self._opening(lambda: self._workspace.place("artifacts", name)) as artifact:
            if mode == "append" and artifact.content:
                earlier = _text_of(artifact)
                content = artifact.content + _encoded(_in_style_of(earlier, f"\n{text}"))
            self._save(artifact, content, mode, self._cited(artifact))
        return self._report(artifact, "written")

    def edit(self, name: str, find: str, replace: str, everywhere: bool) -> str:
        name = clean_name(name)
        if not find:
            raise ParameterError("find is empty. Give the exact text to replace.")
        with self._opening(lambda: self._workspace.find("artifacts", name)) as artifact:
            text = _text_of(artifact)
            if "\r" not in find:
                find, replace = _in_style_of(text, find), _in_style_of(text, replace)
            count = _count_matches(name, text, find, everywhere)
            _check_size(len(text) + count * (len(replace) - len(find)))
            # The whole text is screened, since the replacement may complete a secret or a URL.
            edited = self._screen.text(text.replace(find, replace))
            self._save(artifact, _encoded(edited), "edit", self._cited(artifact))
        return self._report(artifact, "edited", f"{count} occurrence{'s' * (count != 1)} replaced, ")

    def restore(self, name: str, version: int) -> str:
        name = clean_name(name)
        with self._opening(lambda: self._workspace.find("artifacts", name, deleted=True)) as artifact:
            content = self._screen.content(artifact.content_at(version))
            # The old text gets its old grounds back, with the digests that they had then.
            grounds = {"restored_from": version, "evidence": evidence.standing(artifact.versions[:version])}
            self._save(artifact, content, "restore", grounds)
        return self._report(artifact, "restored", f"from v{version}, ")

    @contextmanager
    def _opening(self, locate: Callable[[], Resource]) -> Iterator[Artifact]:
        with self._workspace.changing(locate) as resource:
            resource.check_changeable()
            self._screen.check_name(resource)
            artifact = Artifact(resource, self._workspace.access)
            if artifact.has_foreign_info:
                raise ParameterError(
                    f"{resource.name} needs the name {resource.info.name} for its provenance, and another file has it. "
                    "Rename that one first."
                )
            if self._expected_version not in (None, len(artifact.versions)):
                raise ParameterError(_conflict(artifact, self._expected_version))
            yield artifact

    def _cited(self, artifact: Artifact) -> Record:
        if not self._cites:
            return {}
        root, shelf = self._context.root, artifact.resource.shelf
        return {"evidence": [evidence.rehomed(item, root, shelf) for item in self._evidence.items]}

    def _save(self, artifact: Artifact, content: bytes, mode: str, grounds: Record) -> None:
        _check_size(len(content))
        entry: Record = {
            "job": self._context.job,
            "agent": self._agent,
            "mode": mode,
            "map": artifact.resource.shelf.map.name,
            "timestamp": timestamp(),
            "size": len(content),
        }
        entry |= client_of(self._context) | grounds
        pin_version(self._context, artifact.resource, entry)
        artifact.save(content, entry, self._evidence.recipes, appends=mode == "append")

    def _report(self, artifact: Artifact, verb: str, detail: str = "") -> str:
        facts = f"{detail}{artifact.versions[-1]['size']} bytes, v{len(artifact.versions)}"
        lines = [f"Artifact {verb}: {artifact.resource.name} ({facts})", *self._workspace.notes(artifact.resource)]
        return "\n".join(lines)


def _conflict(artifact: Artifact, expected: int | None) -> str:
    name = artifact.resource.name
    if not artifact.versions:
        return f"{name} does not exist, so it is not at version {expected}. Give expected_version 0 to create it."
    last = artifact.versions[-1]
    maker = "a change by hand" if last.get("mode") == BY_HAND else f"{last.get('mode')}, {last.get('timestamp')}"
    return (
        f"{name} is at version {len(artifact.versions)} ({maker}), not {expected}, and was left as it is. "
        "Read it again, then repeat the change with the new expected_version."
    )


def _count_matches(name: str, text: str, find: str, everywhere: bool) -> int:
    if not (count := text.count(find)):
        raise ParameterError(f"find does not occur in {name}. Read it, and copy the text exactly, spaces included.")
    first, last = text.find(find), text.rfind(find)
    if first != last and not everywhere:
        first_line, last_line = (text.count("\n", 0, at) + 1 for at in (first, last))
        raise ParameterError(
            f"find occurs {max(count, 2)} times in {name}, first on line {first_line} and last on line {last_line}. "
            "Lengthen it, or pass all to replace each one."
        )
    return count


def _text_of(artifact: Artifact) -> str:
    """Its content, if UTF-8 can be added to it without leaving a file that is readable in no encoding."""
    try:
        return (artifact.content or b"").decode()
    except UnicodeDecodeError:
        raise ParameterError(f"{artifact.resource.name} is not UTF-8 text. Convert it, or replace it whole.") from None


def _in_style_of(text: str, addition: str) -> str:
    """In a file whose lines all end in CRLF, so do the new ones."""
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    return addition.replace("\r\n", "\n").replace("\n", "\r\n") if is_crlf else addition


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise ParameterError(f"The text is not valid Unicode at character {error.start}. Send it as UTF-8.") from None


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise ParameterError(
            f"An artifact holds up to {MAX_SIZE >> 20} MiB. Split it, or cite a file with the data as evidence."
        )
