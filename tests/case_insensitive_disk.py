"""Mount a disk that treats names as a Mac's does: it keeps their case and Unicode form, and ignores both.

usage: case_insensitive_disk.py STORE MOUNT_POINT

It needs FUSE, and runs until it is unmounted. `.ci/case-insensitive` runs tests on it.
"""

import errno
import os
import sys
import unicodedata

import mfusepy

from memoryd.system import writes

RENAME_EXCHANGE = 2


def key(name):
    return unicodedata.normalize("NFD", name).casefold()


def names_in(folder):
    """List a folder and leave its access time alone, as looking up a name does on a real disk."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_NOATIME)
    try:
        return os.listdir(descriptor)
    finally:
        os.close(descriptor)


class Disk(mfusepy.Operations):
    """Passes each operation on to a folder of an ordinary disk, the store."""

    use_ns = True

    def __init__(self, store):
        self.store = store

    def stored(self, path):
        """Return the file in the store that a path leads to, or would create."""
        file = self.store + path
        if os.path.lexists(file):
            return file
        parent, name = os.path.split(path)
        folder = self.stored(parent)
        same = (other for other in names_in(folder) if key(other) == key(name))
        return os.path.join(folder, next(same, name))

    def getattr(self, path, fh=None):
        found = os.fstat(fh) if fh else os.lstat(self.stored(path))
        plain = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")
        times = {name: getattr(found, f"{name}_ns") for name in ("st_atime", "st_mtime", "st_ctime")}
        return {name: getattr(found, name) for name in plain} | times

    def statfs(self, path):
        found = os.statvfs(self.store)
        names = ("f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_namemax")
        return {name: getattr(found, name) for name in names}

    def readdir(self, path, fh):
        folder = self.stored(path)
        for name in os.listdir(folder):
            found = os.lstat(os.path.join(folder, name))
            yield name, {"st_mode": found.st_mode, "st_ino": found.st_ino}, 0

    def rename(self, old, new):
        source, target = self.stored(old), self.stored(new)
        os.rename(source, target)
        if source == target:  # only the spelling changes
            os.rename(target, os.path.join(os.path.dirname(target), os.path.basename(new)))

    def create(self, path, mode, flags):
        return os.open(self.stored(path), flags, mode)

    def open(self, path, flags):
        return os.open(self.stored(path), flags)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def truncate(self, path, length, fh=None):
        os.truncate(fh or self.stored(path), length)

    def release(self, path, fh):
        os.close(fh)

    def mkdir(self, path, mode):
        os.mkdir(self.stored(path), mode)

    def mknod(self, path, mode, dev):
        os.mknod(self.stored(path), mode, dev)

    def rmdir(self, path):
        os.rmdir(self.stored(path))

    def unlink(self, path):
        os.unlink(self.stored(path))

    def symlink(self, path, target):
        os.symlink(target, self.stored(path))

    def readlink(self, path):
        return os.readlink(self.stored(path))

    def link(self, path, source):
        os.link(self.stored(source), self.stored(path))

    def chmod(self, path, mode):
        os.chmod(self.stored(path), mode)

    def chown(self, path, uid, gid):
        os.lchown(self.stored(path), uid, gid)

    def utimens(self, path, times=None):
        os.utime(self.stored(path), ns=times, follow_symlinks=False)


class Mount(mfusepy.FUSE):
    def rename_fuse_3(self, old, new, flags):
        """Honour the flags. mfusepy drops them, which would turn an exchange into an overwrite."""
        if flags == RENAME_EXCHANGE:
            writes.exchange(*(self.operations.stored(os.fsdecode(path)) for path in (old, new)))
            return 0
        if flags:
            return -errno.EINVAL
        return super().rename_fuse_3(old, new, flags)


if __name__ == "__main__":
    store, mount_point = sys.argv[1:]
    os.umask(0)
    # The kernel takes each spelling for another file, so it must cache nothing.
    no_cache = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    Mount(
        Disk(store), mount_point, foreground=True, nothreads=True, use_ino=True, hard_remove=True, **no_cache
    )
