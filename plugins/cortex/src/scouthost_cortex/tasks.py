"""The tasks' declarations. Their implementations load on first use."""

from typing import TYPE_CHECKING, Any, Literal

from scouthost import Context, ParameterError, Task, task
from scouthost_cortex.store.places import TYPES

if TYPE_CHECKING:
    from scouthost_cortex.search.cache import Cache
    from scouthost_cortex.store.workspace import Workspace

Namespace = Literal["conversations", "briefs", "artifacts"]
Namespaces = Literal["all", "conversations", "briefs", "artifacts"]


@task(name="continue", effect="write")
def continue_(
    context: Context, chat: str, agent: str | None = None, conversation: str | None = None, map: str | None = None
) -> str:
    """Run one agent turn on a chat, and return the whole chat. Receipts name its jobs; call cortex_continue instead.

    Args:
        chat: The chat's text, ending with the message to answer.
        agent: The agent, or Agent/brief for one that a brief prepares.
        conversation: The conversation that it belongs to, beside which `file:` and `import:` lines look first.
        map: The path map of that conversation.
    """
    from scouthost_cortex.chats.inference import run_turn

    return run_turn(context, chat, agent, conversation, map)


@task(effect="write")
def cortex_continue(
    context: Context, conversation: str, prompt: str, agent: str | None = None, map: str | None = None
) -> dict[str, Any]:
    """Add a turn to a named conversation, new or old, and return the agent's answer with a receipt for its job.

    Args:
        conversation: Its name.
        prompt: What to ask.
        agent: The agent, or Agent/brief for one that a brief prepares.
        map: Its path map. Needed to change one that is not this project's.
    """
    from scouthost_cortex.chats.turns import continue_conversation

    return continue_conversation(context, conversation, prompt, agent, map)


@task(effect="write")
def cortex_brief(
    context: Context,
    conversation: str,
    prompt: str,
    agent: str,
    tools: list[str] | None = None,
    reply: bool = False,
    map: str | None = None,
) -> dict[str, Any]:
    """Create or extend a brief: instructions and tools that prepare an agent, used later as Agent/brief.

    Args:
        conversation: The brief's name.
        prompt: The instructions to add.
        agent: The agent that it is meant for.
        tools: Specs, each `Workflow [task [input | name=value ...]]`, to replace the brief's tools; [] removes them.
        reply: Have the agent answer, and keep its answer in the brief. Otherwise no model is called.
        map: Its path map. Needed to change one that is not this project's.
    """
    from scouthost_cortex.chats.turns import extend_brief

    return extend_brief(context, conversation, prompt, agent, tools, reply, map)


@task(effect="read")
def cortex_list(context: Context, type: Namespaces = "all", prefix: str = "", offset: int = 0, limit: int = 50) -> str:
    """List conversations, briefs and artifacts, each with its map, size and time, but no content.

    Args:
        type: Which to list.
        prefix: Only names that start with this.
        offset: Entries of each type to skip.
        limit: The most entries of each type to show.
    """
    from scouthost_cortex.display import Page
    from scouthost_cortex.listing import list_resources

    return list_resources(_workspace(context), _types(type), prefix, Page(offset, limit))


def _search_task() -> Task[..., str]:
    cache: Cache = {}  # one for each host, so a server keeps what it has read

    @task(effect="read")
    def cortex_search(context: Context, query: str, type: Namespaces = "all", limit: int = 20) -> str:
        """Find the artifacts and chat messages that hold all the given words, in any case, best matches first.

        Args:
            query: Words, or parts of words, with spaces between them.
            type: Where to look.
            limit: The most matches to return.
        """
        from scouthost_cortex.search.hits import search

        return search(_workspace(context), cache, query, _types(type), limit)

    return cortex_search


@task(effect="read")
def cortex_read(
    context: Context,
    name: str,
    type: Namespace = "artifacts",
    last: int | None = None,
    range: str | None = None,
    start_line: int = 1,
    lines: int = 200,
    version: int | None = None,
    map: str | None = None,
) -> str:
    """Read lines of an artifact, or a chat's index or messages. A [stale] line says that its evidence has changed.

    Args:
        name: The resource.
        type: What it is.
        last: Of a chat, this many final messages.
        range: Of a chat, these messages, counted from 0: 4, or 0-3.
        start_line: Of an artifact, the first line to show.
        lines: Of an artifact, the most lines to show.
        version: Of an artifact, an earlier version; cortex_history lists them.
        map: Read from this path map, not from the first that has the name.
    """
    from scouthost_cortex.store.names import clean_name

    workspace = _workspace(context, map)
    resource = workspace.find(type, clean_name(name), deleted=version is not None)
    if type == "artifacts":
        from scouthost_cortex.artifacts.reading import read_artifact

        if last or range:
            raise ParameterError("last and range select a chat's messages. For an artifact, give start_line and lines.")
        text = read_artifact(workspace, resource, version, start_line, lines)
    else:
        from scouthost_cortex.chats.reading import read_chat

        if version is not None:
            raise ParameterError("Only artifacts have versions. For a chat, give last or range.")
        text = read_chat(workspace, resource, last, range)
    return "\n".join([*workspace.notes(resource), text])


@task(effect="write")
def cortex_write(
    context: Context,
    path: str,
    content: str,
    mode: Literal["replace", "append"] = "replace",
    agent: str | None = None,
    expected_version: int | None = None,
    evidence: list[str] | None = None,
    map: str | None = None,
) -> str:
    """Create, replace or append to an artifact: a result worth keeping. Every earlier version stays.

    Args:
        path: Its name, such as claims/C42.md.
        content: The text.
        mode: Whether the text replaces what is there, or follows it after a newline.
        agent: Who writes, for the record.
        expected_version: Refuse unless the artifact is at this version; 0 means that it must be new.
        evidence: Job ids, files and claims (cortex:artifacts/NAME) that it rests on. An append adds, a replace sets.
        map: Its path map. Needed to change one that is not this project's.
    """
    from scouthost_cortex.artifacts.writing import Author

    return Author(context, agent, expected_version, map, evidence).write(path, content, mode)


@task(effect="write")
def cortex_edit(
    context: Context,
    name: str,
    find: str,
    replace: str,
    all: bool = False,
    agent: str | None = None,
    expected_version: int | None = None,
    evidence: list[str] | None = None,
    map: str | None = None,
) -> str:
    """Replace exact text in an artifact. It refuses if the text is absent, or occurs more than once without `all`.

    Args:
        name: The artifact.
        find: The exact text to replace.
        replace: The new text, taken literally.
        all: Replace every occurrence.
        agent: Who edits, for the record.
        expected_version: Refuse unless the artifact is at this version.
        evidence: Job ids and files to add to what the claim rests on, or to confirm as they are now; [] clears them.
        map: Its path map. Needed to change one that is not this project's.
    """
    from scouthost_cortex.artifacts.writing import Author

    return Author(context, agent, expected_version, map, evidence).edit(name, find, replace, all)


@task(effect="read")
def cortex_history(
    context: Context,
    name: str,
    from_version: int | None = None,
    to_version: int | None = None,
    offset: int = 0,
    limit: int = 50,
    map: str | None = None,
) -> str:
    """List an artifact's versions, newest first, with who made each and in which job; or show the diff of two.

    Args:
        name: The artifact.
        from_version: Show a diff from this version; with only to_version, it is the one before that.
        to_version: Show a diff up to this version; with only from_version, it is the present one.
        offset: Versions to skip in the list.
        limit: The most versions to list.
        map: Look in this path map, not in the first that has the name.
    """
    from scouthost_cortex.artifacts.history import show_history
    from scouthost_cortex.display import Page

    return show_history(_workspace(context, map), name, Page(offset, limit), from_version, to_version)


@task(effect="write")
def cortex_restore(
    context: Context,
    name: str,
    version: int | None = None,
    agent: str | None = None,
    expected_version: int | None = None,
    type: Namespace = "artifacts",
    map: str | None = None,
) -> str:
    """Bring back an earlier version of an artifact, with its evidence, as a new version; or what was removed.

    Args:
        name: The resource.
        version: The one to bring back, from cortex_history. Without it, the last cortex_remove of the name is undone.
        agent: Who restores it, for the record.
        expected_version: Refuse unless the artifact is at this version.
        type: What it is.
        map: Its path map. Needed to change one that is not this project's.
    """
    from scouthost_cortex.managing import restore

    return restore(context, type, name, version, agent, expected_version, map)


@task(effect="write")
def cortex_rename(
    context: Context, type: Namespace, name: str, new_name: str, agent: str | None = None, map: str | None = None
) -> str:
    """Give a resource another name in the same path map. Its history goes with it.

    Args:
        type: What it is.
        name: Its name now.
        new_name: A name that no searched map has.
        agent: Who renames it, for the record.
        map: Its path map. Needed to change one that is not this project's.
    """
    from scouthost_cortex.managing import rename

    return rename(context, type, name, new_name, agent, map)


@task(effect="write")
def cortex_move(
    context: Context, type: Namespace, name: str, to: str, agent: str | None = None, map: str | None = None
) -> str:
    """Move a resource to another path map under the same name. Its history goes with it.

    Args:
        type: What it is.
        name: Its name.
        to: A writable map, such as lib or user.
        agent: Who moves it, for the record.
        map: The path map that has it now. Needed to take it from one that is not this project's.
    """
    from scouthost_cortex.managing import move

    return move(context, type, name, to, agent, map)


@task(effect="write")
def cortex_remove(context: Context, type: Namespace, name: str, map: str | None = None) -> str:
    """Remove a resource with all its history. cortex_restore brings it back.

    Args:
        type: What it is.
        name: Its name.
        map: Its path map. Needed to change one that is not this project's.
    """
    from scouthost_cortex.managing import remove

    return remove(context, type, name, map)


def all_tasks() -> list[Task[..., Any]]:
    return [
        cortex_list,
        _search_task(),
        cortex_read,
        cortex_history,
        cortex_write,
        cortex_edit,
        cortex_restore,
        cortex_rename,
        cortex_move,
        cortex_remove,
        cortex_brief,
        cortex_continue,
        continue_,
    ]


def _workspace(context: Context, map: str | None = None) -> "Workspace":
    from scouthost_cortex.store.workspace import Workspace

    return Workspace(context.host, context.warn, map)


def _types(type: str) -> tuple[str, ...]:
    return TYPES if type == "all" else (type,)
