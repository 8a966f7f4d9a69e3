import os

import pytest

from memoryd.api.errors import MemorydError
from memoryd.system.paths import State, find_root, relocation_variables


@pytest.mark.parametrize(
    ("files", "start", "root"),
    [
        ("memoryd.toml a/MEMORY.md", "a", ""),
        ("MEMORY.md a/memory/x.md", "a", "a"),
        (".git/HEAD MEMORY.md 笔记/memory/x.md", "笔记/memory", ""),
        ("MEMORY.md a/.git/HEAD a/memory.md a/b/memory/x.md", "a/b", "a"),
        ("memory/MEMORY.md", "memory", ""),
    ],
)
def test_the_root_is_found_from_below(folder, monkeypatch, files, start, root):
    folder.write(dict.fromkeys(files.split(), ""))
    monkeypatch.chdir(folder.root / start)
    assert find_root() == str(folder.root / root)


def test_the_flag_overrides_the_variable_which_overrides_the_current_folder(folder, monkeypatch):
    folder.write({"MEMORY.md": "", "a/x": "", "b/x": ""})
    monkeypatch.chdir(folder.root)
    monkeypatch.setenv("MEMORYD_WORKSPACE", "a")
    assert find_root() == str(folder.root / "a")
    assert find_root("b") == str(folder.root / "b")


def test_the_home_folder_is_never_guessed(home, monkeypatch):
    (home / "memory").mkdir()
    monkeypatch.chdir(home)
    with pytest.raises(MemorydError, match="memoryd init"):
        find_root()


def test_a_long_state_path_gets_a_short_socket_whatever_the_environment(home, monkeypatch):
    monkeypatch.setenv("MEMORYD_HOME", str(home / ("long" * 30)))
    socket = State("/notes").socket
    monkeypatch.setenv("TMPDIR", str(home))
    assert State("/notes").socket == socket
    assert State("/others").socket != socket
    assert len(os.fsencode(socket)) < 104


def test_a_config_in_an_unusual_place_is_passed_on_to_hosts(home, monkeypatch):
    monkeypatch.delenv("MEMORYD_HOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "dotfiles"))
    assert relocation_variables() == {}
    (home / "dotfiles/memoryd").mkdir(parents=True)
    (home / "dotfiles/memoryd/config.toml").touch()
    assert relocation_variables() == {"XDG_CONFIG_HOME": str(home / "dotfiles")}
