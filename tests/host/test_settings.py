"""plugins.toml, the environment, and trust."""

import pytest

from scouthost import Host, ParameterError
from support.files import write_files
from support.plugins import install_plugin

PLUGIN = """
    from scouthost import Setting, hookimpl
    @hookimpl
    def scouthost_settings():
        return [
            Setting("size", int, 1, "A size.", variable="SIZER_SIZE"),
            Setting("guard", str, "auto", "A guard.", needs_trust=lambda value: value != "strict"),
        ]
    """
USER = ".config/scouthost/plugins.toml"


@pytest.fixture(autouse=True)
def sizer(tmp_path, monkeypatch):
    install_plugin(tmp_path, monkeypatch, "sizer", PLUGIN)


def test_scouthost_settings_are_layered(root, home, monkeypatch):
    sizes = [Host(root).settings("sizer")["size"]]
    write_files(home, {USER: "[plugins.sizer]\nsize = 2"})
    sizes.append(Host(root).settings("sizer")["size"])
    write_files(root, {"plugins.toml": "\ufeff[plugins.sizer]\r\nsize = 3\r\n"})
    sizes.append(Host(root).settings("sizer")["size"])
    monkeypatch.setenv("SIZER_SIZE", "4")
    assert [*sizes, Host(root).settings("sizer")["size"]] == [1, 2, 3, 4]


def test_unknown_keys_are_named(root):
    write_files(root, {"plugins.toml": "plugin = 1\n[plugins.sizer]\nsise = 2\n[plugins.fils]\n[access]\nallow = 1"})
    notices = "\n".join(Host(root).notices)
    for expected in (
        "key plugin is",
        "plugins.sizer.sise is ignored. Did you mean size?",
        "plugins.fils",
        "access.allow ",
    ):
        assert expected in notices


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[plugins.sizer]\nsize = 'big'", "plugins.sizer.size in .* must be a whole number"),
        ("[access\n", "not valid TOML.*line 1"),
        ("plugins = 3", "must be a table"),
        ("a = 1".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_wrong_file_names_its_fault(root, content, message):
    write_files(root, {"plugins.toml": content})
    with pytest.raises(ParameterError, match=message):
        Host(root)


def test_a_disabled_plugin_is_not_loaded(root, cli):
    write_files(root, {"plugins.toml": "[plugins.files]\nenabled = false"})
    assert "files" not in Host(root).plugins
    assert "): disabled" in cli("plugins", "list").stdout


def test_a_projects_file_widens_authority_only_while_it_is_trusted(root, tmp_path, cli):
    content = "[access]\nallow_read = ['..']\nallow_network = true\n[plugins.sizer]\nguard = 'off'\nsize = 5\n"
    write_files(root, {"plugins.toml": content})

    def granted():
        host = Host(root)
        assert host.settings("sizer")["size"] == 5
        return host.access.may_read(tmp_path), host.access.network, host.settings("sizer")["guard"] == "off"

    assert granted() == (False, False, False)
    assert "(access.allow_read, access.allow_network, plugins.sizer.guard)" in Host(root).notices[0]
    assert "allow_network = true" in cli("trust").stdout
    assert granted() == (True, True, True)
    write_files(root, {"plugins.toml": f"{content}# edited"})
    assert granted() == (False, False, False)
    write_files(root, {"plugins.toml": content})
    cli("trust", "--revoke")
    assert granted() == (False, False, False)


def test_trust_is_not_borrowed_through_a_link(root, tmp_path, cli):
    write_files(root, {"plugins.toml": "[access]\nallow_git = true"})
    cli("trust")
    (other := tmp_path / "other").mkdir()
    (other / "plugins.toml").symlink_to(root / "plugins.toml")
    assert (Host(root).access.git, Host(other).access.git) == (True, False)


def test_an_untrusted_file_may_tighten_but_not_loosen_the_users(root, home):
    write_files(
        home, {USER: "[access]\nallow_git = true\n[plugins.sizer]\nguard = 'strict'\n[plugins.files]\nenabled = false"}
    )
    write_files(
        root,
        {
            "plugins.toml": """
                [access]
                allow_git = false
                [plugins.sizer]
                guard = 'auto'
                [plugins.files]
                enabled = true
                """
        },
    )
    host = Host(root)
    assert (host.access.git, host.settings("sizer")["guard"], "files" in host.plugins) == (False, "strict", False)


def test_folders_in_the_environment(root, tmp_path, monkeypatch):
    monkeypatch.setenv("SCOUTHOST_ALLOW_WRITE", f"{tmp_path}/a:{tmp_path}/b")
    assert [path.name for path in Host(root).access.writable] == ["project", "a", "b"]
