"""Find and mask the keys and passwords in notes, so that nothing derived from a note repeats one.

All detection goes through this module. It has three levels of caution:

- `find_secrets` would rather miss a weak password than raise a false alarm.
- `mask_secrets` hides what that finds, and the doubtful values too.
- `without_secret_lines` is for text where a lost line does no harm. It drops each line that has any of
  those values, or anything else that might be a secret.
"""

import bisect
import re
from collections.abc import Iterable

from memoryd.redaction.doubtful import find_doubtful, find_doubtful_placed
from memoryd.redaction.labels import LABEL, lower_case
from memoryd.redaction.likely import find_likely
from memoryd.redaction.values import Secret

MASK = "[redacted]"
ALLOW_MARK = "memoryd:allow-secret"  # on a line, it says that what looks like a secret there is none

# Anything in a lower-case line that might be a secret.
_SUSPECT = re.compile(
    # A label with anything that could be its value: "token is x", "password abc1" or "密码见abc".
    rf"(?:{LABEL})(?:\w{{0,12}}\W{{0,3}}(?:[:：=是为為]|\bis\b|\bwas\b)\s*\S|\W{{1,3}}\S{{0,40}}\d"
    r"|(?<![\x00-\x7f])[^\x21-\x7e\n]{0,6}[\x21-\x7e]{3})"
    # The start of a vendor's key: "ghp_" or "akia", and twelve more characters.
    r"|\b(?:(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abeprs]|hf|npm)[-_]|akia|asia|akid|ltai|aiza|eyj)[\w-]{12}"
    # "cache_key = abc1"
    r"|[_-]key\W{0,3}[:：=]\s*\S{0,40}\d"
    # "bearer TOKEN", "://user:PASSWORD@", or the first or last line of a private key.
    r"|\bbearer\s+\S{12}|://[^\s/:@]{1,64}:[^\s/@]{1,128}@|private key-----"
    # A run of 24 letters and digits that has both.
    r"|(?<![a-z0-9+])(?=[a-z+]{0,23}\d)(?=[0-9+]{0,23}[a-z])[a-z0-9+]{24}"
)
# How much text is read on each side of a part to be masked. A private key is the longest match that matters.
_CONTEXT_CHARS = 4000


def find_secrets(text: str) -> list[Secret]:
    """Return the values that are very likely secrets, in order. They never overlap."""
    return _merge_overlaps(find_likely(text, placed=True))


def reportable_secrets(text: str) -> list[Secret]:
    """Return what `find_secrets` finds, except on the lines that carry ALLOW_MARK."""
    secrets = find_secrets(text)
    if not secrets or ALLOW_MARK not in text:
        return secrets
    line_ends = [match.start() for match in re.finditer("\n", text)]
    allowed = {bisect.bisect(line_ends, mark.start()) for mark in re.finditer(ALLOW_MARK, text)}
    return [secret for secret in secrets if bisect.bisect(line_ends, secret.start) not in allowed]


def without_secret_lines(text: str) -> str:
    """Empty each line that may hold a secret. In doubt, a line is emptied."""
    lines = []
    for line, masked in zip(text.split("\n"), mask_secrets(text).split("\n"), strict=True):
        if line != masked or _SUSPECT.search(lower_case(line)):
            lines.append("")
        else:
            lines.append(line)
    return "\n".join(lines)


def is_secret_label(words: str) -> bool:
    """Return whether a heading, a column's name or a field's name says that its value is a secret."""
    label = lower_case(words).strip(" *#|:：\r")
    return _SUSPECT.search(f"{label}: x") is not None


def mask_secrets(text: str, start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]` with each secret's value masked. All other text and all line ends stay."""
    if end is None:
        end = len(text)
    context_start = max(start - _CONTEXT_CHARS, 0)
    context_end = end + _CONTEXT_CHARS
    context = text[context_start:context_end]
    secrets = [
        Secret(context_start + found.start, context_start + found.end, found.kind)
        for found in [*find_likely(context), *find_doubtful(context)]
    ]
    # A table's header may be any distance above, so this search starts at the top.
    secrets += find_doubtful_placed(text[:context_end])
    return _mask(text, secrets, start, end)


def blank_secrets(text: str, filler: str) -> str:
    """Put `filler` in the place of each character that `mask_secrets` hides, so that offsets still hold."""
    characters = list(text)
    for secret in [*find_likely(text), *find_doubtful(text), *find_doubtful_placed(text)]:
        characters[secret.start : secret.end] = filler * (secret.end - secret.start)
    return "".join(characters)


def mask_distant_values(text: str) -> str:
    """Mask the values with a distant label. Call it before a cut that could separate label and value."""
    return _mask(text, find_doubtful_placed(text), 0, len(text))


def _mask(text: str, secrets: Iterable[Secret], start: int, end: int) -> str:
    """Return `text[start:end]` with MASK in the place of each line of each secret."""
    pieces = []
    copied_to = start
    for secret in _merge_overlaps(secrets):
        if secret.end > copied_to and secret.start < end:
            value = text[max(secret.start, copied_to) : min(secret.end, end)]
            pieces += [text[copied_to : secret.start], re.sub(r"[^\r\n]+", MASK, value)]
            copied_to = secret.end
    return "".join(pieces) + text[copied_to:end]


def _merge_overlaps(secrets: Iterable[Secret]) -> list[Secret]:
    """Sort secrets, and join those that overlap. A joined secret has the kind of its first one."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged
