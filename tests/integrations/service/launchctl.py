"""This script is a fake launchctl. It logs its calls, and really starts the program that a plist names."""

import os
import plistlib
import signal
import subprocess
import sys
from pathlib import Path

HOME = Path(os.environ["HOME"])
LOADED = HOME / "loaded"  # a copy of the plist, while the agent is loaded
PID = HOME / "pid"
UNLOADING = HOME / "unloading"  # makes the first bootstrap after a bootout fail, as the real one does


def running():
    from memoryd.client.calls import is_running

    return PID.exists() and is_running(int(PID.read_text()))


def start():
    agent = plistlib.loads(LOADED.read_bytes())
    with open(agent["StandardErrorPath"], "ab") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": "/"}
        process = subprocess.Popen(agent["ProgramArguments"], env=agent["EnvironmentVariables"], **options)
    PID.write_text(str(process.pid))


verb, target, *rest = sys.argv[1:]
with open(HOME / "launchctl.log", "a") as calls:
    print(*sys.argv[1:], file=calls)

if verb == "bootstrap":
    if UNLOADING.exists() or LOADED.exists():
        UNLOADING.unlink(missing_ok=True)
        print("Bootstrap failed: 5: Input/output error", file=sys.stderr)
        sys.exit(5)
    LOADED.write_bytes(Path(*rest).read_bytes())
    start()
elif verb == "enable" or target == f"gui/{os.getuid()}":
    pass
elif not LOADED.exists():
    sys.exit(113)
elif verb == "bootout":
    if running():
        os.kill(int(PID.read_text()), signal.SIGTERM)
    LOADED.unlink()
    UNLOADING.touch()
elif verb == "kickstart" and not running():
    start()
elif verb == "print" and running():
    print(f"\tstate = running\n\tpid = {PID.read_text()}")
elif verb == "print":
    print("\tstate = not running")
