"""Git's own merge by lines, for our merge drivers."""

import os
import tempfile
from pathlib import Path

from memoryd.system.git import GitError, run_git

CONFLICT = 100  # a driver's exit status; not 1, which Python gives when it can't run the driver at all
_CONFLICT_COUNTS = range(1, 128)  # `git merge-file` exits with the number of conflicts


def merge_lines(ours: bytes, base: bytes, theirs: bytes, marker_size: str) -> tuple[bytes, bool]:
    """The merged text, and whether it is free of conflicts."""
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in versions.items():
            Path(folder, name).write_bytes(data)
        labels = [word for name in versions for word in ("-L", name)]
        files = [str(Path(folder, name)) for name in versions]
        arguments = ["merge-file", "--stdout", f"--marker-size={marker_size}", *labels, *files]
        try:
            # Git started this driver, so its variables name the repository whose conflict style applies.
            return run_git(".", *arguments, variables=os.environ), True
        except GitError as error:
            if error.status not in _CONFLICT_COUNTS:
                raise
            return error.output, False
