"""Notes for which the right search results are known. Each version of each note has a unique phrase."""

import os
import string

from memoryd.client.connection import Connection

WORDS = "deploy lock timer cache queue retry index branch 部署 乐观锁 倒计时 缓存 回滚 队列".split()


class Corpus:
    """Writes `count` notes in the subfolder `under`, and remembers which phrase is in which note."""

    def __init__(self, folder, rng, count, under="notes"):
        self.folder = folder
        self.rng = rng
        self._under = under
        self.phrases = {}  # the current phrase of each note, by its path
        self.retired = []  # the phrases of old versions and of removed notes
        for _ in range(count):
            self.add()

    def phrase(self):
        return " ".join("".join(self.rng.choices(string.ascii_lowercase, k=10)) for _ in range(2))

    def add(self):
        return self.edit(f"{self._under}/{self.rng.randrange(10)}/{self.rng.getrandbits(48):x}.md")

    def edit(self, path):
        self._retire(path)
        phrase = self.phrase()
        self.phrases[path] = phrase
        filler = " ".join(self.rng.choices(WORDS, k=60))
        self.folder.write({path: f"# A note\n\n{filler}\n\n## Detail\n\nIt says {phrase} here.\n"})
        return path

    def remove(self, path):
        self._retire(path)
        os.unlink(self.folder.root / path)

    def _retire(self, path):
        if path in self.phrases:
            self.retired.append(self.phrases.pop(path))

    def churn(self, count):
        """Edit `count` notes, add one and remove one. Return the paths that were written."""
        gone, *edited = self.rng.sample(sorted(self.phrases), count + 1)
        self.remove(gone)
        return [*map(self.edit, edited), self.add()]

    def check(self, space, paths=None, retired=None):
        """Check that search finds the current text of the notes, and does not find old text.

        `paths` limits the check to those notes, and `retired` limits it to that many of the newest old
        phrases.
        """
        if paths is None:
            paths = self.phrases
        for path in paths:
            hits = found(space, self.phrases[path])
            assert [(hit["path"], hit.get("stale")) for hit in hits] == [(path, None)]
            assert self.phrases[path] in hits[0]["snippet"]
        old_phrases = self.retired
        if retired:
            old_phrases = self.retired[-retired:]
        for phrase in old_phrases:
            assert found(space, phrase) == []


def found(space, phrase, **params):
    """Return the results of a search for the exact phrase."""
    return space.call("search", query=f'"{phrase}"', **params)["results"]


def ask(space, method, **params):
    """Call a socket method once.

    Unlike `space.call`, this does not retry or start a daemon, which could hide a failure.
    """
    with Connection.open(space.state, timeout=120) as connection:
        return connection.call(method, params)
