import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scouthost import ParameterError
from scouthost_authoring.test_files.names import to_file, to_name

PAIRS = [
    ("task/greet_user", "task/greet_user", "tasks/test_greet_user"),
    ("task/text/wrap", "task/text/wrap", "tasks/text/test_wrap"),
    ("helper/slug", "helper/slug", "helpers/test_slug"),
    ("entity/DemoWidget", "entity/DemoWidget", "entity/test_DemoWidget"),
    ("entity/demo_widget", "entity/demo_widget", "entity/test_demo_widget"),
    ("entity_property/TF/tag_palette", "entity_property/TF/TF.tag_palette", "entity/TF/test_tag_palette"),
    ("entity_property/a_b/c_d", "entity_property/a_b/a_b.c_d", "entity/a_b/test_c_d"),
    ("integration/rt", "integration/rt", "integration/test_rt"),
    ("python_task/mine", "python_task/mine", "python_task/test_mine"),
    ("speed/big", "speed/big", "speed/test_big"),
    ("loose", "loose", "test_loose"),
    ("task/conftest", "task/conftest", "tasks/conftest"),
]


@pytest.mark.parametrize(("name", "draft", "promoted"), PAIRS)
def test_a_test_keeps_its_name_at_both_locations(coder, name, draft, promoted):
    assert coder.path_write(kind="test_file", path=name, content="x")["target_file"] == f"share/test/{draft}.py"
    assert coder.path_list(kind="test_file") == [name]
    assert coder.path_promote(kind="test_file", path=name)["promotion_target"] == f"test/Demo/{promoted}.py"
    assert coder.path_list(kind="test_file", location="project") == [name]
    assert coder.path_read(kind="test_file", path=name, location="project")["content"] == "x"


def test_the_python_location_hosts_one_tier_with_no_folder_for_it(coder):
    written = coder.path_write(kind="test_file", path="python_task/mine", location="python", content="")
    assert written["target_file"] == "python/test/test_mine.py"
    assert coder.path_list(kind="test_file", location="python") == ["python_task/mine"]
    with pytest.raises(ParameterError, match="hosts only the python_task tier"):
        coder.path_write(kind="test_file", path="task/mine", location="python", content="")


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("tasks/x", "task/x"),
        ("helpers/x", "helper/x"),
        ("entity/TF/x", "entity_property/TF/x"),
        ("entity_property/x", "entity_property/<Type>/<property>"),
    ],
)
def test_a_name_that_would_share_a_file_is_refused_with_the_right_one(coder, name, cure):
    with pytest.raises(ParameterError, match=cure):
        coder.path_write(kind="test_file", path=name, location="project", content="")


WORDS = "task tasks helper helpers entity entity_property python_task TF TF.x x test_x test_ conftest test_conftest"
PATHS = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=4).map("/".join)
LOCATIONS = st.sampled_from(["tmp", "project", "python"])


@settings(max_examples=250)
@given(PATHS, LOCATIONS)
def test_the_mapping_is_one_to_one(path, location):
    if (name := to_name(path, location)) is not None:
        assert to_file(name, location) == path
    try:
        file = to_file(path, location)
    except ParameterError:
        return
    assert to_name(file, location) == path
