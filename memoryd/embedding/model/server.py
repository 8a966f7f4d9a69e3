"""The model's own process. Each connection has a thread, so that a query never queues behind notes.

A request is a kind of text and a list of texts. A reply is their vectors, or an error's message. Vectors are
sent as lists, because daemons from different installations may have different versions of NumPy.
The process exits once it has no connection, so it outlives its last daemon only by a moment.
"""

import contextlib
import json
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING, Literal

from memoryd.api.errors import MemorydError
from memoryd.embedding.model.files import PULL_COMMAND, Model, is_local
from memoryd.system.cores import cores

if TYPE_CHECKING:
    from memoryd.embedding.model.encoder import Encoder

Kind = Literal["note", "query"]
Reply = list[list[float]] | str

_CHECK_SECONDS = 1
_MAX_THREADS = 4
_PRIO_DARWIN_THREAD = 3
_PRIO_DARWIN_BG = 0x1000


def _lower_priority() -> None:
    """Lower the priority of this thread alone."""
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            os.setpriority(_PRIO_DARWIN_THREAD, 0, _PRIO_DARWIN_BG)
        else:
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


def _error_message(model: Model, error: BaseException) -> str:
    """Return a message for the user that says why the model can't be run, and what to do."""
    if isinstance(error, MemorydError):
        return str(error)
    cause = " ".join(str(error).split())[:300]
    if is_local(model.name):
        remedy = "Check semantic.model."
    else:
        remedy = f"Reinstall memoryd[semantic]. Then run `{PULL_COMMAND}`."
    return f"The model {model.name} can't be run: {cause}. {remedy}"


def _answer(connection: Connection, model: Model, encoder: "Encoder", pool: ThreadPoolExecutor) -> None:
    """Answer requests until the socket closes.

    A query is encoded on this thread. The notes of all daemons take turns on the threads of `pool`.
    """
    with connection, contextlib.suppress(EOFError, OSError):
        while True:
            kind, texts = connection.recv()
            try:
                if kind == "note":
                    vectors = encoder.encode(texts, kind, pool.map)
                else:
                    vectors = encoder.encode(texts, kind)
            except Exception as error:
                connection.send(_error_message(model, error))
            else:
                connection.send(vectors.tolist())


def _accept(listener: socket.socket, timeout: float) -> Connection | None:
    """Return the next connection, or None if none comes in `timeout` seconds."""
    if not wait([listener], timeout):
        return None
    return Connection(listener.accept()[0].detach())


def is_in_place(file: str, stat: os.stat_result) -> bool:
    """Return whether `file` is still the file that `stat` describes."""
    try:
        return os.path.samestat(os.stat(file), stat)
    except OSError:
        return False


def _serve(listener: socket.socket, model: Model, pid_file: str, pid_stat: os.stat_result) -> None:
    """Load the model, and answer until no connection is left or the pid file is removed."""
    try:
        model.verify()
        from memoryd.embedding.model.encoder import Encoder

        encoder = Encoder(model.folder, model.graph)
    except Exception as error:
        while connection := _accept(listener, 0):
            with connection, contextlib.suppress(OSError):
                connection.send(_error_message(model, error))
        return
    pool = ThreadPoolExecutor(min(_MAX_THREADS, cores()), initializer=_lower_priority)
    threads: list[threading.Thread] = []
    while is_in_place(pid_file, pid_stat):
        if connection := _accept(listener, _CHECK_SECONDS):
            threads.append(threading.Thread(target=_answer, args=(connection, model, encoder, pool)))
            threads[-1].start()
            continue
        threads = [thread for thread in threads if thread.is_alive()]
        if not threads:
            return


def _main() -> None:
    listener, pid_file, pid_lock, fields = sys.argv[1:]
    status = 1
    try:
        model = Model(**json.loads(fields))
        _serve(socket.socket(fileno=int(listener)), model, pid_file, os.fstat(int(pid_lock)))
        status = 0
    finally:
        os._exit(status)  # Nobody is left to want what the threads are working on.


if __name__ == "__main__":
    _main()
