import re
import subprocess
import sys
from pathlib import Path

from support import Folder


def test_the_benchmark_fills_every_row_and_leaves_the_notes_alone(tmp_path):
    notes = Folder(tmp_path / "notes").write(
        {
            f"{fruit}.md": f"# On the {fruit}\n\nA ripe {fruit} keeps for a week.\n"
            for fruit in ("kiwi", "fig")
        }
    )
    notes.write({"memoryd.toml": "watch.settle_seconds = 0.1\nwatch.debounce_ms = 50"})
    before = notes.tree()
    command = [sys.executable, "-m", "benchmarks.speed", "peers", "--no-peers", "--notes", notes.root]
    command += [
        "--memoryd",
        Path(sys.executable).with_name("memoryd"),
        "--runs=2",
        "--samples=3",
        "--idle=0.1",
    ]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True, timeout=120)
    for row in (
        "`search`",
        "a search over",
        "the same, during a rebuild",
        "save after",
        "first index",
        "index on",
    ):
        assert re.search(rf"^\| {row}[^|]*\|  \| [\d.,]+ (ms|s|MB) \|", output, re.MULTILINE), output
    assert notes.tree() == before
