"""The model's own process. It answers on two sockets, so that a query never queues behind notes.

A request is a list of texts. A reply is their vectors, or an error's message.
It leaves as soon as either socket closes, and so never outlives the daemon.
"""

import contextlib
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NoReturn

from memoryd.api.errors import MemorydError
from memoryd.embedding.model.files import PULL, Model, is_local
from memoryd.system.cores import cores

if TYPE_CHECKING:
    from memoryd.embedding.model.encoder import Encoder

_MAX_THREADS = 4
_PRIO_DARWIN_THREAD, _PRIO_DARWIN_BG = 3, 0x1000


def _give_way() -> None:
    """Lower the priority of this thread alone."""
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            os.setpriority(_PRIO_DARWIN_THREAD, 0, _PRIO_DARWIN_BG)
        else:
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


def _complaint(model: Model, error: BaseException) -> str:
    if isinstance(error, MemorydError):
        return str(error)
    remedy = "Check semantic.model." if is_local(model.name) else f"Reinstall memoryd[semantic]. Then: {PULL}"
    return f"The model {model.name} can't be run: {' '.join(str(error).split())[:300]}. {remedy}"


def _answer(line: Connection, model: Model, encoder: "Encoder", pool: ThreadPoolExecutor | None) -> NoReturn:
    try:
        while True:
            texts = line.recv()
            try:
                vectors = encoder.encode(texts, "note", pool.map) if pool else encoder.encode(texts, "query")
            except Exception as error:
                line.send(_complaint(model, error))
            else:
                line.send(vectors)
    finally:
        os._exit(0)


def serve(queries: Connection, notes: Connection, model: Model) -> None:
    """Load the model, then answer on both sockets."""
    try:
        model.verify()
        from memoryd.embedding.model.encoder import Encoder

        encoder = Encoder(model.folder, model.graph)
    except Exception as error:
        for line in (queries, notes):
            line.send(_complaint(model, error))
        return
    threads = min(_MAX_THREADS, max(1, cores() // 2))
    pool = ThreadPoolExecutor(threads, initializer=_give_way)
    threading.Thread(target=_answer, args=(notes, model, encoder, pool), daemon=True).start()
    _answer(queries, model, encoder, None)
