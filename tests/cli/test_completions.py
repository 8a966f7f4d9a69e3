"""`memoryd completions` prints a script that a real shell can use."""

import subprocess

# Completes its arguments as bash would at a press of Tab, and prints the candidates.
COMPLETE = """
source completions
COMP_WORDS=(memoryd "$@")
COMP_CWORD=$#
_shtab_memoryd
echo "${COMPREPLY[@]}"
"""


def test_bash_completes_commands_and_their_choices(space):
    space.write({"completions": space.run("completions", "bash").stdout})

    def candidates(*words):
        command = ["bash", "-c", COMPLETE, "-", *words]
        return subprocess.run(command, cwd=space.root, capture_output=True, text=True).stdout.split()

    assert candidates("doc") == ["doctor"]
    assert candidates("service", "un") == ["uninstall"]
