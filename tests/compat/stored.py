"""Store the files that a release wrote in this repository, and write them out again for a test.

A value that depends on the machine or the time is stored as a placeholder, such as @ROOT@. A leading dot in
a name is stored as `dot-`, so that git and agents don't take these files for their own.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

from memoryd.system.paths import State, short_hash

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.*"))
# Whatever is not listed here is kept, so that a new kind of file is not missed.
_DERIVED = re.compile(
    r"/state/(index|vectors|git-dates\.json|inode\.json|mount$|version$|.*\.(lock|log)$)"
    r"|/home/(workspaces|embedding)/"
)
_GITS_OWN = re.compile(r"/\.git/(?!memoryd|hooks/post-[a-z]+(\.legacy)?$|info/|config)")


def _places(space, home):
    return {"state": Path(space.state.folder), "workspace": space.root, "home": home}


def _placeholders(space, home):
    """Return the value of each placeholder. A path is listed before any shorter path that it starts with."""
    return {
        "@SOCKET@": space.state.socket,
        "@STATE@": space.state.folder,
        "@ROOT@": str(space.root),
        "@HOME@": str(home),
        "@PYTHON@": sys.executable,
        "@PATH@": os.environ["PATH"],
        "@STATE_HASH@": short_hash(space.state.folder),
        "@PERSONAL_STATE_HASH@": short_hash(State(str(home / "personal")).folder),
        "@HASH@": short_hash(str(space.root))[-8:],
    }


def _path_hashes(names):
    """Return a placeholder for the hash of each file's path. `connect` names its records after those."""
    return {f"@HASH_OF{name.replace('/', '+')}@": short_hash(str(file)) for file, name in names.items()}


def _files(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file())


def _files_to_keep(space, home):
    """Return the name that each file gets in a release's folder. Derived files and git's own are left out."""
    names = {}
    for place, folder in _places(space, home).items():
        for file in _files(folder):
            # The state folder is inside the home folder, so the first place that has a file names it.
            names.setdefault(file, f"/{place}/{file.relative_to(folder)}")
    return {
        file: name for file, name in names.items() if not _DERIVED.match(name) and not _GITS_OWN.search(name)
    }


def pack(space, home, target):
    """Copy the stored files into `target`, with placeholders for the values of this machine and time."""
    kept = _files_to_keep(space, home)
    placeholders = _placeholders(space, home) | _path_hashes(kept)
    inodes = {
        f'"inode": {file.stat().st_ino},': f'"inode": @INODE:{name[1:]}@,' for file, name in kept.items()
    }
    for file, name in kept.items():
        text = file.read_bytes().decode()
        for placeholder, value in placeholders.items():
            name = name.replace(value, placeholder)
            text = text.replace(value, placeholder)
        text = re.sub(r'"inode": \d+,', lambda found: inodes[found[0]], text)
        if file.name == "conversations.json":  # a conversation ends after half an hour
            text = re.sub(r"\d{10}\.\d+", "@NOW@", text)
        text = text.replace(f'"done": "{date.today()}"', '"done": "@TODAY@"')
        _write(target / name.replace("/.", "/dot-")[1:], text, like=file)


def unpack(folder, space, home):
    """Write a scenario's files into this workspace and home folder, and fill in their placeholders."""
    placeholders = _placeholders(space, home) | {"@NOW@": str(time.time()), "@TODAY@": str(date.today())}
    places = _places(space, home)

    def filled(text):
        return re.sub("|".join(placeholders), lambda placeholder: placeholders[placeholder[0]], text)

    def located(name):
        name = re.sub(r"@HASH_OF\+(.+)@", lambda of: short_hash(str(located(of[1].replace("+", "/")))), name)
        place, _, path = filled(name).replace("/dot-", "/.").partition("/")
        return places[place] / path

    space.git("init", "--initial-branch=main")
    journal_records = []
    for place in places:
        for source in _files(folder / place):
            target = located(str(source.relative_to(folder)))
            _write(target, filled(source.read_bytes().decode()), like=source)
            if target.name == "record.json":
                journal_records.append(target)
    # The inode numbers are known only after all the files exist.
    for file in journal_records:
        text = re.sub(
            "@INODE:(.+?)@", lambda placeholder: str(located(placeholder[1]).stat().st_ino), file.read_text()
        )
        file.write_text(text)


def shell(space, command, **options):
    """Run a stored command as a host would: in the workspace, and with this `memoryd` on the PATH."""
    command = f'PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"; {command}'
    return subprocess.check_output(command, shell=True, cwd=space.root, text=True, timeout=60, **options)


def _write(file, text, like):
    """Write the file, and make it executable if the file `like` is."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    file.chmod(0o755 if like.stat().st_mode & 0o100 else 0o644)
