"""The citations of claims and turns that a release without pins stored, and that are now out of sight.

The job that wrote a claim stays in this project whichever branch or store the claim is in, and its record still has the
evidence among its inputs. Such a job that has no pin is older than pins, so its record stands in for them.
"""

from collections.abc import Collection, Iterator

from scouthost import Citation, Host, JobRecord

# The tasks whose jobs a stored record names, each with the type of that record and the input that has its name.
_CITED_TASKS = {
    "cortex_write": ("artifacts", "path"),
    "cortex_edit": ("artifacts", "name"),
    "continue": ("conversations", "conversation"),
}


def unpinned_citations(host: Host, in_sight: Collection[Citation]) -> Iterator[Citation]:
    """Yield one for each name, without what pins and the records in sight already say."""
    sources_of: dict[str, list[str]] = {}
    for citation in in_sight:
        for job in citation.jobs:
            sources_of.setdefault(job, []).append(citation.source)
    cited: dict[str, list[str]] = {}
    for task, (type, name_input) in _CITED_TASKS.items():
        for id in sorted(host.jobs.ids("Cortex", task)):
            pin = host.jobs.pins.get(id)
            sources = [*sources_of.get(id, ()), *(pin.sources if pin else ())]
            # A conversation also cites the job of an agent's `cortex_write`, but not that claim's evidence.
            is_accounted_for = any(type != "artifacts" or source.startswith("cortex:artifacts/") for source in sources)
            if is_accounted_for or _was_let_go(host, id):
                continue
            if (record := host.jobs.read(id)) and record.digest is not None:
                name = record.details.inputs.get(name_input)
                source = f"cortex:{type}/{name.strip()}" if name else "cortex:briefs"
                jobs = cited.setdefault(f"{source} (out of sight)", [])
                jobs += [] if sources else [id]
                jobs += (job for job in _evidence_of(host, record) if not _was_let_go(host, job))
    for source, jobs in cited.items():
        if jobs:
            yield Citation(source, tuple(dict.fromkeys(jobs)))


def _evidence_of(host: Host, record: JobRecord) -> Iterator[str]:
    """Yield the jobs that a caller gave as evidence: by an id, the start of one, or the path of one of its files."""
    for reference in record.details.inputs.get("evidence") or ():
        # An absolute path may date from before the project was moved.
        _, is_path, below = reference.rpartition("var/jobs/")
        id = host.jobs.id_meant_by(f"var/jobs/{below}" if is_path else reference.removeprefix("job="))
        if id is None:
            continue
        if host.jobs.read(id) or host.jobs.launch(id).state():
            yield id
        else:
            yield from (longer for longer in host.jobs.ids(*id.split("/")[:2]) if longer.startswith(id))


def _was_let_go(host: Host, id: str) -> bool:
    pin = host.jobs.pins.get(id)
    return pin is not None and not pin.sources
