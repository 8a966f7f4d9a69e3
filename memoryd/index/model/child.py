"""The model's own process. It answers on two sockets, so that a query never queues behind notes.

A request is a JSON list of texts. A reply is a status byte, then float32 rows or an error's message.
It leaves as soon as either socket closes, and so never outlives the daemon.
"""

import contextlib
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NoReturn

from memoryd.errors import MemorydError
from memoryd.index.cores import cores
from memoryd.index.model.files import PULL, Model, is_local

if TYPE_CHECKING:
    from memoryd.index.model.encoder import Encoder

OK, FAILED = b"+", b"-"

_MAX_THREADS = 4
_PRIO_DARWIN_THREAD, _PRIO_DARWIN_BG = 3, 0x1000


def _give_way() -> None:
    """Lower the priority of this thread alone."""
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            os.setpriority(_PRIO_DARWIN_THREAD, 0, _PRIO_DARWIN_BG)
        else:
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


def _complaint(model: Model, error: BaseException) -> bytes:
    if isinstance(error, MemorydError):
        return FAILED + str(error).encode()
    remedy = "Check semantic.model." if is_local(model.name) else f"Reinstall memoryd[semantic]. Then: {PULL}"
    return (
        FAILED
        + f"The model {model.name} can't be run: {' '.join(str(error).split())[:300]}. {remedy}".encode()
    )


def _serve(line: Connection, model: Model, encoder: "Encoder", pool: ThreadPoolExecutor | None) -> NoReturn:
    try:
        while True:
            texts = json.loads(line.recv_bytes())
            try:
                vectors = encoder.encode(texts, "note", pool.map) if pool else encoder.encode(texts, "query")
                reply = OK + vectors.tobytes()
            except Exception as error:
                reply = _complaint(model, error)
            line.send_bytes(reply)
    finally:
        os._exit(0)


def main() -> None:
    queries, notes = (Connection(int(descriptor)) for descriptor in sys.argv[1:3])
    model = Model(**json.loads(sys.argv[3]))
    try:
        model.verify()
        from memoryd.index.model.encoder import Encoder

        encoder = Encoder(model.folder, model.graph)
    except Exception as error:
        for line in (queries, notes):
            line.send_bytes(_complaint(model, error))
        return
    threads = min(_MAX_THREADS, max(1, cores() // 2))
    pool = ThreadPoolExecutor(threads, initializer=_give_way)
    threading.Thread(target=_serve, args=(notes, model, encoder, pool), daemon=True).start()
    _serve(queries, model, encoder, None)


if __name__ == "__main__":
    main()
