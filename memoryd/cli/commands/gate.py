"""The commands that let changes into the index: `save`, `signal` and `index`."""

from __future__ import annotations

from memoryd.api.errors import UsageError
from memoryd.api.protocol import SIGNALS, TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit, state_of
from memoryd.cli.terminal import print_notice, safe, warn
from memoryd.client.calls import call_if_running, forget_conversation

if TYPE_CHECKING:
    from memoryd.api.signals import LinkedRefresh, RefreshResult

_MAX_TIMEOUT_SECONDS = 24 * 60 * 60


def declare(commands: Commands) -> None:
    save = commands.add(
        "save",
        _save,
        "index what changed; searchable on return",
        "save",
        "save --commit -m 'Note the outage' --push",
    )
    save.add_argument(
        "--commit", action="store_true", help="then run save.before, and commit the changed notes alone"
    )
    save.add_argument("--push", action="store_true", help="commit, then push; never by force")
    save.add_argument("-m", "--message", metavar="MSG", help="the commit's message")

    signal = commands.add(
        "signal",
        _signal,
        "tell the gate what happened",
        "signal git-pull",
        "signal conversation-start --id chat-42",
    )
    signal.add_argument("name", choices=SIGNALS, metavar="SIGNAL", help=", ".join(SIGNALS))
    signal.add_argument("--id", help="which conversation (default: default)")
    signal.add_argument(
        "--timeout",
        type=_seconds,
        metavar="SECONDS",
        help="stop waiting after this time; the refresh goes on",
    )

    index = commands.add("index", _index, "refresh the index, leaving the gate as it is", "index --force")
    index.add_argument("--force", action="store_true", help="rebuild it; searches go on meanwhile")


def _seconds(text: str) -> float:
    """Parse the value of `--timeout`."""
    try:
        seconds = float(text)
        if 0 < seconds <= _MAX_TIMEOUT_SECONDS:
            return seconds
    except ValueError:
        pass
    import argparse  # only now, because it is slow to import

    raise argparse.ArgumentTypeError("must be a number of seconds above 0, and a day at most")


def _save(args: Args) -> None:
    should_commit = args.commit or args.push
    if args.message and not should_commit:
        raise UsageError("-m gives a commit's message. Add --commit.")
    if should_commit:
        state_of(args, personal=False)  # outside any workspace, refuse to publish the personal one
    refresh: RefreshResult = ask(args, "save")
    if should_commit:
        _publish(args, refresh)
    else:
        emit(args, refresh, _show_refresh)


def _publish(args: Args, refresh: RefreshResult) -> None:
    """Commit, and perhaps push, the notes that were just saved. Report both steps as one result."""
    from memoryd.integrations.git.publish import publish

    published = publish(state_of(args).root, args.message, args.push)
    warnings = published["warnings"] + refresh["warnings"]

    def show(_: object) -> None:
        _show_counts(refresh)
        if commit := published["commit"]:
            print(f"Committed {counted(len(published['committed']), 'file')} as {commit[:10]}.")
        else:
            print("No note to commit.")
        if published["pushed"]:
            print(safe(f"Pushed to {published['pushed']}."))
        warn(warnings)

    emit(args, {**refresh, **published, "warnings": warnings}, show)


def _index(args: Args) -> None:
    refresh: RefreshResult = ask(args, "index", "force")
    emit(args, refresh, _show_refresh)
    semantic = refresh["semantic"]
    if semantic["state"] == "building" and "reason" in semantic:
        print_notice(semantic["reason"])


def _signal(args: Args) -> None:
    emit(args, _send_signal(args), lambda _: None)


def _send_signal(args: Args) -> object:
    """Return the daemon's result, or an object that says why there is none."""
    # Only the start of a conversation is worth starting a daemon for. The next daemon refreshes in any case.
    if args.name == "conversation-start":
        return ask(args, args.name, "id")
    state = state_of(args)
    try:
        result = call_if_running(state, args.name, {"id": args.id}, args.timeout)
    except TimeoutError:
        return {"timedOut": True}
    if result:
        return result
    if args.name == "conversation-end":
        forget_conversation(state, args.id or "default")
    return {"running": False}


def _show_refresh(refresh: RefreshResult) -> None:
    _show_counts(refresh)
    warn(refresh["warnings"])


def _show_counts(refresh: RefreshResult) -> None:
    print(_describe_counts(refresh))
    for linked in refresh.get("linked", []):
        print(f"{linked['workspace']}: {_describe_counts(linked)}")


def _describe_counts(refresh: RefreshResult | LinkedRefresh) -> str:
    counts = {"added": refresh["added"], "changed": refresh["changed"], "removed": refresh["removed"]}
    changes = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"{changes or 'Nothing changed'}; {counted(refresh['files'], 'file')} indexed."
