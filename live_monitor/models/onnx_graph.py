"""Write an ONNX graph, with its weights in a side file as they come, so that they are never all in memory.

The field numbers are those of onnx.proto3. The `onnx` package would add 50 MB to an installation for these few.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

_IR_VERSION, _OPERATOR_SET, _RUNTIME_DOMAIN = 8, 17, "com.microsoft"
_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_INT, _INTS = 2, 7
_EXTERNAL = 1
# onnxruntime maps a tensor that starts on such a boundary, and can then let go of it once it has its own layout.
_ALIGNMENT = 1 << 16

_Field = tuple[int, int | str | bytes]


class Graph:
    """Values are known by the names that its methods return. Several graphs can share one file of `weights`."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._fields: list[_Field] = [(2, "graph")]

    def input(self, name: str, dtype: str = "float32") -> str:
        self._fields.append((11, _value(name, dtype)))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        name, data = self._new_name(), np.ascontiguousarray(array, array.dtype.newbyteorder("<")).tobytes()
        fields: list[_Field] = [*((1, size) for size in array.shape), (2, _TYPES[array.dtype.name]), (8, name)]
        if len(data) < _ALIGNMENT:
            fields.append((9, data))
        else:
            self._weights.write(bytes(-self._weights.tell() % _ALIGNMENT))
            place = {"location": Path(self._weights.name).name, "offset": self._weights.tell(), "length": len(data)}
            fields += [(13, _message([(1, key), (2, str(value))])) for key, value in place.items()]
            fields.append((14, _EXTERNAL))
            self._weights.write(data)
        self._fields.append((5, _message(fields)))
        return name

    def __call__(self, operator: str, *inputs: str | NDArray[Any] | list[int], **attributes: int | list[int]) -> str:
        """Add a node, and return its output. A list among the inputs is a constant of whole numbers."""
        return self.node(operator, inputs, attributes)[0]

    def node(
        self,
        operator: str,
        inputs: Iterable[str | NDArray[Any] | list[int]],
        attributes: Mapping[str, int | list[int]],
        outputs: int = 1,
    ) -> list[str]:
        """An operator of onnxruntime's own is named with its domain, as in `com.microsoft.QuickGelu`."""
        arrays = (np.array(each, np.int64) if isinstance(each, list) else each for each in inputs)
        names = [each if isinstance(each, str) else self.constant(each) for each in arrays]
        results = [f"{self._new_name()}.{index}" for index in range(outputs)]
        self._add(operator, names, results, attributes)
        return results

    def save(self, path: Path, outputs: Mapping[str, str]) -> None:
        """`outputs` has the value for each name that a caller asks for."""
        for name, value in outputs.items():
            self._add("Identity", [value], [name], {})
            self._fields.append((12, _value(name, "float32")))
        domains = [(8, _message([(1, name), (2, set_)])) for name, set_ in (("", _OPERATOR_SET), (_RUNTIME_DOMAIN, 1))]
        path.write_bytes(_message([(1, _IR_VERSION), (7, _message(self._fields)), *domains]))

    def _add(
        self, operator: str, inputs: Sequence[str], outputs: Sequence[str], attributes: Mapping[str, int | list[int]]
    ) -> None:
        domain, _, kind = operator.rpartition(".")
        fields: list[_Field] = [*((1, name) for name in inputs), *((2, name) for name in outputs), (4, kind)]
        for name, value in attributes.items():
            own = [(3, value), (20, _INT)] if isinstance(value, int) else [*((8, each) for each in value), (20, _INTS)]
            fields.append((5, _message([(1, name), *own])))
        self._fields.append((1, _message([*fields, (7, domain)])))

    def _new_name(self) -> str:
        return str(len(self._fields))


def _value(name: str, dtype: str) -> bytes:
    return _message([(1, name), (2, _message([(1, _message([(1, _TYPES[dtype])]))]))])


def _message(fields: Iterable[_Field]) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value % 2**64)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
