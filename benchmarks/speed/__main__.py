"""Measure memoryd's speed, and print a Markdown table. The Makefile's bench targets run this.

peers   compares memoryd with qmd and ripgrep
scale   measures memoryd alone, on generated workspaces of growing size
model   measures what semantic search costs
scan    measures search by meaning on workspaces of growing size, with synthetic vectors
sharing measures the memory of three daemons that share the model
"""

import argparse
import os
import platform
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import model, peers, scale, sharing
from benchmarks.speed.install import find_peers
from benchmarks.speed.job import Job
from benchmarks.speed.tools import BenchError

_PAGES = {
    "peers": [10_000],
    "scale": [1000, 10_000, 100_000],
    "model": [100],
    "scan": [100, 10_000],
    "sharing": [1],
}
_SIZED = ("scale", "scan")


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("mode", choices=_PAGES)
    add("--memoryd", default="memoryd", metavar="COMMAND", help="the installation to measure")
    add("--notes", type=Path, metavar="DIR", help="measure a copy of this folder, not generated pages")
    add("--queries", type=Path, metavar="FILE", help="one query on each line (default: taken from the notes)")
    add(
        "--pages",
        type=_positive,
        nargs="+",
        metavar="N",
        help="how many pages to generate; scale and scan take several sizes",
    )
    add(
        "--runs",
        type=_positive,
        default=50,
        metavar="N",
        help="how many searches each median is of; saves are a fifth as many",
    )
    add(
        "--samples",
        type=_positive,
        default=1000,
        metavar="N",
        help="how many distinct queries each p99 is of",
    )
    add("--idle", type=float, default=30, metavar="SECONDS", help="how long to watch the idle daemon")
    add("--seed", type=int, default=1)
    add("--no-peers", action="store_true", help="leave the peers' column empty")
    add(
        "--downloads",
        type=Path,
        default=Path(".bench"),
        metavar="DIR",
        help="where to keep the peers and the model",
    )
    options = parser.parse_args()
    if options.notes and (options.pages or options.mode in _SIZED):
        parser.error(
            "--notes can't be used with --pages, scale or scan, because they generate their own notes"
        )
    if options.notes and not options.notes.is_dir():
        parser.error(f"{options.notes} is not a folder")
    if options.mode not in _SIZED and len(options.pages or ()) > 1:
        parser.error("only scale and scan take several sizes")
    return options


def _read_queries(file: Path | None) -> list[str]:
    """Return the distinct lines of the file that are not blank, or nothing if there is no file."""
    if file is None:
        return []
    lines = [line.strip() for line in file.read_text(encoding="utf-8").split("\n")]
    return list(dict.fromkeys(line for line in lines if line))


def _measure(options: argparse.Namespace, scratch: Path) -> str:
    if not (command := shutil.which(options.memoryd)):
        raise BenchError(f"There is no command {options.memoryd}. Run `make bench`, which installs one.")
    job = Job(
        memoryd=Path(command).resolve(),
        scratch=scratch,
        notes=options.notes,
        queries=_read_queries(options.queries),
        runs=options.runs,
        samples=options.samples,
        idle_seconds=options.idle,
        seed=options.seed,
    )
    pages = options.pages or _PAGES[options.mode]
    downloads = options.downloads.resolve()
    if options.mode == "scale":
        return scale.measure(job, pages)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or downloads / "cache")
    if options.mode == "model":
        return model.measure(job, pages[0], cache)
    if options.mode == "scan":
        from benchmarks.speed import scan  # It needs the model's libraries.

        return scan.measure(job, pages, cache)
    if options.mode == "sharing":
        return sharing.measure(job, pages[0], cache)
    if options.no_peers:
        return peers.measure(job, pages[0], None)
    return peers.measure(job, pages[0], find_peers(downloads))


def main() -> None:
    options = _parse()
    # Treat SIGTERM like Ctrl-C, so that the daemon is stopped in that case too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    load = os.getloadavg()[0]
    try:
        with tempfile.TemporaryDirectory(prefix="memoryd-bench-") as scratch:
            print(_measure(options, Path(scratch).resolve()))
    except (BenchError, OSError, UnicodeError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, load {load:.1f} beforehand.")


if __name__ == "__main__":
    main()
