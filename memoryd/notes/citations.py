"""Which notes a note links to, as keys that can be counted without knowing what else exists."""

import posixpath
import unicodedata

from memoryd.notes.links import unpack_links


def citations(path: str, links: str) -> frozenset[str]:
    """A link is read from the note's folder. A wikilink starts at the root, and a bare path at either."""
    folder, keys = posixpath.dirname(path), set()
    for link in unpack_links(links):
        if link.wiki:
            keys.add(_key(link.target) if "/" in link.target else link_key(link.target))
        elif link.target.endswith(".md"):
            keys.add(_key(posixpath.join(folder, link.target)))
            keys.update([] if link.kind == "link" else [_key(link.target)])
    return frozenset(keys.difference(cited_as(path)))


def cited_as(path: str) -> tuple[str, str]:
    """The keys by which other notes cite this one."""
    return _key(path), link_key(path)


def link_key(path: str) -> str:
    """The key that a note shares with every link to its file name, whatever the folder."""
    return "[[" + _key(posixpath.basename(path))


def _key(path: str) -> str:
    plain = unicodedata.normalize("NFC", posixpath.normpath(path.strip())).casefold()
    return plain.lstrip("/").removesuffix(".md")
