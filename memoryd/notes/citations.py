"""Turn a note's links into keys, so that citations can be counted without knowing which notes exist."""

import posixpath
import unicodedata

from memoryd.notes.links import unpack_links


def citations(path: str, links: str) -> frozenset[str]:
    """Return the keys of the other notes that the note at `path` cites in its packed `links`.

    A Markdown link starts at the note's folder, and a wikilink at the root. A bare path may start at either.
    """
    folder = posixpath.dirname(path)
    keys = set()
    for link in unpack_links(links):
        if link.wiki and "/" in link.target:
            keys.add(_key(link.target))
        elif link.wiki:
            keys.add(link_key(link.target))
        elif link.target.endswith(".md") and link.kind != "mention":
            keys.add(_key(posixpath.join(folder, link.target)))
            if link.kind != "link":
                keys.add(_key(link.target))
    return frozenset(keys.difference(cited_as(path)))


def cited_as(path: str) -> tuple[str, str]:
    """Return the keys by which other notes cite this one: by its path, and by its file name."""
    return _key(path), link_key(path)


def link_key(path: str) -> str:
    """Return the key that a note shares with every link to its file name, whatever the folder."""
    return "[[" + _key(posixpath.basename(path))


def _key(path: str) -> str:
    plain = unicodedata.normalize("NFC", posixpath.normpath(path.strip())).casefold()
    return plain.lstrip("/").removesuffix(".md")
