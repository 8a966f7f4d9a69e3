"""Split text into lines, and find out which line ending it uses."""


def split_lines(text: str) -> list[str]:
    """Split text into lines that keep their ends. Only LF ends one: `splitlines` cuts at a form feed too."""
    *complete, last = text.split("\n")
    lines = [line + "\n" for line in complete]
    if last:
        lines.append(last)
    return lines


def line_end(text: str) -> str:
    """Return the line end that new lines in `text` should have."""
    if "\r\n" in text:
        return "\r\n"
    return "\n"


def with_line_ends(text: str, end: str) -> str:
    """Return `text` with each CRLF, CR and LF replaced by `end`."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", end)
