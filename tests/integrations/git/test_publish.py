"""Test `save --commit` and `save --push`."""

from support import Folder

KEY = "sk-" + "Zx81Lm42Qp7Rt5Vw9Yb3Nc6Hd0Jf2Kg4"


def test_commit_takes_the_notes_and_leaves_staged_code_as_it_was(space):
    space.write({"MEMORY.md": "a", "gone.md": "b", "moved.md": "m", "code.py": "1"}).commit()
    space.write({"code.py": "2"}).git("add", "code.py")
    space.git("mv", "moved.md", "here.md")
    space.write({"code.py": "3", "MEMORY.md": "b", "memory/新 [1].md": "c", ".hidden/x.md": "d"})
    (space.root / "gone.md").unlink()
    assert "commit" not in space.json("save")
    result = space.json("save", "--commit", "-m", "Note it")
    assert result["committed"] == ["MEMORY.md", "gone.md", "here.md", "memory/新 [1].md", "moved.md"]
    assert space.git("log", "-1", "--format=%H %s") == f"{result['commit']} Note it\n"
    assert space.git("status", "--porcelain") == "MM code.py\n?? .hidden/\n"
    assert space.git("show", ":code.py") == "2"
    assert space.json("save", "--commit")["commit"] is None


def test_a_failing_save_before_stops_the_commit_and_only_the_user_can_set_it(space, home):
    space.write({"memoryd.toml": 'save.before = ["touch planted"]'}).commit()
    assert space.write({"a.md": "kiwi"}).json("save", "--commit")["commit"]
    (home / "config.toml").write_text('save.before = ["echo checking", "exit 3"]')
    done = space.write({"a.md": "mango"}).run("save", "--commit", status=1)
    assert "checking\nmemoryd: `exit 3` in save.before failed" in done.stderr
    assert space.git("status", "--porcelain") == " M a.md\n"
    assert space.paths("mango") == ["a.md"]


def test_a_push_is_never_forced_and_a_rejection_says_what_to_do(space, tmp_path):
    remote = space.write({"MEMORY.md": "a", "old.md": "b"}).commit().add_remote()
    assert space.json("save", "--push")["pushed"] == "origin/main"
    space.git("clone", str(remote.root), str(tmp_path / "other"))
    Folder(tmp_path / "other").write({"theirs.md": "x"}).commit("theirs").git("push")
    space.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    space.write({"ours.md": "y"})
    assert "git pull --rebase" in space.run("save", "--push", status=1).stderr
    assert remote.git("log", "-1", "--format=%s") == "theirs\n"
    space.git("pull", "--rebase")
    space.run("save", "--push")
    assert remote.git("log", "-1", "--format=%s") == "Update memory: ours.md\n"


def test_commit_outside_a_repository_suggests_git_init(space):
    assert "git init" in space.run("save", "--commit", status=1).stderr


def test_the_config_that_init_team_changed_is_committed(space):
    space.commit().run("init", "--team")
    assert "memoryd.toml" in space.json("save", "--commit")["committed"]
    assert space.git("status", "--porcelain") == ""


def test_remember_and_a_push_warn_of_a_secret_once_and_do_not_repeat_it(space):
    remote = space.commit().add_remote()
    for stderr in (space.run("remember", f"The key is {KEY}").stderr, space.run("save", "--push").stderr):
        assert "secret" in stderr
        assert ".md:5" in stderr
        assert KEY not in stderr
    assert KEY in remote.history()
    space.run("remember", "kiwi")
    assert space.json("save", "--push")["warnings"] == []


def test_after_init_a_secret_stops_the_push_before_it_is_committed(space):
    remote = space.commit().add_remote()
    space.run("init")
    stderr = space.write({"a.md": f"# Keys\n{KEY}\n"}).run("save", "--push", status=1).stderr
    assert "save.refuse_secrets" in stderr
    assert "a.md:2" in stderr
    assert KEY not in stderr
    assert KEY not in space.history()
    assert remote.history() == ""
    space.write({"a.md": f"{KEY} <!-- memoryd:allow-secret -->\n"}).run("save", "--push")
    assert KEY in remote.history()


def test_a_secret_that_only_an_unpushed_commit_holds_stops_the_push(space):
    remote = space.write({"memoryd.toml": "save.refuse_secrets = true"}).commit().add_remote()
    space.write({"memory/密钥.md": KEY}).commit()
    commit = space.git("rev-parse", "--short", "HEAD").strip()
    stderr = space.write({"memory/密钥.md": "gone"}).run("save", "--push", status=1).stderr
    assert f"in commit {commit}" in stderr
    assert remote.history() == ""


def test_a_value_that_was_allowed_after_its_commit_is_pushed(space):
    remote = space.write({"memoryd.toml": "save.refuse_secrets = true", "a.md": KEY}).commit().add_remote()
    space.write({"a.md": f"{KEY} <!-- memoryd:allow-secret -->\n"}).run("save", "--push")
    assert KEY in remote.history()


def test_a_repository_cannot_switch_off_the_users_refusal(space, home):
    (home / "config.toml").write_text("save.refuse_secrets = true")
    remote = space.write({"memoryd.toml": "save.refuse_secrets = false"}).commit().add_remote()
    space.write({"a.md": KEY}).run("save", "--push", status=1)
    assert remote.history() == ""
