"""One file's patch, staged: what must exist, what must not, and which way its new content is made."""

import os
from collections.abc import Callable
from pathlib import Path

from scouthost import suggest
from scouthost_patch.applying import editing
from scouthost_patch.applying.exact import is_blob, is_checkout_of, revise_exactly
from scouthost_patch.applying.reporting import Outcome
from scouthost_patch.applying.revision import Revision, split_lines
from scouthost_patch.applying.staging import File, StagedTree
from scouthost_patch.model import FilePatch, Refusal

_NOTHING = File(b"", None)


def stage(patch: FilePatch, tree: StagedTree, warn: Callable[[str], None]) -> Outcome:
    """Stage one file's patch, and return what it will do.

    An update goes through a symbolic link to its target; no other operation does.
    """
    is_update = patch.old == patch.new
    source = tree.resolve(patch.old, follow=is_update) if patch.old else None
    target = tree.resolve(patch.new, follow=is_update) if patch.new else None
    if patch.new and patch.transfer == "move" and target == source and not is_update:
        target = tree.resolve(patch.new, follow=False, as_typed=True)  # The move mends the name's spelling.
    before = _source_file(patch, source, tree) if source else None
    if before is None:
        source = None
    original = before or _NOTHING
    revision = _revise(patch, before, warn)
    after = File(revision.content, _mode(original.mode, patch.mode))
    if target is None and after.content:
        raise Refusal("conflict", f"{patch.name} holds lines that the patch to delete it does not. Read it again.")
    if source == target and after == before and (patch.mode or patch.content or any(h.has("+") for h in patch.hunks)):
        raise Refusal("already applied", f"{patch.name} is as the patch would leave it. Leave the file out.")
    is_respelled = patch.transfer == "move" and source and target and _differ_only_in_case(source, target)
    if target and target != source and not is_respelled and (present := tree.read(target)):
        if source is None and present.content == after.content:
            raise Refusal("already applied", f"{patch.new} exists with these very lines. Leave the file out.")
        raise Refusal("conflict", f"{patch.new} already exists. Update it with hunks, or delete it first.")
    if source and source != target and patch.transfer != "copy":
        tree.delete(source, prune=patch.dialect == "git")
    if target:
        tree.write(target, after)
    old, new = (tree.shown(path) if path else None for path in (source, target))
    return Outcome(old, new, patch.transfer == "copy", original.mode, after.mode, revision)


def _differ_only_in_case(source: Path, target: Path) -> bool:
    """Tell whether a target exists only because the file system ignores case."""
    is_same_word = str(source).casefold() == str(target).casefold()
    return is_same_word and os.path.exists(source) and os.path.exists(target) and os.path.samefile(source, target)


def _source_file(patch: FilePatch, source: Path, tree: StagedTree) -> File | None:
    """Return the file to start from, or None if the patch creates it without saying so."""
    # Git copies from the file as it was before the diff, which may also change it.
    if file := (patch.transfer == "copy" and tree.read_original(source)) or tree.read(source):
        return file
    if patch.old == patch.new and patch.hunks and all(h.numbers and h.numbers[:2] == (0, 0) for h in patch.hunks):
        return None
    if os.path.isdir(source):
        raise Refusal("conflict", f"{patch.old} is a folder. Name each file in it.")
    if patch.transfer == "move" and patch.new and tree.read(tree.resolve(patch.new)):
        raise Refusal("already applied", f"{patch.old} is gone and {patch.new} exists. Leave the move out.")
    if patch.new is None:
        raise Refusal("absent", f"{patch.old} does not exist, and may be deleted already. Check the path.")
    siblings = os.listdir(source.parent) if tree.may_list(source.parent) else []
    advice = suggest(source.name, siblings) if siblings else "Check the path, or pass strip."
    raise Refusal("absent", f"there is no file {patch.old}. {advice}")


def _revise(patch: FilePatch, before: File | None, warn: Callable[[str], None]) -> Revision:
    content = before.content if before else b""
    lines = split_lines(content.decode(errors="surrogateescape"))
    if patch.content is None and not patch.hunks:
        return _without_hunks(patch, content, lines)
    if exact := revise_exactly(patch, content, lines):
        return exact
    _check_encoding(patch, content)
    if patch.content is not None:
        return editing.overwrite(lines, patch.content, patch.name)
    if before is None:
        return editing.create(patch.hunks, patch.name, warn)
    if patch.blobs is None:
        return editing.revise(lines, patch.hunks, patch.name, warn)
    return _revise_by_hashes(patch, patch.blobs, content, lines, warn)


def _revise_by_hashes(
    patch: FilePatch, blobs: tuple[str, str], content: bytes, lines: list[str], warn: Callable[[str], None]
) -> Revision:
    """Locate the hunks of a git diff that did not apply byte for byte, and hold the result to its hashes."""
    old_blob, new_blob = blobs
    is_original = is_checkout_of(content, old_blob)
    if is_blob(content, new_blob) or (not is_original and is_checkout_of(content, new_blob)):
        raise Refusal("already applied", f"{patch.name} has the hash of the patch's result. Leave the file out.")
    revision = editing.revise(lines, patch.hunks, patch.name, warn, has_changed=not is_original)
    if is_original and patch.new and not is_checkout_of(revision.content, new_blob):
        raise Refusal(
            "malformed",
            f"the diff was made from this {patch.name}, but does not give the result that its `index` line names, so "
            "hunks were lost or altered. Send it again whole. If you edited it on purpose, drop the `index` line.",
        )
    return revision


def _without_hunks(patch: FilePatch, content: bytes, lines: list[str]) -> Revision:
    revision = Revision(lines)
    if patch.new is None and (patch.blobs is None or is_blob(content, patch.blobs[0])):
        revision.drop(len(lines))
    revision.keep_until(len(lines))
    return revision


def _check_encoding(patch: FilePatch, content: bytes) -> None:
    """Text of one encoding put into a file of another would leave it readable in neither."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Refusal("unsupported", f"{patch.name} is UTF-16 text. Convert it to UTF-8 first.")
    added = "\n".join(patch.content or (line.text for hunk in patch.hunks for line in hunk.lines if line.tag == "+"))
    if not added.isascii() and not content.isascii():
        is_utf8 = _is_utf8(content)
        if is_utf8 != _is_utf8(added.encode(errors="surrogateescape")):
            odd, other = ("the patch", patch.name) if is_utf8 else (patch.name, "the patch")
            raise Refusal(
                "unsupported",
                f"{odd} is not UTF-8, but {other} is, so only ASCII text can be added. Convert it to UTF-8 first.",
            )


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _mode(present: int | None, wanted: int | None) -> int | None:
    """Git records only whether a file can be run, so a private file stays private."""
    if wanted is None:
        return present
    if present is None:
        return 0o755 if wanted & 0o100 else None
    if wanted & 0o100:
        return present | (present & 0o444) >> 2  # Whoever may read it may run it.
    return present & ~0o111
