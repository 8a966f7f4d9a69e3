"""Every request reads a path in the same way."""

import os

import pytest

from memoryd.api.context import GetRequest
from memoryd.context.get import get
from memoryd.system.paths import OutsideWorkspaceError, from_root


@pytest.fixture
def top(tmp_path):
    """Return a folder with a workspace, a symlink to it, and a symlink that leads out of it."""
    top = tmp_path.resolve()
    (top / "ws").mkdir()
    (top / "elsewhere").mkdir()
    (top / "alias").symlink_to("ws")
    (top / "ws/shared").symlink_to("../elsewhere")
    return top


@pytest.mark.parametrize(
    ("written", "path"),
    [
        (".", ""),
        ("./a/../b.md", "b.md"),
        ("TOP/ws/a/", "a"),
        ("TOP/alias", ""),
        ("TOP/alias/new/a.md", "new/a.md"),
        ("../alias/a.md", "a.md"),
        ("shared/a.md", "shared/a.md"),
        ("TOP/alias/shared/a.md", "shared/a.md"),
    ],
)
def test_only_symlinks_on_the_way_to_the_root_are_followed(top, written, path):
    assert from_root(written.replace("TOP", str(top)), f"{top}/ws") == path


@pytest.mark.parametrize("written", ["..", "../elsewhere/a.md", "TOP/ws-old/a.md", "TOP/a\0b"])
def test_a_path_outside_is_refused(top, written):
    with pytest.raises(OutsideWorkspaceError):
        from_root(written.replace("TOP", str(top)), f"{top}/ws")


def test_get_and_a_search_filter_take_a_path_through_a_symlink(notes, tmp_path_factory):
    notes.index({"specs/a.md": "kiwi", "old/specs/b.md": "kiwi", "-old/c.md": "kiwi"})
    root = notes.workspace.root
    alias = tmp_path_factory.mktemp("links") / "alias"
    os.symlink(root, alias)

    assert get(GetRequest(f"{alias}/specs/a.md"), notes.workspace)["path"] == "specs/a.md"
    for path in (f"{alias}/specs/", f"{root}/specs/*.md", "/specs"):
        assert notes.paths("kiwi", path=path) == ["specs/a.md"]
    assert notes.paths("kiwi", path=f"{root}-old") == []
