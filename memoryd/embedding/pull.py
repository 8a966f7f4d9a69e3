"""`memoryd model pull`, which runs in the caller's process: the daemon never uses the network."""

import os
from collections.abc import Callable

from memoryd.api.protocol import Json
from memoryd.config.load import load_config
from memoryd.embedding.model.files import find_model, is_local, require_libraries


def pull(root: str, say: Callable[[str], None]) -> Json:
    """Fetch the model that `semantic.model` names for `root`, unless it is here, and try it."""
    name = load_config(root)[0].semantic.model
    require_libraries("huggingface_hub", "onnx")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the library is imported
    from memoryd.embedding.model.embedder import Embedder
    from memoryd.embedding.model.hub import fetch

    fetched = not is_local(name) and fetch(name, say)
    model = find_model(name)
    embedder = Embedder(model)
    try:
        dimensions = embedder.notes(["A first sentence."]).shape[1]
    finally:
        embedder.stop()
    return {"model": name, "folder": model.folder, "fetched": fetched, "dimensions": dimensions}
