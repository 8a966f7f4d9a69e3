"""What the fuzz tests share: pieces of input, mutations of them, and a limit on CPU time."""

import contextlib
import signal
import time

# fmt: off
PIECES = [
    "\n", "\n\n", "\r\n", "\r", " ", "    ", "\t", "\u3000", "\u2028", "\x0c", "\x00", "\x1b", "\ufeff", "\u0301",
    "a", "Kiwi ", "word. ", "倒计时", "。", "İ", "ß", "ﷺ", "ﾞ", "㍿", "😀", "²", "٣", "0", "1", "A-", "_", "-", ".", ",", ":", "：",
    "#", "# ", "## ", "### a\n", "- ", "* ", "1. ", "• ", "> ", "- a\n", "  - a\n", "- [ ] ", "- [x] ", "---\n", "===\n", "...\n",
    "|", "| a | b |\n", "|---|---|\n", "`", "```\n", "~~~\n", "*", "**", "\\", '"', "'", "%%", "&amp;", "&#0;", "%00",
    "[", "]", "(", ")", "{", "}", "<", ">", "[[", "]]", "](", "<!--", "-->", "<div>", "<a href='", "/", "../", "://",
    "[a](b.md#c)", "[[b|c]]", "[a]: b.md\n", "`src/a.py`", "ADR-036 ", " → ", "a → b.md\n", "a → *a*.md\n", "b.md",
    "[P0]", "[P1]", "[P1|expire:", "【P2｜", "- [P1|expire:2020-01-01] a\n", "  - [P2|expire:2019-01-01] b\n",
    "- [P1][2020-01-01] ", "## a [P2|expire:2020-01-01]\n", "## a (P1 - 90天)\n", "## a (P0)\n", "## Anchors\n",
    "2026-06-30", "2199-12-31", "1900-01-01", "9999-12-31", "0001-01-01", "2026年2月29日", "May 5", "6月上旬", "上周", "last year",
    "priority: P1\n", "expire: 2020-01-01\n", "created: ", "title: ", "tags: [", "related: ", "supersedes: b.md\n", "&a ", "*a ", "? ", "!!a ",
    "- Cause: ", "根因：", "├── ", "Next:\n", "password: ", "sk-", "KEY=", "-----BEGIN PRIVATE KEY-----",
    '{"priority":"P1","expire":"2020-01-01"}\n', '{"date":', '"\\ud800"', "1e999", "```json dotdotgod\n{}\n```\n",
    "<!-- memoryd:abstract -->\n", "<!-- /memoryd:abstract -->\n", "<!-- memoryd:digest -->\n", "<<<<<<< a\n",
]
VALUES = [
    None, True, False, 0, 1, -1, 100, 2**63, 10**400, 0.5, float("inf"), float("nan"), "", " ", "\0", "\ud800", "\udcff", "a", ".", "..",
    "/", "*", "**/", "[", "!", "\\", "~", "~\0", "-x", "a\nb", "x" * 300, "a/" * 1500 + "a.md", "²", "9" * 5000, "P1", "start", "save",
    "9999-12-31", "0001-01-01", "2199-12-31", "1900-01-01", "1000", "2999-12", "9999w", "0d", "MEMORY.md", "MEMORY.md:1", "MEMORY.md:2-999",
    "MEMORY.md#", "memory", "HEAD", [], [[]], [None], ["a"], ["\ud800"], ["loss", "reuse"], {}, {"a": {}},
]
# fmt: on


def text(rng, most=60):
    """Return up to `most` pieces, drawn from a few kinds.

    Repeating a few kinds finds more bugs than an even mix of all of them.
    """
    chosen = [*rng.sample(PIECES, rng.randint(2, 25)), "\n"]
    return "".join(rng.choices(chosen, k=rng.randint(1, most)))


def mutated(rng, sample):
    """Return the sample with one to four random parts deleted, repeated or replaced."""
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(sample))
        end = start + rng.choice([0, 0, 1, 5, 30])
        replacement = rng.choice(["", sample[start:end] * 3, *rng.sample(PIECES, 3)])
        sample = sample[:start] + replacement + sample[end:]
    return sample


def value(rng):
    """Return an awkward value for a JSON field or a setting."""
    if rng.random() < 0.75:
        return rng.choice(VALUES)
    return text(rng, 8)


class TooSlowError(BaseException):
    """The CPU limit was reached.

    This is not an `Exception`, so the code under test can't catch it by accident.
    """


@contextlib.contextmanager
def cpu_limit(seconds):
    """Raise TooSlowError if the body of the `with` uses more than this much CPU time."""

    def expire(*_):
        raise TooSlowError(f"more than {seconds} s of CPU")

    before = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def cost(work, given, limit=10):
    """Return the CPU seconds that `work(given)` takes, or infinity if it takes more than `limit`."""
    start = time.thread_time()
    try:
        with cpu_limit(limit):
            work(given)
    except TooSlowError:
        return float("inf")
    return time.thread_time() - start


def is_superlinear(work, make, length, floor):
    """Return whether 8 times as much input takes over 24 times as long, in two tries out of two.

    Quadratic work would take 64 times as long. `make(length)` builds the input. Work that takes less than
    `floor` seconds is too quick to measure, and passes.
    """
    if cost(work, make(length)) < floor:
        return False
    for _ in range(2):
        allowed = 24 * min(cost(work, make(length)) for _ in range(2))
        if allowed < float("inf") and cost(work, make(8 * length), allowed) < allowed:
            return False
    return True


@contextlib.contextmanager
def reporting_input(given):
    """Add the input to the report of any failure. More than 20 s of CPU time counts as a hang."""
    try:
        with cpu_limit(20):
            yield
    except BaseException as error:
        error.add_note(f"given: {given!r:.2000}")
        raise
