"""A patch from text to result: parse it, stage every file, and only then write."""

from contextlib import nullcontext
from typing import Any

from scouthost import Context, ParameterError, name_some
from scouthost_patch.applying.files import stage
from scouthost_patch.applying.paths import resolve_paths
from scouthost_patch.applying.reporting import Outcome
from scouthost_patch.applying.staging import StagedTree
from scouthost_patch.model import FilePatch, Refusal
from scouthost_patch.parsing.text import parse

MAX_GENERATED_SIZE = 50_000


def run_patch(context: Context, text: str, strip: int | None, dry_run: bool, apply_direct: bool) -> dict[str, Any]:
    if strip is not None and strip < 0:
        raise ParameterError("strip cannot be negative. Give a number of leading folders, or leave it out.")
    level = None
    try:
        patches = parse(text)
        whole_files = [patch.name for patch in patches if patch.content is not None]
        if whole_files and not apply_direct:
            raise Refusal(
                "malformed",
                f"the block for {whole_files[0]} is not a hunk. Start each line with a space, `-` or `+`. "
                "If it is the file's whole new text, pass apply_direct.",
            )
        patches, level = resolve_paths(patches, context.root, strip, context.warn)
        outcomes = _apply(context, patches, dry_run)
    except Refusal as refusal:
        suggestion = _valid_unicode(f"{refusal}\nNo file was changed.")
        context.mark_failed(suggestion)
        return _result(level, stderr=suggestion, suggestion=suggestion)
    return _result(
        level,
        stdout=_valid_unicode("".join(f"{outcome.summary()}\n" for outcome in outcomes)),
        suggestion="The patch would apply. Send it again without dry_run." if dry_run else "",
        generated=_generated(outcomes),
        applied=not dry_run,
        directly=bool(whole_files) and not dry_run,
    )


def _apply(context: Context, patches: list[FilePatch], dry_run: bool) -> list[Outcome]:
    label = _valid_unicode(f"patch {name_some((patch.name for patch in patches), 1)}")
    # Files are read inside the change, so that no other tool can alter them between reading and writing.
    with nullcontext() if dry_run else context.change(label) as change:
        tree = StagedTree(context.host.access)
        outcomes = []
        for patch in patches:
            context.check_cancelled()
            outcomes.append(stage(patch, tree, lambda message: context.warn(_valid_unicode(message))))
        if not (outcomes := [outcome for outcome in outcomes if outcome.is_change]):
            raise Refusal("malformed", "the patch changes no line. Start removed lines with `-`, added ones with `+`.")
        tree.check()
        if change:
            tree.commit(change)
    return outcomes


def _generated(outcomes: list[Outcome]) -> str:
    diff = "".join(outcome.diff() for outcome in outcomes)
    if len(diff) > MAX_GENERATED_SIZE:
        # Half a diff could be applied by mistake.
        return f"[left out: the diff is {len(diff):,} characters long]"
    return _valid_unicode(diff)


def _valid_unicode(text: str) -> str:
    """Replace the bytes of a name or a line that are not UTF-8, which JSON could not carry."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _result(
    level: int | None,
    *,
    suggestion: str,
    stdout: str = "",
    stderr: str = "",
    generated: str = "",
    applied: bool = False,
    directly: bool = False,
) -> dict[str, Any]:
    status = {"stdout": stdout, "stderr": stderr, "exit_status": 1 if stderr else 0}
    return {
        "applied": applied,
        "suggestion": suggestion,
        **status,
        "generated_patch": generated,
        "used_strip": None if stderr else level,
        "tried_strips": [] if level is None else [{"strip": level, **status}],
        "applied_directly": directly,
    }
