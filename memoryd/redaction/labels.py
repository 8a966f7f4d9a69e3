"""The words that label a secret. Every pattern that looks for a label is built from these.

They are parts of regular expressions, for text in lower case.
"""

import re
from collections.abc import Iterable

# "password", "passphrase", "db_pass", "pwd", "pw" or "密码".
# Any value after one of these is a secret, however weak it looks.
PASSWORD = r"pass(?:word|wd|phrase|code|(?<=_pass))|pw(?:d|(?<![a-z]pw))|密[码碼]|口令"

# "secret_key_base", "token", "api key", "ssh-key", "access code" or "密钥".
# These are followed by a value that a machine issued.
KEY = (
    r"secret(?:[ _-]?(?:access[ _-]?)?key(?:_base)?)?|token|credential"
    r"|(?:a(?:pi|ccess|pp|uth)|private|master|license|signing|encryption|ssh)[ _-]?key"
    r"|a(?:uth|ccess)[ _-]?code"
    r"|[密金][钥鑰]|密匙|激活[码碼]|秘钥|令牌|私钥|授权码|授權碼|验证码|驗證碼"
)

# Everyday words, such as "pass", the "root" of "root / x", "key" or the "session" of "session=x".
# They count only beside a value that looks like a password or a key.
WEAK_PASSWORD = r"pass(?<![a-z]pass)|(?:root|admin)(?= ?/ )"
WEAK_KEY = r"key|cookie|session(?==)|sk(?<![a-z]sk)"

LABEL = f"{PASSWORD}|{KEY}"

_LABEL = re.compile(LABEL)
# Every label has one of these stems. Searching for each in turn is many times quicker than for LABEL.
_STEMS = ("pass", "pw", "secret", "token", "credential", "key", "code", *"密令钥鑰码碼")
_STEM_REACH = 12  # A whole label lies within this many characters of its stem.

Span = tuple[int, int]


def lower_case(text: str) -> str:
    """Return `text` in lower case and at the same length, so that an offset holds for both."""
    return text.replace("İ", "I").lower()  # İ is the one letter whose lower case is longer


def lines_with_labels(lower: str) -> list[Span]:
    """Return the lines that may have a label, in order. No other line has one."""
    lines = []
    end = 0
    for offset in _offsets_of(_STEMS, lower):
        if offset >= end and _LABEL.search(lower, max(offset - _STEM_REACH, 0), offset + _STEM_REACH):
            start, end = line_at(lower, offset)
            lines.append((start, end))
    return lines


def lines_with(words: Iterable[str], text: str) -> list[Span]:
    """Return the lines that have one of these words, in order."""
    lines = []
    end = 0
    for offset in _offsets_of(words, text):
        if offset >= end:
            start, end = line_at(text, offset)
            lines.append((start, end))
    return lines


def _offsets_of(words: Iterable[str], text: str) -> list[int]:
    """Return the sorted offsets at which these words start."""
    offsets = []
    for word in words:
        offset = text.find(word)
        while offset >= 0:
            offsets.append(offset)
            offset = text.find(word, offset + 1)
    return sorted(offsets)


def line_at(text: str, offset: int) -> Span:
    """Return the span of the line that holds `offset`, with its line end."""
    return text.rfind("\n", 0, offset) + 1, text.find("\n", offset) + 1 or len(text)
