"""Record this version's interface and stored files in releases/X.Y/.

`make pins` runs this at a release. The folder is never edited afterwards.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from memoryd import __version__

from compat import declared, observed
from compat.scenarios import SCENARIOS
from compat.stored import pack
from support import Space

_CHECKOUT = Path(__file__).parents[2]


@contextlib.contextmanager
def _new_home():
    """Yield a new workspace and a new home folder. The environment is new too."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home").resolve()
        home.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Alice\nemail = alice@example.com\n")
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=str(home), MEMORYD_HOME=str(home), PATH=path, GIT_CONFIG_NOSYSTEM="1")
        # Without this, a daemon might run the code of another checkout.
        os.environ["PYTHONPATH"] = str(_CHECKOUT)
        # It is noon in this zone, so neither midnight nor the janitor's hour comes during the run.
        os.environ["TZ"] = f"NOON{time.gmtime().tm_hour - 12:+}"
        time.tzset()
        with contextlib.closing(Space(Path(scratch, "notes"))) as space:
            yield space, home


def record_interface(folder):
    facts = {part.__name__: dict(part()) for part in declared.PARTS}
    for part in observed.PARTS:
        with _new_home() as (space, _):
            facts[part.__name__] = dict(part(space))
    (folder / "interface.json").write_text(json.dumps(facts, ensure_ascii=False, indent=1) + "\n", "utf-8")


def record_files(folder):
    for name, scenario in SCENARIOS.items():
        with _new_home() as (space, home):
            scenario(space, home)
            pack(space, home, folder / name)


def _require_no_local_path(folder):
    for file in filter(Path.is_file, folder.rglob("*")):
        for path in (tempfile.gettempdir(), _CHECKOUT, sys.prefix):
            if f"{path}/" in file.read_text("utf-8"):
                name = file.relative_to(folder)
                sys.exit(f"Nothing was pinned: {name} names {path}. Give that a placeholder in stored.py.")


def main():
    release = Path(__file__).with_name("releases") / __version__.rpartition(".")[0]
    if release.exists():
        sys.exit(f"{release} is pinned already. Pins are added with a new version, and never changed.")
    # A run that fails must leave no folder, or the next one would take the release for pinned.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, release.name)
        record_files(folder)
        record_interface(folder)
        _require_no_local_path(folder)
        shutil.move(folder, release)


if __name__ == "__main__":
    main()
