"""Find a model's files or its endpoint, and verify the files. Nothing here uses the network."""

import contextlib
import hashlib
import importlib.util
import os
import sys
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from memoryd.api.errors import MemorydError, describe
from memoryd.config.schema import SemanticSettings
from memoryd.system.writes import load_json

MANIFEST = "memoryd.json"  # `model pull` writes it last
GRAPHS = ("onnx/model.onnx", "model.onnx")
WEIGHTS = "model.safetensors"  # The default model has this in place of a graph: see `modernbert`.
MAX_TOKENS = 512  # The rest of a longer text is not read.
TOKENIZER = "tokenizer.json"
_SETTINGS = ("1_Pooling/config.json", "config_sentence_transformers.json", "sentence_bert_config.json")
PULL_COMMAND = "memoryd model pull"
PULL_ADVICE = f"Run `{PULL_COMMAND}`."
_INSTALL_ADVICE = 'Install memoryd with its extra: in its clone, pipx install --force ".[semantic]".'

MODEL_LIBRARIES = ("numpy", "onnx", "onnxruntime", "tokenizers")
_FORMAT = 2  # Raise this when the same files give other vectors.


class NoModelError(MemorydError):
    """No model is set up, which is not a failure. There is no `fix` if the user switched the model off."""


class EndpointError(MemorydError):
    """An endpoint gave no vectors."""

    retry_after = 0.0  # the seconds that the server asked us to wait
    quote = ""  # what the server said; it is not logged, because it may repeat a note

    @property
    def summary(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        if self.quote:
            return f"{self.summary} It said: {self.quote}"
        return self.summary


class ModelChangedError(MemorydError):
    """An endpoint's vectors can't be compared with those that it gave before."""


@dataclass(frozen=True)
class Endpoint:
    """Identifies a model on an OpenAI-compatible server."""

    name: str
    url: str
    key_variable: str  # the environment variable that holds the key; empty if none is needed

    @property
    def id(self) -> str:
        return _id((self.url, self.name))


@dataclass(frozen=True)
class Model:
    """Identifies one version of a model on this machine."""

    name: str
    folder: str
    graph: str  # within the folder
    id: str  # changes whenever its vectors might
    stamp: int = 0  # changes when it is pulled again
    checksums: dict[str, str] = field(default_factory=dict)

    def verify(self) -> None:
        """Raise MemorydError if a file does not match its checksum.

        Damaged weights load without an error, and the wrong vectors that they give would be cached.
        """
        for name, expected in self.checksums.items():
            try:
                actual = checksum(os.path.join(self.folder, name))
            except OSError as error:
                raise MemorydError(
                    f"A file of the model can't be read ({describe(error)}). {PULL_ADVICE}", fix=PULL_COMMAND
                ) from None
            if actual != expected:
                raise MemorydError(f"The model's {name} is damaged. {PULL_ADVICE}", fix=PULL_COMMAND)


def checksum(file: str) -> str:
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_of(graph: str) -> tuple[str, ...]:
    """Return every file that affects a model's vectors. Only the graph and the tokenizer are required."""
    return (*_SETTINGS, TOKENIZER, graph, f"{graph}_data", f"{graph}.data")


def is_local(name: str) -> bool:
    """Return whether a model's name is the path of a folder, and not a name on Hugging Face."""
    return name.startswith(("/", "~"))


def cache_folder(name: str) -> str:
    """Return the folder for a pulled model. All workspaces share it, so MEMORYD_HOME doesn't move it."""
    return os.path.join(_cache_home(), "memoryd", "models", name.replace("/", "--"))


def _cache_home() -> str:
    configured = os.environ.get("XDG_CACHE_HOME", "")
    if os.path.isabs(configured):
        return configured
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Caches")
    return os.path.expanduser("~/.cache")


def require_libraries(*names: str) -> None:
    """Raise NoModelError unless these libraries are installed."""
    missing = [name for name in names if not importlib.util.find_spec(name)]
    if missing:
        raise NoModelError(
            f"The model's libraries are not installed ({', '.join(missing)}). "
            f"{_INSTALL_ADVICE} Then run `{PULL_COMMAND}`.",
            fix=PULL_COMMAND,
        )


def find_endpoint(settings: SemanticSettings) -> Endpoint:
    """Return the endpoint. The settings may name a server, the base of its API, or the full URL."""
    if not importlib.util.find_spec("numpy"):  # This is a failure, because the user has asked for vectors.
        raise MemorydError(f"semantic.endpoint needs NumPy, which is not installed. {_INSTALL_ADVICE}")
    url = settings.endpoint.rstrip("/")
    if not urlsplit(url).path:
        url += "/v1"
    return Endpoint(settings.model, url.removesuffix("/embeddings") + "/embeddings", settings.api_key_env)


def find_model(name: str) -> Model:
    """Return the model that `semantic.model` names: one that was pulled, or one in a folder."""
    if is_local(name):
        return _in_folder(name)
    folder = cache_folder(name)
    file = os.path.join(folder, MANIFEST)
    if not os.path.exists(file):
        raise NoModelError(f"The model {name} is not on this machine. {PULL_ADVICE}", fix=PULL_COMMAND)
    with contextlib.suppress(OSError, LookupError, TypeError, ValueError):
        manifest = load_json(file)
        checksums = dict(manifest["checksums"])
        graph = manifest["graph"]
        if WEIGHTS in checksums:  # Release 0.1 also stored a slower graph.
            graph = WEIGHTS
        if graph in (*GRAPHS, WEIGHTS) and graph in checksums and TOKENIZER in checksums:
            pulled_at = os.stat(file).st_mtime_ns
            return Model(name, folder, graph, _id(checksums), pulled_at, checksums)
    raise MemorydError(f"The model's {MANIFEST} is damaged. {PULL_ADVICE}", fix=PULL_COMMAND)


def _in_folder(name: str) -> Model:
    """Return the model in a folder of the user's. Its id comes from the sizes and times of its files."""
    folder = os.path.expanduser(name)

    def exists(file: str) -> bool:
        return os.path.isfile(os.path.join(folder, file))

    graph = next(filter(exists, (*GRAPHS, WEIGHTS)), GRAPHS[0])
    required = [graph, TOKENIZER]
    optional = [file for file in files_of(graph) if file not in required and exists(file)]
    try:
        stats = [os.stat(os.path.join(folder, file)) for file in required + optional]
    except OSError as error:
        raise MemorydError(
            f"semantic.model names a folder that holds no model ({describe(error)}). "
            f"It needs {TOKENIZER}, and {' or '.join(GRAPHS)}."
        ) from None
    sizes_and_times = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    return Model(name, folder, graph, _id(sizes_and_times))


def _id(facts: object) -> str:
    return hashlib.blake2b(repr((_FORMAT, facts)).encode(), digest_size=8).hexdigest()
