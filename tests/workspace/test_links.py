"""The personal workspace and links are made, listed, checked and ended."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd.api.errors import ConfigError, UsageError
from memoryd.cli.local.link import add_link, remove_link
from memoryd.config.links import Link, linked_workspaces
from memoryd.config.load import load_config
from memoryd.doctor import links as doctor_links

from support import Folder


@pytest.fixture
def code(tmp_path):
    return Folder(tmp_path / "code").write({"MEMORY.md": "- code\n"})


@pytest.fixture
def team(tmp_path):
    return Folder(tmp_path / "team notes").write({"MEMORY.md": "- team\n", "docs/a.md": "a"})


def names(folder):
    return [link.name for link in linked_workspaces(str(folder.root))]


def test_a_link_is_made_listed_and_ended_in_the_users_config_alone(code, team, home, run_in):
    config = '# mine\nuser = "alice"  # me\n'
    (home / "config.toml").write_text(config)
    before = code.tree(), team.tree()
    assert "Linked team-notes." in run_in(code.root, "link", "../team notes")
    listed = json.loads(run_in(code.root, "link", "--json"))["links"]
    assert listed == [{"name": "team-notes", "root": str(team.root), "missing": False}]
    run_in(code.root, "unlink", "team-notes")
    assert (home / "config.toml").read_text() == config
    assert (code.tree(), team.tree()) == before


def test_links_go_one_way_and_do_not_chain(code, team, personal, tmp_path):
    wiki = Folder(tmp_path / "wiki").write({"MEMORY.md": ""})
    add_link(str(code.root), str(team.root), "team")
    add_link(str(team.root), str(wiki.root), None)
    assert names(code) == ["team", "personal"]
    assert names(team) == ["wiki", "personal"]
    assert names(personal) == []


def test_a_bad_link_changes_nothing(code, team, personal, home, tmp_path):
    other = str(Folder(tmp_path / "other").write({"MEMORY.md": ""}).root)
    (tmp_path / "alias").symlink_to(team.root)
    add_link(str(code.root), str(team.root), "team")
    before = (home / "config.toml").read_text()
    for path, name, message in [
        (code.root, None, "link to itself"),
        (tmp_path / "alias", "again", "already read, as team"),
        (personal.root, "me", "already read, as personal"),
        (other, "Team", "already the name"),
        (other, "personal", "reserved"),
        (other, "main", "reserved"),
        (other, "a b", "can't name a link"),
        (other, "", "can't name a link"),
        ("", None, "empty"),
        (tmp_path / "gone", None, "not a folder"),
        (home, None, "not a workspace"),
        (team.root / "docs", None, "Link the workspace around it"),
    ]:
        with pytest.raises(UsageError, match=message):
            add_link(str(code.root), str(path), name)
    for name, message in [("personal", "remove `personal`"), ("tema", "ended here: team")]:
        with pytest.raises(UsageError, match=message):
            remove_link(str(code.root), name)
    assert (home / "config.toml").read_text() == before


def test_links_that_are_made_at_once_are_all_kept(code, tmp_path):
    others = [str(Folder(tmp_path / f"w{n}").write({"MEMORY.md": ""}).root) for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda other: add_link(str(code.root), other, None), others))
    assert len(names(code)) == 6


def test_a_repository_cannot_make_a_link(code, team):
    keys = (
        f'personal = "{team.root}"\nlinks.a = "{team.root}"\nworkspace."{code.root}".links.b = "{team.root}"'
    )
    code.write({"memoryd.toml": keys})
    assert names(code) == []
    assert [problem.code for problem in load_config(str(code.root))[1]] == ["config-ignored"] * 3


@pytest.mark.parametrize("line", ["links = 1", 'links.a = "relative"', 'links.personal = "/a"'])
def test_a_bad_link_in_the_config_is_an_error_that_names_the_file(code, home, line):
    (home / "config.toml").write_text(f'[workspace."{code.root}"]\n{line}')
    with pytest.raises(ConfigError, match=r"config\.toml"):
        load_config(str(code.root))


def test_a_linked_folder_that_becomes_personal_goes_by_that_name_alone(code, team, personal):
    add_link(str(code.root), str(team.root), "team")
    from_init = personal.run("-C", team.root, "init", "--personal")
    assert f"was {personal.root}" in from_init.stderr
    assert linked_workspaces(str(code.root)) == [Link("personal", str(team.root))]


def test_a_linked_workspace_inside_this_one_is_not_also_its_own(code):
    code.write({"inner/MEMORY.md": "- inner\n"})
    add_link(str(code.root), str(code.root / "inner"), None)
    assert list(code.workspace.scope.scan().files) == ["MEMORY.md"]


def test_outside_any_workspace_the_personal_one_is_used_but_not_published(personal, tmp_path, run_in):
    personal.commit()
    assert f"your personal one, {personal.root}" in run_in(tmp_path, "remember", "I plant mangoes")
    assert "I plant mangoes" in run_in(tmp_path, "search", "mangoes")
    before = personal.tree(), personal.history()
    for command in ("save --commit", "save --push", "service install --print", "link me", "unlink me"):
        assert f"-C {personal.root}" in run_in(tmp_path, *command.split(), status=1)
    new = Folder(tmp_path / "new")
    run_in(new.root, "init")
    assert "share = true" in new.read("memoryd.toml")
    assert (personal.tree(), personal.history()) == before


def test_doctor_reports_what_is_missing(code, team, personal, tmp_path, run_in):
    add_link(str(code.root), str(team.root), "team")
    assert {found.severity for found in doctor_links.check(str(code.root))} == {"ok"}
    shutil.rmtree(team.root)
    shutil.rmtree(personal.root)
    link, own = doctor_links.check(str(code.root))
    assert (link.severity, link.fix) == ("warning", "memoryd unlink team")
    assert f"{personal.root} is missing" in own.message
    report = json.loads(run_in(tmp_path, "doctor", "--json", status=1))
    assert report["findings"][0]["message"] == own.message
    assert "is missing" in run_in(tmp_path, "remember", "x", status=1)
    assert not personal.root.exists()
    remove_link(str(code.root), "team")
    assert names(code) == ["personal"]
