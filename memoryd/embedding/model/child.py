"""The model's own process. It answers on two sockets, so that a query never queues behind notes.

A request is a list of texts. A reply is their vectors, or an error's message.
The process exits as soon as either socket closes, so it never outlives the daemon.
"""

import contextlib
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NoReturn

from memoryd.api.errors import MemorydError
from memoryd.embedding.model.files import PULL_ADVICE, Model, is_local
from memoryd.system.cores import cores

if TYPE_CHECKING:
    from memoryd.embedding.model.embedder import Rows
    from memoryd.embedding.model.encoder import Encoder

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
        remedy = f"Reinstall memoryd[semantic]. Then: {PULL_ADVICE}"
    return f"The model {model.name} can't be run: {cause}. {remedy}"


def _encode(encoder: "Encoder", texts: list[str], pool: ThreadPoolExecutor | None) -> "Rows":
    if pool:
        return encoder.encode(texts, "note", pool.map)
    return encoder.encode(texts, "query")


def _answer(
    connection: Connection, model: Model, encoder: "Encoder", pool: ThreadPoolExecutor | None
) -> NoReturn:
    """Answer requests until the socket closes, and then end the whole process.

    With a `pool`, the texts are from notes and are encoded on its threads. Without one, they are queries.
    """
    try:
        while True:
            texts = connection.recv()
            try:
                vectors = _encode(encoder, texts, pool)
            except Exception as error:
                connection.send(_error_message(model, error))
            else:
                connection.send(vectors)
    finally:
        os._exit(0)


def serve(queries: Connection, notes: Connection, model: Model) -> None:
    """Load the model, then answer on both sockets."""
    try:
        model.verify()
        from memoryd.embedding.model.encoder import Encoder

        encoder = Encoder(model.folder, model.graph)
    except Exception as error:
        for connection in (queries, notes):
            connection.send(_error_message(model, error))
        return
    threads = min(_MAX_THREADS, max(1, cores() // 2))
    pool = ThreadPoolExecutor(threads, initializer=_lower_priority)
    threading.Thread(target=_answer, args=(notes, model, encoder, pool), daemon=True).start()
    _answer(queries, model, encoder, None)
