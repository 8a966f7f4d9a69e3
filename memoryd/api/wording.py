"""Phrases that the command line and the daemon both print."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str) -> str:
    """A file's name may hold a line break, and so forge a line."""
    return text.replace("\n", "\ufffd")
