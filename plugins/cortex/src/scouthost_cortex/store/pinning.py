"""Pinning the jobs that a resource cites, which keeps them from being deleted."""

from collections.abc import Iterable

from scouthost import Citation, Context, ScouthostError


def pin(context: Context, citation: Citation) -> None:
    # A sidecar can name any path, but may not have us leave pins in a project that tools cannot even read.
    files = tuple(filter(context.host.access.may_read, citation.files))
    try:
        context.host.jobs.pins.add(Citation(citation.source, citation.jobs, files))
    except (OSError, ScouthostError) as error:
        context.warn(
            f"A job that {citation.source} cites could not be pinned, so `job gc` in its project may delete it. "
            f"Mend the cause and cite it again, or cite a copy of its result. The cause: {error}"
        )


def distinct(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for value in values if value and isinstance(value, str)))
