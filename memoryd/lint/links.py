"""Links, traceability and anchors that lead nowhere."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from urllib.parse import quote

from memoryd.api.wording import counted
from memoryd.links.file_roles import file_role
from memoryd.links.resolver import Resolver, folder_of, folders_above, joined
from memoryd.lint.findings import LintFinding
from memoryd.lint.headings import Headings
from memoryd.lint.moved_files import Suggester
from memoryd.notes.anchors import find_anchors
from memoryd.notes.lines import Lines
from memoryd.notes.links import DECLARED, Link
from memoryd.text.terms import name_key
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.workspace import Workspace

_PLACEHOLDER = re.compile(r"[{}<>$…]|\.\.\.|YYYY|[Xx]{3}|(?:^|/)path/to/")
_SUFFIX = re.compile(r"[^/.]\.[A-Za-z][A-Za-z0-9]{0,7}$")
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|pdf|txt|csv|jsonl|zip|mp[34]|(?:doc|xls|ppt)x?)$", re.I
)
_LIBRARY = re.compile(r"(?:node|vue|next|nuxt|react|express|three|d3|chart|nest|angular)\.js", re.I)
_OUTSIDE = re.compile(r"\.\.(?:/|$)")
_MACHINE_PATH = re.compile(r"/(?:home|Users|root|tmp|var|etc|opt|usr|mnt|Volumes|private)/")
_ID = re.compile(r"[A-Z]{2,8}-\d{1,5}")


class LinkChecker:
    def __init__(
        self, workspace: Workspace, resolver: Resolver, headings: Callable[[str], Headings | None]
    ) -> None:
        self._workspace = workspace
        self._resolver = resolver
        self._headings = headings
        self._suggester = Suggester(resolver, workspace.git)
        self._into_missing: dict[str, list[LintFinding]] = defaultdict(list)

    def links(self, links: list[tuple[str, Link]]) -> Iterator[LintFinding]:
        for path, link in links:
            # Backticks and capitals hold much else than paths and ids.
            if link.kind not in ("path", "id") and not _PLACEHOLDER.search(link.target):
                yield from self._link(path, link, self._resolver.resolve(link, path))
        yield from self._missing_folders()

    def _link(self, path: str, link: Link, found: list[str]) -> Iterator[LintFinding]:
        if found:
            if link.heading and found[0].endswith(MARKDOWN) and not _PLACEHOLDER.search(link.heading):
                yield from self._heading(path, link, found[0])
        elif link.kind in DECLARED and not (link.wiki and link.kind == "related"):
            yield from self._trace(path, link)
        elif link.wiki:
            # [[1, 2]] is a matrix, and [[ -f x ]] or [[:alpha:]] is shell.
            if re.search(r"[^\W\d]", link.target) and not re.search(r'^-|[":=]', link.target):
                hint = self._wiki_hint(link.target) or " Write the note, or mend the link."
                yield LintFinding(
                    path, link.line, "broken-wikilink", f"[[{link.target}]] matches no file.{hint}"
                )
        else:
            yield from self._markdown_link(path, link)

    def _missing_folders(self) -> Iterator[LintFinding]:
        """Several links into a folder that isn't there are one problem."""
        for folder, findings in self._into_missing.items():
            if len(findings) == 1:
                yield findings[0]
                continue
            notes = len({finding.path for finding in findings})
            message = (
                f"{folder}/ does not exist, and {len(findings):,} links in {counted(notes, 'note')} "
                f"lead into it. The first: {findings[0].message}"
            )
            yield findings[0]._replace(code="missing-folder", message=message)

    def anchors(self, path: str, lines: Lines, notes: Resolver) -> Iterator[LintFinding]:
        """Check a core file's anchors. As in a search, they are resolved among the notes alone."""
        rows = lines.text.split("\n")
        first: dict[str, tuple[int, str, list[str]]] = {}
        for words, target, offset in find_anchors(lines):
            if not target or _PLACEHOLDER.search(target):
                continue
            number = _line_of(rows, lines.number_at(offset), target)
            if found := notes.resolve_anchor(target, path):
                category = _category(rows[number - 1], words)
                for word in words:
                    line, other, meant = first.setdefault(name_key(word), (number, target, found))
                    if line != number and meant != found and word != category:
                        message = (
                            f"“{word}” points to {target} here, and to {other} on line {line}. Keep one."
                        )
                        yield LintFinding(path, number, "ambiguous-anchor", message)
                continue
            file = target.partition("#")[0]
            places = [joined("", file), joined(folder_of(path), file)]
            # `部署/发布` is no path, and a link is reported as a link.
            is_path = file.endswith((*MARKDOWN, ".jsonl", "/")) and "](" not in rows[number - 1]
            if is_path and not self._may_exist(file, places):
                message = f"“{words[0]}” points to {file}, which does not exist.{self._hint(places)}"
                yield LintFinding(path, number, "broken-anchor", message)

    def _heading(self, path: str, link: Link, note: str) -> Iterator[LintFinding]:
        if (headings := self._headings(note)) and not headings.has(link.heading):
            near = headings.closest(link.heading)
            hint = f" Did you mean “{near}”?" if near else ""
            where = "this note" if note == path else note
            yield LintFinding(
                path, link.line, "broken-heading", f"{where} has no heading #{link.heading}.{hint}"
            )

    def _trace(self, path: str, link: Link) -> Iterator[LintFinding]:
        target = link.target
        # `verified_by: Alice`, `related: [CI/CD]` and a ticket's number name no file.
        is_id = link.kind.startswith("supersede") and _ID.fullmatch(target)
        if not (link.wiki or is_id or _names_a_file(target) or target.endswith(("/", "*"))):
            return
        if " " in target and not link.wiki and not target.endswith(MARKDOWN):
            return  # a command
        bases = [folder_of(path), ""] if target.startswith(".") else ["", *folders_above(path)]
        places = [joined(base, target) for base in bases]
        if not self._may_exist(target, places):
            hint = self._wiki_hint(target) if link.wiki else self._hint(places)
            yield LintFinding(path, link.line, "broken-trace", f"{link.kind}: {target} does not exist.{hint}")

    def _markdown_link(self, path: str, link: Link) -> Iterator[LintFinding]:
        target = link.target
        if target.startswith("/"):
            is_file = target.endswith(MARKDOWN)  # anything else may be a route of a site
        else:
            is_file = _names_a_file(target) or target.startswith(("./", "../")) or target.endswith("/")
        places = self._resolver.places(target, path)
        built = target.endswith(".html")  # by a site generator, from anything
        if not is_file or built or "@" in target.partition("/")[0] or self._may_exist(target, places):
            return
        if target.startswith("/"):
            places.sort(key=lambda place: -len(self._deepest_folder(place)))
        message = f"{target} does not exist.{self._hint(places, path if target[0] != '/' else None)}"
        finding = LintFinding(path, link.line, "broken-link", message)
        present = self._deepest_folder(places[0])
        if present == folder_of(places[0]):
            yield finding
        else:
            missing = joined(present, places[0][len(present) :].lstrip("/").partition("/")[0])
            self._into_missing[missing].append(finding)

    def _may_exist(self, target: str, places: list[str]) -> bool:
        """Hidden and ignored files count. What lies outside the workspace is not looked at."""
        if _MACHINE_PATH.match(target) or target.startswith("~") or _OUTSIDE.match(places[0]):
            return True
        return any(not _OUTSIDE.match(p) and os.path.lexists(self._workspace.file(p)) for p in places)

    def _deepest_folder(self, place: str) -> str:
        return next((f for f in folders_above(place) if os.path.isdir(self._workspace.file(f))), "")

    def _hint(self, places: list[str], source: str | None = None) -> str:
        """With `source`, the suggestion is spelled as a link in that note."""
        renamed = self._suggester.renamed(places)
        if not (found := renamed or self._suggester.likely(places[0])) or found == source:
            return ""
        if source:
            found = posixpath.relpath("/" + found, "/" + folder_of(source)).replace(" ", "%20")
        return f" It was renamed to {found}." if renamed else f" Did you mean {found}?"

    def _wiki_hint(self, target: str) -> str:
        name = target if _SUFFIX.search(target) else target + ".md"
        found = self._suggester.renamed([name], anywhere=True) or self._suggester.likely(name, anywhere=True)
        return f" Did you mean [[{found.rpartition('/')[2].removesuffix('.md')}]]?" if found else ""


def _names_a_file(target: str) -> bool:
    """`Node.js`, `j.smith` and the `x.y` of `f[i](x.y)` have a dot too."""
    if "/" in target:
        return bool(_SUFFIX.search(target))
    known = target.endswith(MARKDOWN) or _ATTACHMENT.search(target) or file_role(target) != "file"
    return bool(known and _SUFFIX.search(target) and not _LIBRARY.fullmatch(target))


def _line_of(rows: list[str], first: int, target: str) -> int:
    """The line with the target: a section's heading is on a line of its own, a little above it."""
    near = enumerate(rows[first : first + 12], first + 1)
    return next((n for n, row in near if target in row or quote(target) in row), first + 1)


def _category(row: str, words: tuple[str, ...]) -> str | None:
    """The first cell of a row with other words too. Many rows share it, on purpose."""
    cells = row.strip().strip("|").split("|")
    return words[0] if len(cells) > 2 and len(words) > 1 and cells[0].strip(" *`") == words[0] else None
