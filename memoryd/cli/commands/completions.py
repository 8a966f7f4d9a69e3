"""`completions`."""

from memoryd.cli.declare import Args, Commands


def declare(commands: Commands) -> None:
    grammar = commands.grammar

    def run(args: Args) -> None:
        import shtab

        for command in (grammar, *commands.parsers()):
            for action in command._actions:
                if action.metavar in ("DIR", "PATH"):
                    vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE
        print(shtab.complete(grammar, args.shell))

    summary = "print a script that completes memoryd's commands in a shell"
    parser = commands.add("completions", run, summary, "completions bash", json=False)
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))
