"""Typed inputs and results, through the one check that every door uses."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import Host, ParameterError, TaskError
from support.files import write_files
from support.plugins import install_plugin
from support.projects import write_workflow

SOURCE = '''
class Colour(enum.Enum):
    RED = "red"

@attrs.frozen
class Point:
    x: int = attrs.field(validator=attrs.validators.ge(0))
    tags: list[str] = attrs.Factory(list)

@attrs.frozen
class Shape:
    corners: list[Point]
    texture: InputFile | None = None

@task
def show(
    text: str = "", count: int = 0, ratio: float = 0.5, flag: bool = False, mode: Literal["a", "b"] = "a",
    maybe: int | None = 3, numbers: list[int] = [], table: dict[str, float] = {}, shape: Shape | None = None,
    colour: Colour = Colour.RED, either: Literal["concat"] | bool = True, anything: Any = None, only: str = "text",
) -> str:
    """Show one input.

    Args:
        count: How many,
            at most.
    """
    return repr(locals()[only])

@task
def echo(value: Any) -> Any:
    return value

@task
def same_text(text: str) -> str:
    return text
'''

ACCEPTED = [
    ("text", "  007 ", "'  007 '"),
    ("count", "12", "12"),
    ("count", 12.0, "12"),
    ("ratio", 2, "2.0"),
    ("ratio", float("inf"), "inf"),
    ("flag", "false", "False"),
    ("mode", "b", "'b'"),
    ("maybe", None, "None"),
    ("count", None, "0"),
    ("numbers", "[1, 2]", "[1, 2]"),
    ("numbers", (1, "2"), "[1, 2]"),
    ("table", '{"a": 1}', "{'a': 1.0}"),
    ("shape", {"corners": [{"x": 1}]}, "Shape(corners=[Point(x=1, tags=[])], texture=None)"),
    ("colour", "red", "<Colour.RED: 'red'>"),
    ("either", False, "False"),
    ("either", "concat", "'concat'"),
    ("anything", {"a": [None]}, "{'a': [None]}"),
]
REFUSED = [
    ("text", 7, "text must be text, not 7"),
    ("count", True, "count must be a whole number"),
    ("count", "1.5", "count must be a whole number"),
    ("ratio", "nan", "ratio must be a number"),
    ("flag", "perhaps", "true or false"),
    ("mode", "c", 'one of "a", "b"'),
    ("numbers", "1,2", "must be a list"),
    ("numbers", [1, "x"], r"numbers\[1\] must be"),
    ("table", [1], "JSON object"),
    ("shape", {"corners": [{"x": 1, "tag": []}]}, r"shape.corners\[0\].tag is not a field of Point. Did you mean tags"),
    ("shape", {"corners": [{}]}, r"shape.corners\[0\].x is missing"),
    ("shape", {"corners": [{"x": -1}]}, "not a valid Point"),
    ("shape", {"corners": [], "texture": "../x"}, "outside the folders"),
    ("anything", object(), "JSON value"),
    ("cuont", 1, "Did you mean count"),
]


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    root = tmp_path_factory.mktemp("typed")
    write_workflow(root, SOURCE)
    return Host(root)


@pytest.mark.parametrize(("name", "value", "seen"), ACCEPTED)
def test_accepted(typed, name, value, seen):
    assert typed.job("W", "show", only=name, **{name: value}).run() == seen


@pytest.mark.parametrize(("name", "value", "message"), REFUSED)
def test_refused(typed, name, value, message):
    with pytest.raises(ParameterError, match=message):  # noqa: PT012
        job = typed.job("W", "show", **{name: value})
        if "valid Point" in message:  # a class's own checks run where its code is
            job.run()


def test_schema_is_valid_plain_and_described(typed):
    schema = typed.task("W", "show").schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["properties"]["count"] == {"type": "integer", "description": "How many, at most.", "default": 0}
    assert schema["properties"]["shape"]["properties"]["corners"]["items"]["required"] == ["x"]
    assert not any(word in json.dumps(schema) for word in ("anyOf", "oneOf", "$ref", '"null"'))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@given(st.lists(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)))
def test_json_survives_a_run_and_a_replay(typed, value):
    assert [repr(typed.job("W", "echo", value=value).run()) for _ in range(2)] == [repr(value)] * 2


@given(st.text(st.characters()))
def test_text_survives_a_run_and_a_replay(typed, text):
    assert [typed.job("W", "same_text", text=text).run() for _ in range(2)] == [text, text]


@pytest.mark.parametrize(
    ("returns", "expression", "result", "stored"),
    [
        ("Lines", "['a', '', 'b']", ["a", "", "b"], b"a\n\nb\n"),
        ("bytes", r"b'\xff\0'", b"\xff\0", b"\xff\0"),
        ("dict[int, str]", "{1: 'é'}", {1: "é"}, '{"1": "é"}'.encode()),
        ("tuple[int, str]", "(1, 'a')", (1, "a"), b'[1, "a"]'),
        ("str | None", "None", None, b"null"),
        ("tuple[int, str, bool]", "(2.7, None, 0)", (2.7, None, 0), b"[2.7, null, 0]"),
        ("tuple[str, int | float]", "('a', 1.5)", ("a", 1.5), b'["a", 1.5]'),
    ],
)
def test_result_types(root, host, returns, expression, result, stored):
    write_workflow(root, f"@task\ndef make() -> {returns}:\n    return {expression}")
    job = host.job("W", "make")
    assert [job.run(), job.run(), job.replayed, job.path.read_bytes()] == [result, result, True, stored]


def test_a_result_is_rebuilt_as_far_as_its_annotation_tells(root, host):
    source = """
        import collections, typing
        class Pair(typing.NamedTuple):
            left: "int"
            right: "Pair | None" = None
        Plain = collections.namedtuple("Plain", "x")
        @attrs.frozen
        class Whole:
            pair: Pair
            plain: Plain
            mixed: Pair | str
            by_flag: dict[bool, int]
            by_number: dict[int | None, int]
            when: time.struct_time
        @task
        def make() -> Whole:
            return Whole(Pair(1, Pair(2)), Plain(3), "text", {True: 1}, {1: 2, None: 3}, time.gmtime(0))
    """
    write_workflow(root, source)
    whole = host.job("W", "make").run()
    assert (whole.pair.right.left, whole.plain.x, whole.mixed, whole.when[0]) == (2, 3, "text", 1970)
    assert (whole.by_flag, whole.by_number) == ({True: 1}, {1: 2, None: 3})


def test_a_file_result_is_moved_from_the_jobs_folder_and_copied_from_elsewhere(root, host):
    write_workflow(
        root,
        """
        @task(extension="md")
        def made(job: Context) -> Path:
            (job.files / "x").write_text("made")
            return job.files / "x"
        @task
        def found(file: InputFile) -> Path:
            return file
        """,
    )
    (root / "mine").write_text("mine")
    made, found = host.job("W", "made").run(), host.job("W", "found", file="mine").run()
    assert (made.suffix, made.read_text(), found.read_text()) == (".md", "made", "mine")
    assert (root / "mine").read_text() == "mine"


@pytest.mark.parametrize(
    ("returns", "expression", "message"),
    [
        ("str", "1", "returned int"),
        ("dict[str, int]", "None", "returned NoneType"),
        ("dict", "{'a': object()}", "not JSON"),
        ("Lines", r"['a\nb']", "holds a newline"),
    ],
)
def test_a_result_that_cannot_be_stored_fails_the_job(root, host, returns, expression, message):
    write_workflow(root, f"@task\ndef make() -> {returns}:\n    return {expression}")
    job = host.job("W", "make")
    with pytest.raises(TaskError, match=message):
        job.run()
    assert job.status == "error"


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("x", "has no type"),
        ("x: set[int]", "not an input type"),
        ("help: str", "reserves"),
        ("*x: int", "by name"),
        ("x: Annotated[int, Dep('good')] | None", "the whole annotation"),
    ],
)
def test_a_wrong_signature_is_a_fault_with_its_line(root, host, signature, message):
    write_workflow(root, f"@task\ndef bad({signature}):\n    pass\n@task\ndef good():\n    return 1")
    with pytest.raises(ParameterError, match=rf"workflow.py:\d+: .*{message}"):
        host.job("W", "bad")
    assert host.job("W", "good").run() == 1


def test_scouthost_result_types_adds_a_class_as_result_and_input(root, tmp_path, monkeypatch):
    module = install_plugin(
        tmp_path,
        monkeypatch,
        "words",
        """
        from scouthost import ResultType, hookimpl
        class Words(list):
            pass
        @hookimpl
        def scouthost_result_types():
            save = lambda words, path: path.write_text(" ".join(words))
            return [ResultType("words", Words, "words", save, lambda path: Words(path.read_text().split()))]
        """,
    ).stem
    write_workflow(root, f"from {module} import Words\n@task\ndef turn(words: Words) -> Words:\n    return words[::-1]")
    write_files(root, {"in.words": "a b"})
    host = Host(root)
    turned = host.job("W", "turn", words="in.words")
    assert (turned.run(), turned.path.suffix) == (["b", "a"], ".words")
    assert host.job("W", "turn", words=turned).run() == ["a", "b"]
    assert host.job("W", "turn", words=turned.run()).run() == ["a", "b"]
