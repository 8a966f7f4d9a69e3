"""Judge whether a value looks like a key or a password. Both detectors use these tests."""

import re
from typing import NamedTuple

# A sign that a value is only an example: "YOUR_KEY", "sk-xxxx", "changeme", "${TOKEN}" or "<password>".
PLACEHOLDER = re.compile(
    r"example|sample|your|xxxx|(?<![a-z\d])xxx|\*\*\*|\.\.\.|change[_-]?me|placeholder|redacted|dummy|fake|replace|insert"
    r"|^my(?:[_-]|pass)|^[$%<{\[@/~.#:-]|[<{]|\$\(|^\w+://|^arn:|0{8}|1234567890|abcdefgh",
    re.IGNORECASE,
)
# A date, a version or an algorithm, which often follows a label: "2026-06-01", "v1.2", "argon2id", "256-bit".
TECHNICAL_TERM = re.compile(
    r"v?\d+(?:[-./:+=*]\d+)+\w?"
    r"|(?i:(?:sha|aes|rsa|base|argon|pbkdf|utf|oauth|ed|hs|rs)-?\d+[a-z-]*|\d+-[a-z-]+)"
)
# Such a term, a name in a program, or a path: "settings.db.password", "src/auth.py" or "DB_PASSWORD".
NAME_OR_TERM = re.compile(
    rf"[A-Za-z_][\w-]*(?:[./:]+[A-Za-z_][\w-]*)+|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|{TECHNICAL_TERM.pattern}"
)
# Words that are joined into a name: "task-queue-retry" or "computeTokenBudget2".
_WORDS = re.compile(r"(?:[A-Za-z][a-z]*+\d{0,2}+[_-]?)++")
ASCII_WORD = re.compile(r"[!-~]++")
MIN_VALUE_CHARS = 6
_MIN_KEY_CHARS = 16


class Secret(NamedTuple):
    """The span of a secret's value in a text, and the kind of secret that it is."""

    start: int
    end: int
    kind: str  # private key, key, URL password, token or password

    def name_in(self, text: str) -> str:
        """Return its name for a message. A long key's start is shown, as it only says who issued it."""
        prefix = ""
        if self.kind == "key" and self.end - self.start >= 32:
            prefix = text[self.start : self.start + 4]
        return f"{self.kind} {prefix}********"


def is_random(value: str) -> bool:
    """Return whether a value looks made by a machine, and is no placeholder or row of words."""
    if PLACEHOLDER.search(value) or len(set(value)) < 8:
        return False
    if not _WORDS.fullmatch(value):
        return True
    # Words have long runs of small letters; a key that happens to read as words has short ones.
    capitals_and_numbers = re.findall(r"[A-Z]|\d+", value)
    return len(capitals_and_numbers) > len(value) / 4


def is_key(value: str) -> bool:
    return len(value) >= _MIN_KEY_CHARS and is_random(value) and not NAME_OR_TERM.fullmatch(value)


def is_password(value: str, quoted: bool) -> bool:
    """Return whether the value after a label is likely a password. A plain word counts only in quotes."""
    if len(value) < MIN_VALUE_CHARS or PLACEHOLDER.search(value) or NAME_OR_TERM.fullmatch(value):
        return False
    is_plain_word = re.fullmatch(r"[A-Za-z_-]+[!?]?", value)
    if is_plain_word:
        describes_a_field = re.search(r"(?i)pass|pwd|secret|string|required|optional|_", value)
        return quoted and not describes_a_field
    return any(char.isalnum() for char in value)
