"""Measure memoryd's speed, and print a Markdown table. The Makefile's bench targets run this.

peers   beside qmd and ripgrep
scale   alone, on generated workspaces of growing size
model   what semantic search costs
"""

import argparse
import os
import platform
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import model, peers, scale
from benchmarks.speed.install import find_peers
from benchmarks.speed.job import Job
from benchmarks.speed.tools import BenchError

_PAGES = {"peers": [10_000], "scale": [1000, 10_000, 100_000], "model": [100]}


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
    add("--queries", type=Path, metavar="FILE", help="one a line (default: taken from the notes)")
    add("--pages", type=_positive, nargs="+", metavar="N", help="how many to generate; for scale, several")
    add(
        "--runs", type=_positive, default=50, metavar="N", help="searches for a median; a fifth as many saves"
    )
    add("--samples", type=_positive, default=1000, metavar="N", help="distinct queries for a p99")
    add("--idle", type=float, default=30, metavar="SECONDS", help="how long to watch the idle daemon")
    add("--seed", type=int, default=1)
    add("--no-peers", action="store_true", help="leave the peers' column empty")
    add("--downloads", type=Path, default=Path(".bench"), metavar="DIR", help="for the peers and the model")
    options = parser.parse_args()
    if options.notes and (options.pages or options.mode == "scale"):
        parser.error("--notes goes with neither --pages nor scale, which generate their own")
    if options.notes and not options.notes.is_dir():
        parser.error(f"{options.notes} is not a folder")
    if options.mode != "scale" and len(options.pages or ()) > 1:
        parser.error("only scale takes several sizes")
    return options


def _measure(options: argparse.Namespace, scratch: Path) -> str:
    if not (command := shutil.which(options.memoryd)):
        raise BenchError(f"There is no command {options.memoryd}. Run `make bench`, which installs one.")
    lines = options.queries.read_text(encoding="utf-8").split("\n") if options.queries else []
    job = Job(
        memoryd=Path(command).resolve(),
        scratch=scratch,
        notes=options.notes,
        queries=list(dict.fromkeys(filter(None, map(str.strip, lines)))),
        runs=options.runs,
        samples=options.samples,
        idle_seconds=options.idle,
        seed=options.seed,
    )
    pages, downloads = options.pages or _PAGES[options.mode], options.downloads.resolve()
    if options.mode == "scale":
        return scale.measure(job, pages)
    if options.mode == "model":
        return model.measure(job, pages[0], Path(os.environ.get("XDG_CACHE_HOME") or downloads / "cache"))
    return peers.measure(job, pages[0], None if options.no_peers else find_peers(downloads))


def main() -> None:
    options = _parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the daemon is stopped then too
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
