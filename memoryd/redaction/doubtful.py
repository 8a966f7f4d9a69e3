"""Find the values that may be secrets. They are masked, but are too unsure to warn about."""

import re
from collections.abc import Iterator

from memoryd.redaction.distant_labels import find_places
from memoryd.redaction.labels import (
    KEY,
    LABEL,
    PASSWORD,
    WEAK_KEY,
    WEAK_PASSWORD,
    lines_with_labels,
    lower_case,
)
from memoryd.redaction.values import (
    ASCII_WORD,
    MIN_VALUE_CHARS,
    NAME_OR_TERM,
    PLACEHOLDER,
    TECHNICAL_TERM,
    Secret,
)

# Any label, even a weak one, near a value, in lower case: "the password for the db is VALUE",
# "| 密码 | VALUE", "root / VALUE" or "pw 'TWO WORDS'".
_NEAR_LABEL = re.compile(
    rf"(?:(?P<password>{PASSWORD}|{WEAK_PASSWORD})|(?P<key>{KEY})|{WEAK_KEY})s?(?![a-z])"
    r"(?: ?[(（][^\n()（）]{1,20}[)）]| (?:for|of|to|on)(?: [\w.-]{1,20}){1,3}?(?=:| is ))?"
    r"[`\"']?(?P<gap>(?: (?:is|was) |[ \t*:：=>|/是为為]){1,8}+)(?:[\w.@-]{1,30} / )?"
    r"(?:(?P<quote>[`\"'])(?P<quoted>[ -~]{6,200}?)(?P=quote)|(?P<bare>(?:(?!</)[!#-&(-_a-{}~]){6,500}+))"
)
# A value that is plainly given as a password: "password: cat", "DB_PASS=admin" or "mysql -phorse".
_ASSIGNED_PASSWORD = re.compile(
    rf"(?:(?i:{PASSWORD})"
    r"[*\"'` \\]{0,4}+(?::=|=>|[:：=])[* ]{0,8}+(?:(?:root|admin) / )?"
    rf"|(?=[A-Z_]{{3}})(?:(?i:{LABEL})|PASS|_KEY)(?<=[A-Z])(?:_[A-Z_]{{1,20}}+)?="  # a variable's name
    r"|--password[ =]|mysql\w{0,5} [^\n]{0,200}?(?<= )-p)"
    r"(?:\\?(?P<quote>[`\"'])(?P<quoted>[^\n]{1,200}?)\\?(?P=quote)|(?P<bare>[!-~]++))"
)
# A value that says where the password is, or what kind of thing: "${DB_PASS}", "os.environ[…]" or "required".
_DESCRIPTION = re.compile(
    r"\$[{(]|\$[A-Z_]+$|<\w|\[redacted]|\W*$|(?=[\w.]{1,80}+(?:$|[(\[]))(?:\w+\.){1,5}\w*(?i:pass|env|get)"
    r"|(?i:required|optional|none|null|str(?:ing)?|see|ask|stored|same|in|the|an?)$"
)
# A value that refers to something else: "db.password", "$TOKEN", "get(x)", a URL, "ADR-036" or "auth.py".
_REFERENCE = re.compile(
    r"(?i:^(?=.*[._]).*(?:pass|pwd|secret|token|env))|^(?:\$[{(]|\$[A-Z_]+$|[<{\[(/~.-])|^[\w.]+[(\[].*[)\]]|://"
    r"|^[A-Z]+-\d+$|\.(?:md|py|[jt]sx?|go|json|ya?ml)\b"
)
# A run of 24 or more characters that could be Base64, or the long user name in "https://TOKEN@host".
_LONG_RUN = re.compile(r"(?<![\w/.=+-])[\w+-][\w+/-]{23,}+={0,2}|(?<=://)\w{24,}+(?=@)", re.ASCII)
# Twenty or more of the characters that keys are made of, with a digit among them.
_LONG_KEY = re.compile(r"(?=.*\d)[\w+/=-]{20,}")
# A number, as of a model's tokens: "128,000" or "~8k".
_COUNT = re.compile(r"[~≈<>]?[\d,.]++ ?[km]?", re.IGNORECASE)
_TRAILING_PUNCTUATION = ".,;:*)"


def find_doubtful(text: str) -> Iterator[Secret]:
    """Yield weak passwords, values that only stand near a label, and random strings without a label."""
    yield from _near_labels(text)
    yield from _assigned_passwords(text)
    yield from _random_strings(text)


def find_doubtful_placed(text: str) -> Iterator[Secret]:
    """Yield all that may be a secret because of a label at the top of its column or on a line above it."""
    lower = lower_case(text)
    for place in find_places(lower, lines_with_labels(lower)):
        kind = "password" if place.is_password else "key"
        value = text[place.start : place.end]
        if place.sure or ASCII_WORD.fullmatch(value):
            is_token_count = "token" in place.label and _COUNT.fullmatch(value)
            if not is_token_count and not _DESCRIPTION.match(value.strip("`")):
                yield Secret(place.start, place.end, kind)
                continue
        for match in ASCII_WORD.finditer(text, place.start, place.end):
            word = match[0].rstrip(_TRAILING_PUNCTUATION)
            if (
                len(word) >= MIN_VALUE_CHARS
                and _mixes_letters_and_digits(word)
                and not _REFERENCE.search(word)
            ):
                yield Secret(match.start(), match.start() + len(word), kind)


def _near_labels(text: str) -> Iterator[Secret]:
    for match in _NEAR_LABEL.finditer(lower_case(text)):
        if match["quote"]:
            start, end = match.span("quoted")
            value = text[start:end]
        else:
            start, end = match.span("bare")
            value = text[start:end].rstrip(_TRAILING_PUNCTUATION)
        if len(value) < MIN_VALUE_CHARS:
            continue
        if match["password"]:
            # DB_PASSWORD=word is a setting, where "password: word" may be prose.
            label = text[match.start() : match.end("password")]
            is_setting = label.isupper() and match["gap"] in ("=", ": ")
            if not _REFERENCE.search(value) and (is_setting or _mixes_letters_and_digits(value)):
                yield Secret(start, start + len(value), "password")
        else:
            value = value.partition("&")[0]  # the rest of a URL's query is no part of it
            if _may_be_long_key(value) or (_assigns_key(match) and _may_be_short_key(value)):
                yield Secret(start, start + len(value), "key")


def _assigned_passwords(text: str) -> Iterator[Secret]:
    """Yield each value that the text calls a password, however weak, unless it only describes one."""
    for match in _ASSIGNED_PASSWORD.finditer(text):
        if match["quote"]:
            start = match.start("quoted")
            value = match["quoted"]
        else:
            start = match.start("bare")
            value = match["bare"].rstrip(_TRAILING_PUNCTUATION + "`\"'")
        if not _DESCRIPTION.match(value) and not TECHNICAL_TERM.fullmatch(value):
            yield Secret(start, start + len(value), "password")


def _random_strings(text: str) -> Iterator[Secret]:
    for match in _LONG_RUN.finditer(text):
        value = match[0]
        # Both cases must occur, which rules out a hash.
        if _change_rate(value) > 1 / 4 and re.search("[A-Z]", value) and re.search("[g-z]", value):
            yield Secret(*match.span(), "key")


def _change_rate(value: str) -> float:
    """Return how often the kind of character changes. The rate is low in a name, even in camel case."""
    return len(re.findall(r"[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z]", value)) / len(value)


def _mixes_letters_and_digits(value: str) -> bool:
    """Return whether a value has both letters and digits, and is no term such as `sha256`."""
    return bool(
        re.search(r"\d", value) and re.search("[A-Za-z]", value) and not TECHNICAL_TERM.fullmatch(value)
    )


def _assigns_key(match: re.Match[str]) -> bool:
    """Return whether a match of `_NEAR_LABEL` has a key's label, with a colon, a `=` or Chinese wording."""
    if not match["key"]:
        return False
    return re.search(r"[:=]|[^\x00-\x7f]", match["key"] + match["gap"]) is not None


def _may_be_long_key(value: str) -> bool:
    return _LONG_KEY.fullmatch(value) is not None and _change_rate(value) > 1 / 8


def _may_be_short_key(value: str) -> bool:
    """Return whether a value after a key's label may be the key, and not a count, a name or a placeholder."""
    is_count = _COUNT.match(value) and not re.search(r"[A-Za-z]\d", value)
    is_name = PLACEHOLDER.search(value) or _REFERENCE.search(value) or NAME_OR_TERM.fullmatch(value)
    return len(value) >= MIN_VALUE_CHARS and _mixes_letters_and_digits(value) and not is_count and not is_name
