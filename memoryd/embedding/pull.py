"""`memoryd model pull`, which runs in the caller's process: the daemon never downloads anything."""

import os
from collections.abc import Callable
from typing import NotRequired, TypedDict

from memoryd.config.load import load_config
from memoryd.embedding.model.addresses import sockets_folder
from memoryd.embedding.model.files import (
    MODEL_LIBRARIES,
    Endpoint,
    find_endpoint,
    find_model,
    is_local,
    require_libraries,
)

_SAMPLE = "A first sentence."


class PullResult(TypedDict):
    """Describes the model that `pull` has made ready."""

    model: str
    folder: str  # empty with an endpoint
    endpoint: NotRequired[str]
    fetched: bool  # false if a good copy was already on this machine
    dimensions: int  # the length of the model's vectors


def pull(root: str, report: Callable[[str], None]) -> PullResult:
    """Download the model that `semantic.model` names for `root`, unless it is already here, and test it.

    `report` is called with each line of progress.
    """
    config, _ = load_config(root)
    name = config.semantic.model
    if config.semantic.endpoint:
        return _try_endpoint(find_endpoint(config.semantic), report)
    require_libraries(*MODEL_LIBRARIES, "huggingface_hub")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The library reads this when it is imported.
    from memoryd.embedding.model.embedder import Embedder
    from memoryd.embedding.model.hub import fetch

    fetched = False
    if not is_local(name):
        fetched = fetch(name, report)
    model = find_model(name)
    os.makedirs(sockets_folder(), mode=0o700, exist_ok=True)  # No daemon may have run yet.
    embedder = Embedder(model)
    try:
        dimensions = embedder.embed_notes([_SAMPLE]).shape[1]
    finally:
        embedder.stop()
    return {"model": name, "folder": model.folder, "fetched": fetched, "dimensions": dimensions}


def _try_endpoint(endpoint: Endpoint, report: Callable[[str], None]) -> PullResult:
    """There is nothing to download, so only check that the server answers."""
    from memoryd.embedding.endpoint import EndpointClient

    report(f"asking {endpoint.url}")
    client = EndpointClient(endpoint)
    try:
        dimensions = client.embed([_SAMPLE], None).shape[1]
    finally:
        client.stop()
    return {
        "model": endpoint.name,
        "folder": "",
        "endpoint": endpoint.url,
        "fetched": False,
        "dimensions": dimensions,
    }
