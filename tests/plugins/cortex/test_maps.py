import pytest

from scouthost import AccessDenied, Caller, Host, ParameterError, ScouthostError
from support.cortex import Cortex, fingerprint, names_in
from support.files import write_files
from support.plugins import install_plugin


def maps_of(root):
    return {each.name: each.directory.parent.parent for each in Host(root).storage_maps("var/cortex")}


def test_the_read_order(root, home, tmp_path, monkeypatch):
    source = """
        from pathlib import Path
        from scouthost import StorageMap, hookimpl

        @hookimpl
        def scouthost_storage_maps(host, store):
            return [StorageMap("team", host.root / "team" / store)]
    """
    install_plugin(tmp_path, monkeypatch, "team", source)
    yaml = "maps:\n  zeta: ../z\n  2024:\n    dir: ~/old\n  lib:\n    dir: ../library\n"
    write_files(root, {"etc/cortex_path_map.yaml": yaml})
    assert list(maps_of(root).items()) == [
        ("current", root),
        ("lib", root.parent / "library"),
        ("user", home / ".scout"),
        ("zeta", root.parent / "z"),
        ("2024", home / "old"),
        ("team", root / "team"),
    ]
    assert Host(root).storage_maps("workflows")[1].directory == root / "workflows"


def test_a_map_that_two_plugins_claim_is_refused(root, tmp_path, monkeypatch):
    source = """
        from scouthost import StorageMap, hookimpl

        @hookimpl
        def scouthost_storage_maps(host, store):
            return [StorageMap("user", host.root / "team" / store)]
    """
    install_plugin(tmp_path, monkeypatch, "team", source)
    with pytest.raises(ScouthostError, match="map user of var/cortex is claimed for both"):
        Cortex(root).list()


def test_lib_is_the_repository_or_the_chat_anchor(root, monkeypatch):
    write_files(root, {".git/HEAD": "", "cortex_path_map.yaml": "maps: {near: near}", "sub/x": ""})
    assert maps_of(root / "sub").items() >= {("current", root / "sub"), ("lib", root), ("near", root / "near")}
    write_files(root.parent, {"chat/cortex_path_map.yaml": "maps: {far: far}"})
    monkeypatch.setenv("SCOUT_CHAT_DIR", str(chat := root.parent / "chat"))
    assert maps_of(root).items() >= {("current", root), ("lib", chat), ("far", chat / "far")}


def test_ambiguity_is_always_shown(cortex, other):
    cortex.write(path="a", content="word ours")
    other.write(path="a", content="word theirs")
    note = f"[note] a exists in more than one path map; using :current ({cortex.artifacts}/a | {other.artifacts}/a)"
    assert cortex.read(name="a") == f"{note}\n# lines 1-1 of 1 (end)\nword ours"
    assert cortex.text("a", map=":other") == "word theirs"
    assert cortex.rows() == [("a", "current"), ("a", "other")]
    assert cortex.found("word") == ["a", "a"]
    assert note in cortex.history(name="a")
    assert note in cortex.write(path="a", content="x")
    assert note in cortex.remove(type="artifacts", name="a")
    assert cortex.read(name="a") == "# lines 1-1 of 1 (end)\nword theirs"


@pytest.mark.parametrize("alias", ["", "  alias: ../other\n"])
def test_read_only_stops_every_change(cortex, root, other, alias):
    other.write(path="a", content="one")
    other.brief(conversation="b", prompt="p", agent="default")
    write_files(other.store, {"conversations/c": "user: hello"})
    cortex.write(path="own", content="x")
    write_files(root, {"cortex_path_map.yaml": f"maps:\n{alias}  other: {{dir: ../other, read_only: true}}"})
    before = fingerprint(other.store)
    for change in (
        lambda: cortex.write(path="a", content="x"),
        lambda: cortex.write(path="a", content="x", mode="append"),
        lambda: cortex.edit(name="a", find="one", replace="x"),
        lambda: cortex.restore(name="a", version=1),
        lambda: cortex.rename(type="artifacts", name="a", new_name="z"),
        lambda: cortex.remove(type="briefs", name="b"),
        lambda: cortex.move(type="artifacts", name="a", to="current"),
        lambda: cortex.move(type="artifacts", name="own", to="other"),
        lambda: cortex.brief(conversation="b", prompt="p", agent="default"),
        lambda: cortex.turn(conversation="c", prompt="p"),
    ):
        with pytest.raises(AccessDenied, match="read-only"):
            change()
    assert cortex.text("a") == "one"
    assert cortex.found("one") == ["a"]
    assert fingerprint(other.store) == before


def test_read_only_holds_through_a_link_to_a_type_folder(cortex, root, other):
    other.write(path="a", content="one")
    write_files(root, {"cortex_path_map.yaml": "maps: {other: {dir: ../other, read_only: true}}"})
    cortex.store.mkdir(parents=True)
    cortex.artifacts.symlink_to(other.artifacts)
    with pytest.raises(AccessDenied, match="read-only"):
        cortex.write(path="a", content="two")


@pytest.mark.parametrize("granted", ["", "var/cortex"])
def test_a_bad_map_file_opens_no_granted_store_to_file_tools(root, other, granted):
    other.write(path="a", content="one")
    write_files(root, {"cortex_path_map.yaml": "maps: [other"})
    host = Host(root, allow_write=[other.host.root / granted])
    with pytest.raises(AccessDenied, match="use cortex_write"):
        host.job("ComputerUse", "write", path=str(other.artifacts / "a"), content="x").run()


def test_read_only_holds_over_mcp_while_its_map_awaits_trust(root):
    write_files(root.parent, {".git/HEAD": "", "var/cortex/artifacts/a": "one"})
    write_files(root, {"cortex_path_map.yaml": "maps: {shared: {dir: .., read_only: true}}"})
    cortex = Cortex(root, caller=Caller(client="editor"))
    with pytest.raises(AccessDenied, match=":lib is read-only"):
        cortex.write(path="a", content="two")
    assert cortex.text("a") == "one"


def test_order_and_settings(root, other, monkeypatch, cli):
    Cortex(root).write(path="a", content="ours")
    other.write(path="a", content="theirs")
    write_files(root, {"cortex_path_map.yaml": "order: [other]\nmaps: {other: ../other}"})
    assert Cortex(root).rows() == [("a", "other")]
    (cortex := Cortex(root)).write(path="b", content="x")
    assert "not in the read order" in cortex.job.warnings[0]

    write_files(root, {"plugins.toml": '[plugins.cortex]\nread_maps = "other, current"\nwrite_map = "other"'})
    assert Cortex(root).host.settings("cortex")["write_map"] == "current"  # a clone may not redirect writes
    cli("trust")
    Cortex(root).write(path="c", content="x")
    assert Cortex(root).rows() == [("a", "other"), ("c", "other"), ("a", "current"), ("b", "current")]
    monkeypatch.setenv("SCOUTHOST_CORTEX_READ_MAPS", "current")
    assert Cortex(root).text("a") == "ours"


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        ("maps:\n\ta: b", "not valid YAML.*line 2"),
        ("maps:\n  a: x\n  a: y", "duplicate key"),
        (b"maps: {a: caf\xe9}", "UTF-8"),
        ("maps: {a: {dir: x, readonly: true}}", "Did you mean read_only"),
        ("maps: {a: {dir: x, read_only: maybe}}", "true or false"),
        ("map: {a: x}", "Did you mean maps"),
        ("maps: [a]", "key: value"),
        ("maps: {a: {read_only: true}}", "has no dir"),
        ("maps: {a: ../a/var/cortex/}", "root of its project"),
        ("maps: {current: x}", "always this project"),
        ("order: [current, usr]", "Did you mean user"),
        ("order: ','", "must list the names"),
        ("maps:\n  a: {dir: x, read_only: true}\n  :a: x", "both a and :a"),
        ('maps: {a: "\\ud800"}', "needs one path"),
        ('maps: {a: "\\U99999999"}', "not valid YAML"),
    ],
)
def test_a_bad_map_file_is_explained_and_harms_no_other_tool(cortex, root, yaml, message):
    write_files(root, {"cortex_path_map.yaml": yaml})
    with pytest.raises(ParameterError, match=message):
        cortex.list()
    cortex.host.job("ComputerUse", "write", path="x", content="x").run()
    assert cortex.host.plugins.faults == []


@pytest.mark.parametrize(
    "yaml",
    [
        b"\xef\xbb\xbfmaps:\r\n  other:\r\n    dir: ../other/\r\n    read_only: yes\r\n",
        "---\n:maps:\n  :other:\n    :dir: '../other'\n    :read_only: True\n",
        "maps: {other: {dir: ../other, read_only: true}}".encode("utf-16"),
    ],
)
def test_a_map_file_as_people_save_it(root, other, yaml):
    write_files(root, {"cortex_path_map.yaml": yaml})
    last = Host(root).storage_maps("var/cortex")[-1]
    assert (last.name, last.directory, last.writable) == ("other", other.store, False)


def test_a_map_that_points_nowhere_is_named(cortex, root):
    write_files(root, {"cortex_path_map.yaml": "maps: {gone: ../typo}"})
    cortex.list()
    assert "typo, which does not exist" in cortex.job.warnings[0]
    checks = cortex.host.plugins.contributions("scouthost_checks", host=cortex.host)
    assert [check.level for plugin, check in checks if plugin == "cortex"] == ["warning"]


def test_a_map_file_with_the_other_ending_is_named(cortex, root):
    write_files(root, {"cortex_path_map.yml": "maps: {other: ../other}"})
    cortex.list()
    assert cortex.job.warnings == [f"{root}/cortex_path_map.yml is not read. Rename it to cortex_path_map.yaml."]


def test_over_mcp_a_store_that_is_a_link_needs_a_grant(root, other):
    other.write(path="a", content="x")
    (root / "cortex_path_map.yaml").unlink()
    (root / "var").mkdir()
    (root / "var/cortex").symlink_to(other.store)
    caller = Caller(client="editor")
    assert Cortex(root).text("a") == Cortex(root, caller=caller, allow_write=[other.store]).text("a") == "x"
    assert Cortex(root, caller=caller).rows() == []
    with pytest.raises(AccessDenied, match="--allow-write"):
        Cortex(root, caller=caller).write(path="b", content="x")


def test_rename_takes_the_history_along_and_prunes(cortex, other):
    for text in ("one", "two"):
        cortex.write(path="old/deep/a", content=text)
    other.write(path="taken", content="x")
    with pytest.raises(ParameterError, match="already exists in :other"):
        cortex.rename(type="artifacts", name="old/deep/a", new_name="taken")
    assert cortex.rename(type="artifacts", name="old/deep/a", new_name="b") == "Renamed: old/deep/a -> b (:current)"
    assert list(cortex.versions("b")[-1]) == ["job", "agent", "mode", "renamed_from", "timestamp"]
    assert cortex.all_texts("b") == ["one", "two", "two"]
    assert sorted(path.name for path in cortex.artifacts.iterdir()) == ["b", "b.files", "b.info"]


def test_move_takes_the_history_along(cortex, other):
    for text in ("one", "two"):
        cortex.write(path="d/a", content=text)
    assert "no-op" in cortex.move(type="artifacts", name="d/a", to="lib")
    assert cortex.move(type="artifacts", name="d/a", to=":other") == "Moved: d/a from :current to :other"
    assert list(other.versions("d/a")[-1].items())[2:5] == [("mode", "move"), ("from", "current"), ("to", "other")]
    assert other.all_texts("d/a") == ["one", "two", "two"]
    assert names_in(cortex.artifacts) == []


def test_move_never_overwrites(cortex, other):
    cortex.write(path="a", content="ours")
    other.write(path="a", content="theirs")
    for to, message in (("other", "already exists in :other"), ("othre", "Did you mean other")):
        with pytest.raises(ParameterError, match=message):
            cortex.move(type="artifacts", name="a", to=to)
    assert (cortex.text("a"), other.text("a")) == ("ours", "theirs")


@pytest.mark.parametrize("name", ["a.info", "a.files/x"])
def test_a_move_never_makes_a_resource_the_sidecar_of_another(cortex, other, name):
    write_files(cortex.artifacts, {name: "ours"})
    write_files(other.artifacts, {"a": "theirs"})
    with pytest.raises(ParameterError, match="would pass for a sidecar of artifacts/a"):
        cortex.move(type="artifacts", name=name, to="other")
    (other.artifacts / "a").unlink()
    cortex.move(type="artifacts", name=name, to="other")
    assert cortex.rows() == [(name, "other")]


def test_a_brief_keeps_its_sidecar_and_remove_takes_both(cortex, other):
    cortex.brief(conversation="a", prompt="p", agent="Worker")
    cortex.rename(type="briefs", name="a", new_name="d/b")
    cortex.move(type="briefs", name="d/b", to="other")
    assert names_in(other.store / "briefs") == ["d", "d/b", "d/b.info"]
    assert other.remove(type="briefs", name="d/b") == (
        "Removed: 2 items (var/cortex/briefs/d/b, var/cortex/briefs/d/b.info)"
    )
    assert names_in(cortex.store) == ["briefs"]
    assert [path.name for path in (other.store / "briefs").iterdir()] == [".removed"]
