"""Choose between English and Chinese for the labels and headings that memoryd writes."""

import os
import re
from datetime import date

from memoryd.journal.open_note import OpenNote
from memoryd.system.paths import CORE_FILES
from memoryd.text.terms import CJK
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_CJK_CHAR = re.compile(f"[{CJK}]")
_LATIN_WORD = re.compile("[A-Za-z]{2,}")
_ENOUGH_WORDS = 20
_SAMPLED_LOGS = 2


def writes_chinese(workspace: Workspace, team: Team, today: date, new_text: str) -> bool:
    """Tell whether the core file and the newest logs are mostly in Chinese.

    If they have too few words to tell, `new_text` is counted too.
    """
    texts: list[str] = []
    for path in [*CORE_FILES, *_newest_logs(workspace, team.log_folder)]:
        if note := OpenNote.if_readable(workspace, path):
            texts += [piece.text for piece in note.pieces(today)]
    sample = " ".join(texts)
    chinese = len(_CJK_CHAR.findall(sample))
    latin = len(_LATIN_WORD.findall(sample))
    if chinese + latin < _ENOUGH_WORDS:
        chinese += len(_CJK_CHAR.findall(new_text))
        latin += len(_LATIN_WORD.findall(new_text))
    return chinese > latin


def _newest_logs(workspace: Workspace, folder: str) -> list[str]:
    if not workspace.scope.trusts(folder) or not os.path.isdir(workspace.file(folder)):
        return []
    names = sorted(name for name in os.listdir(workspace.file(folder)) if name[0].isdigit())
    return [f"{folder}/{name}" for name in names[-_SAMPLED_LOGS:]]
