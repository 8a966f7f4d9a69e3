"""Carry someone's late edit over to a text that has moved on without it. No line of theirs is dropped."""

import difflib
from collections import Counter


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Only LF ends one: `splitlines` would cut at a form feed too."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _bare(line: str) -> str:
    return line.rstrip("\r\n").lstrip("\ufeff")


def carry_over(base: str, theirs: str, ours: str, current: str) -> str:
    """`current`, with what `theirs` added to `base`. `ours` is what we made of `base`.

    Lines that `current` has gained since `ours` aren't added again, so it is safe to repeat.
    """
    lines, their_lines = split_lines(current), split_lines(theirs)
    old, new = [_bare(line) for line in split_lines(base)], [_bare(line) for line in their_lines]
    arrived = Counter(map(_bare, lines)) - Counter(map(_bare, split_lines(ours)))
    for first, last, start, end in _changes(old, new):
        missing = []
        for line in their_lines[start:end]:
            if arrived[_bare(line)]:
                arrived[_bare(line)] -= 1
            else:
                missing.append(line)
        if not any(line.strip() for line in missing):
            continue
        bare = [_bare(line) for line in lines]
        # An edit in place replaces its lines. Anything shorter may be a write caught halfway.
        edited = 0 < last - first <= len(missing) and (last < len(old) or len(theirs) >= len(base))
        if edited and (place := _only_place(bare, old[first:last])) is not None:
            lines[place : place + last - first] = missing
        elif last < len(old) and (place := _only_place(bare, old[last : last + 1])) is not None:
            lines[place:place] = missing
        else:
            lines += missing
    end_of_line = line_end(current)
    ended = (line if line.endswith("\n") or line == "\ufeff" else line + end_of_line for line in lines[:-1])
    return "".join([*ended, *lines[-1:]])


def _changes(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    if new[: len(old)] == old:
        return [(len(old), len(old), len(old), len(new))]
    opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(first, last, start, end) for kind, first, last, start, end in opcodes if kind != "equal"]


def _only_place(lines: list[str], run: list[str]) -> int | None:
    places = [n for n, line in enumerate(lines) if line == run[0] and lines[n : n + len(run)] == run]
    return places[0] if len(places) == 1 else None
