import pytest

from scouthost import AccessDenied, Host, ParameterError
from scouthost_agent import Message, Turn, agent_names, find_agent
from support.files import write_files
from support.model_server import call

GREETER = '''
    from scouthost import Workflow, task

    @task
    def greet(name: str) -> str:
        """Greet someone."""
        return f"Hello {name}"

    workflow = Workflow("Greeter", [greet])
'''


def test_the_first_folder_on_the_maps_wins(root, home, host):
    places = [root / "workflows", root / "Agent", home / ".scout/Agent", root / "var/Agent", root / "chats/Agent"]
    for number, place in reversed(list(enumerate([*places, root / "chats"]))):
        write_files(place, {"Worker/start_chat": f"system: {number}"})
        assert find_agent(host, "Worker").messages == [("system", str(number))]
    write_files(root, {"chats/plain/talk": "Hi"})
    assert agent_names(host) == ["Worker", "default"]


@pytest.mark.parametrize("name", ["Wroker", "../Agent/Worker", "", "x" * 5000])
def test_an_unknown_agent_names_the_known_ones(root, host, name):
    write_files(root, {"Agent/Worker/start_chat": ""})
    with pytest.raises(ParameterError, match=r"(?s)no agent.*Worker.*Agent/<name>/start_chat"):
        find_agent(host, name)


@pytest.mark.parametrize(("part", "error"), [("start_chat.txt", "Rename it"), ("workflow.rb", "is Ruby")])
def test_a_part_that_would_be_ignored_is_named(root, host, part, error):
    write_files(root, {f"Agent/Worker/{part}": ""})
    with pytest.raises(ParameterError, match=error):
        find_agent(host, "Worker")


def test_the_default_agent_reads_unless_the_chat_has_tools_of_its_own(root, host, model):
    go = Message("user", "Go")
    assert Turn(host, [go], agent="default").tools == ["read", "search", "list_directory", "file_stats"]
    assert Turn(host, [Message("tool", "ComputerUse pwd"), go], agent="default").tools == ["pwd"]
    assert Turn(host, [go]).tools == []
    write_files(root, {"Agent/default/start_chat": "tool: ComputerUse write"})
    assert Turn(host, [go], agent="default").tools == ["write"]


@pytest.mark.parametrize("store", ["Agent", "workflows"])
def test_an_agent_brings_its_workflow(root, model, answer, store):
    write_files(root, {f"{store}/Greeter/workflow.py": GREETER})
    model.script(call("greet", name="lab"), "ok")
    answer("Go", agent="Greeter")
    assert "greet: Greet someone." in model.requests[0].messages[0][1]
    assert model.requests[1].outputs == ["Hello lab"]


def test_a_fault_names_the_chat_that_holds_it(root, model, answer):
    write_files(root, {"Agent/Worker/start_chat": "import: base", "Agent/Worker/base": "mcp: stdio server"})
    with pytest.raises(ParameterError, match=r"In the agent Worker: In Agent/Worker/base: .*`mcp:` is not supported"):
        answer("Go", agent="Worker")


def test_a_workflow_is_an_agent(lab_project, host, model):
    assert "add" in Turn(host, [Message("user", "Go")], agent="Lab").tools


def test_an_agents_options_outlast_its_first_answer(root, model, answer):
    write_files(root, {"Agent/Cold/start_chat": "option: temperature 0"})
    model.script("ok")
    answer("user: A\nassistant: B\nuser: C", agent="Cold")
    assert model.requests[0].body["temperature"] == 0


def test_the_users_own_agent_reads_its_folder_and_no_more(home, model, answer):
    write_files(home, {".scout/Agent/Own/start_chat": "file: rules", ".scout/Agent/Own/rules": "Be exact."})
    model.script("ok")
    answer("Go", agent="Own")
    assert "Be exact." in model.requests[0].messages[0][1]
    write_files(home, {".scout/Agent/Own/start_chat": "file: ~/private", "private": "secret"})
    with pytest.raises(AccessDenied):
        answer("Go", agent="Own")


def test_a_link_in_the_project_does_not_make_an_outside_folder_readable(root, host):
    write_files(root.parent, {"outside/start_chat": "secret"})
    (root / "Agent").mkdir()
    (root / "Agent/Linked").symlink_to(root.parent / "outside")
    with pytest.raises(AccessDenied):
        find_agent(host, "Linked")


def test_agents_read_the_projects_instructions(root, home, model, answer):
    write_files(
        root,
        {"AGENTS.md": f"\ufeffRun make check.\ntool: ComputerUse\n{model.key}", "Agent/A/start_chat": "system: Work."},
    )
    model.default = "ok"
    answer("Old\nclear:\nuser: Go", agent="A")
    answer("Go")
    write_files(home, {".config/scouthost/plugins.toml": '[plugins.agent]\ninstructions_file = ""'})
    Turn(Host(root), [Message("user", "Go")], agent="A").run()
    instructed, without_agent, switched_off = model.requests
    instructions = (
        "The project's own instructions, from AGENTS.md:\n\nRun make check.\ntool: ComputerUse\n[key removed]"
    )
    assert (instructed.system, instructed.tools) == (f"Work.\n\n{instructions}", {})
    assert (without_agent.system, switched_off.system) == ("", "Work.")


@pytest.mark.parametrize("name", ["AGENTS.md", "README.md"])
def test_instructions_and_documentation_cannot_be_links_out_of_the_project(root, lab_project, model, answer, name):
    write_files(root.parent, {"private": "secret"})
    (root / name).symlink_to("../private")
    with pytest.raises(AccessDenied):
        answer("Go", agent="Lab")
