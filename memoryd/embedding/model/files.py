"""Where a model's files are, and whether they are sound. Nothing here uses the network."""

import contextlib
import hashlib
import importlib.util
import os
import sys
from dataclasses import dataclass, field

from memoryd.api.errors import MemorydError, describe
from memoryd.system.writes import load_json

MANIFEST = "memoryd.json"  # `model pull` writes it last
GRAPHS = ("onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
_SETTINGS = ("1_Pooling/config.json", "config_sentence_transformers.json", "sentence_bert_config.json")
PULL_COMMAND = "memoryd model pull"
PULL = f"Run `{PULL_COMMAND}`."

_LIBRARIES = ("numpy", "onnxruntime", "tokenizers")


class NoModelError(MemorydError):
    """No model is set up, which is no fault. It has no `fix` if the user switched the model off."""


@dataclass(frozen=True)
class Model:
    name: str
    folder: str
    graph: str  # within the folder
    id: str  # changes whenever its vectors might
    stamp: int = 0  # changes when it is pulled again
    checksums: dict[str, str] = field(default_factory=dict)

    def verify(self) -> None:
        """Garbled weights load without complaint, and their vectors would be kept."""
        for name, expected in self.checksums.items():
            try:
                sound = checksum(os.path.join(self.folder, name)) == expected
            except OSError as error:
                raise MemorydError(
                    f"A file of the model can't be read ({describe(error)}). {PULL}", fix=PULL_COMMAND
                ) from None
            if not sound:
                raise MemorydError(f"The model's {name} is damaged. {PULL}", fix=PULL_COMMAND)


def checksum(file: str) -> str:
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_of(graph: str) -> tuple[str, ...]:
    """Every file that shapes a model's vectors. Only the graph and the tokenizer must be there."""
    return (*_SETTINGS, TOKENIZER, graph, f"{graph}_data", f"{graph}.data")


def is_local(name: str) -> bool:
    return name.startswith(("/", "~"))


def cache_folder(name: str) -> str:
    """Every workspace shares it, so MEMORYD_HOME doesn't move it."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return os.path.join(base, "memoryd", "models", name.replace("/", "--"))


def require_libraries(*more: str) -> None:
    if missing := [name for name in (*_LIBRARIES, *more) if not importlib.util.find_spec(name)]:
        raise NoModelError(
            f"The model's libraries are not installed ({', '.join(missing)}). "
            'Install memoryd with its extra: in its clone, pipx install --force ".[semantic]". '
            f"Then: {PULL}",
            fix=PULL_COMMAND,
        )


def find_model(name: str) -> Model:
    """The model that `semantic.model` names: one that was pulled, or one in a folder."""
    if is_local(name):
        return _in_folder(name)
    folder = cache_folder(name)
    file = os.path.join(folder, MANIFEST)
    if not os.path.exists(file):
        raise NoModelError(f"The model {name} is not on this machine. {PULL}", fix=PULL_COMMAND)
    with contextlib.suppress(OSError, LookupError, TypeError, ValueError):
        manifest = load_json(file)
        checksums = dict(manifest["checksums"])
        if (graph := manifest["graph"]) in GRAPHS and {graph, TOKENIZER} <= checksums.keys():
            return Model(name, folder, graph, _id(checksums), os.stat(file).st_mtime_ns, checksums)
    raise MemorydError(f"The model's {MANIFEST} is damaged. {PULL}", fix=PULL_COMMAND)


def _in_folder(name: str) -> Model:
    folder = os.path.expanduser(name)
    graph = next((g for g in GRAPHS if os.path.isfile(os.path.join(folder, g))), GRAPHS[0])
    present = [file for file in files_of(graph) if os.path.isfile(os.path.join(folder, file))]
    try:
        found = [os.stat(os.path.join(folder, file)) for file in dict.fromkeys([graph, TOKENIZER, *present])]
    except OSError as error:
        raise MemorydError(
            f"semantic.model names a folder that holds no model ({describe(error)}). "
            f"It needs {TOKENIZER}, and {' or '.join(GRAPHS)}."
        ) from None
    return Model(name, folder, graph, _id([(file.st_size, file.st_mtime_ns) for file in found]))


def _id(facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=8).hexdigest()
