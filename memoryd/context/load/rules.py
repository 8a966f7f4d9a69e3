"""Tell the rules and preferences of a core file from its other text, by their headings and their wording."""

import re
from collections import Counter
from collections.abc import Mapping

from memoryd.notes.pieces import Piece
from memoryd.text.terms import count_tokens

# A heading or a label over rules, over preferences, or over who the user and the agent are.
_RULES_HEADING = re.compile(
    r"\b(?:rules?|prefer\w{0,5}|principles?|conventions?|polic(?:y|ies)|guidelines?|style|always|never|must"
    r"|instructions|directives|constraints|boundaries|guardrails|red lines?|don['’]?ts|(?:dis)?likes|habits"
    r"|feedback|about (?:me|you|the user|my human)|who i am|identity|user profile|how (?:i|we|to) work"
    r"|working (?:with|agreements?))\b"
    r"|规则|規則|规范|規範|规定|规矩|守则|偏好|原则|原則|约定|习惯|習慣|喜好|风格|禁止|禁忌|铁律|红线|准则|约束"
    r"|纪律|关于我|关于用户|身份|用户画像|工作方式",
    re.IGNORECASE,
)
# A heading that often has rules under it, and often something else.
_LIKELY_HEADING = re.compile(
    r"\b(?:protocols?|workflows?|lessons?|gotchas?|pitfalls?|critical|important|corrections?|mission)\b"
    r"|协议|流程|教训|踩坑|注意|要求",
    re.IGNORECASE,
)
# An order at the start of a clause, or a word that states a liking.
_ORDER_OR_LIKING = re.compile(
    r"(?:^|[.!:;,—)\]] |\*\*|[-*+] )"
    r"(?:always|never|do not|don['’]t|avoid|prefer|use|only use|stop \w{1,20}ing|ask (?:before|first)"
    r"|no \w{1,20} (?:on|after|before|without)|keep (?:\w{1,20} ){1,2}(?:short|small|brief|simple)"
    r"|make sure|remember to|call (?:me|him|her|them)|(?:reply|answer|respond|write) in|rule(?=:))\b"
    r"|\b(?:prefers|i prefer|preference(?=:)|dislikes|hates|allergic|(?:must|should) (?:always|never|not))\b"
    r"|^[-*+] \w{1,20} (?:likes|wants|does(?: not|n['’]t) (?:like|want))\b"
    r"|(?:^|[ ，。；：])别[在用再把给发改动删]|用[中英]文回[复答]|回[复答]用[中英]文"
    r"|禁止|严禁|不要|不得(?!不)|不准(?!确)|不许|不允许|务必|千万[别不]|切勿|一律|绝不|必须先"
    r"|喜欢|喜歡|讨厌|偏好|过敏|叫我",
    re.IGNORECASE | re.MULTILINE,
)
# These words state a duty, but as often that of a program as that of the agent.
_DUTY = re.compile(r"\bmust\b|必须|必須|只能|只用", re.IGNORECASE)
_MAX_RULE_TOKENS = 100  # A longer text is an account of something, unless it opens with the rule.
_OPENING_CHARS = 60
# A section is a list of rules, whatever its title, if so many of its pieces are worded as rules.
_MIN_RULES_IN_SECTION = 3
_MIN_RULE_SHARE = 0.3

_STRONG = 3
_FAIR = 2
_WEAK = 1


def is_worded_as_rule(text: str) -> bool:
    """Return whether a text gives an order or states a preference."""
    return _wording_score(text) > 0


def find_rules(pieces: list[Piece], leads: Mapping[Piece, Piece]) -> list[Piece]:
    """Return the pieces that seem to be rules or preferences, the most certain first, with their leads."""
    # In a table of people or projects, "prefers email" is only a cell.
    wording = {piece: _wording_score(piece.text) for piece in pieces if not piece.text.startswith("|")}
    sizes = Counter(piece.section for piece in pieces)
    worded = Counter(piece.section for piece, score in wording.items() if score)
    scores = {}
    for piece in pieces:
        place_score = _heading_score(piece, leads.get(piece))
        if worded[piece.section] >= max(_MIN_RULES_IN_SECTION, sizes[piece.section] * _MIN_RULE_SHARE):
            place_score = max(place_score, _FAIR)
        if lead := leads.get(piece):  # "Avoid these:" makes a rule of each item.
            place_score = max(place_score, wording.get(lead, 0))
        scores[piece] = place_score + wording.get(piece, 0)
    for piece in reversed(pieces):
        if lead := leads.get(piece):
            scores[lead] = max(scores[lead], scores[piece])
    return sorted(filter(scores.__getitem__, pieces), key=lambda piece: -scores[piece])


def _wording_score(text: str) -> int:
    if count_tokens(text) > _MAX_RULE_TOKENS:
        text = text[:_OPENING_CHARS]
    if _ORDER_OR_LIKING.search(text):
        return _STRONG
    if _DUTY.search(text):
        return _FAIR
    return 0


def _heading_score(piece: Piece, lead: Piece | None) -> int:
    """Score a piece by what stands above it. The nearest heading or label says more than the outer ones."""
    nearest = piece.heading.rpartition(" › ")[2]
    if lead and not lead.text.startswith("|"):
        nearest += " " + lead.text.rpartition("\n")[2]
    if _RULES_HEADING.search(nearest):
        return _STRONG
    is_likely = _RULES_HEADING.search(piece.heading) or _LIKELY_HEADING.search(piece.heading)
    if is_likely and count_tokens(piece.text) <= _MAX_RULE_TOKENS:
        return _WEAK
    return 0
