"""English forms that a stemmer can't join. A question says "did we choose", and its note says "chose"."""

from memoryd.text.terms import stem

# A form is left out if it is as often another word: left, saw, bit, rose, ground, lay.
_FAMILIES = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought,
catch caught, child children, choose chose chosen, come came, deal dealt, draw drew drawn,
drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
fight fought, find found, fly flew flown, foot feet, forbid forbade forbidden, forget forgot forgotten,
freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung,
hear heard, hide hid hidden, hold held, index indices, keep kept, know knew known, lead led,
learn learnt, lend lent, lose lost, make made, man men, mean meant, meet met, mouse mice,
override overrode overridden, overwrite overwrote overwritten, pay paid, person people,
rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see seen, seek sought,
sell sold, send sent, shoot shot, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken,
spend spent, stand stood, steal stole stolen, stick stuck, swim swam swum, take took taken,
teach taught, tell told, think thought, throw threw thrown, tooth teeth, understand understood,
wake woke woken, wear wore worn, win won, withdraw withdrew withdrawn, woman women, write wrote written
"""


def _forms_by_term() -> dict[str, tuple[str, ...]]:
    forms = {}
    for words in _FAMILIES.split(","):
        family = [stem(word) for word in words.split()]
        for term in family:
            forms[term] = tuple(other for other in family if other != term)
    return forms


_FORMS = _forms_by_term()


def other_forms(term: str) -> tuple[str, ...]:
    """Return the stems of the other forms of an irregular word, given the stem of one form."""
    return _FORMS.get(term, ())
