"""Find the items that name a file which git has removed or renamed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from memoryd.links.resolver import folder_of, folders_above, join_path
from memoryd.lint.review.claims import Claim
from memoryd.lint.review.findings import Excerpt, Finding
from memoryd.lint.review.history import History
from memoryd.lint.review.sections import Section
from memoryd.lint.targets import is_placeholder, may_exist, names_a_file
from memoryd.system.paths import CORE_FILES
from memoryd.text.terms import count_tokens
from memoryd.workspace.inventory import project_files
from memoryd.workspace.workspace import Workspace

_URL = re.compile(r"://\S+")
# A path in code marks or in a link may have any letters. Elsewhere Chinese text may touch it, so it is ASCII.
_PATH = re.compile(r"(?<=[`(])[\w./%@+-]{3,300}+(?=[`)#:])|(?<![A-Za-z0-9_./~\\-])[A-Za-z0-9_./~-]{3,300}+")
_MIN_ITEMS_OF_SECTION = 4
_MIN_SHARE_OF_SECTION = 0.5
_MAX_EXPIRED_TOKENS = 50
# An item with one of these words knows that the file is gone, or only records that it was made.
_TELLS_OF_THE_PAST = re.compile(
    r"\b(?:removed?|deleted?|renamed|moved|replaced|retired|deprecated|formerly|no longer|used to|gone|"
    r"built|wrote|created|do not use|don't use|never)\b"
    r"|删|移除|废弃|弃用|改名|重命名|[迁移]至|[迁移]到|不再|不要用|禁止",
    re.IGNORECASE | re.ASCII,
)


class RemovedPaths:
    """Checks the paths in claims. A path that never was in git may be on another machine, so it is let be."""

    def __init__(self, workspace: Workspace, history: History) -> None:
        self._workspace = workspace
        self._history = history

    def findings(self, claims: list[Claim], sections: list[Section]) -> Iterator[Finding]:
        """Yield a finding for each claim with such a path, and for each section that has little else."""
        if not self._history.head:
            return
        found = {claim: finding for claim in claims if (finding := self._check(claim))}
        yield from found.values()
        by_line = {(claim.path, claim.line): claim for claim in claims}
        for section in sections:
            path, first, last = section.excerpt[:3]
            inside = [by_line[path, line] for line in range(first, last + 1) if (path, line) in by_line]
            gone = sum(claim in found and found[claim].action == "expire" for claim in inside)
            if gone >= _MIN_ITEMS_OF_SECTION and gone >= _MIN_SHARE_OF_SECTION * len(inside):
                why = f"{gone} of its {len(inside)} items name files that git has removed"
                yield Finding("removed-path", 0.82, why, "expire", section.excerpt, address=section.address)

    def _check(self, claim: Claim) -> Finding | None:
        if claim.is_history or _TELLS_OF_THE_PAST.search(claim.text):
            return None
        for written in _paths_in(claim.text):
            if old_path := self._removed_path(written, claim.path):
                return self._finding(claim, written, old_path)
        return None

    def _removed_path(self, written: str, source: str) -> str | None:
        """Return the removed file or folder that a path in the note `source` means, if there is one."""
        target = unquote(written)
        candidates = [join_path("", target), join_path(folder_of(source), target)]
        if may_exist(self._workspace, target, candidates):
            return None
        for path in candidates:
            if path in self._history.removed or path in self._removed_folders:
                return path
        # A bare name means a file in any folder, if there was only one and there is none now.
        same_name = self._removed_by_name.get(target, [])
        if source in CORE_FILES and len(same_name) == 1 and target not in self._present_names:
            return same_name[0]
        return None

    def _finding(self, claim: Claim, written: str, old_path: str) -> Finding | None:
        subject = Excerpt.of(claim, written)
        new_path = self._history.renamed.get(old_path)
        if not new_path or not may_exist(self._workspace, new_path, [new_path]):
            if count_tokens(claim.text) > _MAX_EXPIRED_TOKENS:  # The path is a detail of something else.
                return None
            return Finding(
                "removed-path", 0.6, f"git has removed {old_path}", "expire", subject, salt=old_path
            )
        why = f"git has renamed {old_path} to {new_path}"
        if f"]({written}" in claim.text:
            new_path = posixpath.relpath(f"/{new_path}", f"/{folder_of(claim.path)}").replace(" ", "%20")
        new_text = claim.reworded(written, new_path)
        return Finding(
            "removed-path",
            0.7,
            why,
            "replace",
            subject,
            new_text=new_text,
            address=claim.own_lines,
            salt=old_path,
        )

    @cached_property
    def _removed_folders(self) -> set[str]:
        return {folder for path in self._history.removed for folder in folders_above(path) if folder}

    @cached_property
    def _removed_by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._history.removed:
            paths[posixpath.basename(path)].append(path)
        return paths

    @cached_property
    def _present_names(self) -> set[str]:
        return set(map(posixpath.basename, project_files(self._workspace)))


def _paths_in(text: str) -> Iterator[str]:
    for match in _PATH.finditer(_URL.sub("", text)):
        written = match[0].rstrip(".")
        is_path = names_a_file(written) or "/" in written.strip("/") or written.endswith("/")
        if is_path and not written.startswith(("/", "~")) and not is_placeholder(written):
            yield written
