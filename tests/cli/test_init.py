"""`memoryd init` creates only what is missing, and `--team` changes only the team."""

import subprocess
import tomllib

from support import MEMORYD


def test_init_lays_out_an_empty_folder_and_then_has_nothing_to_do(space):
    created = space.json("init")["created"]
    assert {"MEMORY.md", "memory/", "memoryd.toml", "memory/SESSION-STATE.md"} <= set(created)
    before = space.tree()
    again = space.json("init")
    assert again["created"] == []
    assert again["warnings"] == []
    assert again["firstNight"]["tags"] == 0
    assert space.tree() == before
    assert space.json("check")["findings"] == []


def test_init_overwrites_nothing_and_shows_the_scope_and_the_first_night(space):
    before = space.write(
        {
            "memory.md": "- [P1|expire:2020-01-01] old news\n",
            "memoryd.toml": 'janitor.at = "04:30" # mine\n',
            "docs/a.md": "a",
            "docs/b/c.md": "c",
            ".claude/skills/s.md": "s",
            ".idea/x.xml": "x",
        }
    ).tree()
    output = space.run("init").stdout
    assert before.items() <= space.tree().items()
    assert "MEMORY.md" not in space.tree()
    assert "       2  docs/\n" in output
    assert "index.include:\n  .claude/\n" in output
    assert "At 04:30 the janitor would archive 1 expired item and write 1 abstract.\n  memory.md:1" in output


def test_init_refuses_the_home_folder_unless_it_is_named(home):
    done = subprocess.run([*MEMORYD, "init"], cwd=home, capture_output=True, text=True)
    assert done.returncode == 1
    assert "too wide" in done.stderr
    assert not (home / "memory").exists()


def test_init_team_adds_each_user_and_keeps_the_rest_of_the_file(space, home):
    space.write({"memoryd.toml": "# ours\r\n[watch]\r\ndebounce_ms = 7 # quick\r\n"}).run("init", "--team")
    (home / "config.toml").write_text('user = "小明"')
    space.run("init", "--team")
    space.run("init", "--team")
    config = space.read("memoryd.toml")
    assert config.startswith("# ours\r\n[watch]\r\ndebounce_ms = 7 # quick\r\n")
    assert tomllib.loads(config)["team"] == {"members": ["alice", "小明"], "janitor": "alice"}
    assert (space.root / "memory/小明").is_dir()


def test_init_team_keeps_the_order_of_the_tables(space):
    before = '[[area]]\npaths = ["/a/"]\n\n[watch]\n\n[[area]]\npaths = ["/b/"]\n'
    space.write({"memoryd.toml": before}).run("init", "--team")
    assert space.read("memoryd.toml").startswith(before + "\n[team]\n")


def test_init_team_says_how_to_set_a_name_when_it_finds_none(space, home):
    (home / ".gitconfig").unlink()
    assert 'user = "NAME"' in space.run("init", "--team", status=1).stderr
