"""Find a workspace and its state folder. Every command loads this module, so it imports almost nothing."""

import os
import stat
import sys

from memoryd.api.errors import MemorydError, UsageError
from memoryd.system.spelling import (
    folded,
    ignores_case,
    is_same_file,
    real_path,
    real_path_within,
    spelling_on_disk,
)

CONFIG_NAME = "memoryd.toml"
CORE_FILES = ("MEMORY.md", "memory.md", "memory/MEMORY.md")
MEMORY_FOLDER = "memory"
ARCHIVE_FOLDER = "memory/archive"
IGNORED_ARCHIVE = "memory/archive/git-ignored"  # for the items of notes that git ignores
CONVERSATIONS_FOLDER = "memory/conversations"  # for imported conversations; it ignores itself in git
CORE_TOPICS = "memory/core"  # for sections moved out of a core file; they keep its rank and its privacy
IGNORED_TOPICS = "memory/core/git-ignored"  # for sections of notes that git ignores
OWN_FOLDER = ".memoryd"  # what memoryd must keep with the notes; it ignores itself in git
SESSION_STATE = "memory/SESSION-STATE.md"
ABSTRACT_NAME = ".abstract"
PERSONAL = "personal"  # the name of the personal workspace, and its key in the user's config

# On a disk that ignores case, these paths keep this spelling, whatever the disk's own is.
_STANDARD_PATHS = {
    path.lower(): path
    for path in (
        "MEMORY.md",
        MEMORY_FOLDER,
        "memory/MEMORY.md",
        "memory/lessons",
        "memory/insights",
        SESSION_STATE,
        ARCHIVE_FOLDER,
        CONVERSATIONS_FOLDER,
        CORE_TOPICS,
    )
}

_ROOT_FILE = "root"
_MAX_SOCKET_BYTES = 103  # the longest path that macOS allows for a socket

# These are the places below the home folder that the XDG variables default to.
_XDG_STATE_DEFAULT = ".local/state"
_XDG_CONFIG_DEFAULT = ".config"

_FNV_OFFSET_BASIS = 0xCBF29CE484222325
_FNV_PRIME = 0x100000001B3


class OutsideWorkspaceError(UsageError):
    """The path leads out of the workspace."""


class MissingPersonalError(MemorydError):
    """There is no workspace here, and the folder of the personal one, `root`, is gone."""

    def __init__(self, cause: str, root: str) -> None:
        super().__init__(
            f"{cause}, and your personal workspace {root} is missing. "
            "Put it back, or choose another with `memoryd -C DIR init --personal`."
        )
        self.root = root


def named_root(directory: str | None) -> str | None:
    """Return the workspace that `-C` or MEMORYD_WORKSPACE names, if either does."""
    named = directory or os.environ.get("MEMORYD_WORKSPACE")
    if not named:
        return None
    return real_path(os.path.expanduser(named))


def find_root(directory: str | None = None, *, personal: bool = True) -> str:
    """Return the real path of the workspace that is named, or else of the one around the current folder.

    Outside any workspace it is the personal one. A command that must not act on that unasked, because it
    installs or publishes something, passes `personal=False`.
    """
    if root := named_root(directory):
        if not os.path.isdir(root):
            source = "MEMORYD_WORKSPACE"
            if directory:
                source = "-C"
            raise MemorydError(f"The workspace {root} is not a folder. Check the path given in {source}.")
        return root
    here = current_folder()
    if root := guess_root(here):
        return root
    cause = f"No workspace at or above {here} (no {CONFIG_NAME}, MEMORY.md or memory/)"
    root = personal_root()
    if root is None:
        raise MemorydError(
            f"{cause}. Run `memoryd init` to make one here, or name one with -C DIR or MEMORYD_WORKSPACE. "
            "`memoryd -C DIR init --personal` makes one that serves every folder."
        )
    if not os.path.isdir(root):
        raise MissingPersonalError(cause, root)
    if not personal:
        raise MemorydError(
            f"{cause}. This command acts on your personal workspace only if you name it: add -C {root}. "
            "Or run `memoryd init` to make a workspace here."
        )
    return root


def personal_root() -> str | None:
    """Return the real path of the user's personal workspace, or None if there is none.

    The folder may be missing. A user's config that can't be read raises ConfigError.
    """
    file = user_config_file()
    if not os.path.exists(file):
        return None
    from memoryd.system.config_files import folder_setting, read_table  # tomllib would slow every command

    written = read_table(file).get(PERSONAL)
    if written is None:
        return None
    return folder_setting(written, PERSONAL, file)


def current_folder() -> str:
    try:
        return real_path(os.getcwd())
    except FileNotFoundError:
        raise MemorydError("The current folder no longer exists. Change folder, or use -C DIR.") from None


def guess_root(start: str) -> str | None:
    """Return the workspace at or above `start`, if there is one.

    The nearest folder with a memoryd.toml wins. Without one, look for a core file or a memory folder.
    """
    folders = ancestors(start)
    configured = next((folder for folder in folders if os.path.isfile(f"{folder}/{CONFIG_NAME}")), None)
    top = work_tree(start)
    if top and os.path.isfile(f"{top}/.git") and not (configured and is_within(configured, top)):
        # The memoryd.toml of a linked worktree may be in the main checkout alone.
        from memoryd.system.worktrees import sharing_root  # tomllib would slow every command

        configured = sharing_root(start) or configured
    if configured:
        return configured
    home = real_path(os.path.expanduser("~"))
    candidates = [folder for folder in folders if folder != home and _looks_like_workspace(folder)]
    # In a git work tree the outermost wins: `笔记/memory/` is a part of its repository's workspace.
    if top:
        for folder in reversed(candidates):
            if is_within(folder, top):
                return folder
    if candidates:
        return candidates[0]
    return None


def is_workspace(folder: str) -> bool:
    """Return whether the folder has a memoryd.toml, a core file or a memory folder."""
    return os.path.isfile(os.path.join(folder, CONFIG_NAME)) or _looks_like_workspace(folder)


def _looks_like_workspace(folder: str) -> bool:
    name = os.path.basename(folder)
    if name == MEMORY_FOLDER or (name.lower() == MEMORY_FOLDER and ignores_case(folder)):
        return False  # It may hold a MEMORY.md, but its parent is the workspace.
    if os.path.isdir(os.path.join(folder, MEMORY_FOLDER)):
        return True
    return any(os.path.isfile(os.path.join(folder, name)) for name in CORE_FILES)


def ancestors(path: str) -> list[str]:
    """Return `path` and each folder above it, nearest first."""
    chain = [path]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain


def work_tree(folder: str) -> str | None:
    """Return the top of the git work tree that holds `folder`, if any does."""
    for ancestor in ancestors(folder):
        if os.path.exists(os.path.join(ancestor, ".git")):
            return ancestor
    return None


def plain_git_folder(folder: str) -> str | None:
    """Return the `.git` folder of the work tree around `folder`. A linked worktree or submodule has none."""
    top = work_tree(folder)
    if top and os.path.isdir(f"{top}/.git"):
        return f"{top}/.git"
    return None


def from_root(written: str, root: str) -> str:
    """Turn a path in a request into a path from the root. The root itself is the empty path.

    Symlinks on the way to the root are followed. Those inside it are left for the scope to judge.
    `~/` is the home folder, unless the workspace has a folder named `~`. The result is spelled as a scan
    spells it.
    """
    path = spelling_on_disk(root, _without_root(written, root))
    if ignores_case(root):
        return standard_spelling(path)
    return path


def standard_spelling(path: str) -> str:
    """Give memoryd's own names in a path from the root their usual case: `Memory/a.md` is `memory/a.md`.

    It is for a disk that ignores case, where both spellings lead to one file.
    """
    if path in CORE_FILES:
        return path
    names = path.split("/")
    for depth in (2, 1):
        if standard := _STANDARD_PATHS.get("/".join(names[:depth]).lower()):
            return "/".join([standard, *names[depth:]])
    return path


def _without_root(written: str, root: str) -> str:
    whole = os.path.normpath(os.path.join(root, written))
    if written.startswith("~/") and not os.path.lexists(f"{root}/~"):
        whole = os.path.normpath(os.path.expanduser(written))
    if is_within(whole, root):
        return whole.removeprefix(root).lstrip("/")
    for folder in reversed(ancestors(whole)):
        if not os.path.exists(folder):
            break
        real = real_path_within(folder, [root])
        if is_within(real, root):
            return (real + whole.removeprefix(folder)).removeprefix(root).lstrip("/")
    raise OutsideWorkspaceError(f"{written} is outside the workspace. Give a path from {root}.")


def is_within(path: str, folder: str) -> bool:
    """Return whether `path` is `folder` or lies below it. The folder "" holds every relative path."""
    return not folder or path == folder or path.startswith(folder.rstrip("/") + "/")


def is_memory(path: str) -> bool:
    """Return whether a path from the root is a core file or in `memory/`, which is what worktrees share."""
    return path in CORE_FILES or is_within(path, MEMORY_FOLDER)


def names_memory(written: str, root: str) -> bool:
    """Return `is_memory` for a relative path as a user has typed it."""
    path = os.path.normpath(written)
    return is_memory(path) or (is_memory(standard_spelling(path)) and ignores_case(root))


def _memoryd_home() -> str:
    """Return MEMORYD_HOME as an absolute path, or an empty string if it is not set."""
    home = os.environ.get("MEMORYD_HOME")
    if not home:
        return ""
    return os.path.abspath(os.path.expanduser(home))


def _base_folder(xdg_variable: str, xdg_default: str) -> str:
    """Return memoryd's folder for state or config. MEMORYD_HOME wins over the XDG variable."""
    if home := _memoryd_home():
        return home
    xdg_folder = os.environ.get(xdg_variable, "")
    if os.path.isabs(xdg_folder):
        return os.path.join(xdg_folder, "memoryd")
    return _default_base_folder(xdg_default)


def _default_base_folder(xdg_default: str) -> str:
    below_home = xdg_default
    if sys.platform == "darwin":
        below_home = "Library/Application Support"
    return os.path.join(os.path.expanduser("~"), below_home, "memoryd")


def state_home() -> str:
    """Return the folder that holds one state folder for each workspace."""
    return os.path.join(_base_folder("XDG_STATE_HOME", _XDG_STATE_DEFAULT), "workspaces")


def user_config_file() -> str:
    return os.path.join(_base_folder("XDG_CONFIG_HOME", _XDG_CONFIG_DEFAULT), "config.toml")


def pinned_environment() -> dict[str, str]:
    """Return the variables that a hook or a service must set to find the same socket as this process."""
    return {
        "HOME": os.path.expanduser("~"),
        "MEMORYD_HOME": _memoryd_home(),
        "XDG_STATE_HOME": os.environ.get("XDG_STATE_HOME", ""),
    }


def relocation_variables() -> dict[str, str]:
    """Return the variables that move memoryd's folders from their default places."""
    state = _base_folder("XDG_STATE_HOME", _XDG_STATE_DEFAULT)
    default_state = _default_base_folder(_XDG_STATE_DEFAULT)
    state_is_moved = os.path.normpath(state) != os.path.normpath(default_state)
    if os.environ.get("MEMORYD_HOME"):
        # Even if it names the default state folder, it may move the config or override XDG_STATE_HOME.
        config_is_moved = default_state != _default_base_folder(_XDG_CONFIG_DEFAULT)
        if state_is_moved or config_is_moved or os.environ.get("XDG_STATE_HOME"):
            return {"MEMORYD_HOME": state}
        return {}
    variables = {}
    if state_is_moved:
        variables["XDG_STATE_HOME"] = os.environ["XDG_STATE_HOME"]
    # Without the user's config, a host that clears the environment would miss the personal workspace.
    config = os.path.normpath(user_config_file())
    default_config = os.path.normpath(_default_base_folder(_XDG_CONFIG_DEFAULT))
    if os.path.dirname(config) != default_config and os.path.exists(config):
        variables["XDG_CONFIG_HOME"] = os.environ["XDG_CONFIG_HOME"]
    return variables


def own_command(root: str) -> list[str]:
    """Return the command that runs this installation of memoryd on `root`, whatever is on the PATH.

    `-P` keeps Python from importing modules from the current folder.
    """
    return [sys.executable, "-P", "-m", "memoryd", "-C", root]


def short_hash(text: str) -> str:
    """Return the 64-bit FNV-1a hash in hex. Using `hashlib` would load OpenSSL into every command."""
    value = _FNV_OFFSET_BASIS
    for byte in os.fsencode(text):
        value = (value ^ byte) * _FNV_PRIME % 2**64
    return f"{value:016x}"


def socket_path(wanted: str, owner: str) -> str:
    """Return `wanted`, or if that is too long for a socket, a short path that is unique to `owner`."""
    if len(os.fsencode(wanted)) <= _MAX_SOCKET_BYTES:
        return wanted
    # TMPDIR and XDG_RUNTIME_DIR are not used, because a service and a shell must get the same path.
    return f"/tmp/memoryd-{os.getuid()}/{short_hash(owner)}"


class State:
    """Names the files that memoryd keeps for one workspace. They are outside the workspace."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = _state_folder(root)
        self.index = self.file("index")
        self.journal = self.file("journal")
        self.log = self.file("daemon.log")
        self.lock = self.file("daemon.lock")
        self.conversations = self.file("conversations.json")
        self.initialised = self.file("initialised")  # Its mtime is the time of the first `init`.
        self.zone = self.file("zone")  # the variable TZ, as the last `init` had it
        self.service = self.file("service")  # the name of the service that starts the daemon
        self.mount = self.file("mount")  # The root's mount point tells an unmounted root from a deleted one.
        self.inode = self.file("inode.json")  # The root's inode tells an emptied root from an unmounted one.
        self.version = self.file("version")  # the version of the daemon that started last
        self.socket = socket_path(self.file("socket"), owner=self.folder)

    def file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def create(self) -> None:
        """Create the state folder and the socket's folder. Only their owner may enter them."""
        for folder in (self.folder, os.path.dirname(self.socket)):
            try:
                os.makedirs(folder, mode=0o700, exist_ok=True)
                require_own_folder(folder)
                os.chmod(folder, 0o700)
                if folder == self.folder and recorded_root(folder) is None:
                    with open(self.file(_ROOT_FILE), "wb") as file:
                        file.write(os.fsencode(self.root))
            except OSError as error:
                raise MemorydError(
                    f"Can't use the state folder {folder}: {error.strerror}. "
                    "Make it writable, or set MEMORYD_HOME to another folder."
                ) from error


def _state_folder(root: str) -> str:
    """Return the workspace's state folder. Version 0.1 named it after the path as the user had typed it."""
    folder = os.path.join(state_home(), short_hash(root))
    if not os.path.isdir(folder) and (earlier := served_spellings(root)):
        return os.path.join(state_home(), short_hash(earlier[0]))
    return folder


def served_spellings(root: str) -> list[str]:
    """Return each spelling of the workspace's path that has a state folder."""
    try:
        names = sorted(os.listdir(state_home()))
    except OSError:
        return []
    roots = filter(None, (recorded_root(os.path.join(state_home(), name)) for name in names))
    return [other for other in roots if folded(other) == folded(root) and is_same_file(other, root)]


def recorded_root(folder: str) -> str | None:
    """Return the workspace that a state folder belongs to, or None if its record is missing or wrong."""
    try:
        with open(os.path.join(folder, _ROOT_FILE), "rb") as file:
            root = os.fsdecode(file.read())
    except OSError:
        return None
    if short_hash(root) != os.path.basename(folder):
        return None
    return root


def require_own_folder(folder: str) -> None:
    """Raise unless `folder` is a real folder of this user's. In /tmp, another user could have made it."""
    found = os.lstat(folder)
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise MemorydError(
            f"{folder} is not a folder of this user's. Remove it, or set MEMORYD_HOME to another folder."
        )
