"""Format the figures as Markdown, and print progress on standard error."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence

Unit = Callable[[float], str]  # formats a figure with its unit


def say(step: str) -> None:
    print(f"{step} …", file=sys.stderr, flush=True)


def p99(samples: list[float]) -> float:
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def _rounded(value: float) -> str:
    if value >= 10:
        return f"{value:,.0f}"
    if value >= 1:
        return f"{value:.1f}"
    return f"{value:.2g}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{_rounded(1000 * seconds)} ms"
    return f"{seconds:,.1f} s"


def size(count: float) -> str:
    return f"{_rounded(count / 1e6)} MB"


def share(fraction: float) -> str:
    return f"{100 * fraction:.3f}%"


def cell(value: float | None, unit: Unit) -> str:
    if value is None:
        return ""
    return unit(value)


def ratio(numerator: float | None, denominator: float | None) -> str:
    if not numerator or not denominator:
        return ""
    return f"{numerator / denominator:,.1f}×"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])
