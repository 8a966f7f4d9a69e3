"""Turn texts into unit vectors, with any sentence-embedding model that has an ONNX file."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

_MAX_TOKENS = 512
_BATCH_TOKENS = 512  # Larger batches take more memory, and are no faster.


class Encoder:
    """Loads a model from its folder, and runs it in this process."""

    def __init__(self, folder: str, graph: str) -> None:
        self._pooled_token = _pooled_token(folder)
        prompts = _read_settings(folder, "config_sentence_transformers.json").get("prompts") or {}
        self._prompts = {
            "query": prompts.get("query") or "",
            "note": prompts.get("document") or prompts.get("passage") or "",
        }
        limit = _read_settings(folder, "sentence_bert_config.json").get("max_seq_length") or _MAX_TOKENS
        self._truncation = Truncation(min(limit, _MAX_TOKENS))
        self._tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json")).compile()

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Run on the caller's thread, so that its priority applies.
        options.log_severity_level = 4  # Errors need not be logged, because they are also raised.
        self._session = onnxruntime.InferenceSession(
            os.path.join(folder, graph), options, providers=["CPUExecutionProvider"]
        )
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = outputs[0]
        if "sentence_embedding" in outputs:
            self._output = "sentence_embedding"

    def encode(
        self,
        texts: Sequence[str],
        kind: Literal["note", "query"],
        map_batches: Callable[..., Iterable[Any]] = map,
    ) -> NDArray[np.float32]:
        """Return a unit vector for each text. Some models need a different prompt for each `kind` of text.

        `map_batches` works like `map`. Pass the `map` of a thread pool to run the batches in parallel.
        """
        tokens = [self._tokenize(self._prompts[kind] + text) for text in texts]
        batches = list(_batches([len(ids) for ids in tokens]))
        token_batches = []
        for batch in batches:
            token_batches.append([tokens[position] for position in batch])

        by_position: dict[int, NDArray[np.float32]] = {}
        for batch, rows in zip(batches, map_batches(self._run, token_batches), strict=True):
            by_position.update(zip(batch, rows, strict=True))
        vectors = np.array([by_position[position] for position in range(len(texts))], np.float32)
        if not np.isfinite(vectors).all():
            raise ValueError("its output is not a number")
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _tokenize(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids
        return ids

    def _run(self, tokens: Sequence[Sequence[int]]) -> list[NDArray[np.float32]]:
        """Pad one batch of tokenized texts, run the model on it, and return a vector for each text."""
        longest = max(map(len, tokens))
        ids = np.zeros((len(tokens), longest), np.int64)
        mask = np.zeros_like(ids)
        for position, row in enumerate(tokens):
            ids[position, : len(row)] = row
            mask[position, : len(row)] = 1
        available = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape, np.int64)[1],
        }
        inputs = {wanted.name: available[wanted.name] for wanted in self._session.get_inputs()}
        (output,) = self._session.run([self._output], inputs)
        if output.ndim == 2:  # The graph has already pooled the tokens.
            return list(output)

        vectors = []
        for position, row in enumerate(tokens):
            token_vectors = output[position, : len(row)]
            if self._pooled_token is None:
                vectors.append(token_vectors.mean(axis=0))
            else:
                vectors.append(token_vectors[self._pooled_token])
        return vectors


def _read_settings(folder: str, name: str) -> dict[str, Any]:
    """Read one of the model's optional JSON files."""
    try:
        with open(os.path.join(folder, name), "rb") as stream:
            return dict(json.load(stream))
    except FileNotFoundError:
        return {}


def _pooled_token(folder: str) -> int | None:
    """Return the index of the token whose vector stands for the text, or None if the mean of all does."""
    pooling = _read_settings(folder, "1_Pooling/config.json")
    if pooling.get("pooling_mode_cls_token"):
        return 0
    if pooling.get("pooling_mode_lasttoken"):
        return -1
    return None


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group the positions of texts of similar length, so that little work is spent on padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch:
            length = lengths[position]
            is_full = length * (len(batch) + 1) > _BATCH_TOKENS
            is_much_longer = length > 1.2 * lengths[batch[0]] + 4
            if is_full or is_much_longer:
                yield batch
                batch = []
        batch.append(position)
    yield batch
