"""Small disks that a test can fill."""

import contextlib
import os
import subprocess

import pytest


@contextlib.contextmanager
def mount(folder, *how, needed=True):
    """Gives whether it is mounted. Without the right to mount, a test that has `needed` it is skipped."""
    done = subprocess.run(["mount", *how, folder], capture_output=True, text=True)
    if done.returncode and needed:
        pytest.skip(f"needs the right to mount, as root has on Linux: {done.stderr.strip()}")
    try:
        yield not done.returncode
    finally:
        if not done.returncode:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leave=0):
    with open(disk / "filler", "ab", buffering=0) as filler:
        with contextlib.suppress(OSError):
            while True:
                filler.write(bytes(4096))
        filler.truncate(os.fstat(filler.fileno()).st_size - leave)
