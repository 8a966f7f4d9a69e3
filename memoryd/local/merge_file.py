"""Git's own merge by lines, for our merge drivers."""

import subprocess
import sys
import tempfile
from pathlib import Path

CONFLICT = 100  # a driver's exit status; not 1, which Python gives when it can't run the driver at all


def merge_lines(ours: bytes, base: bytes, theirs: bytes, marker_size: str) -> tuple[bytes, bool]:
    """The merged text, and whether it is free of conflicts."""
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in versions.items():
            Path(folder, name).write_bytes(data)
        labels = [word for name in versions for word in ("-L", name)]
        files = [str(Path(folder, name)) for name in versions]
        command = ["git", "merge-file", "--stdout", f"--marker-size={marker_size}", *labels, *files]
        done = subprocess.run(command, capture_output=True)
    if not 0 <= done.returncode < 128:  # up to there, it counts conflicts
        sys.exit(done.stderr.decode(errors="replace"))
    return done.stdout, not done.returncode
