"""What the world's scripts need before their words can be compared: marks, letter forms and word breaks."""

import itertools
import re
import unicodedata

from anyascii import anyascii


def _combining_marks() -> str:
    """Return the combining marks of the scripts in living use. `re` takes none of them for a letter."""
    chars = map(chr, itertools.chain(range(0x300, 0x1E00), range(0xA66F, 0xAC00)))
    return "".join(char for char in chars if unicodedata.category(char) in ("Mn", "Mc"))


# These two are for use in a character class. The first has what can follow a letter without ending its
# word, such as an accent, the vowel sign in दिल, or a soft hyphen.
MARKS = _combining_marks() + "\xad"
# Thai, Lao, Burmese and Khmer are written without spaces between words.
UNSPACED = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e50-\u0e59\u0e81-\u0edf\u1000-\u1049\u1050-\u109d\u1780-\u17d3"

# The marks that writers use or leave out as they like. The vowel signs of Indic scripts are not among them.
_OPTIONAL_MARK = re.compile(
    "[\u0300-\u036f"  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew vowels and cantillation
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"  # Arabic vowels, and the stretching stroke
    "\u02bb\u02bc\u02be\u02bf"  # the letters that look like apostrophes, as in Hawaiʻi
    "\u093c\u09bc\u0a3c"  # the dot that marks a borrowed sound in Hindi, Bengali and Punjabi
    "\u0711\u0730-\u074a"  # Syriac vowels
    "\xad\u200c\u200d]"  # the soft hyphen and the invisible joiners
)
# The Latin letters that Unicode does not take apart, such as ø, ł, đ and æ.
_SPECIAL_LATIN = re.compile("[\xe6\xf0\xf8\xfe\u0100-\u02af\u1e00-\u1eff]")
# Arabic and Persian keyboards give different characters for the same letters.
_SAME_CHARACTER = str.maketrans("\u06cc\u0649\u06a9♯", "\u064a\u064a\u0643#")
_UNSPACED_START = re.compile(f"[{UNSPACED}]")


def plain_letters(text: str) -> str:
    """Return `text` in lower case, without optional marks, and with one form for each letter."""
    unmarked = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFKD", text))
    lowered = unicodedata.normalize("NFC", unmarked).casefold().translate(_SAME_CHARACTER)
    return _SPECIAL_LATIN.sub(lambda letter: anyascii(letter[0]).lower(), lowered)


def is_unspaced(text: str) -> bool:
    """Return whether `text` starts in Thai, Lao, Burmese or Khmer."""
    return _UNSPACED_START.match(text) is not None


def split_unspaced(run: str) -> list[str]:
    """Cut a run of such a script into words, by ICU's dictionaries."""
    from icu4py.breakers import WordBreaker  # Few workspaces need it, so the others don't load it.

    # NFKC takes the vowel "am" of Thai and Lao apart, but the dictionaries have it as one character.
    run = (
        unicodedata.normalize("NFKC", run).replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    )
    return list(WordBreaker(run, "und"))
