"""Run git's own line-based merge, for our merge drivers."""

import os
import tempfile
from pathlib import Path

from memoryd.system.git import GitError, run_git

# A driver exits with this after a conflict. It is not 1, which Python gives if it can't run the driver.
CONFLICT = 100
_CONFLICT_COUNTS = range(1, 128)  # `git merge-file` exits with the number of conflicts


def merge_lines(ours: bytes, base: bytes, theirs: bytes, marker_size: str) -> tuple[bytes, bool]:
    """Return the merged text, and whether it is free of conflicts."""
    with tempfile.TemporaryDirectory() as folder:
        labels = []
        files = []
        for name, data in (("ours", ours), ("base", base), ("theirs", theirs)):
            file = Path(folder, name)
            file.write_bytes(data)
            labels += ["-L", name]
            files.append(str(file))
        arguments = ["merge-file", "--stdout", f"--marker-size={marker_size}", *labels, *files]
        try:
            # Git started this driver, so its variables name the repository whose conflict style applies.
            return run_git(".", *arguments, variables=os.environ), True
        except GitError as error:
            if error.status not in _CONFLICT_COUNTS:
                raise
            return error.output, False
