import dataclasses
import errno
import os
from functools import partial

import pytest

from scouthost import AccessDenied, Host, ParameterError, TaskError
from scouthost_delegate import DeliveryStage, rlm, using
from support.files import write_files

stage_delivery = rlm.workflow.stage_delivery
FILES = ["report.py", "lib/units.py"]


@pytest.fixture(autouse=True)
def workspace(root, monkeypatch):
    monkeypatch.chdir(root)
    write_files(root, {"shop/report.py": "import lib.units\n", "shop/lib/units.py": "KG = 1\n", "shop/notes.txt": "x"})


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_a_declaration_is_staged_where_the_call_says(root):
    files = [{"path": "./report.py", "dependencies": ["lib//units.py"]}, {"path": "lib/units.py"}]
    contract = {"delivery": {"workspace": "shop", "consumer_root": "site", "mode": "python-script", "files": files}}
    stage = stage_delivery(contract["delivery"], "staged")
    needs = (("report.py", ("lib/units.py",)),)
    assert stage == DeliveryStage(str(root / "shop"), str(root / "staged"), tuple(FILES), needs)
    assert listing(root / "staged") == ["lib", "lib/units.py", "report.py"]
    assert not (root / "site").exists()
    with pytest.raises(dataclasses.FrozenInstanceError):
        stage.files = ()


def test_explicit_files_and_mapping_the_stage_back_to_a_declaration(root):
    write_files(root, {"site/other.txt": "stays"})
    cycle = {"report.py": ["lib/units.py"], "lib/units.py": ["report.py"]}
    stage = stage_delivery(workspace="shop", destination=root / "site", files=FILES, dependencies=cycle)
    assert listing(root / "site") == ["lib", "lib/units.py", "other.txt", "report.py"]

    needs = dict(stage.dependencies)
    declaration = {
        "workspace": stage.workspace,
        "consumer_root": stage.destination,
        "files": [{"path": name, "dependencies": list(needs.get(name, ()))} for name in stage.files],
    }
    assert stage_delivery(declaration, "again") == dataclasses.replace(stage, destination=str(root / "again"))


def test_content_and_rwx_bits_are_copied_and_inner_links_become_files(root):
    (root / "shop/report.py").chmod(0o4751)
    (root / "shop/blob").write_bytes(blob := os.urandom(2_500_000))
    (root / "shop/alias").symlink_to("blob")
    stage_delivery("shop", "site", ["report.py", "alias"])
    assert (root / "site/report.py").stat().st_mode & 0o7777 == 0o751
    assert not (root / "site/alias").is_symlink()
    assert (root / "site/alias").read_bytes() == blob


def test_an_empty_list_creates_nothing(root):
    assert stage_delivery("shop", "site", []).files == ()
    assert not (root / "site").exists()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"files": None}, TypeError, "never guessed"),
        ({"files": "report.py"}, TypeError, "list of strings"),
        ({"files": [3]}, TypeError, "list of strings"),
        ({"workspace": 3}, TypeError, "must be paths"),
        ({"dependencies": {"report.py": "lib/units.py"}}, TypeError, "list of strings"),
        ({"workspace": {"workspace": "shop", "files": [{"path": 3}]}, "files": None}, TypeError, r"files\[0\].path"),
        ({"workspace": {"workspace": "shop", "files": [], "skip": []}, "files": None}, ValueError, "delivery.skip"),
        ({"workspace": {"workspace": "shop", "files": []}}, ValueError, "not both"),
        *(({"files": [bad]}, ValueError, "relative path") for bad in ("", ".", "/shop/a", "lib/../report.py", "a\0")),
        ({"files": ["report.py", "./report.py"]}, ValueError, "listed twice"),
        ({"files": ["lib/units.py", "lib"]}, ValueError, "listed as a file"),
        ({"dependencies": {"report.py": [], "./report.py": []}}, ValueError, "given twice"),
        ({"dependencies": {"report.py": ["notes.txt"]}}, ValueError, "not among the files"),
        ({"dependencies": {"notes.txt": []}}, ValueError, "not among the files"),
        ({"workspace": "absent"}, FileNotFoundError, "workspace absent"),
        ({"files": [*FILES, "absent.py"]}, FileNotFoundError, "absent.py"),
        ({"files": [*FILES, "escape"]}, ValueError, "out of the workspace"),
        ({"files": ["report.py", "lib"]}, ValueError, "not a regular file"),
        ({"files": ["pipe"]}, ValueError, "not a regular file"),
        ({"workspace": "shop/notes.txt"}, NotADirectoryError, "not a directory"),
        ({"destination": "plain.txt/below"}, NotADirectoryError, "plain.txt"),
        ({"destination": "linked"}, ValueError, "symbolic link"),
        ({"destination": "holds_link"}, ValueError, "symbolic link"),
        ({"destination": "same"}, FileExistsError, "replaces nothing"),
        ({"destination": "dangling"}, FileExistsError, "replaces nothing"),
        ({"destination": "../elsewhere"}, AccessDenied, "--allow-write"),
        ({"destination": "var/delegate"}, AccessDenied, "read-only"),
    ],
)
def test_a_refusal_creates_nothing(root, arguments, error, message):
    write_files(root, {"plain.txt": "x", "same/lib/units.py": "KG = 1\n", "holds_link/a": "", "dangling/a": ""})
    links = {"shop/escape": "plain.txt", "linked": "dangling", "holds_link/lib": "same", "dangling/report.py": "gone"}
    for link, target in links.items():
        (root / link).symlink_to(root / target)
    os.mkfifo(root / "shop/pipe")
    before = listing(root)
    with pytest.raises(error, match=message) as raised:
        stage_delivery(**{"workspace": "shop", "destination": "site", "files": FILES} | arguments)
    assert isinstance(raised.value, ParameterError)
    assert [name for name in listing(root) if not name.startswith("var")] == before


def test_a_link_above_the_destination_is_resolved_and_a_tilde_is_the_home(root, home):
    (home / "real").mkdir()
    (home / "link").symlink_to("real")
    with using(Host(root, allow_write=[home])):
        assert stage_delivery("shop", "~/link/site", FILES).destination == str(home.resolve() / "real/site")
    assert (home / "real/site/lib/units.py").read_text() == "KG = 1\n"


def test_a_failure_while_copying_leaves_nothing_so_a_retry_works(root, monkeypatch):
    write_files(root, {"site/other.txt": "stays"})

    def disk_fills_up(place, source, target):
        if str(target).endswith("site/report.py"):
            assert (root / "site/lib/units.py").exists()
            raise OSError(errno.ENOSPC, "No space left on device")
        place(source, target)

    with monkeypatch.context() as patch:
        for name in ("link", "replace"):
            patch.setattr(os, name, partial(disk_fills_up, getattr(os, name)))
        with pytest.raises(TaskError, match="No space left"):
            stage_delivery("shop", "site", FILES)
    assert listing(root / "site") == ["other.txt"]
    stage_delivery("shop", "site", FILES)
    Host(root).undo()
    assert listing(root / "site") == ["other.txt"]


@pytest.mark.parametrize("moment", ["fsync", "link"])
def test_a_file_that_another_program_makes_meanwhile_is_not_replaced(root, monkeypatch, moment):
    """The first `fsync` ends a copy into the journal, and the first `link` puts one in place."""
    (root / "site").mkdir()
    system_call = getattr(os, moment)

    def after_the_other_program(*arguments):
        (root / "site/report.py").write_text("theirs")
        return system_call(*arguments)

    monkeypatch.setattr(os, moment, after_the_other_program)
    with pytest.raises(FileExistsError, match="replaces nothing"):
        stage_delivery("shop", "site", FILES)
    assert listing(root / "site") == ["report.py"]
    assert (root / "site/report.py").read_text() == "theirs"
