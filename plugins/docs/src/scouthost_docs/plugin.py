"""The tasks' declarations. Their implementations load on first use."""

from typing import Annotated, Any

from scouthost import Context, Dep, Lines, Task, Workflow, hookimpl, task

_INSTRUCTIONS = (
    "Before you write a task, an entity or a plugin, look it up with help_search: the source `scouthost` is the manual "
    "of this very version. Where the docs left you to work something out, leave a comment that starts `ScoutCoder:`. "
    "After you promote a task, give it a README entry with document_task."
)


@task(effect="read")
def help_list_repos(context: Context) -> Lines:
    """List the documentation sources other than workflows: the manual, Scout's checkouts in ~/git, and the plugins."""
    from scouthost_docs.sources import repo_names

    return repo_names(context.host)


@task(effect="read")
def help_list_workflows(context: Context) -> Lines:
    """List the workflows, without loading any. Each is also a documentation source."""
    return context.host.workflows()


@task(effect="read")
def help_list_repo_documents(context: Context, repo: str) -> Lines:
    """List the Markdown documents of a source: its README.md, and those under doc*/ and research/.

    Args:
        repo: A name from help_list_repos or help_list_workflows; scouthost is the manual.
    """
    from scouthost_docs.sources import find_source

    return list(find_source(context.host, repo).documents)


@task(effect="read")
def help_get_repo_document(context: Context, repo: str, document: str) -> str:
    """Give the whole text of one document.

    Args:
        repo: A name from help_list_repos or help_list_workflows; scouthost is the manual.
        document: A name from help_list_repo_documents, or the end of one.
    """
    from scouthost_docs.sources import find_source

    return find_source(context.host, repo).read(document)


@task(effect="read")
def help_workflow(context: Context, workflow: str) -> str:
    """Give a workflow's workflow.md or README.md; without either, a page made from its tasks.

    Args:
        workflow: A name from help_list_workflows, or the path of a workflow's folder.
    """
    from scouthost_docs.sources import workflow_text

    return workflow_text(context.host, workflow)


@task(effect="read")
def help_search(context: Context, query: str, repo: str | None = None, max_results: int = 5) -> list[dict[str, Any]]:
    """Find the sections of the documentation that best match some words, best first, each with its text.

    Args:
        query: Words or a question.
        repo: Search only this source.
        max_results: From 1 to 100.
    """
    from scouthost_docs.searching import search

    return search(context, query, repo, max_results)


@task(effect="read")
def _overview_material(context: Context, max_characters: int = 200_000) -> str:
    """Gather what the model is given.

    Args:
        max_characters: The most documentation to give the model; long documents are then cut.
    """
    from scouthost_docs.overview import gather

    return gather(context, max_characters)


@task
def help_overview(context: Context, material: Annotated[str, Dep(_overview_material)]) -> str:
    """Have a model write a guide to where each topic is documented. It is costly: try help_search first."""
    from scouthost_docs.overview import write_guide

    return write_guide(context, material)


@task(effect="write")
def document_task(context: Context, task_name: str, documentation: str) -> dict[str, Any]:
    """Add or replace a task's entry under `# Tasks` in the project's README.md. Nothing else in the file changes.

    Once the task is promoted and wired in, the entry is its description.

    Args:
        task_name: The task.
        documentation: Markdown, to go below the heading `## <task_name>`.
    """
    from scouthost_docs.readme import write_entry

    return write_entry(context, task_name, documentation)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [
        help_search,
        help_list_repos,
        help_list_workflows,
        help_list_repo_documents,
        help_get_repo_document,
        help_workflow,
        _overview_material,
        help_overview,
        document_task,
    ]
    return [Workflow("ScoutCoder", tasks, instructions=_INSTRUCTIONS)]
