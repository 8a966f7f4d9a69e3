"""Read the tags that say what a note is about, such as `#travel`. `tags.py` reads those of the janitor."""

import re
import unicodedata

from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.lines import Lines, blank_out
from memoryd.notes.outline import Outline
from memoryd.text.hanzi import simplified
from memoryd.text.scripts import MARKS

_MAX_TAGS = 500
# "#travel" or "#work/hiring", at the start of a word. The "#" comes first, so the engine skips through prose.
# "(#travel)" is a tag too, but a link such as "[a](#travel)" or "url(#travel)" is not.
_INLINE = re.compile(rf"#(?<![^\s*,(，。；、：（「【]#)(?<![\]A-Za-z]\(#)([\w{MARKS}/-]{{1,100}}+)")
_CODE_SPAN_OR_WIKILINK = re.compile(r"`[^`\n]{1,1000}+`|\[\[[^\[\]\n]{1,300}+\]\]")


def tag_key(tag: str) -> str:
    """Return the form in which tags are compared."""
    return simplified(unicodedata.normalize("NFKC", tag)).casefold().strip("#/ \t")


def topic_tags(text: str, outline: Outline) -> tuple[str, ...]:
    """Return the keys of the tags in a note's frontmatter and text. "#512" is a number, and no tag."""
    values = outline.frontmatter.every("tags", "tag", "keywords")
    tags = [tag for value in values for tag in value.split(",")]  # No tag has a comma, even in quotes.
    if len(tags) == 1:
        tags += tags[0].split()  # Jekyll separates tags by spaces.
    if _INLINE.search(text):
        prose = replace_comments(Lines(text, outline).without_code(), blank_out)
        prose = _CODE_SPAN_OR_WIKILINK.sub(" ", prose)
        tags += [tag for tag in _INLINE.findall(prose) if not tag.isdigit()]
    return tuple(dict.fromkeys(filter(None, map(tag_key, tags))))[:_MAX_TAGS]


def has_tag(keys: tuple[str, ...], wanted: str) -> bool:
    """Return whether one of `keys` is the wanted one, or is nested in it as `work/hiring` is in `work`."""
    return any(key == wanted or key.startswith(f"{wanted}/") for key in keys)
