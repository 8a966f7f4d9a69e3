"""The `review` command."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, add_workspace_option, ask, command_for, emit
from memoryd.cli.terminal import paint, safe

if TYPE_CHECKING:
    from memoryd.api.review import ReviewFinding, ReviewResult


def declare(commands: Commands) -> None:
    """Add the command."""
    review = commands.add(
        "review",
        _review,
        "list conflicts, duplicates and more, each with its fix",
        "review",
        "review --dismiss 3f9a1c07",
    )
    review.add_argument("--dismiss", metavar="ID", help="hide this finding until its text changes")
    review.add_argument("-n", "--max-results", type=int, metavar="N", help="at most this many (default: 10)")
    add_workspace_option(review)


def _review(args: Args) -> None:
    result: ReviewResult = ask(args, "review", "workspace", "dismiss", "max_results")
    emit(args, result, _show)


def _show(result: ReviewResult) -> None:
    if "dismissed" in result:
        print(f"Dismissed {result['dismissed']}. It comes back if its text changes.\n")
    findings = result["findings"]
    if not findings:
        print("Nothing to review.")
        return
    for finding in findings:
        _show_finding(finding)
    count = counted(result["total"], "finding")
    if len(findings) < result["total"]:
        count = f"{len(findings)} of {count} (-n shows more)"
    dismiss = command_for(result, "review --dismiss ID")
    print(f"{count}. Run the commands that you agree with, and `{dismiss}` for the rest.")


def _show_finding(finding: ReviewFinding) -> None:
    print(paint(finding["id"], "dim"), f"{paint(finding['kind'], 'bold')}: {safe(finding['why'])}")
    print(f"  {paint(finding['address'], 'path')}  {safe(finding['text'])}")
    if "otherAddress" in finding:
        print(f"  {paint(finding['otherAddress'], 'path')}  {safe(finding['otherText'])}")
    print(f"  {paint(finding['command'], 'green')}\n")
