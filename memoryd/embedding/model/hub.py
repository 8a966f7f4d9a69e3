"""Fetch a model from Hugging Face. This is memoryd's only use of the network."""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Callable

import huggingface_hub as hub

from memoryd.api.errors import MemorydError
from memoryd.config.schema import DEFAULT_MODEL
from memoryd.embedding.model.files import (
    GRAPHS,
    MANIFEST,
    TOKENIZER,
    cache_folder,
    checksum,
    files_of,
    find_model,
)
from memoryd.embedding.model.modernbert import WEIGHTS, build_graph
from memoryd.system.locks import locked
from memoryd.system.writes import save_json

_DEFAULT_REVISION = "d0638e6c9b1f30388df3fd3187951b547c422883"
_DEFAULT_FILES = {
    "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
    "1_Pooling/config.json": "8bc5c9a40814fcf48d2fbe7cfeff4bee6736c3c2a823ba0ce098985c59d12ab7",
    TOKENIZER: "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
    WEIGHTS: "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
}


def fetch(name: str, say: Callable[[str], None]) -> bool:
    """Put the model in the cache, whole or not at all. False if a sound copy was there already."""
    folder = cache_folder(name)
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with locked(folder + ".lock"):
        with contextlib.suppress(MemorydError):
            (model := find_model(name)).verify()
            if name != DEFAULT_MODEL or _DEFAULT_FILES.items() <= model.checksums.items():
                return False
        partial = folder + ".partial"  # kept after a failure, so that the next pull goes on from there
        try:
            graph, checksums = _download(name, partial, say)
        except MemorydError:
            raise
        except Exception as error:  # the hub's client passes on those of whichever HTTP library it uses
            cause = (str(error).strip() or type(error).__name__).split("\n")[0].rstrip(".")
            raise MemorydError(
                f"Can't fetch {name}: {cause}. Check the name, the network and the disk's free space. "
                "HF_ENDPOINT names a mirror."
            ) from error
        shutil.rmtree(os.path.join(partial, ".cache"), ignore_errors=True)
        save_json(os.path.join(partial, MANIFEST), {"graph": graph, "checksums": checksums})
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(partial, folder)
        return True


def _download(name: str, folder: str, say: Callable[[str], None]) -> tuple[str, dict[str, str]]:
    repository, _, wanted = name.partition("@")
    if name == DEFAULT_MODEL:
        # Its graph is always built here: mirrors may lack the published one, which is twice the size.
        revision, graph, expected = _DEFAULT_REVISION, GRAPHS[1], _DEFAULT_FILES
    else:
        revision, graph, expected = _survey(repository, wanted or None)
    checksums = {}
    for file, digest in expected.items():
        say(f"fetching {file}")
        path = str(hub.hf_hub_download(repository, file, revision=revision, local_dir=folder))
        checksums[file] = checksum(path)
        if digest and digest not in (checksums[file], len(digest) == 40 and _git_id(path)):
            os.remove(path)
            raise MemorydError(f"{file} arrived with the wrong checksum. Pull again, or try another mirror.")
    if name == DEFAULT_MODEL:
        build_graph(folder, os.path.join(folder, graph))
        checksums[graph] = checksum(os.path.join(folder, graph))
    return graph, checksums


def _survey(repository: str, revision: str | None) -> tuple[str, str, dict[str, str]]:
    """The commit to fetch, its graph, and the files that it needs, each with the hub's checksum."""
    info = hub.model_info(repository, revision=revision)
    listed = [file.rfilename for file in info.siblings or ()]
    graph = next((graph for graph in GRAPHS if graph in listed), None)
    if not (graph and TOKENIZER in listed):
        raise MemorydError(
            f"{repository} lacks {TOKENIZER if graph else GRAPHS[0]}. "
            "Set semantic.model to a sentence-embedding model that was exported to ONNX."
        )
    files = [file for file in files_of(graph) if file in listed]
    urls = (hub.hf_hub_url(repository, file, revision=info.sha) for file in files)
    tags = (hub.get_hf_file_metadata(url).etag or "" for url in urls)
    digests = [tag if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", tag) else "" for tag in tags]
    return info.sha or "main", graph, dict(zip(files, digests, strict=True))


def _git_id(file: str) -> str:
    """The hub knows a small file by this, and a large one by its SHA-256."""
    with open(file, "rb") as stream:
        return hashlib.file_digest(
            stream, lambda: hashlib.sha1(b"blob %d\0" % os.path.getsize(file))
        ).hexdigest()
