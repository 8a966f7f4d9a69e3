"""Measure how often a search shows the evidence, on labelled sets of notes and questions.

    python benchmarks/recall.py [--mode keyword] [--keep DIR] [--split N] [--misses] SET.json[.xz] ...

A set is {"workspaces": [{"name", "files": {path: text}, "questions": [{"q", "evidence": [{"path",
"text"?, "line"?}], "outdated"?}]}]}. Each workspace gets its own daemon, and is asked for three results.
seen@3 is the share of questions whose evidence is in one of the three snippets. It is also reported
separately for the even-numbered and the odd-numbered questions. Tune only on the even ones.

"outdated" lists the places, in the form of "evidence", where a changed fact has its old value. `current` is
the share of those questions whose evidence is seen, with no result above it that shows only the old value.
"""

import argparse
import json
import lzma
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.cli.local.link import add_link
from memoryd.client import calls
from memoryd.config.links import linked_folders
from memoryd.system.paths import CONFIG_NAME, State


class Outcome(NamedTuple):
    """What the search for one question gave."""

    odd: bool
    seen: bool | None  # None for a question with no labels
    current: bool | None  # None for a question whose fact has not changed
    miscited: int  # results whose snippet is not in the lines that they name
    top_score: float
    milliseconds: float


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def shows(result: Json, evidence: Json) -> bool:
    """Return whether the result is from the evidence's file, and shows the evidence's text and line."""
    has_line = result["startLine"] <= evidence.get("line", result["startLine"]) <= result["endLine"]
    has_text = evidence.get("text", "") in single_spaced(result["snippet"])
    return bool(result["path"] == evidence["path"] and has_line and has_text)


def is_miscited(result: Json, files: dict[str, str]) -> bool:
    """Return whether the snippet is missing from the lines that the result names."""
    cited = files[result["path"]].split("\n")[result["startLine"] - 1 : result["endLine"]]
    return single_spaced(result["snippet"]) not in single_spaced(" ".join(cited))


def write_notes(files: dict[str, str], root: Path) -> None:
    for name, text in files.items():
        file = (root / name).resolve()
        if not file.is_relative_to(root):
            raise MemorydError(f"The set names a file outside its workspace: {name}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())


def is_seen(results: list[Json], labels: list[Json] | None) -> bool | None:
    """Return whether any result shows any of the labelled evidence, or None if there are no labels."""
    if not labels:
        return None
    return any(shows(result, label) for result in results for label in labels)


def is_current(results: list[Json], question: Json) -> bool | None:
    """Return whether the first result that shows the new or the old value shows the new one."""
    if not question.get("outdated"):
        return None
    for result in results:
        if is_seen([result], question["evidence"]):
            return True
        if is_seen([result], question["outdated"]):
            break
    return False


def lay_out(files: dict[str, str], folder: Path, parts: int) -> list[Path]:
    """Deal the notes out to so many workspaces, link the first to the others, and return their roots."""
    roots = [folder / f"part-{number}" for number in range(parts)]
    for number, root in enumerate(roots):
        write_notes({CONFIG_NAME: ""} | dict(sorted(files.items())[number::parts]), root)
    for root in roots[1:]:
        if str(root) not in linked_folders(str(roots[0])):  # An earlier run may have been kept.
            add_link(str(roots[0]), str(root), None)
    return roots


def ask_all(workspace: Json, folder: Path, options: argparse.Namespace) -> Iterator[Outcome]:
    """Write one workspace of a set under `folder`, index it, and yield the outcome of each question."""
    states = [State(str(root)) for root in lay_out(workspace["files"], folder, options.split)]
    try:
        for state in states:
            # An index that an earlier run kept may have been built by older code.
            semantic = calls.call(state, "index", {"force": bool(options.keep)})["semantic"]
            if options.mode != "keyword" and semantic["state"] != "ready":
                raise MemorydError(f"{semantic['reason']} Or measure with --mode keyword.")
        with calls.connect(states[0]) as connection:
            for number, question in enumerate(workspace["questions"]):
                params = {"query": question["q"], "maxResults": 3, "mode": options.mode}
                started = time.perf_counter()
                results = connection.call("search", params)["results"]
                milliseconds = 1000 * (time.perf_counter() - started)
                for result in results:
                    if "workspace" in result:
                        result["path"] = os.path.relpath(result["path"], folder / result["workspace"])
                is_odd = number % 2 == 1
                seen = is_seen(results, question.get("evidence"))
                if options.misses and seen is False and not is_odd:
                    addresses = [f"{result['path']}:{result['startLine']}" for result in results]
                    print(question["q"], question["evidence"][0], addresses)
                miscited = sum(is_miscited(result, workspace["files"]) for result in results)
                top_score = results[0]["score"] if results else 0
                yield Outcome(is_odd, seen, is_current(results, question), miscited, top_score, milliseconds)
    finally:
        for state in states:
            calls.stop(state)


def seen_share(outcomes: Iterable[Outcome]) -> str:
    return share(outcome.seen for outcome in outcomes)


def share(answers: Iterable[bool | None]) -> str:
    """Format the share of the answers that are true, or return "-" if all of them are None."""
    marks = [answer for answer in answers if answer is not None]
    if not marks:
        return "-"
    return f"{statistics.mean(marks):.3f}"


def summary(outcomes: list[Outcome]) -> str:
    even = seen_share(outcome for outcome in outcomes if not outcome.odd)
    odd = seen_share(outcome for outcome in outcomes if outcome.odd)
    low_score = seen_share(outcome for outcome in outcomes if outcome.top_score < 0.5)
    high_score = seen_share(outcome for outcome in outcomes if outcome.top_score >= 0.7)
    return (
        f"{len(outcomes):4} questions  seen@3 {seen_share(outcomes)} (even {even}, odd {odd})"
        f"  current {share(outcome.current for outcome in outcomes)}"
        f"  top score under 0.5: {low_score}, from 0.7: {high_score}"
        f"  miscited {sum(outcome.miscited for outcome in outcomes)}"
        f"  median {statistics.median(outcome.milliseconds for outcome in outcomes):.1f} ms"
    )


def measure(file: Path, folder: Path, options: argparse.Namespace) -> str:
    """Run the set in `file`, with its workspaces under `folder`, and return one line of figures."""
    name = file.name.partition(".")[0]
    data = file.read_bytes()
    if file.suffix == ".xz":
        data = lzma.decompress(data)
    outcomes: list[Outcome] = []
    for number, workspace in enumerate(json.loads(data)["workspaces"]):
        outcomes += ask_all(workspace, folder / f"{name}-{number}", options)
    return f"{name:15} {summary(outcomes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--mode", choices=["auto", "keyword", "semantic"], default="auto")
    parser.add_argument("--keep", metavar="DIR", help="work here, so that the next run finds the vectors")
    parser.add_argument("--split", type=int, default=1, metavar="N", help="use N linked workspaces for each")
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
