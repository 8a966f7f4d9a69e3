"""Find the values that are very likely secrets. These are sure enough to warn about.

Each pattern starts with a literal, and each repeat is bounded, which keeps a scan linear and quick.
The patterns that name a label or a command read the text in lower case.
"""

import re
from collections.abc import Iterator

from memoryd.redaction.distant_labels import Place, find_places
from memoryd.redaction.labels import KEY, PASSWORD, Span, lines_with, lines_with_labels, lower_case
from memoryd.redaction.values import ASCII_WORD, PLACEHOLDER, Secret, is_key, is_password, is_random

# The BEGIN line of a PEM private key and then, as group 1, its header fields and its lines of Base64.
# The lines may be quoted with ">", or joined by a written "\n".
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|>){0,80}+"
    r"((?:[A-Za-z-]{4,12}: [^\n]{1,80}\s{1,80}+){0,4}"
    r"[A-Za-z0-9+/]{32,}+(?:(?:\s|\\n|>){1,80}+[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:(?:(?:\s|\\n|>){0,80}+[A-Za-z0-9+/=]{1,16}+){1,2}(?=(?:\s|\\n|>){0,80}-----END))?)"
)
# A key with a known vendor's prefix, such as "sk-…", "ghp_…" or "AKIA…", or a JSON Web Token ("eyJ….eyJ….…").
_VENDOR_KEY = re.compile(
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
# Each of those keys lies within a word of at least 16 letters, digits, "_", "." and "-".
_KEY_CHARS_AS_X = re.sub(rb"[\w.-]", b"x", bytes(range(256)))
_LONG_WORD = re.compile(b"x" * 16 + b"x*+")
# The user and the password in a URL: "://app:PASSWORD@db".
_IN_URL = re.compile(r"://([^\s/:@\"'`]{0,64}+):([^\s/\"'`]{3,128})@[\w\[]")
# A word that stands for the password in an example URL: "password", "mysecret" or "db_pass".
_PASSWORD_STAND_IN = re.compile(r"^(?:my|db)?_?(?:pass|pwd|secret|token)[a-z]*$|_(?:pass|tok)", re.IGNORECASE)
# A token in a header, an option or a webhook's URL: "bearer TOKEN", "--token TOKEN" or "/bot/v2/hook/TOKEN".
_TOKEN = re.compile(
    r"(?:bearer +|authorization: (?:basic|token) +|--(?:token|api-key) +"
    r"|hooks\.slack\.com/services/|discord\.com/api/webhooks/|/bot/v2/hook/|/webhook/send\?key="
    r"|:(?<=\d{8}:)(?=aa[\w-]{33}))"  # a Telegram bot's
    r"([\w.~+/=-]{16,2000})",
    re.ASCII,
)
# Each of those has one of these words, which are quicker to search for.
_TOKEN_HINTS = ("bearer ", "authorization: ", "--token ", "--api-key ", "hook", ":aa")
# A password in a command: "mysql -uroot -pPASSWORD", "curl -u admin:PASSWORD" or "<password>PASSWORD</".
_IN_COMMAND = re.compile(
    r"(?:--password +|sshpass +-p *|mysql\w{0,5} [^\n]{0,80}?(?<= )-p|identified by +(?=['\"])"
    r"|curl [^\n]{0,80}?(?<= )(?:-u|--user) +['\"]?[\w.@-]{1,64}:|<password>(?=[^<\s]{1,200}</))"
    r"['\"]?([!#-&(-;=?-_a-~]{6,200}+)"
)
# Each of those commands has one of these words, which are quicker to search for.
_COMMAND_HINTS = ("pass", "mysql", "identified by ", "curl ")
# A label with its value: "**api key**: `VALUE`", "password is VALUE", "密码改为 VALUE" or "密码VALUE".
_LABELLED = re.compile(
    rf"(?P<label>(?P<password>{PASSWORD})|{KEY})"
    r"(?:[*_`\"' \t\\]{0,4}(?::=|=>|[:：=]"
    r"|(?:[已改设置换更新成]{0,3}[是为為]|改成|(?<= )(?:is|was)(?= ))[:：]?)"
    r"|(?<![\x00-\x7f]))"
    r"(?:\*\*)?[ \t]{0,8}(?:\*\*)?\\?(?P<quote>[`\"'“「])?"
    r"(?P<value>(?(quote)[!#-&(-\[\]-_a-~]|[!#-%*+\--:=?-Z^_a-z~]){6,500}+)(?![(\[{<])"
)
# A variable such as "OPENAI_KEY=VALUE", unless it names a key that is no secret, such as PUBLIC_KEY.
_KEY_VARIABLE = re.compile(
    r"_KEY(?<!PUBLIC_KEY)(?<!CACHE_KEY)(?<!POTENCY_KEY)(?<!PRIMARY_KEY)(?<!SORT_KEY)(?<!SITE_KEY)"
    r"[\"']? ?[:=] ?[\"']?([\w+/=-]{16,500}+)",
    re.ASCII,
)
# The label of a token that gives no access, such as "next_token", or the ":secret" in a resource's name.
_HARMLESS = re.compile(
    r"(?:next|page|pagination|continuation|ward|client|request|idempotency|block|action|key)[ _-]?token$"
    r"|:secret$"
)
# A call, an index or an assignment, such as the line below `if password:`.
_PROGRAM_CODE = re.compile(r"\w[(\[]| = ")


def find_likely(text: str, placed: bool = False) -> Iterator[Secret]:
    """Yield the secrets that show by their own form, or by the words right before them. They may overlap.

    With `placed`, also yield those whose label is at the top of their column or on a line above them.
    """
    yield from _known_by_form(text)
    lower = lower_case(text)
    yield from _in_commands(text, lower)
    labelled_lines = lines_with_labels(lower)
    for line in labelled_lines:
        yield from _after_labels(text, lower, line)
    if placed:
        for place in find_places(lower, labelled_lines):
            if secret := _secret_at(place, text):
                yield secret


def _vendor_keys(text: str) -> Iterator[re.Match[str]]:
    """Search only the long words, which is several times quicker than to search all the text."""
    shape = text.encode("ascii", errors="replace").translate(_KEY_CHARS_AS_X)
    for word in _LONG_WORD.finditer(shape):
        yield from _VENDOR_KEY.finditer(text, word.start(), word.end())


def _known_by_form(text: str) -> Iterator[Secret]:
    for match in _PRIVATE_KEY.finditer(text):
        if "EXAMPLE" not in match[1]:
            yield Secret(*match.span(1), "private key")
    for match in _vendor_keys(text):
        before = text[match.start() - 1 : match.start()]
        in_a_word = before.isascii() and before.isalnum()
        if not in_a_word and is_random(match[0]):
            yield Secret(*match.span(), "key")
    for match in _IN_URL.finditer(text):
        user, password = match.groups()
        if password != user and not _PASSWORD_STAND_IN.search(password) and not PLACEHOLDER.search(password):
            yield Secret(*match.span(2), "URL password")
    for match in _KEY_VARIABLE.finditer(text):
        if is_key(match[1]):
            yield Secret(*match.span(1), "key")


def _on_lines_with(hints: tuple[str, ...], pattern: re.Pattern[str], lower: str) -> Iterator[re.Match[str]]:
    """Search only the lines that have one of the hints. The pattern must never match a line end."""
    for line in lines_with(hints, lower):
        yield from pattern.finditer(lower, *line)


def _in_commands(text: str, lower: str) -> Iterator[Secret]:
    for match in _on_lines_with(_COMMAND_HINTS, _IN_COMMAND, lower):
        start, end = match.span(1)
        if not match[1].isdigit() and is_password(text[start:end], quoted=False):
            yield Secret(start, end, "password")
    for match in _on_lines_with(_TOKEN_HINTS, _TOKEN, lower):
        start, end = match.span(1)
        if is_random(text[start:end]):
            yield Secret(start, end, "token")


def _after_labels(text: str, lower: str, line: Span) -> Iterator[Secret]:
    for match in _LABELLED.finditer(lower, *line):
        start = match.start("value")
        value = text[start : match.end("value")]
        if not match["quote"]:
            value = value.rstrip(".:*")
        end = start + len(value)
        if match["password"]:
            if is_password(value, quoted=bool(match["quote"])):
                yield Secret(start, end, "password")
            continue
        if _HARMLESS.search(lower, max(match.start() - 20, 0), match.end("label")) or not is_key(value):
            continue
        if match["label"] in ("token", "令牌"):
            yield Secret(start, end, "token")
        else:
            yield Secret(start, end, "key")


def _secret_at(place: Place, text: str) -> Secret | None:
    """Return the first word of a place, if it looks like the kind of secret that the label names."""
    match = ASCII_WORD.match(text, place.start, place.end)
    if not place.sure or not match:
        return None
    word = match[0]
    value = word.strip("`\"'*,")
    start = text.index(value, place.start)
    end = start + len(value)
    if place.is_password:
        quoted = word[0] in "`\"'" and word[0] == word[-1]
        is_code = _PROGRAM_CODE.search(text[place.start : place.end])
        if is_password(value, quoted) and not is_code and value.lower() != "1password":
            return Secret(start, end, "password")
    elif is_key(value) and not _HARMLESS.search(place.label.rstrip("*`\"' :=")):
        return Secret(start, end, "key")
    return None
