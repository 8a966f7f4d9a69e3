"""Record this version's interface and stored files in releases/X.Y/.

`make pins` runs this at a release. The folder is never edited afterwards.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from writing.transcripts import claude_talk, write_claude

from memoryd import __version__
from memoryd.journal.journal import Journal
from memoryd.system import writes

from compat import declared, observed
from compat.stored import pack
from support import Folder, Space, eventually, replaced

HOSTS = ("git", "claude", "codex", "cursor", "opencode", "openclaw", "openspec")
# What the user had in the files that `connect` changes.
USER_FILES = {
    "AGENTS.md": "# Agents\n\nBe brief.\n",
    ".claude/settings.json": '{\n  "model": "small"\n}\n',
    ".codex/config.toml": 'model = "small"\n',
    "openspec/config.yaml": "schema: spec-driven\n",
    ".git/hooks/post-merge": "#!/bin/sh\necho merged\n",
}
UNDONE, FINISHED = "memory/alice/undone.md", "memory/alice/finished.md"
_CRASH = """
import os
def crash(exchange, scratch, file):
    if file.endswith("finished.md"):
        exchange(scratch, file)
        with open(scratch, "a") as displaced:
            displaced.write("- written late\\n")
    os._exit(9)
"""
_CRASH += replaced(writes, exchange="lambda *files: crash(real, *files)")
# Switch recovery off, or the second daemon would repair what the first crash left.
_CRASH += replaced(Journal, recover="lambda self: iter(())")


def _use_every_feature(space, home):
    """Use every feature that stores something."""
    shutil.copytree(observed.NOTES, space.root, dirs_exist_ok=True)
    space.commit().write(USER_FILES | {"memory/.abstract": "Logs of the game's team.\n"})
    (space.root / ".git/hooks/post-merge").chmod(0o755)
    (home / "config.toml").write_text(f'user = "alice"\n\n[workspace."{space.root}"]\njanitor.at = "00:00"\n')
    space.run("init", "--team")
    two_days_ago = time.time() - 2 * 86_400
    os.utime(space.state.initialised, (two_days_ago, two_days_ago))
    # Wait until the janitor has caught up with the night that it missed.
    eventually(lambda: (space.status()["janitor"]["nextRun"] or "").endswith("T00:00:00"))
    space.run("expire", "MEMORY.md#Old office 2020-01-15")
    space.run("remember", "Mangoes ripen off the tree.", "--lesson", "--title", "Fruit")
    space.run("digest", "--month", "2025-06")
    digest = space.read("memory/insights/2025-06.md")
    space.write({"memory/insights/2025-06.md": digest.replace("<!-- /", "- Added by hand.\n<!-- /")})
    with tempfile.TemporaryDirectory() as claude:
        write_claude(Folder(claude), "chat", claude_talk("Do mangoes ripen?", "They do."), space.root)
        space.run("import", "claude", "--from", claude)
    for host in HOSTS:
        space.run("connect", host)
    for platform in ("systemd", "launchd"):
        service = space.json("service", "install", "--print", "--platform", platform)
        Path(service["file"]).parent.mkdir(parents=True)
        Path(service["file"]).write_text(service["text"])
    space.run("signal", "conversation-start", "--id", "chat-42")
    space.run("stop")
    # Every change is complete, so the daemon would remove these records within an hour.
    shutil.rmtree(space.state.journal)


def _crash_during_two_writes(space):
    """Leave two changes in the journal: one that crashed before its swap, and one that crashed after."""
    for note in (UNDONE, FINISHED):
        daemon = space.write({note: "- stays\n- goes\n"}).serve(_CRASH)
        with space.connect() as connection:
            request = {"jsonrpc": "2.0", "id": 1, "method": "expire", "params": {"address": f"{note}:2"}}
            connection.sendall(json.dumps(request).encode() + b"\n")
            assert daemon.wait(30) == 9


def _record_files(space, home, release):
    _use_every_feature(space, home)
    _crash_during_two_writes(space)
    pack(space, home, release)


def _in_a_new_home(work):
    """Return `work(space, home)`, which runs with a new workspace, home folder and environment."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home").resolve()
        home.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Alice\nemail = alice@example.com\n")
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=str(home), MEMORYD_HOME=str(home), PATH=path, GIT_CONFIG_NOSYSTEM="1")
        # Without this, a daemon might run the code of another checkout.
        os.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
        space = Space(Path(scratch, "notes"))
        try:
            return work(space, home)
        finally:
            space.close()


def main():
    release = Path(__file__).with_name("releases") / __version__.rpartition(".")[0]
    if release.exists():
        sys.exit(f"{release} is pinned already. Pins are added with a new version, and never changed.")
    facts = {part.__name__: dict(part()) for part in declared.PARTS}
    for part in observed.PARTS:
        facts[part.__name__] = _in_a_new_home(lambda space, _, part=part: dict(part(space)))
    _in_a_new_home(lambda space, home: _record_files(space, home, release))
    (release / "interface.json").write_text(json.dumps(facts, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
