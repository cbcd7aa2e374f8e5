import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scouthost import AccessDenied, ParameterError, markdown_sections
from scouthost_docs.readme import with_entry
from support.files import write_files
from support.scoutcoder import WORKFLOW, task_file

pytestmark = pytest.mark.slow

FENCED = "````md\n```\n# Tasks\n## f\n```\n````\n\n~~~\n## g\n~~~\n\n    ## f\n\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "# Tasks\n\n## f\n\nNew.\n"),
        ("# Title", "# Title\n\n# Tasks\n\n## f\n\nNew.\n"),
        ("# Tasks\n## e\nE.\n# End\n## f\n", "# Tasks\n## e\nE.\n\n## f\n\nNew.\n\n# End\n## f\n"),
        ("# Tasks\n\n## f\n\nOld.\n\n### More\n\n## ff\nG.", "# Tasks\n\n## f\n\nNew.\n\n## ff\nG."),
        ("Tasks\n=====\n\n## `f`", "Tasks\n=====\n\n## `f`\n\nNew.\n"),
        (FENCED, f"{FENCED}# Tasks\n\n## f\n\nNew.\n"),
        (f"# Tasks\n\n## e\n\n{FENCED}", f"# Tasks\n\n## e\n\n{FENCED}## f\n\nNew.\n"),
        (f"# Tasks\n\n## f\n\n{FENCED}## g\n", "# Tasks\n\n## f\n\nNew.\n\n## g\n"),
        ("\ufeff# Tasks\r\n\r\n## f\r\nOld.\r\n## g\r\n", "\ufeff# Tasks\r\n\r\n## f\r\n\r\nNew.\r\n\r\n## g\r\n"),
        ("[a]\n# Tasks\n## f\nOld.\n\n[a]: a.md\n", "[a]\n# Tasks\n## f\n\nNew.\n\n[a]: a.md\n"),
    ],
)
def test_only_the_tasks_own_entry_changes(coder, root, before, after):
    write_files(root, {"README.md": before.encode()} if before else {})
    coder.document_task(task_name="f", documentation="\nNew.\n")
    assert (root / "README.md").read_bytes().decode() == after
    assert coder.document_task(task_name="f", documentation="New.")["action"] == "replaced"
    assert (root / "README.md").read_bytes().decode() == after


@pytest.mark.parametrize(
    ("readme", "name", "documentation", "message"),
    [
        (b"", "f", "Text.\n\n## g\n", "start it with ###"),
        (b"", "f", "Text\n---\n", "start it with ###"),
        (b"", "f", "```\ncode", "never closed"),
        (b"", "f", " \n", "must be text"),
        (b"", "f\n# g", "Text.", "not a task's name"),
        (b"# Tasks\n## f\n```\n## g\nKeep me.\n", "f", "Text.", "never closed"),
        (b"<!--\n", "f", "Text.", "never closed"),
        (b"# Tasks\n## f\n## f\n", "f", "Text.", "2 entries"),
        ("é".encode("cp1252"), "f", "Text.", "Save it as UTF-8"),
    ],
)
def test_what_would_harm_other_entries_is_refused(coder, root, readme, name, documentation, message):
    write_files(root, {"README.md": readme})
    with pytest.raises(ParameterError, match=message):
        coder.document_task(task_name=name, documentation=documentation)
    assert (root / "README.md").read_bytes() == readme


def test_a_new_readme_beside_one_of_another_format_is_warned_of(coder, root):
    write_files(root, {"README.rst": "Mine", "share/tasks/f.py": task_file("f")})
    coder.document_task(task_name="f", documentation="Text.")
    assert ["in place of README.rst" in each for each in coder.job.warnings] == [True]


def test_a_readme_that_links_out_of_the_project_is_refused(coder, root):
    (root / "README.md").symlink_to(root.parent / "far.md")
    with pytest.raises(AccessDenied):
        coder.document_task(task_name="f", documentation="Text.")


def test_the_entry_describes_a_promoted_task_but_not_a_draft_and_can_be_undone(coder, root, host):
    write_files(root, {"share/tasks/f.py": task_file("f")})
    assert coder.document_task(task_name="f", documentation="From the README.")["action"] == "added"
    assert (coder.job.warnings, host.task("Demo", "f").description) == ([], "Of f.")
    write_files(root, {"workflow.py": WORKFLOW + coder.path_promote(kind="task", path="f")["wiring"]})
    assert host.task("Demo", "f").description == "From the README."
    before = (root / "README.md").read_text()
    coder.document_task(task_name="ff", documentation="A slip.")
    assert "offers no task ff" in coder.job.warnings[0]
    host.undo()
    assert (root / "README.md").read_text() == before


LINES = ["# Tasks", "# Other", "## f", "## g", "### h", "```", "~~~", "text", "", "---", "> ## f", "- item", "  ```"]
TEXTS = st.lists(st.sampled_from([*LINES, "<div>", "    ## f", "[a]: b"]), max_size=10).map("\n".join)


@settings(max_examples=120)
@given(st.sampled_from(["", "# Tasks\n## f\n"]), TEXTS, st.sampled_from(["Text.", "```\n## g\n```", "    code", "- a"]))
def test_whatever_the_readme_holds_the_other_sections_stay(start, rest, body):
    def sections(text):
        return [(each.title, text[each.body : each.end].strip()) for each in markdown_sections(text) if each.level == 2]

    try:
        after, is_new = with_entry(readme := start + rest, "f", body)
    except ParameterError:
        return
    old, new = sections(readme), sections(after)
    assert len(new) == len(old) + is_new
    assert [each for each in new if each[0] != "f"] == [each for each in old if each[0] != "f"]
    assert any(title == "f" and text.startswith(body.strip()) for title, text in new)
    assert with_entry(after, "f", body)[1] is False
