"""Convert the lower layers of a transformers BERT checkpoint to an int8 CTranslate2 encoder, without torch."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec
from safetensors import safe_open

# Lower layers follow the spelling, and higher ones blur each word into its sentence.
_SHARE_OF_LAYERS = 2 / 3
_ROWS_AT_ONCE = 8192


def convert(fetch: Callable[[str], Path], target: Path) -> None:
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
    with safe_open(fetch("model.safetensors"), framework="numpy") as file:
        _fill(encoder, {name.removeprefix("bert."): file.get_slice(name) for name in file.keys()})  # noqa: SIM118

    spec = TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.config.add_attribute("max_position_embeddings", config["max_position_embeddings"])
    # The model is given ids, so its vocabulary only has to be of the right size.
    spec.register_vocabulary([str(index) for index in range(config["vocab_size"])])
    spec.config.unk_token = spec.config.bos_token = spec.config.eos_token = "0"
    spec.validate()
    spec.save(str(target))


def _fill(encoder: Any, tensors: dict[str, Any]) -> None:
    def read(name: str) -> Any:
        return tensors[name][:].astype(np.float32)

    def linear(layer: Any, *names: str) -> None:
        weight = np.concatenate([read(f"{name}.weight") for name in names])
        _quantise(layer, weight, weight.shape)
        layer.bias = np.concatenate([read(f"{name}.bias") for name in names])

    def norm(layer: Any, name: str) -> None:
        parts = ("gamma", "beta") if f"{name}.LayerNorm.gamma" in tensors else ("weight", "bias")
        layer.gamma, layer.beta = (read(f"{name}.LayerNorm.{part}") for part in parts)

    words = tensors["embeddings.word_embeddings.weight"]
    _quantise(encoder.embeddings[0], words, tuple(words.get_shape()))
    encoder.scale_embeddings = False
    # Every token is of the first segment, so that segment's vector is added to the positions once and for all.
    segment = read("embeddings.token_type_embeddings.weight")[0]
    encoder.position_encodings.encodings = read("embeddings.position_embeddings.weight") + segment
    norm(encoder.layernorm_embedding, "embeddings")
    for index, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{index}", layer.self_attention
        linear(attention.linear[0], *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        linear(attention.linear[1], f"{name}.attention.output.dense")
        norm(attention.layer_norm, f"{name}.attention.output")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output")


def _quantise(layer: Any, weight: Any, shape: tuple[int, ...]) -> None:
    """Scale each row so that its largest value is 127. Rows are read a few at a time: all may take gigabytes."""
    layer.weight, layer.weight_scale = np.empty(shape, np.int8), np.empty(shape[0], np.float32)
    for first in range(0, shape[0], _ROWS_AT_ONCE):
        some = slice(first, min(first + _ROWS_AT_ONCE, shape[0]))
        rows = weight[some].astype(np.float32)
        largest = np.abs(rows).max(axis=1)
        layer.weight_scale[some] = 127 / np.where(largest > 0, largest, 127)
        layer.weight[some] = np.rint(rows * layer.weight_scale[some, None])
