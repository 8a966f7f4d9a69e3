"""Build the ONNX graph of a ModernBERT from its config and its safetensors file.

The graph holds no weights. It refers to them where they lie in that file, so the embedding table,
which is most of the model, stays memory-mapped.
"""

import json
import os
import struct
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = "model.safetensors"

_TYPES = {"F32": TensorProto.FLOAT, "F16": TensorProto.FLOAT16, "BF16": TensorProto.BFLOAT16}
_OPSET = 20
_IR_VERSION = 9
_MASKED = -1e9  # added to the attention logit of a token that may not be seen


def build_graph(folder: str, target: str) -> None:
    """Write the graph to the file `target`, which must be in `folder`, beside the weights."""
    with open(os.path.join(folder, "config.json"), "rb") as stream:
        config = json.load(stream)
    builder = _GraphBuilder(config, os.path.join(folder, WEIGHTS))
    onnx.save(builder.model(), target)


class _GraphBuilder:
    """Collects the nodes of the graph. Its methods take tensors by name, and return the name of the result.

    Nodes are named by their position. Adding them in another order changes the checksum of the file, and
    with it the id under which the model's vectors are cached.
    """

    def __init__(self, config: dict[str, Any], weights: str) -> None:
        self._config = config
        self._head_size = config["hidden_size"] // config["num_attention_heads"]
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[TensorProto] = []
        with open(weights, "rb") as stream:
            (size,) = struct.unpack("<Q", stream.read(8))
            self._header = json.loads(stream.read(size))
        self._data_start = 8 + size

    def model(self) -> onnx.ModelProto:
        self._add_encoder()
        shape = ["batch", "tokens"]
        describe = helper.make_tensor_value_info
        inputs = [describe(name, TensorProto.INT64, shape) for name in ("input_ids", "attention_mask")]
        output = describe("last_hidden_state", TensorProto.FLOAT, [*shape, self._config["hidden_size"]])
        graph = helper.make_graph(self._nodes, "modernbert", inputs, [output], self._tensors)
        opset = helper.make_opsetid("", _OPSET)
        return helper.make_model(graph, opset_imports=[opset], ir_version=_IR_VERSION)

    def _add_encoder(self) -> None:
        """Add all the nodes that lead from `input_ids` and `attention_mask` to `last_hidden_state`."""
        config = self._config
        op = self._op
        length = op("Gather", op("Shape", "input_ids"), self._ints(1))
        positions = self._to_float(op("Range", self._ints(0), length, self._ints(1)))
        position_column = op("Unsqueeze", positions, self._ints([1]))
        global_mask, local_mask = self._masks(positions, position_column)
        global_rotation = self._rotation(position_column, config["global_rope_theta"])
        local_rotation = self._rotation(position_column, config["local_rope_theta"])

        x = self._to_float(op("Gather", self._weight("embeddings.tok_embeddings"), "input_ids"))
        x = self._norm(x, "embeddings.norm")
        for number in range(config["num_hidden_layers"]):
            layer = f"layers.{number}"
            normed = x
            if number > 0:  # The input of the first layer is already normalized.
                normed = self._norm(x, f"{layer}.attn_norm")
            if number % config["global_attn_every_n_layers"] == 0:
                attended = self._attention(normed, f"{layer}.attn", global_mask, *global_rotation)
            else:
                attended = self._attention(normed, f"{layer}.attn", local_mask, *local_rotation)
            x = op("Add", x, attended)
            normed = self._norm(x, f"{layer}.mlp_norm")
            x = op("Add", x, self._mlp(normed, f"{layer}.mlp"))
        x = self._norm(x, "final_norm")
        self._nodes.append(helper.make_node("Identity", [x], ["last_hidden_state"]))

    def _masks(self, positions: str, position_column: str) -> tuple[str, str]:
        """Return the global mask, which hides padding, and the local one, which also hides distant tokens."""
        op = self._op
        is_padding = op("Sub", self._floats(1), self._to_float("attention_mask"))
        padding_mask = op("Mul", is_padding, self._floats(_MASKED))
        global_mask = op("Unsqueeze", padding_mask, self._ints([1, 2]))
        distance = op("Abs", op("Sub", position_column, positions))
        is_distant = op("Greater", distance, self._floats(self._config["local_attention"] // 2))
        distance_mask = op("Mul", self._to_float(is_distant), self._floats(_MASKED))
        return global_mask, op("Add", global_mask, distance_mask)

    def _rotation(self, column: str, theta: float) -> tuple[str, str]:
        """Return the cosines and sines of the rotary positions. The sines carry the sign of the rotation."""
        rates = theta ** -(np.arange(0, self._head_size, 2) / self._head_size)
        angles = self._op("Mul", column, self._floats(np.concatenate([-rates, rates])))
        return self._op("Cos", angles), self._op("Sin", angles)

    def _attention(self, x: str, name: str, mask: str, cos: str, sin: str) -> str:
        op = self._op

        def heads(part: str) -> str:
            apart = op("Reshape", part, self._ints([0, 0, -1, self._head_size]))
            return op("Transpose", apart, perm=[0, 2, 1, 3])

        def rotated(part: str) -> str:
            swapped = op("Concat", *reversed(self._split(part, 2)), axis=-1)
            return op("Add", op("Mul", part, cos), op("Mul", swapped, sin))

        query, key, value = map(heads, self._split(self._linear(x, f"{name}.Wqkv"), 3))
        logits = op("MatMul", rotated(query), op("Transpose", rotated(key), perm=[0, 1, 3, 2]))
        logits = op("Add", op("Mul", logits, self._floats(self._head_size**-0.5)), mask)
        probabilities = op("Softmax", logits, axis=-1)
        mixed = op("Transpose", op("MatMul", probabilities, value), perm=[0, 2, 1, 3])
        return self._linear(op("Reshape", mixed, self._ints([0, 0, -1])), f"{name}.Wo")

    def _mlp(self, x: str, name: str) -> str:
        op = self._op
        signal, gate = self._split(self._linear(x, f"{name}.Wi"), 2)
        silu = op("Mul", signal, op("Sigmoid", signal))
        return self._linear(op("Mul", silu, gate), f"{name}.Wo")

    def _linear(self, x: str, name: str) -> str:
        return self._op("MatMul", x, self._op("Transpose", self._to_float(self._weight(name))))

    def _norm(self, x: str, name: str) -> str:
        scale = self._to_float(self._weight(name))
        return self._op("LayerNormalization", x, scale, epsilon=self._config["norm_eps"])

    def _weight(self, name: str) -> str:
        """Add a tensor that refers to its data in the safetensors file."""
        entry = self._header[f"{name}.weight"]
        start, end = entry["data_offsets"]
        tensor = TensorProto(name=name, data_type=_TYPES[entry["dtype"]], dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": WEIGHTS, "offset": self._data_start + start, "length": end - start}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._tensors.append(tensor)
        return name

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def _split(self, x: str, count: int) -> list[str]:
        names = [f"Split{len(self._nodes)}.{n}" for n in range(count)]
        self._nodes.append(helper.make_node("Split", [x], names, axis=-1, num_outputs=count))
        return names

    def _to_float(self, x: str) -> str:
        return self._op("Cast", x, to=TensorProto.FLOAT)

    def _ints(self, value: int | list[int]) -> str:
        return self._op("Constant", value=numpy_helper.from_array(np.array(value, np.int64)))

    def _floats(self, value: object) -> str:
        return self._op("Constant", value=numpy_helper.from_array(np.array(value, np.float32)))
