"""A client replaces a daemon of an older version, and leaves a newer one running."""

from itertools import pairwise

import memoryd
from memoryd import __version__
from memoryd.client.upgrade import _version_key

from support import patched


def test_a_newer_client_replaces_an_older_daemon(space):
    old = space.write({"a.md": "kiwi"}).serve(patched(memoryd, __version__="0.0.9"), forked=False)
    assert space.json("status")["version"] == __version__
    assert old.wait(30) == 0
    assert space.paths("kiwi") == ["a.md"]


def test_an_older_client_leaves_a_newer_daemon(space):
    new = space.serve(patched(memoryd, __version__="99.0"), forked=False)
    assert space.json("status")["pid"] == new.pid


def test_versions_are_ordered_as_releases_are():
    versions = "0.9 0.10.0.dev1 0.10.0a1 0.10.0rc1.dev2 0.10.0rc1 0.10 0.10.0.post1 0.10.1+local 1.0".split()
    for older, newer in pairwise(versions):
        assert _version_key(older) < _version_key(newer)
