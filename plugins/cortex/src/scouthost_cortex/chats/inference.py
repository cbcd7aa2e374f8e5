"""The task `continue`: the only place where Cortex calls a model."""

from scouthost import Context
from scouthost_agent import JobLog, Secrets, Turn, parse_chat
from scouthost_cortex.chats.chat import Chat, anchored
from scouthost_cortex.store.names import clean_name
from scouthost_cortex.store.workspace import Workspace


def run_turn(context: Context, chat: str, agent: str | None, conversation: str | None, map: str | None) -> str:
    """Return the whole chat with its start chat and brief, and all that the turn added."""
    Secrets.kept_from(context)
    workspace = Workspace(context.host, context.warn)
    name, is_briefed, brief = (agent or "").strip().partition("/")
    preparation, folder = [], None
    if is_briefed:
        resource = workspace.find("briefs", clean_name(brief))
        for note in workspace.notes(resource):
            context.warn(note)
        preparation = anchored(Chat.load(resource, workspace.access).messages, resource, workspace.access)
        folder = resource.path.parent
    if conversation:
        stored = Workspace(context.host, context.warn, map).place("conversations", clean_name(conversation))
        folder = stored.path.parent
    own_tools = [f"Cortex {task}" for task in context.host.workflow("Cortex").tasks if task != "continue"]
    turn = Turn(
        context.host,
        parse_chat(chat),
        agent=name or "default",
        brief=preparation,
        tools_if_granted=own_tools,
        folder=folder,
    )
    # If the turn fails or is killed, this file shows how far it came.
    transcript = context.files / "agent.chat"
    reply = turn.run(JobLog(context), transcript=transcript)
    if reply.problem and reply.stop == "turn_limit":
        context.mark_failed(reply.problem)
    elif reply.problem:
        context.warn(reply.problem)
    whole = transcript.read_bytes().decode()
    transcript.unlink()
    return whole
