"""Measure how often a search shows the evidence, on labelled sets of notes and questions.

    python benchmarks/recall.py [--mode keyword] [--keep DIR] [--misses] SET.json[.xz] ...

A set is {"workspaces": [{"name", "files": {path: text}, "questions": [{"q", "evidence": [{"path",
"text"?}]}]}]}. Each workspace gets a daemon of its own, and each question is asked for three results.
seen@3 is the share of questions whose evidence stands in one of the three snippets. It is also given
for the even and the odd questions apart: tune on the even ones only.
"""

import argparse
import json
import lzma
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.client import calls
from memoryd.system.paths import State


class Outcome(NamedTuple):
    odd: bool
    seen: bool | None  # None for a question with no labels
    miscited: int  # results whose snippet is not in the lines that they name
    top_score: float
    milliseconds: float


def squeezed(text: str) -> str:
    return " ".join(text.split())


def shows(result: Json, evidence: Json) -> bool:
    return result["path"] == evidence["path"] and evidence.get("text", "") in squeezed(result["snippet"])


def is_miscited(result: Json, files: dict[str, str]) -> bool:
    cited = files[result["path"]].split("\n")[result["startLine"] - 1 : result["endLine"]]
    return squeezed(result["snippet"]) not in squeezed(" ".join(cited))


def ask_all(workspace: Json, root: Path, options: argparse.Namespace) -> Iterator[Outcome]:
    for name, text in workspace["files"].items():
        file = (root / name).resolve()
        if not file.is_relative_to(root):
            raise MemorydError(f"The set names a file outside its workspace: {name}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    state = State(str(root))
    try:
        # A kept index may be of older code.
        semantic = calls.call(state, "index", {"force": bool(options.keep)})["semantic"]
        if options.mode != "keyword" and semantic["state"] != "ready":
            raise MemorydError(f"{semantic['reason']} Or measure with --mode keyword.")
        with calls.connect(state) as connection:
            for n, question in enumerate(workspace["questions"]):
                params = {"query": question["q"], "maxResults": 3, "mode": options.mode}
                started = time.perf_counter()
                results = connection.call("search", params)["results"]
                elapsed = 1000 * (time.perf_counter() - started)
                labels = question.get("evidence")
                seen = any(shows(result, label) for result in results for label in labels) if labels else None
                if options.misses and seen is False and n % 2 == 0:
                    print(question["q"], labels[0], [f"{r['path']}:{r['startLine']}" for r in results])
                miscited = sum(is_miscited(result, workspace["files"]) for result in results)
                yield Outcome(n % 2 == 1, seen, miscited, results[0]["score"] if results else 0, elapsed)
    finally:
        calls.stop(state)


def summary(outcomes: list[Outcome]) -> str:
    def seen(some: list[Outcome]) -> str:
        marks = [outcome.seen for outcome in some if outcome.seen is not None]
        return f"{statistics.mean(marks):.3f}" if marks else "-"

    even, odd = ([outcome for outcome in outcomes if outcome.odd == half] for half in (False, True))
    return (
        f"{len(outcomes):4} questions  seen@3 {seen(outcomes)} (even {seen(even)}, odd {seen(odd)})"
        f"  top score under 0.5: {seen([o for o in outcomes if o.top_score < 0.5])},"
        f" from 0.7: {seen([o for o in outcomes if o.top_score >= 0.7])}"
        f"  miscited {sum(outcome.miscited for outcome in outcomes)}"
        f"  median {statistics.median(outcome.milliseconds for outcome in outcomes):.1f} ms"
    )


def measure(file: Path, folder: Path, options: argparse.Namespace) -> str:
    name, data = file.name.partition(".")[0], file.read_bytes()
    workspaces = json.loads(lzma.decompress(data) if file.suffix == ".xz" else data)["workspaces"]
    outcomes = [
        outcome
        for n, workspace in enumerate(workspaces)
        for outcome in ask_all(workspace, folder / f"{name}-{n}", options)
    ]
    return f"{name:15} {summary(outcomes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--mode", choices=["auto", "keyword", "semantic"], default="auto")
    parser.add_argument("--keep", metavar="DIR", help="work here, so that the next run finds the vectors")
    parser.add_argument("--misses", action="store_true", help="print the even questions that were missed")
    options = parser.parse_args()
    os.environ["MEMORYD_SEMANTIC"] = "off" if options.mode == "keyword" else ""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch).resolve()
        os.environ["MEMORYD_HOME"] = str(folder / "home")
        for file in options.sets:
            try:
                print(measure(file, folder, options), flush=True)
            except (MemorydError, OSError) as error:
                sys.exit(f"{file}: {error}")
            except (ValueError, LookupError, lzma.LZMAError) as error:
                sys.exit(f"{file} is not a set ({error!r}). See --help for the format.")


if __name__ == "__main__":
    main()
