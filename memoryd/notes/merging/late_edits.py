"""Apply an edit that someone made while memoryd was rewriting the same note. No line of theirs is dropped."""

import difflib
from collections import Counter

from memoryd.text.line_ends import line_end, split_lines


def _content(line: str) -> str:
    """Return a line without its line end and byte order mark."""
    return line.rstrip("\r\n").lstrip("\ufeff")


def _contents(lines: list[str]) -> list[str]:
    return [_content(line) for line in lines]


def carry_over(base: str, theirs: str, ours: str, current: str) -> str:
    """Return `current` with the lines that `theirs` added to `base`. `ours` is memoryd's rewrite of `base`.

    Lines that `current` has gained since `ours` aren't added again, so it is safe to repeat.
    """
    lines = split_lines(current)
    their_lines = split_lines(theirs)
    old = _contents(split_lines(base))
    already_added = Counter(_contents(lines)) - Counter(_contents(split_lines(ours)))
    for old_start, old_end, new_start, new_end in _changes(old, _contents(their_lines)):
        missing = []
        for line in their_lines[new_start:new_end]:
            if already_added[_content(line)]:
                already_added[_content(line)] -= 1
            else:
                missing.append(line)
        if not any(line.strip() for line in missing):
            continue
        replaced = old[old_start:old_end]
        next_line = old[old_end : old_end + 1]
        # An edit replaces its lines. A change that shortens the text may be a write that was read halfway.
        may_be_cut_off = len(missing) < len(replaced) or (not next_line and len(theirs) < len(base))
        contents = _contents(lines)
        if not may_be_cut_off and (index := _unique_index(contents, replaced)) is not None:
            lines[index : index + len(replaced)] = missing
        elif (index := _unique_index(contents, next_line)) is not None:
            lines[index:index] = missing
        else:
            lines += missing
    return _join(lines, line_end(current))


def _join(lines: list[str], end_of_line: str) -> str:
    """Join lines, and add a line end to any that has none and is no longer the last."""
    pieces = []
    for line in lines[:-1]:
        pieces.append(line)
        if not line.endswith("\n") and line != "\ufeff":
            pieces.append(end_of_line)
    return "".join(pieces + lines[-1:])


def _changes(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """For each run of lines that differs, return its start and end in `old` and then in `new`."""
    if new[: len(old)] == old:
        return [(len(old), len(old), len(old), len(new))]
    opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]


def _unique_index(lines: list[str], run: list[str]) -> int | None:
    """Return where `run` starts in `lines`, or None if it is empty or does not occur exactly once."""
    if not run:
        return None
    starts = [n for n, line in enumerate(lines) if line == run[0] and lines[n : n + len(run)] == run]
    if len(starts) == 1:
        return starts[0]
    return None
