"""Figures as Markdown on stdout, and progress on stderr."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence

Unit = Callable[[float], str]


def say(step: str) -> None:
    print(f"{step} …", file=sys.stderr, flush=True)


def p99(samples: list[float]) -> float:
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def duration(seconds: float) -> str:
    return f"{_rounded(1000 * seconds)} ms" if seconds < 1 else f"{seconds:,.1f} s"


def size(count: float) -> str:
    return f"{_rounded(count / 1e6)} MB"


def share(fraction: float) -> str:
    return f"{100 * fraction:.3f}%"


def cell(value: float | None, unit: Unit) -> str:
    return "" if value is None else unit(value)


def ratio(above: float | None, below: float | None) -> str:
    return f"{above / below:,.1f}×" if above and below else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])
