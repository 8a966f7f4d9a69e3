"""Phrases that the command line and the daemon both print."""


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 file" or "1,200 files"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def review_notice(findings: int) -> str:
    """Return the line with which `status` and `load` mention the review."""
    return f"{counted(findings, 'finding')} to tidy: run `memoryd review`"


def one_line(text: str) -> str:
    """Replace line breaks, so that a file name which holds one can't forge a line of output."""
    return text.replace("\n", "\ufffd")


def to_the_minute(timestamp: str) -> str:
    """Shorten an ISO timestamp for people: "2026-06-07T03:00:00" becomes "2026-06-07 03:00"."""
    return timestamp[:16].replace("T", " ")
