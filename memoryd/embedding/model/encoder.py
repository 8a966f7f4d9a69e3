"""Turn texts into unit vectors, with any sentence-embedding model that has an ONNX file."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from memoryd.embedding.model.files import MAX_TOKENS, WEIGHTS
from memoryd.embedding.model.pooling import Pooling

_BATCH_TOKENS = 384  # Larger batches take more memory, and are no faster.


class Encoder:
    """Loads a model from its folder, and runs it in this process."""

    def __init__(self, folder: str, graph: str) -> None:
        self._pooling = Pooling(_read_settings(folder, "1_Pooling/config.json"))
        prompts = _read_settings(folder, "config_sentence_transformers.json").get("prompts") or {}
        self._prompts = {
            "query": prompts.get("query") or "",
            "note": prompts.get("document") or prompts.get("passage") or "",
        }
        limit = _read_settings(folder, "sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS
        self._truncation = Truncation(min(limit, MAX_TOKENS))
        self._tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json")).compile()

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Run on the caller's thread, so that its priority applies.
        options.log_severity_level = 4  # Errors need not be logged, because they are also raised.
        source: str | bytes = os.path.join(folder, graph)
        if graph == WEIGHTS:
            from memoryd.embedding.model.modernbert import build_graph

            if not self._pooling.is_first_token:
                raise ValueError("it must be exported to ONNX")
            source = build_graph(folder)
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
        self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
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

        run = functools.partial(self._run, skipped=self._unpooled_tokens(self._prompts[kind]))
        by_position: dict[int, NDArray[np.float32]] = {}
        for batch, rows in zip(batches, map_batches(run, token_batches), strict=True):
            by_position.update(zip(batch, rows, strict=True))
        vectors = np.array([by_position[position] for position in range(len(texts))], np.float32)
        if not np.isfinite(vectors).all():
            raise ValueError("its output is not a number")
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _tokenize(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids
        return ids

    def _unpooled_tokens(self, prompt: str) -> int:
        """Return how many tokens at the start of each text are left out of the pooling."""
        if self._pooling.includes_prompt or not prompt:
            return 0
        return len(self._tokenize(prompt)) - 1  # The last token only ends the text.

    def _run(self, tokens: Sequence[Sequence[int]], skipped: int) -> list[NDArray[np.float32]]:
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
        texts = zip(output, map(len, tokens), strict=True)
        return [self._pooling.apply(rows[min(skipped, length - 1) : length]) for rows, length in texts]


def _read_settings(folder: str, name: str) -> dict[str, Any]:
    """Read one of the model's optional JSON files."""
    try:
        with open(os.path.join(folder, name), "rb") as stream:
            return dict(json.load(stream))
    except FileNotFoundError:
        return {}


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group the positions of texts of similar length, so that little work is spent on padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch:
            length = lengths[position]
            is_full = length * (len(batch) + 1) > _BATCH_TOKENS
            is_much_longer = length > 1.1 * lengths[batch[0]] + 4
            if is_full or is_much_longer:
                yield batch
                batch = []
        batch.append(position)
    yield batch
