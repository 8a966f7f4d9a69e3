"""Small disks that a test can fill."""

import contextlib
import os
import subprocess

import pytest


@contextlib.contextmanager
def mount(folder, *how, needed=True):
    """Mount a disk on the folder, and yield whether that worked.

    If it did not work and the disk is `needed`, skip the test.
    """
    done = subprocess.run(["mount", *how, folder], capture_output=True, text=True)
    is_mounted = done.returncode == 0
    if needed and not is_mounted:
        pytest.skip(f"needs the right to mount, as root has on Linux: {done.stderr.strip()}")
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leave=0):
    """Fill the disk with a file named `filler`, and leave `leave` bytes free."""
    with open(disk / "filler", "ab", buffering=0) as filler:
        with contextlib.suppress(OSError):
            while True:
                filler.write(bytes(4096))
        filler.truncate(os.fstat(filler.fileno()).st_size - leave)
