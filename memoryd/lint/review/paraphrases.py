"""Put the other ways to state a fact into the form "SUBJECT is VALUE", so that one parser reads them all."""

import re

_ROLES = r"(?:default|primary|lead|owner|manager|maintainer)"
_PARAPHRASES = [
    (re.compile(pattern, re.ASCII), replacement)
    for pattern, replacement in (
        # A label that only says what kind of remark follows.
        (r"^(?:decision|update|correction|note|fyi|fact|[^:]{0,30} changed|决定|更新|更正|备注): ?", ""),
        (r"\bdecided to (?:switch|change|move|migrate)\b", "switched"),
        (r"\bthe new ", "the "),
        (r"\bon the (\d\d?)(?:st|nd|rd|th)\b", r"on date \1"),
        # The value comes first, as in "Ann is the lead" or "安是负责人".
        (r" (?:took over as|became) the ", " is now the "),
        (
            rf"^(?!the )(\S{{1,30}}(?: \S{{1,30}})?) is (now )?the (?=.{{0,40}}\b{_ROLES}\b)(.+)",
            r"\3 is \2\1",
        ),
        (r"^(.{1,12}?)(现在)?是(.{0,12}负责人|默认.{1,8})$", r"\3\2是\1"),
        # The user is nobody's subject elsewhere, so these would have none.
        (r"\buser (?:now )?lives in ", "home city is "),
        (r"\buser (?:has )?(?:moved|relocated) to ", "home city is now "),
        (r"用户(?:现在|目前)?住在", "居住城市是"),
        (r"用户(?:已经?)?搬[到去]了?", "居住城市现在是"),
    )
]


def paraphrased(text: str) -> str:
    """Reword a clause, which must be in lower case and in NFKC."""
    for pattern, replacement in _PARAPHRASES:
        text = pattern.sub(replacement, text)
    return text
