"""Find encoded data in a note, such as a pasted image. Its letters would match short words by chance."""

import re
import string

# The data may be wrapped. Each further line is then long, or ends where the URI does.
_DATA_URI = re.compile(
    r";base64,([A-Za-z0-9+/=%]{16,}+(?:\r?\n(?:[A-Za-z0-9+/=]{60,}+|[A-Za-z0-9+/=]++(?=[)\"])))*+)"
)
# The other forms are looked for in a copy of the text that has an "x" for each character of base64.
_ALPHABET = (string.ascii_letters + string.digits + "+/-_=").encode()  # the URL-safe form has "-" and "_"
_TO_X = bytes.maketrans(_ALPHABET, b"x" * len(_ALPHABET))
_MAX_DASH_SHARE = 0.08  # In URL-safe base64 it is about 0.03.
_LINE_END = rb"(?:x{12})?\r?\n[ \t]{0,12}+"
# One run of 200 or more, or three or more lines of the width that PEM or MIME has: 64 or 76.
# The pattern starts with 64 literal characters, because the engine finds a literal prefix quickly.
_RUN = re.compile(
    b"x" * 64 + rb"(?<!x{65})(?:x{136,}+|%b(?:x{64}%b){2,}+(?:x++(?=\r?\n|\Z))?)" % (_LINE_END, _LINE_END)
)


def blob_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and the end of each piece of base64, in order."""
    spans = [match.span(1) for match in _DATA_URI.finditer(text)]
    masked = text.encode("ascii", "replace").translate(_TO_X)
    spans += [match.span() for match in _RUN.finditer(masked) if _is_encoded(text[slice(*match.span())])]
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _is_encoded(run: str) -> bool:
    """Tell base64 from what people search for: hashes, which have one case, and words joined by dashes."""
    dashes = run.count("-") + run.count("_")
    return run not in (run.lower(), run.upper()) and dashes < _MAX_DASH_SHARE * len(run)
