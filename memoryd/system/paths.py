"""Where a workspace is, and where its state lives. Every command runs this, so it imports only `os`."""

import os
import stat
import sys

from memoryd.api.errors import MemorydError

CONFIG_NAME = "memoryd.toml"
CORE_FILES = ("MEMORY.md", "memory.md", "memory/MEMORY.md")
MEMORY_FOLDER = "memory"
ARCHIVE_FOLDER = "memory/archive"
IGNORED_ARCHIVE = "memory/archive/git-ignored"  # for the items of notes that git ignores
OWN_FOLDER = ".memoryd"  # what memoryd must keep with the notes; it ignores itself in git
SESSION_STATE = "memory/SESSION-STATE.md"
ABSTRACT_NAME = ".abstract"

_ROOT_FILE = "root"
_MAX_SOCKET_BYTES = 103  # macOS's sun_path, less the NUL


def named_root(directory: str | None) -> str | None:
    """The workspace that `-C` or the environment names, if either does."""
    named = directory or os.environ.get("MEMORYD_WORKSPACE")
    return os.path.realpath(os.path.expanduser(named)) if named else None


def find_root(directory: str | None = None) -> str:
    """The real path of the workspace: the one named, else the one around the current folder."""
    if root := named_root(directory):
        if not os.path.isdir(root):
            source = "-C" if directory else "MEMORYD_WORKSPACE"
            raise MemorydError(f"The workspace {root} is not a folder. Check the path given in {source}.")
        return root
    here = current_folder()
    if root := guess_root(here):
        return root
    raise MemorydError(
        f"No workspace at or above {here} (no {CONFIG_NAME}, MEMORY.md or memory/). "
        "Run `memoryd init` to make one here, or name one with -C DIR or MEMORYD_WORKSPACE."
    )


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise MemorydError("The current folder no longer exists. Change folder, or use -C DIR.") from None


def guess_root(start: str) -> str | None:
    folders = ancestors(start)
    for folder in folders:
        if os.path.isfile(os.path.join(folder, CONFIG_NAME)):
            return folder
    home = os.path.realpath(os.path.expanduser("~"))
    likely = [f for f in folders if f != home and os.path.basename(f) != MEMORY_FOLDER and _has_memory(f)]
    # In a git work tree the outermost wins: `笔记/memory/` is a part of its repository's workspace.
    if top := work_tree(start):
        likely = [folder for folder in reversed(likely) if is_within(folder, top)] or likely
    return likely[0] if likely else None


def _has_memory(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, MEMORY_FOLDER)) or any(
        os.path.isfile(os.path.join(folder, name)) for name in CORE_FILES
    )


def ancestors(path: str) -> list[str]:
    """`path` and each folder above it, nearest first."""
    chain = [path]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain


def work_tree(folder: str) -> str | None:
    """The top of the git work tree that holds `folder`."""
    return next((f for f in ancestors(folder) if os.path.exists(os.path.join(f, ".git"))), None)


def usual_git_folder(folder: str) -> str | None:
    """The `.git` folder of the work tree around `folder`. A linked worktree or a submodule has none."""
    top = work_tree(folder)
    return f"{top}/.git" if top and os.path.isdir(f"{top}/.git") else None


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. The folder "" holds every relative path."""
    return not folder or path == folder or path.startswith(folder.rstrip("/") + "/")


def _base(variable: str, default: str) -> str:
    if home := os.environ.get("MEMORYD_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    if os.path.isabs(xdg := os.environ.get(variable, "")):
        return os.path.join(xdg, "memoryd")
    return _usual_base(default)


def _usual_base(default: str) -> str:
    below = "Library/Application Support" if sys.platform == "darwin" else default
    return os.path.join(os.path.expanduser("~"), below, "memoryd")


def state_home() -> str:
    """The folder that holds one state folder for each workspace."""
    return os.path.join(_base("XDG_STATE_HOME", ".local/state"), "workspaces")


def user_config_file() -> str:
    return os.path.join(_base("XDG_CONFIG_HOME", ".config"), "config.toml")


def pinned_environment() -> dict[str, str]:
    """The variables by which a hook or a service, whatever its own, finds the socket that we do."""
    home = os.environ.get("MEMORYD_HOME", "")
    return {
        "HOME": os.path.expanduser("~"),
        "MEMORYD_HOME": home and os.path.abspath(os.path.expanduser(home)),
        "XDG_STATE_HOME": os.environ.get("XDG_STATE_HOME", ""),
    }


def moving_environment() -> dict[str, str]:
    """The variable that moves our folders from their usual places, if one does."""
    state, usual = _base("XDG_STATE_HOME", ".local/state"), _usual_base(".local/state")
    moved = os.path.normpath(state) != os.path.normpath(usual)
    if not os.environ.get("MEMORYD_HOME"):
        return {"XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]} if moved else {}
    # It moves the config too, and overrides XDG.
    needed = moved or usual != _usual_base(".config") or os.environ.get("XDG_STATE_HOME")
    return {"MEMORYD_HOME": state} if needed else {}


def own_command(root: str) -> list[str]:
    """This very installation, whatever the PATH. `-P` keeps the current folder's modules out."""
    return [sys.executable, "-P", "-m", "memoryd", "-C", root]


def short_hash(text: str) -> str:
    """64-bit FNV-1a: `hashlib` would load OpenSSL into every command."""
    value = 0xCBF29CE484222325
    for byte in os.fsencode(text):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


class State:
    """The files that memoryd keeps for one workspace, outside it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = os.path.join(state_home(), short_hash(root))
        self.index = self.file("index")
        self.journal = self.file("journal")
        self.log = self.file("daemon.log")
        self.lock = self.file("daemon.lock")
        self.conversations = self.file("conversations.json")
        self.initialised = self.file("initialised")  # its time is that of the first `init`
        self.zone = self.file("zone")  # the variable TZ, as the last `init` had it
        self.service = self.file("service")  # the name of the service that starts the daemon
        self.mount = self.file("mount")  # of the root's disk, to tell unmounted from deleted
        self.inode = self.file("inode.json")  # of the root, to tell emptied from unmounted
        self.version = self.file("version")  # the daemon's
        self.socket = self.file("socket")
        if len(os.fsencode(self.socket)) > _MAX_SOCKET_BYTES:
            # Not TMPDIR or XDG_RUNTIME_DIR: a service and a shell must arrive at the same path.
            self.socket = f"/tmp/memoryd-{os.getuid()}/{short_hash(self.folder)}"

    def file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def create(self) -> None:
        """Make the state folder and the socket's folder, for their owner alone."""
        for folder in (self.folder, os.path.dirname(self.socket)):
            try:
                os.makedirs(folder, mode=0o700, exist_ok=True)
                require_own(folder)
                os.chmod(folder, 0o700)
                if folder == self.folder and recorded_root(folder) != self.root:
                    with open(self.file(_ROOT_FILE), "wb") as file:
                        file.write(os.fsencode(self.root))
            except OSError as error:
                raise MemorydError(
                    f"Can't use the state folder {folder}: {error.strerror}. "
                    "Make it writable, or set MEMORYD_HOME to another folder."
                ) from error


def recorded_root(folder: str) -> str | None:
    """The workspace that a state folder belongs to."""
    try:
        with open(os.path.join(folder, _ROOT_FILE), "rb") as file:
            root = os.fsdecode(file.read())
    except OSError:
        return None
    return root if short_hash(root) == os.path.basename(folder) else None


def require_own(folder: str) -> None:
    """Refuse a socket's folder that someone else could have planted, as they can in /tmp."""
    found = os.lstat(folder)
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise MemorydError(
            f"{folder} is not a folder of this user's. Remove it, or set MEMORYD_HOME to another folder."
        )
