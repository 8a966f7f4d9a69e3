"""Find the peers on the PATH, or install them into a folder of the checkout."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.report import say
from benchmarks.speed.tools import BenchError

_QMD = "@tobilu/qmd@2.8"
_OLDEST_NODE = 22  # the oldest major version that qmd runs on
_ADVICE = (
    f"Install ripgrep and Node 24, then `npm install -g {_QMD}`. With micromamba on the PATH, all three "
    "are installed for you. To measure memoryd alone: make bench ARGS=--no-peers"
)


@dataclass(frozen=True)
class Peers:
    """The programs that memoryd is compared with."""

    qmd: Path
    ripgrep: Path
    path: str  # the PATH on which qmd finds its Node


def find_peers(folder: Path) -> Peers:
    """Return qmd and ripgrep. Whatever is missing is first installed into `folder`."""
    conda = folder / "conda"
    npm = folder / "npm"
    # Our own Node comes first, because it is installed only if the user's was missing or too old.
    path = os.pathsep.join([str(conda / "bin"), os.environ["PATH"], str(npm / "node_modules" / ".bin")])

    def find(name: str) -> Path:
        if not (found := shutil.which(name, path=path)):
            raise BenchError(f"There is no {name}. {_ADVICE}")
        return Path(found).absolute()

    def install(program: str, *arguments: str | Path) -> None:
        command = [find(program), *arguments]
        say(f"Installing peers into {folder}, with {program}")
        if subprocess.run(command, env=os.environ | {"PATH": path}, stdout=sys.stderr).returncode:
            raise BenchError(f"{program} failed. {_ADVICE}")

    has_qmd = shutil.which("qmd", path=path)
    if not shutil.which("rg", path=path) or not (has_qmd or _node_version(path) >= _OLDEST_NODE):
        install(
            "micromamba", "create", "-qy", "-p", conda, "-c", "conda-forge", "nodejs>=24.16,<25", "ripgrep"
        )
    if not has_qmd:
        # Skip qmd's install scripts. They build only the code that runs its models.
        install("npm", "install", "--prefix", npm, "--ignore-scripts", "--no-package-lock", "--silent", _QMD)
    return Peers(find("qmd"), find("rg"), path)


def _node_version(path: str) -> int:
    """Return the major version of the Node on `path`, or 0 if there is none."""
    node = shutil.which("node", path=path)
    if node is None:
        return 0
    version = subprocess.check_output([node, "--version"], text=True)
    return int(version.lstrip("v").split(".")[0])
