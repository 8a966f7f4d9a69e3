"""`save`, `signal` and `index`: the commands that let changes into the index."""

from memoryd.api.errors import UsageError
from memoryd.api.protocol import SIGNALS, Json
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit, state_of
from memoryd.cli.terminal import remark, safe, warn
from memoryd.client.calls import call_if_running, forget_conversation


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
        help="stop waiting for a refresh after this; it goes on",
    )

    index = commands.add("index", _index, "refresh the index, leaving the gate as it is", "index --force")
    index.add_argument("--force", action="store_true", help="rebuild it; searches go on meanwhile")


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) <= 86_400:
            return float(text)
    except ValueError:
        pass
    import argparse

    raise argparse.ArgumentTypeError("must be a number of seconds above 0, and a day at most")


def _save(args: Args) -> None:
    if args.message and not (args.commit or args.push):
        raise UsageError("-m gives a commit's message. Add --commit.")
    result = ask(args, "save")
    if args.commit or args.push:
        from memoryd.integrations.git.publish import publish

        published = publish(state_of(args).root, args.message, args.push)
        result |= published | {"warnings": published["warnings"] + result["warnings"]}
    emit(args, result, _show_changes)


def _index(args: Args) -> None:
    result = ask(args, "index", "force")
    emit(args, result, _show_changes)
    if result["semantic"]["state"] == "building" and "reason" in result["semantic"]:
        remark(result["semantic"]["reason"])


def _signal(args: Args) -> None:
    # With no daemon only a conversation needs one: the next to start refreshes anyway.
    if args.name == "conversation-start":
        result = ask(args, args.name, "id")
    else:
        state = state_of(args)
        try:
            result = call_if_running(state, args.name, {"id": args.id}, args.timeout) or {"running": False}
        except TimeoutError:
            result = {"timedOut": True}
        if args.name == "conversation-end" and "running" in result:
            forget_conversation(state, args.id or "default")
    emit(args, result, lambda _: None)


def _show_changes(result: Json) -> None:
    counts = [f"{result[kind]:,} {kind}" for kind in ("added", "changed", "removed") if result[kind]]
    print(f"{', '.join(counts) or 'Nothing changed'}; {counted(result['files'], 'file')} indexed.")
    if "commit" in result:
        files = counted(len(result["committed"]), "file")
        print(f"Committed {files} as {result['commit'][:10]}." if result["commit"] else "No note to commit.")
    if result.get("pushed"):
        print(safe(f"Pushed to {result['pushed']}."))
    warn(result["warnings"])
