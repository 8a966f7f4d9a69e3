"""Build an ONNX graph for a ModernBERT from its config and its safetensors file, each time that it is loaded.

The graph gives the vector of the first token. Its matrix products run on 8-bit integers, which is about three
times as fast as on floats. Two things keep the vectors close to those of the original:

- The residual stream is rotated, as in QuaRot (Ashkboos et al., 2024). That spreads its few huge components
  over all others, so one fixed scale suits every normalized token. The rotation is folded into the weights.
- Other inputs get a scale for each token, and weights get one for each output. So a text's vector does not
  depend on the other texts in its batch.
"""

import json
import os
import struct
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from memoryd.embedding.model.files import MAX_TOKENS, WEIGHTS

Matrix = NDArray[np.float32]

_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9
_UNSUPPORTED = "it must be exported to ONNX"
_MASKED = -1e9  # added to the attention logit of a token that may not be seen
_MAX_INPUT = 127
_ZERO_POINT = 128  # Inputs are unsigned, because x86 has fast instructions only for unsigned times signed.
_MAX_WEIGHT = 64  # Without VNNI, x86 adds two products in 16 bits, and larger weights would overflow that.
_CLIPPED_DEVIATIONS = 4.2  # A component of a rotated, normalized token is hardly ever larger.


class _Quantized(NamedTuple):
    """A tensor of integers with a row for each token. Its values are `rows` * `scale` * `row_scales`."""

    rows: str
    scale: float = 1
    row_scales: str | None = None


def build_graph(folder: str) -> bytes:
    """Return the graph. It refers to the table of token embeddings where it lies in the weights' file."""
    with open(os.path.join(folder, "config.json"), "rb") as stream:
        config = json.load(stream)
    has_biases = any(config.get(f"{part}_bias") for part in ("attention", "mlp", "norm"))
    if config.get("model_type") != "modernbert" or config.get("hidden_activation") != "silu" or has_biases:
        raise ValueError(_UNSUPPORTED)
    graph: bytes = _GraphBuilder(config, os.path.join(folder, WEIGHTS)).model().SerializeToString()
    return graph


class _GraphBuilder:
    """Collects the nodes of the graph. Its methods take tensors by name, and return the name of the result.

    Except within attention, a tensor has one row for each token of the batch.
    """

    def __init__(self, config: dict[str, Any], weights: str) -> None:
        self._config = config
        self._file = weights
        self._size = config["hidden_size"]
        self._heads = config["num_attention_heads"]
        self._head_size = self._size // self._heads
        self._model = helper.make_model(
            onnx.GraphProto(name="modernbert"),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
        )
        self._graph = self._model.graph
        with open(weights, "rb") as stream:
            (size,) = struct.unpack("<Q", stream.read(8))
            self._header = json.loads(stream.read(size))
        self._data_start = 8 + size
        random = np.random.default_rng(0).standard_normal((self._size, self._size))
        self._rotation: Matrix = np.linalg.qr(random).Q.astype(np.float32)
        # What is added to the stream also loses its mean, which is the first step of each layer norm.
        self._into_stream: Matrix = self._rotation - self._rotation.mean(axis=0)
        self._batch_size = self._op("Shape", "input_ids", end=1)

    def model(self) -> onnx.ModelProto:
        describe = helper.make_tensor_value_info
        for name in ("input_ids", "attention_mask"):
            self._graph.input.append(describe(name, TensorProto.INT64, ["batch", "tokens"]))
        self._graph.output.append(describe(self._encoder(), TensorProto.FLOAT, ["batch", self._size]))
        return self._model

    def _encoder(self) -> str:
        op = self._op
        config = self._config
        masks = self._masks()
        embedded = self._to_float(op("Gather", self._token_embeddings(), "input_ids"))
        embedded = self._layer_norm(op("Flatten", embedded, axis=2), "embeddings.norm")
        x = op("MatMul", embedded, self._floats(self._into_stream))
        for number in range(config["num_hidden_layers"]):
            layer = f"layers.{number}"
            weights = self._weight(f"{layer}.attn.Wqkv")
            if number == 0:  # The input of the first layer is already normalized.
                tokens = self._quantize(embedded)
            else:
                tokens = self._normalize(x)
                weights = self._fold_norm(weights, f"{layer}.attn_norm")
            reach = "local" if number % config["global_attn_every_n_layers"] else "global"
            mask = masks[reach]
            asking = tokens
            if number == config["num_hidden_layers"] - 1:  # Only the first token's result is needed.
                x = self._first_tokens(x)
                asking = self._normalize(x)
                mask = op("Gather", mask, self._ints([0]), axis=2)
            mixed = self._attention(asking, tokens, weights, mask, config[f"{reach}_rope_theta"])
            x = op("Add", x, self._output(mixed, f"{layer}.attn.Wo"))
            x = op("Add", x, self._mlp(x, layer))
        return self._layer_norm(op("MatMul", x, self._floats(self._rotation.T)), "final_norm")

    def _masks(self) -> dict[str, str]:
        """Return the global mask, which hides padding, and the local one, which also hides distant tokens."""
        op = self._op
        is_padding = op("Sub", self._floats(1), self._to_float("attention_mask"))
        global_mask = op("Unsqueeze", op("Mul", is_padding, self._floats(_MASKED)), self._ints([1, 2]))
        length = op("Gather", op("Shape", "input_ids"), self._ints(1))
        positions = op("Range", self._ints(0), length, self._ints(1))
        distance = op("Abs", op("Sub", op("Unsqueeze", positions, self._ints([1])), positions))
        is_distant = op("Greater", distance, self._ints(self._config["local_attention"] // 2))
        distance_mask = op("Mul", self._to_float(is_distant), self._floats(_MASKED))
        return {"global": global_mask, "local": op("Add", global_mask, distance_mask)}

    def _by_text(self, x: str, *token_shape: int) -> str:
        """Reshape the rows of `x` to [text, token, *token_shape]."""
        shape = self._op("Concat", self._batch_size, self._ints([-1, *token_shape]), axis=0)
        return self._op("Reshape", x, shape)

    def _first_tokens(self, x: str) -> str:
        return self._op("Gather", self._by_text(x, self._size), self._ints(0), axis=1)

    def _attention(
        self, asking: _Quantized, tokens: _Quantized, weights: Matrix, mask: str, theta: float
    ) -> str:
        """Return what each of `asking` reads from the `tokens` of its text."""
        op = self._op
        rates = theta ** -(np.arange(0, self._head_size, 2) / self._head_size)
        angles = np.outer(np.arange(MAX_TOKENS), rates)
        positions = (self._ints([0]), self._floats(np.cos(angles)), self._floats(np.sin(angles)))

        def heads(x: _Quantized, part: Matrix) -> str:
            apart = self._by_text(self._linear(x, part), self._heads, self._head_size)
            return op("Transpose", apart, perm=[0, 2, 1, 3])

        def with_positions(x: str) -> str:
            return op("RotaryEmbedding", x, *positions, domain="com.microsoft")

        query_weights, key_weights, value_weights = np.split(weights, 3)
        query = with_positions(heads(asking, query_weights * self._head_size**-0.5))
        key = with_positions(heads(tokens, key_weights))
        logits = op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2]))
        mixed = op("MatMul", op("Softmax", op("Add", logits, mask)), heads(tokens, value_weights))
        return op("Flatten", op("Transpose", mixed, perm=[0, 2, 1, 3]), axis=2)

    def _mlp(self, x: str, layer: str) -> str:
        tokens = self._normalize(x)
        weights = self._fold_norm(self._weight(f"{layer}.mlp.Wi"), f"{layer}.mlp_norm")
        signal, gate = (self._linear(tokens, half) for half in np.split(weights, 2))
        silu = self._op("QuickGelu", signal, alpha=1.0, domain="com.microsoft")
        return self._output(self._op("Mul", silu, gate), f"{layer}.mlp.Wo")

    def _output(self, x: str, name: str) -> str:
        """Apply a linear layer whose result is added to the residual stream."""
        return self._linear(self._quantize(x), self._into_stream.T @ self._weight(name))

    def _normalize(self, x: str) -> _Quantized:
        """Normalize the residual stream. The rest of the layer norm is in the weights: see `_fold_norm`."""
        ones = self._floats(np.ones(self._size))
        normed = self._op("SimplifiedLayerNormalization", x, ones, epsilon=self._config["norm_eps"])
        scale = _CLIPPED_DEVIATIONS / _MAX_INPUT
        return _Quantized(self._op("QuantizeLinear", normed, self._floats(scale), self._zero()), scale)

    def _fold_norm(self, weights: Matrix, norm: str) -> Matrix:
        """Return weights that first undo the rotation, and apply the gains of a layer norm."""
        return (weights * self._weight(norm)) @ self._rotation

    def _quantize(self, x: str) -> _Quantized:
        """Quantize each token with a scale of its own."""
        op = self._op
        highest, lowest = (op(kind, x, self._ints([1]), keepdims=0) for kind in ("ReduceMax", "ReduceMin"))
        largest = op("Max", highest, op("Neg", lowest), self._floats(1e-12))
        scales = op("Div", largest, self._floats(_MAX_INPUT))
        rows = op("QuantizeLinear", x, scales, op("Expand", self._zero(), op("Shape", scales)), axis=0)
        return _Quantized(rows, row_scales=op("Unsqueeze", scales, self._ints([1])))

    def _linear(self, x: _Quantized, weights: Matrix) -> str:
        scales = np.maximum(np.abs(weights).max(axis=1), 1e-12) / _MAX_WEIGHT
        integers = self._constant(np.rint(weights.T / scales).astype(np.int8))
        inputs = (x.rows, integers, self._floats(x.scale), self._floats(scales), self._zero())
        product = self._op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
        if x.row_scales:
            return self._op("Mul", product, x.row_scales)
        return product

    def _layer_norm(self, x: str, name: str) -> str:
        gains = self._floats(self._weight(name))
        return self._op("LayerNormalization", x, gains, epsilon=self._config["norm_eps"])

    def _locate(self, name: str) -> tuple[list[int], int, int]:
        """Return the shape of a tensor in the weights' file, its offset and its length in bytes."""
        entry = self._header[f"{name}.weight"]
        if entry["dtype"] != "BF16":
            raise ValueError(_UNSUPPORTED)
        start, end = entry["data_offsets"]
        return entry["shape"], self._data_start + start, end - start

    def _weight(self, name: str) -> Matrix:
        shape, offset, length = self._locate(name)
        halves = np.fromfile(self._file, "<u2", length // 2, offset=offset)
        # A bfloat16 is the upper half of a float32.
        return (halves.astype(np.uint32) << 16).view(np.float32).reshape(shape)

    def _token_embeddings(self) -> str:
        """Add a tensor that refers to the file, so that this table, most of the model, is memory-mapped."""
        name = "embeddings.tok_embeddings"
        shape, offset, length = self._locate(name)
        tensor = self._graph.initializer.add(name=name, data_type=TensorProto.BFLOAT16, dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": WEIGHTS, "offset": offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
        return name

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def _to_float(self, x: str) -> str:
        return self._op("Cast", x, to=TensorProto.FLOAT)

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def _ints(self, value: int | list[int]) -> str:
        return self._constant(np.array(value, np.int64))

    def _floats(self, value: object) -> str:
        return self._constant(np.array(value, np.float32))

    def _zero(self) -> str:
        return self._constant(np.array(_ZERO_POINT, np.uint8))
