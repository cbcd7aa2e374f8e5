"""The generic operations and custom ones, on kinds that a plugin of the test's own registers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import AccessDenied, Host, ParameterError
from support.files import tree, write_files
from support.plugins import install_plugin

PLUGIN = '''
    from scouthost import Context, Operation, PathKind, Resource, hookimpl

    def shout(resource: Resource, times: int = 1) -> dict:
        """Shout.

        Args:
            times: How often.
        """
        return resource.rewrite(lambda text: text.upper() * times)

    def whisper(resource: Resource, context: Context, times: {}) -> dict:
        return dict(root=str(context.root), text=resource.read_text().lower() * times)

    def validate(resource: Resource) -> dict:
        return dict(ok=bool(resource.read_text()), reasons=[], warnings=[])

    @hookimpl
    def scouthost_path_kinds():
        roots = dict(tmp="notes", project="lib/{{workflow}}/notes")
        return [
            PathKind(name="note", description="A note.", roots=roots, extension=".md", promote_to="project",
                     after_promote=lambda note: dict(link=note.shown, promoted="never")),
            PathKind(name="log", description="A log.", roots=dict(project="logs"), capabilities=["list"]),
        ]

    @hookimpl
    def scouthost_operations():
        return [
            Operation("shout", shout, kinds=["note"]),
            Operation("shout", whisper, kinds=["log"], access="read"),
            Operation("validate", validate, kinds=["note"], access="read"),
        ]
    '''


@pytest.fixture
def call(root, tmp_path, monkeypatch):
    install_plugin(tmp_path, monkeypatch, "notes", PLUGIN.format("int = 1"))
    host = Host(root)
    return lambda task, path=".", kind="note", **inputs: host.job(
        "ScoutCoder", task, kind=kind, path=path, **inputs
    ).run()


def test_scouthost_path_kinds_get_every_generic_operation(root, call):
    assert call("path_write", "a/b.md", content="text")["target_file"] == "notes/a/b.md"
    assert call("path_read", "a/b")["content"] == "text"
    call("path_move", "a/b", destination="c")
    call("path_rename", "c", name="d/e")
    call("path_write", "dd", content="")
    assert (call("path_list"), call("path_list", "d")) == (["d/e", "dd"], ["d/e"])
    assert [call("path_validate", name)["ok"] for name in ("d/e", "dd", "none")] == [True, False, False]
    promoted = call("path_promote", "d/e")
    assert (promoted["promoted"], promoted["link"]) == (True, "lib/project/notes/d/e.md")
    assert call("path_list", location="project") == ["d/e"]
    with pytest.raises(ParameterError, match="It is at the location project"):
        call("path_delete", "d/e")
    call("path_delete", "dd")
    assert tree(root) == {"lib/project/notes/d/e.md": b"text"}


def test_path_kinds_describes_capabilities_and_an_operation_serves_only_its_kinds(root, call):
    [log] = Host(root).job("ScoutCoder", "path_kinds", kind="log").run().values()
    assert [name for name, offered in log["capabilities"].items() if offered] == ["list", "shout"]
    with pytest.raises(ParameterError, match="kind must be one of"):
        call("path_read", "x", kind="log")


@pytest.mark.parametrize(
    ("task", "inputs"), [("path_move", {"destination": "b"}), ("path_rename", {"name": "b"}), ("path_promote", {})]
)
def test_nothing_is_overwritten_unasked(root, call, task, inputs):
    write_files(root, files := {"notes/a.md": b"a", "notes/b.md": b"b", "lib/project/notes/a.md": b"old"})
    with pytest.raises(ParameterError, match="already exists"):
        call(task, "a", **inputs)
    assert tree(root) == files
    call(task, "a", overwrite=True, **inputs)
    assert len(tree(root)) == 2
    Host(root).undo()
    assert tree(root) == files


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/etc/x", "link/x", "file"])
def test_a_name_stays_inside_its_root(root, call, name):
    write_files(root, {"other/x.md": "x", "notes/a.md": ""})
    (root / "notes/link").symlink_to(root / "other")
    (root / "notes/file.md").symlink_to(root / "other/x.md")
    for task, inputs in (("path_read", {}), ("path_write", {"content": ""})):
        with pytest.raises(AccessDenied, match="leads outside notes"):
            call(task, name, **inputs)
    with pytest.raises(AccessDenied):
        call("path_move", "a", destination=name, overwrite=True)
    assert call("path_list") == ["a"]


@pytest.mark.parametrize(
    ("name", "message"), [(".", "must name one"), ("", "must name one"), ("notes/a", "leave out notes/")]
)
def test_a_wrong_name_says_how_to_mend_it(call, name, message):
    with pytest.raises(ParameterError, match=message):
        call("path_write", name, content="")


def lines(start, end):
    return {"type": "lines", "start": start, "end": end}


@pytest.mark.parametrize(
    ("before", "selector", "replacement", "after"),
    [
        ("a\nb\nc\n", lines(1, 2), "X", "a\nX\nc\n"),
        ("a\nb\n", lines(2, 9), "X\n\n", "a\nb\nX\n"),
        ("a\nb", lines(2, 2), "X\n", "a\nb\nX"),
        ("a\nb", lines(1, 2), "", "a"),
        ("a\fb\nc\n", lines(1, 2), "X", "a\fb\nX\n"),
        ("\ufeffa\r\nb\r\n", lines(0, 1), "X\nY", "\ufeffX\r\nY\r\nb\r\n"),
        ("héllo", {"type": "chars", "start": 1, "end": 2}, "e", "hello"),
        ("a1 a2", {"type": "regexp", "pattern": r"a(\d)"}, r"\1b", "1b a2"),
        ("x = 1\r\ny\r\n", {"type": "regexp", "pattern": "x.*$"}, 'f("\\n")\nz', 'f("\\n")\r\nz\r\ny\r\n'),
        ("a", {"type": "regexp", "pattern": "z"}, "b", "a"),
    ],
)
def test_edit(root, call, before, selector, replacement, after):
    write_files(root, {"notes/a.md": before})
    assert call("path_edit", "a", selector=selector, replacement=replacement)["changed"] == (before != after)
    assert tree(root) == {"notes/a.md": after.encode()}


@pytest.mark.parametrize(
    "inputs",
    [
        *({"selector": each} for each in (lines(3, 3), lines(-1, 1), lines(1, 0), {"type": "lines"})),
        {"selector": {"type": "regexp", "pattern": "("}},
        {"selector": lines(0, 1), "expected_hash": "0" * 64},
    ],
)
def test_a_wrong_or_stale_edit_changes_nothing(root, call, inputs):
    write_files(root, {"notes/a.md": "a\nb\n"})
    with pytest.raises(ParameterError):
        call("path_edit", "a", replacement="X", **inputs)
    assert tree(root) == {"notes/a.md": b"a\nb\n"}


@given(st.lists(st.text("ab\f ", min_size=1), min_size=1, max_size=5), st.sampled_from(["", "\n"]), st.data())
def test_a_line_edit_is_a_slice_assignment(root, call, items, ending, data):
    start = data.draw(st.integers(0, len(items)))
    end = data.draw(st.integers(start, len(items) + 1))
    write_files(root, {"notes/a.md": ("\n".join(items) + ending).encode()})
    edited = call("path_edit", "a", selector=lines(start, end), replacement="X")["content"]
    assert edited == "\n".join([*items[:start], "X", *items[end:]]) + ending


def test_scouthost_operations_of_one_name_share_a_task(root, call):
    write_files(root, {"notes/a.md": "Hi", "logs/a": "Hi"})
    assert call("shout", "a", times=2)["content"] == "HIHI"
    assert call("shout", "a", kind="log") == {"root": str(root), "text": "hi"}
    assert Host(root).task("ScoutCoder", "shout").schema()["properties"]["times"]["description"] == "How often."


def test_operations_of_one_name_must_agree(root, tmp_path, monkeypatch):
    install_plugin(tmp_path, monkeypatch, "notes", PLUGIN.format("str"))
    with pytest.raises(ParameterError, match="note and log differ in the inputs times"):
        Host(root).job("ScoutCoder", "shout", kind="note", path="a")
