"""Share a hook with Git LFS, which refuses to install or update a hook that differs from its own.

It compares only the first 1,024 bytes, without the white space around them. So our line goes after those.
"""

HOOKS = ("post-merge", "post-checkout", "post-commit")
FIRST_HOOK = "pre-push"  # LFS installs this one before it stops at a hook of ours
# LFS prints a hook that is in its way, so this comment puts the remedy into its error message.
ADVICE = "# If Git LFS says that this hook already exists, run `memoryd connect git` again.\n"

_COMPARED_BYTES = 1024


def is_hook(name: str, text: str) -> bool:
    """Tell whether the text is a hook as LFS writes it: a `#!` line, a check for git-lfs, and the call."""
    lines = text.split("\n")
    return lines[2:] == [f'git lfs {name} "$@"', ""] and lines[1].startswith("command -v git-lfs ")


def hook_like(first_hook: str, name: str) -> str:
    """Return LFS's hook of this name, given its first hook. They differ only in their names."""
    return first_hook.replace(FIRST_HOOK, name)


def appendix(line: str) -> str:
    """Return the text that adds a line to LFS's hook, and keeps the hook's exit status."""
    return (
        f"{' ' * _COMPARED_BYTES}\n"
        "# The spaces above let Git LFS still recognise this hook as its own.\n"
        f"lfs_status=$?\n{line}exit $lfs_status\n"
    )
