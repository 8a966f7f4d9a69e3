"""`doctor`."""

from memoryd.api.protocol import Json
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit, short_path, state_of
from memoryd.cli.terminal import paint, remark, safe

_STYLES = {"ok": "green", "hint": "dim", "warning": "match", "fault": "red"}


def declare(commands: Commands) -> None:
    doctor = commands.add(
        "doctor", _doctor, "check every part, and say how to mend it", "doctor", "doctor docs/deploy.md"
    )
    doctor.add_argument(
        "path", one_of="task", nargs="?", metavar="PATH", help="say why this file is or isn't indexed"
    )
    doctor.add_argument(
        "--prune", one_of="task", action="store_true", help="remove the state of workspaces that are gone"
    )


def _doctor(args: Args) -> int:
    if args.prune:
        from memoryd.doctor.all_workspaces import prune

        emit(args, prune(), _show_pruned)
        return 0

    import shlex
    from dataclasses import asdict

    from memoryd.doctor.examine import examine
    from memoryd.doctor.explain import explain

    def question(method: str, /, **params: object) -> Json:
        return ask(args, method, **params)

    state = state_of(args)
    result: Json = {"root": state.root}
    if args.path is None:
        findings = list(map(asdict, examine(state, question)))
    else:
        result["path"], result["indexed"], finding = explain(state.root, args.path, question)
        findings = [asdict(finding)]
    for found in findings:
        if found["fix"] and args.directory:  # so that it can be pasted where doctor was run
            found["fix"] = _with_directory(found["fix"], shlex.quote(state.root))
    healthy = all(found["severity"] != "fault" for found in findings)
    emit(args, result | {"ok": healthy, "findings": findings}, _show_findings)
    return 0 if healthy else 1


def _with_directory(command: str, directory: str) -> str:
    steps = command.split(" && ")
    return " && ".join(f"memoryd -C {directory}{s[7:]}" if s.startswith("memoryd ") else s for s in steps)


def _show_findings(result: Json) -> None:
    for found in result["findings"]:
        severity, check = f"{found['severity']:8}", f"{found['check']:9}"
        head = "" if "path" in result else paint(severity, _STYLES[found["severity"]]) + check
        print(head + safe(found["message"]))
        if found["fix"]:
            print(" " * (len(severity + check) if head else 0) + paint(f"$ {found['fix']}", "bold"))
    if faults := sum(found["severity"] == "fault" for found in result["findings"]):
        remark(f"{counted(faults, 'fault')} found.")


def _show_pruned(result: Json) -> None:
    for one in result["pruned"]:
        print(safe(f"Removed the state of {short_path(one['root'])} ({one['bytes'] / 1e6:,.1f} MB)."))
    for one in result["kept"]:
        print(safe(f"Kept the state of {short_path(one['root'])}: {one['reason']}"))
    if not result["pruned"] and not result["kept"]:
        print("Nothing to remove: every workspace is still there.")
