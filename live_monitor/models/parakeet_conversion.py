"""Convert a Parakeet TDT checkpoint to two int8 ONNX graphs without torch: its encoder, and one step of its decoder.

The encoder is a FastConformer (Rekesh et al. 2023), and the decoder a token-and-duration transducer (Xu et al. 2023).
"""

import json
import shutil
from collections.abc import Callable
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from live_monitor.models.conversion import Checkpoint, quantise
from live_monitor.models.onnx_graph import Graph
from live_monitor.models.parakeet_files import DECODER, ENCODER, MOST_FRAMES

Floats = NDArray[np.float32]
# Processors without VNNI add pairs of products in 16 bits, which larger weights can overflow.
_LARGEST_WEIGHT = 63
_NORM_EPSILON = 1e-5
# A layer's input is rounded to 256 steps of its whole range, which a few large channels set. So each 32 channels are
# first mixed by a Hadamard matrix, and the weights to match (Ashkboos et al. 2024). That nearly halves the error.
_MIXING = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32) / np.float32(2**0.5)] * 5)


def convert_parakeet(fetch: Callable[[str], Path], target: Path) -> None:
    """Write the model into the folder `target`. `fetch` gives the path of a checkpoint file by name."""
    from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(fetch(name), target / name)
    config = json.loads((target / "config.json").read_bytes())
    weights = Checkpoint(fetch("model.safetensors"))
    with (target / "model.bin").open("wb") as file:
        encoder = _Encoder(Graph(file), weights)
        frames = encoder.subsampled(encoder.graph.input("features"))
        layers = range(config["encoder_config"]["num_hidden_layers"])
        for layer in tqdm(layers, desc="Converting Parakeet", unit="layer"):  # type: ignore[no-untyped-call]
            frames = encoder.block(frames, f"encoder.layers.{layer}")
        encoder.graph.save(target / ENCODER, {"frames": encoder.linear(frames, "encoder_projector")})
        decoder = _Decoder(Graph(file), weights)
        decoder.graph.save(target / DECODER, decoder.step(config["num_decoder_layers"]))


def _times(left: Floats, right: Floats) -> Floats:
    """In double precision. In single, the rounding and so the model would differ with the number of BLAS threads."""
    return (left.astype(np.float64) @ right.astype(np.float64)).astype(np.float32)


class _Layers:
    """Values have a row for each frame."""

    def __init__(self, graph: Graph, weights: Checkpoint) -> None:
        self.graph, self._weights = graph, weights

    def linear(self, rows: str, name: str, scale: float = 1) -> str:
        weight, bias = self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")
        return self._product(rows, scale * weight.reshape(len(weight), -1), bias)

    def _product(self, rows: str, weight: Floats, bias: Floats | None = None) -> str:
        mixed = self.graph("MatMul", self.graph("Reshape", rows, [-1, len(_MIXING)]), _MIXING)
        rows = self.graph("Reshape", mixed, [-1, weight.shape[1]])
        whole, scales = quantise(
            _times(weight.reshape(-1, len(_MIXING)), _MIXING).reshape(weight.shape), _LARGEST_WEIGHT
        )
        added = [] if bias is None else ["", self.graph.constant(bias)]
        return self.graph("com.microsoft.DynamicQuantizeMatMul", rows, whole.T, 1 / scales, *added)

    def _split(self, rows: str, parts: int, axis: int = 1) -> list[str]:
        return self.graph.node("Split", [rows], {"axis": axis}, parts)


class _Encoder(_Layers):
    """For n frames, `distances` picks those from n - 1 down to 1 - n among the positions that were projected, and
    `pairs` says, for each head and each pair of frames, which of those lies between them.
    """

    def __init__(self, graph: Graph, weights: Checkpoint) -> None:
        super().__init__(graph, weights)
        self._distances, self._pairs = graph.input("distances", "int64"), graph.input("pairs", "int64")
        self._heads, self._head_size = weights.shape("encoder.layers.0.self_attn.bias_u")
        size = self._heads * self._head_size
        angles = np.outer(np.arange(MOST_FRAMES - 1, -MOST_FRAMES, -1), 10_000 ** -(np.arange(0, size, 2) / size))
        self._positions = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, size).astype(np.float32)

    def subsampled(self, features: str) -> str:
        """One frame for eight of the features: a convolution, then two separable ones, each with a stride of 2."""
        graph = self.graph

        def convolved(image: str, index: int, **attributes: int | list[int]) -> str:
            parts = (self._weights[f"encoder.subsampling.layers.{index}.{part}"] for part in ("weight", "bias"))
            return graph("Conv", image, *parts, **attributes)

        channels = self._weights.shape("encoder.subsampling.layers.0.bias")[0]
        image = graph("Relu", convolved(graph("Unsqueeze", features, [0, 1]), 0, strides=[2, 2], pads=[1] * 4))
        for index in (2, 5):
            image = convolved(image, index, strides=[2, 2], pads=[1] * 4, group=channels)
            image = graph("Relu", convolved(image, index + 1))
        rows = graph("Flatten", graph("Transpose", image, perm=[0, 2, 1, 3]), axis=2)
        return self.linear(rows, "encoder.subsampling.linear")

    def block(self, frames: str, name: str) -> str:
        for norm, part, layer in (
            ("norm_feed_forward1", "feed_forward1", self._feed_forward),
            ("norm_self_att", "self_attn", self._attention),
            ("norm_conv", "conv", self._convolution),
            ("norm_feed_forward2", "feed_forward2", self._feed_forward),
        ):
            frames = self.graph("Add", frames, layer(self._norm(frames, f"{name}.{norm}"), f"{name}.{part}"))
        return self._norm(frames, f"{name}.norm_out")

    def _norm(self, frames: str, name: str) -> str:
        return self.graph("LayerNormalization", frames, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _swish(self, frames: str) -> str:
        return self.graph("Mul", frames, self.graph("Sigmoid", frames))

    def _feed_forward(self, frames: str, name: str) -> str:
        return self.linear(self._swish(self.linear(frames, f"{name}.linear1")), f"{name}.linear2", scale=0.5)

    def _attention(self, frames: str, name: str) -> str:
        graph, weights, shape = self.graph, self._weights, [-1, self._heads, self._head_size]
        scale = np.float32(self._head_size**-0.5)
        matrices = [weights[f"{name}.{part}_proj.weight"] for part in "qkv"]
        projected = self._product(frames, np.concatenate([scale * matrices[0], *matrices[1:]]))
        by_head = graph("Reshape", projected, [-1, 3 * self._heads, self._head_size])
        queries, keys, values = self._split(graph("Transpose", by_head, perm=[1, 0, 2]), 3, axis=0)

        def scores(bias: str, against: str) -> str:
            biased = graph("Add", queries, scale * weights[f"{name}.{bias}"][:, np.newaxis])
            return graph("com.microsoft.FusedMatMul", biased, against, transB=1)

        positions = _times(self._positions, weights[f"{name}.relative_k_proj.weight"].T)
        positions = positions.reshape(shape).transpose(1, 0, 2)
        by_distance = scores("bias_v", graph("Gather", positions, self._distances, axis=1))
        both = graph("Add", scores("bias_u", keys), graph("GatherElements", by_distance, self._pairs, axis=2))
        attended = graph("Transpose", graph("MatMul", graph("Softmax", both), values), perm=[1, 0, 2])
        return self.linear(graph("Flatten", attended, axis=1), f"{name}.o_proj")

    def _convolution(self, frames: str, name: str) -> str:
        """Batch normalisation is folded into the depthwise convolution. As a sum of shifts, that needs no transpose."""
        graph, weights = self.graph, self._weights
        values, gates = self._split(self.linear(frames, f"{name}.pointwise_conv1"), 2)
        gain = weights[f"{name}.norm.weight"] / np.sqrt(weights[f"{name}.norm.running_var"] + _NORM_EPSILON)
        bias = weights[f"{name}.norm.bias"] - gain * weights[f"{name}.norm.running_mean"]
        taps = weights[f"{name}.depthwise_conv.weight"][:, 0].T * gain
        reach = len(taps) // 2
        padded = graph("Pad", graph("Mul", values, graph("Sigmoid", gates)), [reach, 0, reach + 1, 0])
        shifts = [graph("Mul", graph("Slice", padded, [at], [at - len(taps)]), tap) for at, tap in enumerate(taps)]
        return self.linear(self._swish(graph("Add", graph("Sum", *shifts), bias)), f"{name}.pointwise_conv2")


class _Decoder(_Layers):
    def step(self, layers: int) -> dict[str, str]:
        """From the last `token`, the LSTM's `state` before it and a `frame`: the scores of each token, then of each
        duration, and the state after it. A state has two rows for each layer, its output and its cell.
        """
        graph, weights = self.graph, self._weights
        row = graph("Gather", weights["decoder.embedding.weight"], graph.input("token", "int64"))
        before, after = self._split(graph.input("state"), 2 * layers, axis=0), list[str]()
        for layer in range(layers):
            name = f"decoder.lstm.{{}}_l{layer}"
            own, recurrent = (
                self._product(rows, weights[name.format(f"weight_{part}")], weights[name.format(f"bias_{part}")])
                for rows, part in ((row, "ih"), (before[2 * layer], "hh"))
            )
            admit, keep, new, give = self._split(graph("Add", own, recurrent), 4)
            kept = graph("Mul", graph("Sigmoid", keep), before[2 * layer + 1])
            cell = graph("Add", kept, graph("Mul", graph("Sigmoid", admit), graph("Tanh", new)))
            row = graph("Mul", graph("Sigmoid", give), graph("Tanh", cell))
            after += [row, cell]
        joined = graph("Relu", graph("Add", self.linear(row, "decoder.decoder_projector"), graph.input("frame")))
        return {"scores": self.linear(joined, "joint.head"), "next_state": graph("Concat", *after, axis=0)}
