"""Notes whose right answers are known: each version of each note has a phrase of its own."""

import os
import string

from memoryd.client.connection import Connection

WORDS = "deploy lock timer cache queue retry index branch 部署 乐观锁 倒计时 缓存 回滚 队列".split()


class Corpus:
    def __init__(self, folder, rng, count, under="notes"):
        self.folder, self.rng, self._under = folder, rng, under
        self.phrases = {}  # by path
        self.retired = []
        for _ in range(count):
            self.add()

    def phrase(self):
        return " ".join("".join(self.rng.choices(string.ascii_lowercase, k=10)) for _ in range(2))

    def add(self):
        return self.edit(f"{self._under}/{self.rng.randrange(10)}/{self.rng.getrandbits(48):x}.md")

    def edit(self, path):
        self._retire(path)
        self.phrases[path] = phrase = self.phrase()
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
        """Edit `count` notes, add one and remove one. Returns the paths that were written."""
        gone, *edited = self.rng.sample(sorted(self.phrases), count + 1)
        self.remove(gone)
        return [*map(self.edit, edited), self.add()]

    def check(self, space, paths=None, retired=None):
        """These notes, or all, are found as they are; and the last `retired` old versions, or all, aren't."""
        for path in self.phrases if paths is None else paths:
            hits = found(space, self.phrases[path])
            assert [(hit["path"], hit.get("stale")) for hit in hits] == [(path, None)]
            assert self.phrases[path] in hits[0]["snippet"]
        for phrase in self.retired[-retired:] if retired else self.retired:
            assert found(space, phrase) == []


def found(space, phrase, **params):
    return space.call("search", query=f'"{phrase}"', **params)["results"]


def ask(space, method, **params):
    """Unlike `space.call`, with no retry and no new daemon to hide a failure."""
    with Connection.open(space.state, timeout=120) as connection:
        return connection.call(method, params)
