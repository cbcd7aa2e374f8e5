import pytest

from scouthost import AccessDenied, Host, ParameterError
from scouthost_agent import Turn, parse_chat
from support.files import write_files
from support.model_server import call
from support.plugins import install_plugin


def test_files_and_imports_are_found_beside_the_chat_first(root, model, answer):
    write_files(
        root,
        {
            "notes.txt": "far",
            "only.txt": "tool: ComputerUse",
            "talks/notes.txt": "near",
            "talks/more/base": "system: Be brief.\nfile: notes.txt",
            "talks/more/notes.txt": "beside the import",
        },
    )
    model.script("ok")
    answer("import: more/base\nfile: notes.txt\nfile: only.txt\nmeta: pt=1\nGo", folder=root / "talks")
    (request,) = model.requests
    assert (request.system, request.tools) == ("Be brief.", {})
    assert [text for _, text in request.messages] == [
        '<file name="notes.txt">\nbeside the import\n</file>',
        '<file name="notes.txt">\nnear\n</file>',
        '<file name="only.txt">\ntool: ComputerUse\n</file>',
        "Go",
    ]


@pytest.mark.parametrize("line", ["file: ../private", "import: ../private", "file: link"])
def test_a_chat_reads_only_what_tools_may(root, model, answer, line):
    (root.parent / "private").write_text("secret")
    (root / "link").symlink_to("../private")
    with pytest.raises(AccessDenied, match="--allow-read"):
        answer(f"{line}\nGo")
    model.script("ok")
    Turn(Host(root, allow_read=[root.parent]), parse_chat(f"{line}\nGo")).run()
    assert "secret" in model.requests[0].messages[0][1]


def test_a_workflow_is_introduced_once_with_its_documentation(root, lab_project, model, answer):
    write_files(root, {"README.md": "# Lab\n\nMasses are in grams.\n"})
    model.script("ok")
    answer("introduce: Lab\nintroduce: Lab\nGo")
    introduction, _ = (text for _, text in model.requests[0].messages)
    assert "Sums for the lab." in introduction
    assert "Masses are in grams." in introduction
    assert "- add: Add two numbers." in introduction
    assert not model.requests[0].tools


def test_clear_drops_the_conversation_but_not_the_agent(root, model, answer):
    write_files(root, {"Agent/Curator/start_chat": "system: Curate."})
    model.script("ok")
    answer("tool: ComputerUse\nfile: gone\nOld\nclear:\nuser: New", agent="Curator")
    (request,) = model.requests
    assert (request.system, request.messages, request.tools) == ("Curate.", [("user", "New")], {})


def test_options_lapse_at_an_answer_but_the_model_lasts(model, answer):
    model.script("ok")
    answer(
        "model: other\noption: top_p 0.5\nsticky_option: max_tokens 9\nuser: A\nassistant: B\n"
        'option: temperature 0.2\noption: stop ["x"]\noption: effort low\noption: user NaN\nuser: C'
    )
    body = model.requests[0].body
    expected = {"model": "other", "top_p": None, "max_tokens": 9, "temperature": 0.2, "stop": ["x"], "effort": "low"}
    assert {name: body.get(name) for name in expected} == expected
    assert body["user"] == "NaN"


def test_saved_calls_are_replayed_and_an_interrupted_one_is_closed(each_model, answer):
    each_model.script("ok")
    answer(
        "user: Look.\n"
        'function_call: {"name":"a","arguments":{"x":1},"id":"1"}\n'
        'function_call: {"type":"function","function":{"name":"b","arguments":"{}"},"id":"b.2"}\n'
        'function_call_output: {"name":"a","content":{"rows":2},"id":"1"}\n'
        "user: Go on."
    )
    first, second = each_model.requests[0].outputs
    assert first == '{"rows":2}'
    assert "interrupted" in second


@pytest.mark.parametrize(
    ("chat", "error"),
    [
        ("kb: pathways", "`kb:` is not supported"),
        ("exec_task: Lab add", "`exec_task:` is not supported"),
        ("tools: Lab", "Did you mean tool"),
        ("https://example.org", r"backslash before it: \\https:"),
        ("file: missing", "names no file"),
        ("file: big", "limit of 4 MiB"),
        ("file: .", "is a folder"),
        ("import: a", "a -> b -> a"),
        ("import: wide", "over 100 imports"),
        ("clear:\nText that would be lost", "takes no text"),
        ("option: temperature", "a name, a space and a value"),
        ("option: url http://127.0.0.1:1", "cannot set the option url"),
        ("option: max_turns many", "whole number"),
        ("endpoint: http://127.0.0.1:1", "no endpoint with a URL"),
        ("function_call: {", "not a JSON object"),
        ('function_call_output: {"id":"9"}', "no function_call with that id"),
        ("tool: ComputerUse raed", "Did you mean read"),
        ("introduce: Nowhere", "no workflow Nowhere"),
        ("path_kind: ComputerUse", "no path kinds"),
    ],
)
def test_a_faulty_chat_is_explained_before_any_model_call(root, model, answer, chat, error):
    files = {"a": "import: b", "b": "import: a", "empty": "", "wide": "import: empty\n" * 100}
    write_files(root, files | ({"big": bytes(5 << 20)} if "big" in chat else {}))
    with pytest.raises(ParameterError, match=error):
        answer(f"{chat}\nuser: Go")
    assert not model.requests


@pytest.mark.parametrize("chat", ["", "system: Be brief.", "user: A\nassistant: B"])
def test_there_must_be_something_to_answer(model, answer, chat):
    with pytest.raises(ParameterError, match="nothing to answer"):
        answer(chat)


def test_path_kind_offers_the_path_tools_for_those_kinds_only(root, tmp_path, monkeypatch, model):
    source = """
        from scouthost import PathKind, hookimpl

        @hookimpl
        def scouthost_path_kinds():
            return [PathKind(name=it, description=it, roots={"draft": it}) for it in ("memo", "plan", "poem")]
    """
    install_plugin(tmp_path, monkeypatch, "kinds", source)
    model.script([call("path_write", kind=kind, path="a", content="x") for kind in ("plan", "poem")], "ok")
    Turn(Host(root), parse_chat("path_kind: ScoutCoder memo\npath_kind: ScoutCoder plan\nGo")).run()
    tools = model.requests[0].tools
    assert tools["path_write"]["properties"]["kind"]["enum"] == ["memo", "plan"]
    assert "path_kinds" in tools
    assert "path_promote" not in tools
    assert model.requests[1].outputs[1] == "Error: kind must be one of: memo, plan."
    assert ((root / "plan/a").exists(), (root / "poem/a").exists()) == (True, False)
    with pytest.raises(ParameterError, match="Did you mean memo"):
        Turn(Host(root), parse_chat("path_kind: ScoutCoder mmeo\nGo"))
