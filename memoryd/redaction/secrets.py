"""Keys and passwords in notes, so that nothing derived from them repeats one.

This is the only detector, with three levels of doubt:

- `find_secrets` would rather miss a weak password than raise a false alarm.
- `mask_secrets` hides what that finds, and the doubtful values too.
- `without_secret_lines` is for text that nobody misses. It drops each line that has any of those values,
  or anything else that might be a secret.
"""

import bisect
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memoryd.redaction.distant_labels import Place, find_places
from memoryd.redaction.labels import KEY, LABEL, PASSWORD, WEAK_KEY, WEAK_PASSWORD

MASK = "[redacted]"
ALLOW_MARK = "memoryd:allow-secret"  # on a line, it says that what looks like a secret there is none


class Secret(NamedTuple):
    start: int
    end: int
    kind: str  # private key, key, URL password, token or password

    def name_in(self, text: str) -> str:
        """Its name for a message. The start of a long key says who issued it, and gives nothing away."""
        is_long_key = self.kind == "key" and self.end - self.start >= 32
        return f"{self.kind} {text[self.start : self.start + 4] if is_long_key else ''}********"


# Each pattern starts with a literal, and each repeat is bounded, which keeps a scan linear and quick.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|>){0,80}+"
    r"((?:[A-Za-z-]{4,12}: [^\n]{1,80}\s{1,80}+){0,4}"
    r"[A-Za-z0-9+/]{32,}+(?:(?:\s|\\n|>){1,80}+[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:(?:(?:\s|\\n|>){0,80}+[A-Za-z0-9+/=]{1,16}+){1,2}(?=(?:\s|\\n|>){0,80}-----END))?)"
)
_ISSUED = re.compile(
    r"sk-[\w-]{20,300}|sk_(?:live|test)_\w{16,200}|rk_live_\w{16,200}|whsec_\w{24,200}"
    r"|gh[pousr]_[A-Za-z0-9]{30,255}|github_pat_\w{40,255}|glpat-[\w-]{20,100}|xox[abeprs]-[\w-]{20,200}"
    r"|hf_[A-Za-z0-9]{30,100}|npm_[A-Za-z0-9]{30,100}|pypi-AgE[\w-]{40,400}|tvly-[\w-]{24,100}"
    r"|AKIA[A-Z0-9]{16}\b|ASIA[A-Z0-9]{16}\b|AKID[A-Za-z0-9]{28,40}|LTAI[A-Za-z0-9]{12,24}|AIza[\w-]{35}"
    r"|gsk_\w{32,100}|xai-\w{32,100}|pplx-\w{32,100}|ntn_\w{32,100}|shpat_\w{32}|dop_v1_\w{64}"
    r"|xapp-\d-[\w-]{24,200}|ya29\.[\w.-]{30,2000}|GOCSPX-[\w-]{24,40}|SG\.[\w-]{22}\.[\w-]{43}"
    r"|AGE-SECRET-KEY-1\w{32,80}"
    r"|eyJ(?<!\weyJ)[\w-]{10,2000}+\.eyJ[\w-]{10,8000}+\.[\w-]{16,2000}",
    re.ASCII,
)
_IN_URL = re.compile(r"://([^\s/:@\"'`]{0,64}):([^\s/\"'`]{3,128})@[\w\[]")
# The patterns that name a label read the text in small letters.
_TOKEN = re.compile(
    r"(?:bearer +|authorization: (?:basic|token) +|--(?:token|api-key) +"
    r"|hooks\.slack\.com/services/|discord\.com/api/webhooks/|/bot/v2/hook/|/webhook/send\?key="
    r"|:(?<=\d{8}:)(?=aa[\w-]{33}))"  # a Telegram bot's
    r"([\w.~+/=-]{16,2000})",
    re.ASCII,
)
_IN_COMMAND = re.compile(
    r"(?:--password +|sshpass +-p *|mysql\w{0,5} [^\n]{0,80}?(?<= )-p|identified by +(?=['\"])"
    r"|curl [^\n]{0,80}?(?<= )(?:-u|--user) +['\"]?[\w.@-]{1,64}:|<password>(?=[^<\s]{1,200}</))"
    r"['\"]?([!#-&(-;=?-_a-~]{6,200}+)"
)
_LABELLED = re.compile(
    rf"(?P<label>(?P<password>{PASSWORD})|{KEY})"
    r"(?:[*_`\"' \t\\]{0,4}(?::=|=>|[:：=]"
    r"|(?:[已改设置换更新成]{0,3}[是为為]|改成|(?<= )(?:is|was)(?= ))[:：]?)"
    r"|(?<![\x00-\x7f]))"
    r"(?:\*\*)?[ \t]{0,8}(?:\*\*)?\\?(?P<quote>[`\"'“「])?"
    r"(?P<value>(?(quote)[!#-&(-\[\]-_a-~]|[!#-%*+\--:=?-Z^_a-z~]){6,500}+)(?![(\[{<])"
)
# A variable such as OPENAI_KEY, unless it names a key that is no secret.
_KEY_VARIABLE = re.compile(
    r"_KEY(?<!PUBLIC_KEY)(?<!CACHE_KEY)(?<!POTENCY_KEY)(?<!PRIMARY_KEY)(?<!SORT_KEY)(?<!SITE_KEY)"
    r"[\"']? ?[:=] ?[\"']?([\w+/=-]{16,500}+)",
    re.ASCII,
)
_NEAR_LABEL = re.compile(
    rf"(?:(?P<password>{PASSWORD}|{WEAK_PASSWORD})|(?P<key>{KEY})|{WEAK_KEY})s?(?![a-z])"
    r"(?: ?[(（][^\n()（）]{1,20}[)）]| (?:for|of|to|on)(?: [\w.-]{1,20}){1,3}?(?=:| is ))?"
    r"[`\"']?(?P<gap>(?: (?:is|was) |[ \t*:：=>|/是为為]){1,8}+)(?:[\w.@-]{1,30} / )?"
    r"(?:(?P<quote>[`\"'])(?P<quoted>[ -~]{6,200}?)(?P=quote)|(?P<bare>(?:(?!</)[!#-&(-_a-{}~]){6,500}+))"
)
# What is called a password outright is one, however weak it looks,
_CALLED = re.compile(
    rf"(?:(?i:{PASSWORD})"
    r"[*\"'` \\]{0,4}+(?::=|=>|[:：=])[* ]{0,8}+(?:(?:root|admin) / )?"
    rf"|(?=[A-Z_]{{3}})(?:(?i:{LABEL})|PASS|_KEY)(?<=[A-Z])(?:_[A-Z_]{{1,20}}+)?="  # a variable's name
    r"|--password[ =]|mysql\w{0,5} [^\n]{0,200}?(?<= )-p)"
    r"(?:\\?(?P<quote>[`\"'])(?P<quoted>[^\n]{1,200}?)\\?(?P=quote)|(?P<bare>[!-~]++))"
)
# unless it says where the password is, or what kind of thing.
_ABOUT_IT = re.compile(
    r"\$[{(]|\$[A-Z_]+$|<\w|\[redacted]|\W*$|(?=[\w.]{1,80}+(?:$|[(\[]))(?:\w+\.){1,5}\w*(?i:pass|env|get)"
    r"|(?i:required|optional|none|null|str(?:ing)?|see|ask|stored|same|in|the|an?)$"
)
_REFERENCE = re.compile(
    r"(?i:^(?=.*[._]).*(?:pass|pwd|secret|token|env))|^(?:\$[{(]|\$[A-Z_]+$|[<{\[(/~.-])|^[\w.]+[(\[].*[)\]]|://"
    r"|^[A-Z]+-\d+$|\.(?:md|py|[jt]sx?|go|json|ya?ml)\b"
)
_UNBROKEN = re.compile(r"(?<![\w/.=+-])[\w+-][\w+/-]{23,}+={0,2}|(?<=://)\w{24,}+(?=@)", re.ASCII)
_PLACEHOLDER = re.compile(
    r"example|sample|your|xxxx|(?<![a-z\d])xxx|\*\*\*|\.\.\.|change[_-]?me|placeholder|redacted|dummy|fake|replace|insert"
    r"|^my(?:[_-]|pass)|^[$%<{\[@/~.#:-]|[<{]|\$\(|^\w+://|^arn:|0{8}|1234567890|abcdefgh",
    re.IGNORECASE,
)
# What a label is followed by when it has no value: a date, a version or an algorithm,
_TERM = re.compile(
    r"v?\d+(?:[-./:+=*]\d+)+\w?"
    r"|(?i:(?:sha|aes|rsa|base|argon|pbkdf|utf|oauth|ed|hs|rs)-?\d+[a-z-]*|\d+-[a-z-]+)"
)
# or a name in a program, or a path.
_NO_VALUE = re.compile(
    rf"[A-Za-z_][\w-]*(?:[./:]+[A-Za-z_][\w-]*)+|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|{_TERM.pattern}"
)
# What comes before the label of a token that opens no door, or of a resource's name.
_HARMLESS = re.compile(
    r"(?:next|page|pagination|continuation|ward|client|request|idempotency|block|action|key)[ _-]?token$"
    r"|:secret$"
)
_WORDS = re.compile(r"(?:[A-Za-z][a-z]*+\d{0,2}+[_-]?)++")
# A label with anything that could be its value, a part of a key, or a long run of letters and digits.
_SUSPECT = re.compile(
    rf"(?:{LABEL})(?:\w{{0,12}}\W{{0,3}}(?:[:：=是为為]|\bis\b|\bwas\b)\s*\S|\W{{1,3}}\S{{0,40}}\d"
    r"|(?<![\x00-\x7f])[^\x21-\x7e\n]{0,6}[\x21-\x7e]{3})"
    r"|\b(?:(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abeprs]|hf|npm)[-_]|akia|asia|akid|ltai|aiza|eyj)[\w-]{12}"
    r"|[_-]key\W{0,3}[:：=]\s*\S{0,40}\d"
    r"|\bbearer\s+\S{12}|://[^\s/:@]{1,64}:[^\s/@]{1,128}@|private key-----"
    r"|(?<![a-z0-9+])(?=[a-z+]{0,23}\d)(?=[0-9+]{0,23}[a-z])[a-z0-9+]{24}"
)
_MIN_KEY_CHARS = 16
_CONTEXT_CHARS = 4000  # around a part; a private key is the longest match that matters
_ASCII_WORD = re.compile(r"[!-~]++")
_COUNT = re.compile(r"[~≈<>]?[\d,.]++ ?[km]?", re.IGNORECASE)


def find_secrets(text: str) -> list[Secret]:
    """The values that are very likely secrets, in order, and never overlapping."""
    placed = (_likely_in(place, text) for place in find_places(_lower(text)))
    return _merged([*_likely(text), *filter(None, placed)])


def reportable_secrets(text: str) -> list[Secret]:
    """What `find_secrets` gives, but for the lines that carry the mark which allows it."""
    secrets = find_secrets(text)
    if not secrets or ALLOW_MARK not in text:
        return secrets
    line_ends = [match.start() for match in re.finditer("\n", text)]
    allowed = {bisect.bisect(line_ends, mark.start()) for mark in re.finditer(ALLOW_MARK, text)}
    return [secret for secret in secrets if bisect.bisect(line_ends, secret.start) not in allowed]


def without_secret_lines(text: str) -> str:
    """`text`, with each line that may hold a secret left empty. It errs toward emptying."""
    lines = zip(text.split("\n"), mask_secrets(text).split("\n"), strict=True)
    return "\n".join(
        "" if line != masked or _SUSPECT.search(_lower(line)) else line for line, masked in lines
    )


def is_secret_label(words: str) -> bool:
    """Whether a heading, a column's name or a field's name says that its value is a secret."""
    return _SUSPECT.search(_lower(words).strip(" *#|:：\r") + ": x") is not None


def _merged(secrets: Iterable[Secret]) -> list[Secret]:
    found: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if found and secret.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(found[-1].end, secret.end))
        else:
            found.append(secret)
    return found


def mask_secrets(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with each secret's value replaced. All else stays, and so do the lines."""
    end = len(text) if end is None else end
    shift = max(start - _CONTEXT_CHARS, 0)
    near = text[shift : end + _CONTEXT_CHARS]
    found = (Secret(a + shift, b + shift, kind) for a, b, kind in [*_likely(near), *_doubtful(near)])
    return _masked(text, [*found, *_placed(text[: end + _CONTEXT_CHARS])], start, end)


def mask_placed(text: str) -> str:
    """For a note that is about to be cut up: mask the values that a cut could part from their labels."""
    return _masked(text, _placed(text), 0, len(text))


def _masked(text: str, secrets: Iterable[Secret], place: int, stop: int) -> str:
    pieces = []
    for start, end, _ in _merged(secrets):
        if end > place and start < stop:
            pieces += [text[place:start], re.sub(r"[^\r\n]+", MASK, text[max(start, place) : min(end, stop)])]
            place = end
    return "".join(pieces) + text[place:stop]


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter that grows, and would shift the offsets


def _likely(text: str) -> Iterator[Secret]:
    for match in _PRIVATE_KEY.finditer(text):
        if "EXAMPLE" not in match[1]:
            yield Secret(*match.span(1), "private key")
    for match in _ISSUED.finditer(text):
        before = text[match.start() - 1 : match.start()]
        if not (before.isascii() and before.isalnum()) and _is_random(match[0]):
            yield Secret(*match.span(), "key")
    for match in _IN_URL.finditer(text):
        named = re.search(r"^(?:my|db)?_?(?:pass|pwd|secret|token)[a-z]*$|_(?:pass|tok)", match[2], re.I)
        if match[1] != match[2] and not named and not _PLACEHOLDER.search(match[2]):
            yield Secret(*match.span(2), "URL password")
    for match in _KEY_VARIABLE.finditer(text):
        if _is_key(match[1]):
            yield Secret(*match.span(1), "key")
    lower = _lower(text)
    for match in _IN_COMMAND.finditer(lower):
        if not match[1].isdigit() and _is_password(text[slice(*match.span(1))], quoted=False):
            yield Secret(*match.span(1), "password")
    for match in _TOKEN.finditer(lower):
        if _is_random(text[slice(*match.span(1))]):
            yield Secret(*match.span(1), "token")
    for match in _LABELLED.finditer(lower):
        start, end = match.span("value")
        value = text[start:end] if match["quote"] else text[start:end].rstrip(".:*")
        if match["password"]:
            if _is_password(value, quoted=bool(match["quote"])):
                yield Secret(start, start + len(value), "password")
        elif _HARMLESS.search(lower, max(match.start() - 20, 0), match.end("label")):
            continue
        elif _is_key(value):
            yield Secret(start, start + len(value), "token" if match["label"] in ("token", "令牌") else "key")


def _doubtful(text: str) -> Iterator[Secret]:
    """Weak values, and those that a label only stands near or that have none: too unsure for an alarm."""
    for match in _NEAR_LABEL.finditer(_lower(text)):
        start, end = match.span("quoted" if match["quote"] else "bare")
        value = text[start:end] if match["quote"] else text[start:end].rstrip(".,;:*)")
        if len(value) < 6:
            continue
        if not match["password"]:
            value = value.partition("&")[0]  # the rest of a URL's query is no part of it
            is_long = bool(re.fullmatch(r"(?=.*\d)[\w+/=-]{20,}", value)) and _turns(value) > 1 / 8
            is_assigned = bool(match["key"] and re.search(r"[:=]|[^\x00-\x7f]", match["key"] + match["gap"]))
            doubted = is_long or (is_assigned and len(value) >= 6 and _is_code(value))
        else:
            # DB_PASSWORD=word is a setting, where "password: word" may be prose.
            is_setting = text[match.start() : match.end("password")].isupper() and match["gap"] in ("=", ": ")
            doubted = not _REFERENCE.search(value) and (is_setting or _is_mixed(value))
        if doubted:
            yield Secret(start, start + len(value), "password" if match["password"] else "key")
    for match in _CALLED.finditer(text):
        start = match.start("quoted" if match["quote"] else "bare")
        value = match["quoted"] or match["bare"].rstrip(".,;:*)`\"'")
        if not _ABOUT_IT.match(value) and not _TERM.fullmatch(value):
            yield Secret(start, start + len(value), "password")
    for match in _UNBROKEN.finditer(text):
        # A hash has one case.
        if _turns(match[0]) > 1 / 4 and re.search("[A-Z]", match[0]) and re.search("[g-z]", match[0]):
            yield Secret(*match.span(), "key")


def _likely_in(place: Place, text: str) -> Secret | None:
    if not place.sure or not (word := _ASCII_WORD.match(text, place.start, place.end)):
        return None
    value = word[0].strip("`\"'*,")
    start = text.index(value, place.start)
    if place.is_password:
        quoted = word[0][0] in "`\"'" and word[0][0] == word[0][-1]
        is_code = re.search(r"\w[(\[]| = ", text[place.start : place.end])  # below `if password:`
        likely = _is_password(value, quoted) and not is_code and value.lower() != "1password"
    else:
        likely = _is_key(value) and not _HARMLESS.search(place.label.rstrip("*`\"' :="))
    return Secret(start, start + len(value), "password" if place.is_password else "key") if likely else None


def _placed(text: str) -> Iterator[Secret]:
    for place in find_places(_lower(text)):
        value, kind = text[place.start : place.end], "password" if place.is_password else "key"
        if place.sure or _ASCII_WORD.fullmatch(value):
            counts_tokens = "token" in place.label and _COUNT.fullmatch(value)
            if not (_ABOUT_IT.match(value.strip("`")) or counts_tokens):
                yield Secret(place.start, place.end, kind)
                continue
        for word in _ASCII_WORD.finditer(text, place.start, place.end):
            value = word[0].rstrip(".,;:*)")
            if len(value) >= 6 and _is_mixed(value) and not _REFERENCE.search(value):
                yield Secret(word.start(), word.start() + len(value), kind)


def _turns(value: str) -> float:
    """How often the kind of character changes. In a name, even in camel case, it does so seldom."""
    return len(re.findall(r"[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z]", value)) / len(value)


def _is_mixed(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value) and not _TERM.fullmatch(value))


def _is_code(value: str) -> bool:
    """Whether a short value after a key's label may be the key, and not a count, a name or a placeholder."""
    is_count = _COUNT.match(value) and not re.search(r"[A-Za-z]\d", value)
    is_name = _PLACEHOLDER.search(value) or _REFERENCE.search(value) or _NO_VALUE.fullmatch(value)
    return _is_mixed(value) and not is_count and not is_name


def _is_random(value: str) -> bool:
    if _PLACEHOLDER.search(value) or len(set(value)) < 8:
        return False
    # Words have long runs of small letters; a key that happens to read as words has short ones.
    return not _WORDS.fullmatch(value) or len(re.findall(r"[A-Z]|\d+", value)) > len(value) / 4


def _is_key(value: str) -> bool:
    return len(value) >= _MIN_KEY_CHARS and _is_random(value) and not _NO_VALUE.fullmatch(value)


def _is_password(value: str, quoted: bool) -> bool:
    if len(value) < 6 or _PLACEHOLDER.search(value) or _NO_VALUE.fullmatch(value):
        return False
    if re.fullmatch(r"[A-Za-z_-]+[!?]?", value):
        return quoted and not re.search(r"(?i)pass|pwd|secret|string|required|optional|_", value)
    return any(char.isalnum() for char in value)
