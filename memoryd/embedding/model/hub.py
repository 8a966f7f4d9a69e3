"""Fetch a model from Hugging Face. A pull that was cut off goes on where it stopped."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from http import HTTPStatus
from typing import Literal

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import http_get

from memoryd import __version__
from memoryd.api.errors import MemorydError
from memoryd.config.schema import DEFAULT_MODEL
from memoryd.embedding.model.files import (
    GRAPHS,
    MANIFEST,
    TOKENIZER,
    WEIGHTS,
    cache_folder,
    checksum,
    files_of,
    find_model,
)
from memoryd.embedding.proxies import name_socks_version
from memoryd.system.locks import locked
from memoryd.system.writes import save_json

_HUB = "https://huggingface.co"
_DEFAULT_REVISION = "d0638e6c9b1f30388df3fd3187951b547c422883"
_DEFAULT_FILES = {
    "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
    "1_Pooling/config.json": "8bc5c9a40814fcf48d2fbe7cfeff4bee6736c3c2a823ba0ce098985c59d12ab7",
    TOKENIZER: "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
    WEIGHTS: "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
}


def fetch(name: str, report: Callable[[str], None]) -> bool:
    """Download the model into the cache, whole or not at all. Return False if a good copy is there."""
    if _is_cached(name):  # This needs no lock, so the cache may be read-only.
        return False
    folder = cache_folder(name)
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with locked(folder + ".lock"):
        if _is_cached(name):  # Another pull has finished in the meantime.
            return False
        partial = folder + ".partial"  # It is kept after a failure, so that the next pull can resume.
        try:
            graph, checksums = _download(name, partial, report)
        except MemorydError:
            raise
        except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it uses.
            description = str(error).strip() or type(error).__name__
            cause = description.split("\n")[0].rstrip(".")
            raise MemorydError(f"Can't fetch {name}: {cause}. {_remedy(error)}") from error
        save_json(os.path.join(partial, MANIFEST), {"graph": graph, "checksums": checksums})
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(partial, folder)
        return True


def _remedy(error: Exception) -> str:
    refusals = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    if isinstance(error, HfHubHTTPError) and error.response.status_code in refusals:
        return "Check the name. A private or gated model needs HF_TOKEN, which is never sent to a mirror."
    return "Check the name, the network and the disk's free space. HF_ENDPOINT names a mirror."


def _is_cached(name: str) -> bool:
    """Return whether the cache has an undamaged copy. The default model must also be the pinned version."""
    try:
        model = find_model(name)
        model.verify()
    except MemorydError:
        return False
    if name == DEFAULT_MODEL:
        return _DEFAULT_FILES.items() <= model.checksums.items()
    return True


def _download(name: str, folder: str, report: Callable[[str], None]) -> tuple[str, dict[str, str]]:
    """Download and verify the model's files. Return the path of its graph, and the SHA-256 of each file."""
    name_socks_version()
    repository, _, wanted_revision = name.partition("@")
    if name == DEFAULT_MODEL:
        revision = _DEFAULT_REVISION
        graph = WEIGHTS  # The published graph is slower, and twice the size.
        expected = _DEFAULT_FILES
    else:
        revision, graph, expected = _list_remote_files(repository, wanted_revision or None)
    checksums = {}
    for file, digest in expected.items():
        report(f"fetching {file}")
        path = os.path.join(folder, file)
        if not _download_file(hub.hf_hub_url(repository, file, revision=revision), path, digest):
            raise MemorydError(f"{file} arrived with the wrong checksum. Pull again, or try another mirror.")
        checksums[file] = checksum(path)
    return graph, checksums


def _download_file(url: str, path: str, digest: str) -> bool:
    """Complete the file at `path`, and return whether it has the digest.

    `hf_hub_download` is not used, because it drops a partial file, and its Xet protocol goes round a mirror.
    """
    os.makedirs(os.path.dirname(path), exist_ok=True)
    headers = {"User-Agent": f"memoryd/{__version__}"}
    if token := _token():
        headers["Authorization"] = f"Bearer {token}"
    with open(path, "ab") as stream:

        def append() -> bool:
            http_get(
                url,
                stream,
                resume_size=stream.tell(),
                headers=headers,
                displayed_filename=os.path.basename(path),
            )
            stream.flush()
            return _has_digest(path, digest)

        if stream.tell() and digest:
            try:
                if _has_digest(path, digest) or append():
                    return True
            except HfHubHTTPError as error:
                if error.response.status_code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    raise
        stream.seek(0)  # What is there is damaged, or from another revision.
        stream.truncate()
        if append():
            return True
    os.remove(path)
    return False


def _has_digest(path: str, digest: str) -> bool:
    if len(digest) == 40:  # The hub identifies a small file by its git id, and a large one by SHA-256.
        return digest == _git_id(path)
    return not digest or digest == checksum(path)


def _token() -> str | Literal[False]:
    """Return the user's token, or False to send none. A mirror never gets it."""
    if hub.constants.ENDPOINT != _HUB or hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN:
        return False
    return hub.get_token() or False


def _list_remote_files(repository: str, revision: str | None) -> tuple[str, str, dict[str, str]]:
    """Return the commit to fetch, the path of its graph, and the hub's checksum for each needed file.

    A checksum is empty if the hub gives none.
    """
    info = hub.HfApi().model_info(repository, revision=revision, token=_token())
    listed = [file.rfilename for file in info.siblings or ()]
    graph = next((graph for graph in GRAPHS if graph in listed), GRAPHS[0])
    for required in (graph, TOKENIZER):
        if required not in listed:
            raise MemorydError(
                f"{repository} lacks {required}. "
                "Set semantic.model to a sentence-embedding model that was exported to ONNX."
            )
    digests = {file: _remote_digest(repository, file, info.sha) for file in files_of(graph) if file in listed}
    return info.sha or "main", graph, digests


def _remote_digest(repository: str, file: str, revision: str | None) -> str:
    """Return the file's ETag if it is a git id or a SHA-256, and otherwise an empty string."""
    url = hub.hf_hub_url(repository, file, revision=revision)
    etag = hub.get_hf_file_metadata(url, token=_token()).etag or ""
    if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", etag):
        return etag
    return ""


def _git_id(file: str) -> str:
    """Return the id that git gives to a blob with the contents of this file."""
    header = b"blob %d\0" % os.path.getsize(file)
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.sha1(header)).hexdigest()
