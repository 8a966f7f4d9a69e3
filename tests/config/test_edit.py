"""Changing a key in the user's config keeps everything else in the file."""

import codecs
import tomllib

import pytest

from memoryd.api.errors import ConfigError
from memoryd.config.edit import editing, set_user_key, with_key

LINK = ("workspace", "~/code", "links", "team")
LAYOUTS = [
    "",
    "# only a comment\n",
    'user = "alice"  # me\n\n# at night\n[janitor]\nat = "04:00"\n\n[[area]]\npaths = ["a/"]\n# the end\n',
    '[workspace."~/code"]  # work\njanitor.commit = true\n\n[log]\nqueries = true\n',
    '[workspace."~/code".links]\n# the wiki\nwiki = "/w"  # old\n\n# logs\n[log]\nqueries = true\n',
    "[workspace.'~/code']\nlinks.wiki = '/w'\n",
    '[workspace."~/code"]\nlinks = { wiki = "/w" }\n',
    'workspace."~/code".user = "bob"\n',
    'save.before = ["""\n[workspace]\nteam = "/t"\n"""]\n',
]


@pytest.mark.parametrize("text", LAYOUTS)
@pytest.mark.parametrize("key", [LINK, ("personal",)])
def test_a_key_is_added_changed_and_removed_without_a_trace(text, key):
    edited = text
    for value in ("/t", '/笔记 "x" \\ #'):
        edited = with_key(edited, key, value)
        found = tomllib.loads(edited)
        for name in key:
            found = found[name]
        assert found == value
    assert with_key(edited, key, None) == text


def test_a_new_key_does_not_part_a_table_from_its_comment():
    edited = with_key('user = "a"\n\n# at night\n[janitor]\n', ("personal",), "/p")
    assert edited == 'user = "a"\npersonal = "/p"\n\n# at night\n[janitor]\n'


def test_a_comment_beside_a_removed_key_stays():
    assert with_key('personal = "/p"  # why\n', ("personal",), None) == "# why\n"


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_the_encoding_the_line_ends_and_a_symlink_are_kept(home, mark, encoding):
    real = home / "dotfiles.toml"
    real.write_bytes(mark + '# 我\r\nuser = "a"'.encode(encoding))
    (home / "config.toml").symlink_to(real)
    with editing():
        set_user_key(("personal",), "/p")
    assert real.read_bytes() == mark + '# 我\r\nuser = "a"\r\npersonal = "/p"\r\n'.encode(encoding)
    assert (home / "config.toml").is_symlink()


def test_a_file_that_cannot_be_edited_is_left_alone_and_the_error_has_the_line(home):
    text = 'personal = """\n/old"""\n'
    (home / "config.toml").write_text(text)
    with pytest.raises(ConfigError, match='by hand: personal = "/p"'), editing():
        set_user_key(("personal",), "/p")
    assert (home / "config.toml").read_text() == text
