"""Regular expressions for all the ways in which a note can write a link."""

import re

# "[[note#heading|label]]", unless it is escaped or is the label of a Markdown link.
WIKILINK = r"\[(?<!\\\[)\[(?P<wiki>[^\[\]\n]{1,400}+)\]\](?!\()"

# This finds every inline form in one pass, so a comment or a code span hides the links inside it.
# Each branch starts with a literal, which lets the engine skip through prose.
INLINE = re.compile(
    # "<!-- a comment -->". One that opens in mid-line must close in its paragraph.
    r"<!--(?:(?<![^\n]<!--)(?s:.*?)(?:-->|\Z)|(?<!\S <!--)(?:(?!<!--)(?s:.))*?-->"
    r"|(?:(?!<!--|\n\n)(?s:.))*?-->)"
    # "`src/lock.py`"
    r"|`(?<![\\`]`)(?P<ticks>`{0,3}+)(?P<code>[^`\n][^\n]{0,1000}?)(?<!`)`(?P=ticks)(?!`)"
    rf"|{WIKILINK}"
    # The end of a Markdown link: "](<my notes.md>)" or "](plan_(old).md 'title')".
    r"|\](?<!\\\])\([ \t]{0,8}+(?:<(?P<angled>[^<>\n]{1,500}+)>"
    r"|(?P<bare>(?:[^\s()\\]++|\\.|\([^\s()]{0,200}+\)){1,100}+))"
    r"""(?:\s{1,8}+(?:"[^"\n]{0,300}+"|'[^'\n]{0,300}+'))?[ \t]{0,8}+\)"""
    # '<a class="x" href="b.md"' or '<img src="chart.png"'
    r"""|<(?:a|img)\s(?:[^<>]{0,300}?\s)?(?:href|src)=["'](?P<html>[^"'<>\n]{1,500}+)["']"""
)
BRACKET = re.compile(r"\\.|[\[\]]")  # or an escaped character, to pass over it

# The definition of a reference link: '[ref]: b.md "title"' or "[ref]: <my notes.md>", but no "[^1]: note".
DEFINITION = re.compile(
    r"""^ {0,3}\[([^\^\[\]\n][^\[\]\n]{0,200})\]:[ \t]*+(?:<([^<>\n]+)>|(\S++))(?:[ \t]++["'(].*)?[ \t]*$""",
    re.M,
)
# A use of such a definition: "[ref]".
REFERENCE_LABEL = re.compile(r"\[([^\[\]\n]{1,200}+)\](?![:(])")

# The two halves of an id: "-036" and the "ADR" before it. The number is much quicker to search for.
ID_NUMBER = re.compile(r"-(?<=[A-Z]{2}-)\d{1,5}+(?![A-Za-z]|[.-]\d)")
ID_PREFIX = re.compile(r"(?<![A-Za-z0-9/])[A-Z]{2,12}(?:-[A-Z]{2,12}){0,3}$")

# The start of a target outside the workspace: "https:", "//", "~/", "www." or "example.com/".
# "lock.py:12" is a file and a line, and no URL.
EXTERNAL = re.compile(
    r"[A-Za-z][\w+.-]{0,30}:(?!\d+(?:-\d+)?$)|//|~/|www\.|[a-z0-9][a-z0-9.-]*\.(?:com|net|io|dev|cn)(?:/|$)"
)
# What may follow a file's name: ":12", ":12-40", "::test_name" or "?raw=1".
PLACE_IN_FILE = re.compile(r"(?::\d+(?:[-:]\d+)?|::[\w:.\[\]-]{1,200}+|\?[^/]{0,500}+)$")
# A code span that is a path: "src/lock.py", "docs/", "Makefile" or "my notes.md".
PATH = re.compile(
    r"[\w./@+()\[\]-]*(?:\w\.[a-z][a-z0-9]{0,5}|\w/|(?:Make|Docker)file)|\w[\w./ -]*\.(?:md|markdown)"
)
ESCAPED_PUNCTUATION = re.compile(r"\\([!-/:-@\[-`{-~])")  # "\(" or "\_"
HTML_ENTITY = re.compile(r"&#?\w{1,10};")  # "&amp;"

# A top-level field with the lines of its value: "related:\n  - a.md\n  - b.md".
FRONTMATTER_FIELD = re.compile(r"^([^\s:#-][^:\n]{0,40}):.*(?:\n(?:[ \t-].*)?)*", re.MULTILINE)
# A field's value that is one Markdown link: "[the plan](plan.md)".
WHOLE_LINK = re.compile(r"\[[^\[\]]*\]\(<?([^<>]+?)>?\)")
# The status of a decision that is not in force: "Draft", "rejected" or "已否决".
NOT_ACCEPTED = re.compile(
    r"draft|proposed|rejected|withdrawn|草[稿案]|提[议案]|待定|已?(?:拒绝|否决|撤回)", re.I
)
SUPERSEDED = re.compile(r"superseded|已被?(?:取代|替代)", re.IGNORECASE)
# The line "```json dotdotgod", which opens that tool's traceability block.
DOTDOTGOD_FENCE = re.compile(r"[ \t]*(?:`{3,}|~{3,})json[ \t]+dotdotgod[ \t]*\n")
