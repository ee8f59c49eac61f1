"""Convert transformers checkpoints to int8 CTranslate2 models without torch: Whisper, and the lower layers of BERT."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec, WhisperSpec
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from live_monitor.errors import ModelError

# bfloat16 is the upper half of a float32.
_STORED_AS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_ROWS_AT_ONCE = 8192

Weights = Mapping[str, NDArray[np.float32]]

# Lower layers follow the spelling, and higher ones blur each word into its sentence.
_SHARE_OF_LAYERS = 2 / 3


class Checkpoint(Mapping[str, NDArray[np.float32]]):
    """Names are without the `prefix`, where they have it."""

    def __init__(self, path: Path, prefix: str = "") -> None:
        try:
            safe_open(path, framework="numpy")  # checks the header against the file
        except SafetensorError as error:
            raise ModelError(f"{path} is damaged ({error}). Delete it, so that it is fetched again.") from error
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._path, self._start = path, file.tell()
        self._tensors = {name.removeprefix(prefix): about for name, about in header.items() if name != "__metadata__"}

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __contains__(self, name: object) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self.rows(name, slice(None))

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._tensors[name]["shape"])

    def rows(self, name: str, some: slice) -> NDArray[np.float32]:
        kind, offset = self._tensors[name]["dtype"], self._start + self._tensors[name]["data_offsets"][0]
        if kind not in _STORED_AS:
            raise ModelError(f"{self._path} holds {kind} weights, which cannot be converted. Give one with floats.")
        stored = np.memmap(self._path, _STORED_AS[kind], "r", offset, self.shape(name))[some]
        return (np.array(stored, np.uint32) << 16).view(np.float32) if kind == "BF16" else np.array(stored, np.float32)

    def quantised(self, name: str) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        """As `quantise`. Rows are read a few at a time: all may take gigabytes."""
        starts = range(0, self.shape(name)[0], _ROWS_AT_ONCE)
        weights, scales = zip(*(quantise(self.rows(name, slice(at, at + _ROWS_AT_ONCE))) for at in starts), strict=True)
        return np.concatenate(weights), np.concatenate(scales)


def quantise(weight: NDArray[np.float32], most: int = 127) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """As CTranslate2 does: each row scaled so that its largest value is `most`, and the scales."""
    largest = np.abs(weight).max(axis=1)
    scales = (most / np.where(largest > 0, largest, most)).astype(np.float32)
    return np.rint(weight * scales[:, None]).astype(np.int8), scales


def convert_whisper(fetch: Callable[[str], Path], target: Path) -> None:
    """Write an int8 model into the folder `target`. `fetch` gives the path of a checkpoint file by name."""
    config = json.loads(fetch("config.json").read_bytes())
    generation = json.loads(fetch("generation_config.json").read_bytes())
    weights = Checkpoint(fetch("model.safetensors"), "model.")
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)

    _copy(spec.encoder.conv1, weights, "encoder.conv1")
    _copy(spec.encoder.conv2, weights, "encoder.conv2")
    _fill_stack(spec.encoder, weights, "encoder")
    _fill_stack(spec.decoder, weights, "decoder")
    # Each matrix is quantised as it is read, so that the checkpoint is never all in memory.
    embeddings = weights.quantised("decoder.embed_tokens.weight")
    for layer in (spec.decoder.embeddings, spec.decoder.projection):
        layer.weight, layer.weight_scale = embeddings

    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    upper_half = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    listed = generation.get("alignment_heads") or []
    # A distilled model often lists its teacher's.
    own = listed and all(0 <= layer < layers and 0 <= head < heads for layer, head in listed)
    spec.config.alignment_heads = listed if own else upper_half
    spec.register_vocabulary(_vocabulary(fetch("tokenizer.json"), config["vocab_size"]))

    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(fetch(name), target / name)


def _fill_stack(stack: Any, weights: Weights, side: str) -> None:
    stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
    _copy_norm(stack.layer_norm, weights, f"{side}.layer_norm")
    for index, layer in enumerate(stack.layer):
        name = f"{side}.layers.{index}"
        _fill_attention(layer.self_attention, weights, f"{name}.self_attn", fused=(("q", "k", "v"), ("out",)))
        if side == "decoder":
            _fill_attention(layer.attention, weights, f"{name}.encoder_attn", fused=(("q",), ("k", "v"), ("out",)))
        _copy_norm(layer.ffn.layer_norm, weights, f"{name}.final_layer_norm")
        _fill_linear(layer.ffn.linear_0, weights, f"{name}.fc1")
        _fill_linear(layer.ffn.linear_1, weights, f"{name}.fc2")


def _fill_attention(block: Any, weights: Weights, name: str, fused: tuple[tuple[str, ...], ...]) -> None:
    """CTranslate2 stacks the projections that read the same input. Whisper's keys have no bias."""
    _copy_norm(block.layer_norm, weights, f"{name}_layer_norm")
    for linear, parts in zip(block.linear, fused, strict=True):
        _fill_linear(linear, weights, *(f"{name}.{part}_proj" for part in parts))


def _fill_linear(layer: Any, weights: Weights, *names: str) -> None:
    matrices = [weights[f"{name}.weight"] for name in names]
    layer.weight, layer.weight_scale = quantise(np.concatenate(matrices))
    no_bias = np.zeros(len(matrices[0]), np.float32)
    layer.bias = np.concatenate([weights.get(f"{name}.bias", no_bias) for name in names])


def _copy(layer: Any, weights: Weights, name: str) -> None:
    layer.weight, layer.bias = weights[f"{name}.weight"], weights[f"{name}.bias"]


def _copy_norm(norm: Any, weights: Weights, name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def _vocabulary(tokenizer_file: Path, size: int) -> list[str]:
    """Tokens in order of id. Some tokenizer files omit the timestamp tokens, which come last."""
    tokenizer = json.loads(tokenizer_file.read_bytes())
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)[:size]
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(tokens))]


def convert_bert(fetch: Callable[[str], Path], target: Path) -> None:
    """Write the model into the folder `target`. `fetch` gives the path of a checkpoint file by name."""
    config = json.loads(fetch("config.json").read_bytes())
    if (kind := (config.get("model_type"), config.get("hidden_act"))) != ("bert", "gelu"):
        raise ValueError(f"its type and activation are {kind[0]} and {kind[1]}, not bert and gelu")
    shutil.copyfile(fetch("tokenizer.json"), target / "tokenizer.json")
    encoder = TransformerEncoderSpec(
        max(1, round(config["num_hidden_layers"] * _SHARE_OF_LAYERS)),
        config["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
    )
    _fill(encoder, Checkpoint(fetch("model.safetensors"), "bert."))

    spec = TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.config.add_attribute("max_position_embeddings", config["max_position_embeddings"])
    # The model is given ids, so its vocabulary only has to be of the right size.
    spec.register_vocabulary([str(index) for index in range(config["vocab_size"])])
    spec.config.unk_token = spec.config.bos_token = spec.config.eos_token = "0"
    spec.validate()
    spec.save(str(target))


def _fill(encoder: Any, weights: Checkpoint) -> None:
    def linear(layer: Any, *names: str) -> None:
        layer.weight, layer.weight_scale = quantise(np.concatenate([weights[f"{name}.weight"] for name in names]))
        layer.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(layer: Any, name: str) -> None:
        parts = ("gamma", "beta") if f"{name}.LayerNorm.gamma" in weights else ("weight", "bias")
        layer.gamma, layer.beta = (weights[f"{name}.LayerNorm.{part}"] for part in parts)

    words = encoder.embeddings[0]
    words.weight, words.weight_scale = weights.quantised("embeddings.word_embeddings.weight")
    encoder.scale_embeddings = False
    # Every token is of the first segment, so that segment's vector is added to the positions once and for all.
    segment = weights["embeddings.token_type_embeddings.weight"][0]
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"] + segment
    norm(encoder.layernorm_embedding, "embeddings")
    for index, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{index}", layer.self_attention
        linear(attention.linear[0], *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        linear(attention.linear[1], f"{name}.attention.output.dense")
        norm(attention.layer_norm, f"{name}.attention.output")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output")
