"""Keep the files that a release wrote in the repository, and lay them out again somewhere else.

What belongs to one machine or one moment is kept as a mark, such as @ROOT@. A name's leading dot is kept as
`dot-`, so that neither git nor an agent takes these files for its own.
"""

import os
import re
import sys
import time
from datetime import date
from pathlib import Path

from memoryd.system.paths import short_hash

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.*"))
_DERIVED = re.compile(r"/state/(?!journal/|janitor\.json|conversations\.json|initialised|root$)")
_GITS_OWN = re.compile(r"/\.git/(?!memoryd/|hooks/post-[a-z]+$|info/attributes|config)")


def _places(space, home):
    return {"state": Path(space.state.folder), "workspace": space.root, "home": home}


def _marks(space, home):
    """A path comes before any that it starts with."""
    return {
        "@SOCKET@": space.state.socket,
        "@STATE@": space.state.folder,
        "@ROOT@": str(space.root),
        "@HOME@": str(home),
        "@PYTHON@": sys.executable,
        "@PATH@": os.environ["PATH"],
        "@HASH@": short_hash(str(space.root))[-8:],
    }


def _files(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file())


def pack(space, home, target):
    marks, kept = _marks(space, home), {}
    for place, folder in _places(space, home).items():
        for file in _files(folder):
            kept.setdefault(file, f"/{place}/{file.relative_to(folder)}")
    kept = {
        file: name for file, name in kept.items() if not _DERIVED.match(name) and not _GITS_OWN.search(name)
    }
    inodes = {
        f'"inode": {file.stat().st_ino},': f'"inode": @INODE:{name[1:]}@,' for file, name in kept.items()
    }
    for file, name in kept.items():
        text = file.read_bytes().decode()
        for mark, value in marks.items():
            name, text = name.replace(value, mark), text.replace(value, mark)
        text = re.sub(r'"inode": \d+,', lambda found: inodes[found[0]], text)
        if file.name == "conversations.json":  # one lapses after half an hour
            text = re.sub(r"\d{10}\.\d+", "@NOW@", text)
        text = text.replace(f'"done": "{date.today()}"', '"done": "@TODAY@"')
        _write(target / name.replace("/.", "/dot-")[1:], text, like=file)


def unpack(release, space, home):
    marks = _marks(space, home) | {"@NOW@": str(time.time()), "@TODAY@": str(date.today())}
    places, files = _places(space, home), []

    def filled(text):
        return re.sub("|".join(marks), lambda mark: marks[mark[0]], text)

    def located(name):
        place, _, path = filled(name).replace("/dot-", "/.").partition("/")
        return places[place] / path

    space.git("init", "--initial-branch=main")
    for file in (file for place in places for file in _files(release / place)):
        files.append(located(str(file.relative_to(release))))
        _write(files[-1], filled(file.read_bytes().decode()), like=file)
    for file in (file for file in files if file.name == "record.json"):
        text = re.sub("@INODE:(.+?)@", lambda mark: str(located(mark[1]).stat().st_ino), file.read_text())
        file.write_text(text)


def _write(file, text, like):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    file.chmod(0o755 if like.stat().st_mode & 0o100 else 0o644)
