"""The `timeline` command."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.cli.declare import Args, Commands, ask, emit
from memoryd.cli.terminal import safe_lines, show_freshness

if TYPE_CHECKING:
    from memoryd.api.timeline import TimelineResult


def declare(commands: Commands) -> None:
    timeline = commands.add(
        "timeline",
        _timeline,
        "what happened, day by day",
        "timeline last week",
        "timeline billing --since 2026-05",
        "timeline 上个月 部署 --budget 500",
    )
    timeline.add_argument("query", nargs="*", metavar="QUERY", help="a subject, a time, or both")
    timeline.add_argument(
        "--since", metavar="D", help="only from this day on: 2026-06-28, 2026-06, 7d, today"
    )
    timeline.add_argument("--until", metavar="D", help="only up to and including this day")
    timeline.add_argument("--budget", type=int, metavar="TOKENS", help="shorten it to fit (default: 1500)")
    timeline.add_argument("--workspace", metavar="NAME", help="only this linked workspace; . is the one here")
    timeline.add_argument("--shared", action="store_true", help="leave out what is personal or private")


def _timeline(args: Args) -> None:
    options = ("since", "until", "budget", "workspace", "shared")
    result: TimelineResult = ask(args, "timeline", *options, query=" ".join(args.query) or None)
    emit(args, result, _show_timeline)


def _show_timeline(result: TimelineResult) -> None:
    print(safe_lines(result["text"]))
    show_freshness(result)
