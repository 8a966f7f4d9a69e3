"""Texts to unit vectors, with any sentence-embedding model that has an ONNX file."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

_MAX_TOKENS = 512
_BATCH_TOKENS = 512  # larger batches take more memory, and are no faster


class Encoder:
    def __init__(self, folder: str, graph: str) -> None:
        def settings(name: str) -> dict[str, Any]:
            try:
                with open(os.path.join(folder, name), "rb") as stream:
                    return dict(json.load(stream))
            except FileNotFoundError:
                return {}

        pooling = settings("1_Pooling/config.json")
        # Which token stands for the text; with none, their mean does.
        self._token = (
            0
            if pooling.get("pooling_mode_cls_token")
            else -1
            if pooling.get("pooling_mode_lasttoken")
            else None
        )
        prompts = settings("config_sentence_transformers.json").get("prompts") or {}
        self._prompts = {
            "query": prompts.get("query") or "",
            "note": prompts.get("document") or prompts.get("passage") or "",
        }
        limit = settings("sentence_bert_config.json").get("max_seq_length") or _MAX_TOKENS
        self._truncation = Truncation(min(limit, _MAX_TOKENS))
        self._tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json")).compile()

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the caller's thread, with its priority
        options.log_severity_level = 4  # errors are raised as well
        self._session = onnxruntime.InferenceSession(
            os.path.join(folder, graph), options, providers=["CPUExecutionProvider"]
        )
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def encode(
        self, texts: Sequence[str], kind: str = "note", spread: Callable[..., Iterable[Any]] = map
    ) -> NDArray[np.float32]:
        """A row for each text. `kind` is `note` or `query`: some models want to be told.

        `spread` is a `map`, perhaps over threads.
        """
        tokens = [
            self._tokenizer.encode(self._prompts[kind] + text, padding=None, truncation=self._truncation).ids
            for text in texts
        ]
        batches = list(_batches([len(ids) for ids in tokens]))
        done = spread(self._run, [[tokens[n] for n in batch] for batch in batches])
        rows = dict(zip(chain(*batches), chain(*done), strict=True))
        vectors = np.array([rows[n] for n in range(len(texts))], np.float32)
        if not np.isfinite(vectors).all():
            raise ValueError("its output is not a number")
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _run(self, tokens: Sequence[Sequence[int]]) -> list[NDArray[np.float32]]:
        ids = np.zeros((len(tokens), max(map(len, tokens))), np.int64)
        mask = np.zeros_like(ids)
        for n, row in enumerate(tokens):
            ids[n, : len(row)], mask[n, : len(row)] = row, 1
        known = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape, np.int64)[1],
        }
        feed = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        (output,) = self._session.run([self._output], feed)
        if output.ndim == 2:  # the graph pools by itself
            return list(output)
        states = (output[n, : len(row)] for n, row in enumerate(tokens))
        return [state.mean(axis=0) if self._token is None else state[self._token] for state in states]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """The places of texts of like length, so that little work goes into padding."""
    batch: list[int] = []
    for n in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (
            lengths[n] * (len(batch) + 1) > _BATCH_TOKENS or lengths[n] > 1.2 * lengths[batch[0]] + 4
        ):
            yield batch
            batch = []
        batch.append(n)
    yield batch
